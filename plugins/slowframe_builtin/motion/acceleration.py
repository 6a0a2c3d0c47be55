"""How paths curve, from the frames around a gap. Accelerations are in cells a gap squared."""

from collections.abc import Sequence

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, length, scaled, unweighted
from slowframe_builtin.motion.refinement import smoothed
from slowframe_builtin.motion.tracks import track

REACH = 3
"""How many frames beyond the gap, on each side, shape a path."""
_CAMERA_TAPS = (0.08, -0.2, 0.24, 0.24, -0.2, 0.08)
_UNSEEN_CAMERA = 0.3  # the share of the camera's acceleration that lasts a frame past a shot's end
_ONE_END = 0.6  # the share that is used of an acceleration known at one end of the gap only
_LOCAL_CELLS, _CAMERA_CELLS = 3, 15
# A change of velocity beyond this share of the speed, plus these cells, is a bounce or a bad match.
_SHARP_TURN, _SHARP_TURN_CELLS = 0.8, 2
_OWN_WEIGHT = 3.0  # of a cell's own measurement, in the units of `refinement.smoothed`


def _at_ends(frames: Neighbourhood, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    """(h, w, 2) for the cells of each of the gap's two frames."""
    step, gap_s = second - first, frames.seconds(first, second)
    known = [
        _measured(frames, p, step) if _has_neighbours(frames, p, step) else None
        for p in (first, second)
    ]
    before, after = (None if each is None else gap_s**2 * each[0] for each in known)
    if before is not None and after is not None:
        return before, after
    if before is not None:
        return _ONE_END * before, _ONE_END * _taken_over(frames, second, first, before)
    if after is not None:
        return _ONE_END * _taken_over(frames, first, second, after), _ONE_END * after
    return (np.zeros((*frames.field.grid_size[::-1], 2), np.float32),) * 2


@once
def along_tracks(frames: Neighbourhood, first: int, second: int) -> list[list[np.ndarray]]:
    """For the cells of each frame: their acceleration in that frame, and in the other.

    Both include the camera's shake.
    """
    shake = _camera_shake(frames, first, second)
    before, after = (a + shake for a in _at_ends(frames, first, second))
    return [
        [before, _taken_over(frames, first, second, after)],
        [after, _taken_over(frames, second, first, before)],
    ]


def acceleration_at(ends: Sequence[np.ndarray], gone: float) -> np.ndarray:
    """The steady acceleration that meets the cubic through four frames at `gone` of the gap.

    `ends` are the accelerations where that share is 0, and where it is 1.
    """
    return cv2.addWeighted(ends[0], (2 - gone) / 3, ends[1], (1 + gone) / 3, 0)


def _taken_over(frames: Neighbourhood, own: int, other: int, theirs: np.ndarray) -> np.ndarray:
    return warped(theirs, track(frames, own, other).flow, cv2.INTER_NEAREST)


def _has_neighbours(frames: Neighbourhood, position: int, step: int) -> bool:
    return {position - step, position, position + step} <= frames.pictures.keys()


@once
def _measured(frames: Neighbourhood, position: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Cells a second squared at a frame: each cell's own, and so broad that it is the camera's.

    It is the sum of the velocities towards both neighbours, smoothed where they are not trusted.
    """
    others = position - step, position + step
    span_s = frames.seconds(*others)
    back, on = (track(frames, position, other) for other in others)
    out, onward = (
        each.flow * np.float32(span_s / 2 / abs(frames.seconds(position, other)))
        for each, other in zip((back, on), others)
    )
    change = out + onward
    turn = length(change) / (_SHARP_TURN * length(onward - out) / 2 + _SHARP_TURN_CELLS)
    trust = back.trust * on.trust / (1 + np.square(np.square(turn))) + 1e-6
    weighted = cv2.merge([scaled(change, trust), trust])
    broad = blurred(weighted, _CAMERA_CELLS)
    own = unweighted(blurred(weighted, _LOCAL_CELLS) + 0.1 * broad, 1e-3)
    if frames.field.effort.matching:  # a ball's curve must not be thinned by the ground around it
        weighted *= _OWN_WEIGHT
        x, y, weight = cv2.split(weighted)
        own = smoothed(own, cv2.merge([weight, 0 * weight, weight, x, y]), on.flow)
    scale = np.float32(4 / span_s**2)
    return scale * own, scale * unweighted(broad, 1e-3)


@once
def _camera_shake(frames: Neighbourhood, first: int, second: int) -> np.ndarray | float:
    """What a windowed sinc through eight frames adds to the cubic, for the picture as a whole.

    Hand-held shake comes close to the frame rate, where a cubic falls short. Local accelerations
    are too noisy for this.
    """
    positions = range(first - REACH + 1, second + REACH)
    gap_s = frames.seconds(first, second)
    gaps = [p for p in range(first - REACH, second + REACH) if {p, p + 1} <= frames.pictures.keys()]
    if second != first + 1 or any(abs(frames.seconds(p, p + 1) / gap_s - 1) > 0.1 for p in gaps):
        return 0.0
    # From the last, which no earlier gap has asked for, so that threads need not wait.
    found = {
        p: _measured(frames, p, 1)[1] for p in positions[::-1] if _has_neighbours(frames, p, 1)
    }
    if not found:
        return 0.0
    taps = dict.fromkeys(found, 0.0)
    for position, tap in zip(positions, _CAMERA_TAPS):
        nearest = min(found, key=lambda p: abs(p - position))
        taps[nearest] += tap * _UNSEEN_CAMERA ** abs(nearest - position)
    return sum((gap_s**2 * tap * found[p] for p, tap in taps.items()), 0.0)
