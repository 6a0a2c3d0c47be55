"""Movers: the pixels that the backdrop's motion explains in neither neighbouring frame.

What is only covered or uncovered is still explained on one side, so it is no mover.
"""

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, inside, mean_of_colours, ramp

_BACKDROP_CELLS, _MEDIAN_ROUNDS = 4, 3  # together they remove what is under about 20 cells across
_NOISE_LEVELS = 5  # a mismatch begins to count here, and counts fully at twice this
_PLAIN_LEVELS = (8, 16)  # the same for a mover that is plain to see, as the mean of a cell
_STEADY_LEVELS = (3, 8)  # the backdrop differs by this much from frame to frame, and by less
_BODY_LEVELS = (8, 16)  # the mean contrast around a speck, and around a thing
_OUTLINE_CELLS = 3


@once
def backdrop_flow(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    size = frames.field.grid_size
    small_size = tuple(max(4, round(side / _BACKDROP_CELLS)) for side in size)
    small = resized(frames.flow(first, second), small_size)
    for _ in range(_MEDIAN_ROUNDS):
        small = cv2.medianBlur(small, 5)
    return cv2.resize(small, size)


def mover_mask(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """From 0 to 1 at the working size."""
    error = cv2.GaussianBlur(np.float32(_contrast(frames, own, other)), (3, 3), 0.7)
    return ramp(error, _NOISE_LEVELS, 2 * _NOISE_LEVELS)


def plain_movers(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """From 0 to 1 on the grid."""
    return ramp(_moving_contrast(frames, own, other), *_PLAIN_LEVELS)


def change(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """On the grid, the levels that the backdrop's motion leaves unexplained in one gap."""
    return _on_grid(frames, _unexplained(frames, own, other))


@once
def resting(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """From 0 to 1 on the grid: changes that no mover in the other frame accounts for.

    A mover that has come to rest is among them, since the frame beyond explains it.
    """
    covered = warped(plain_movers(frames, other, own), backdrop_flow(frames, own, other))
    return ramp(change(frames, own, other), *_PLAIN_LEVELS) * ramp(covered, 0.5, 0)


@once
def foreground(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """From 0 to 1 on the grid: movers before a backdrop that the frames around agree on.

    What shows for a moment between two movers is a mover too, but lies behind them.
    """
    across, before, beyond = backdrop_flow(frames, own, other), 2 * own - other, 2 * other - own
    backdrop = warped(frames.pictures[other].coarse, across)
    unsteady = np.zeros_like(across[..., 0])
    for start, end, way in ((own, before, 0), (other, beyond, across)):
        if end in frames.pictures:
            seen = warped(frames.pictures[end].coarse, way + backdrop_flow(frames, start, end))
            unsteady = np.maximum(unsteady, _beyond_range(backdrop, seen))
    steady = 1 - ramp(blurred(unsteady, 1), *_STEADY_LEVELS)
    movers = plain_movers(frames, own, other)
    contrast = steady * movers * _moving_contrast(frames, own, other)
    mask = steady * movers * ramp(blurred(contrast, 1.5), *_BODY_LEVELS)
    outline = np.maximum(movers, resting(frames, own, other))
    for _ in range(_OUTLINE_CELLS):
        mask = np.maximum(mask, np.minimum(cv2.dilate(mask, None), outline))
    return mask


@once
def _moving_contrast(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """On the grid, and without what stands still before a moving scene, as lettering does."""
    first, second = (pictures.fine for pictures in frames.pair(own, other))
    differs = cv2.convertScaleAbs(mean_of_colours(cv2.absdiff(first, second)), alpha=2)
    return _on_grid(frames, cv2.min(_contrast(frames, own, other), differs))


def _contrast(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """The lesser of two errors. At a shot's end, the frame past `other` is the third."""
    thirds = [p for p in (2 * own - other, 2 * other - own) if p in frames.pictures]
    error = _unexplained(frames, own, other)
    return cv2.min(error, _unexplained(frames, own, thirds[0])) if thirds else error


@once
def _unexplained(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    flow = backdrop_flow(frames, first, second)
    own, other = (pictures.fine for pictures in frames.pair(first, second))
    error = _beyond_range(own, warped(other, flow_for(flow, own.shape)))
    return cv2.convertScaleAbs(error * resized(inside(flow), frames.field.size))


def _beyond_range(own: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Levels by which each pixel lies outside the range of the 3×3 pixels of `seen` around it."""
    above = cv2.subtract(own, cv2.dilate(seen, None))
    below = cv2.subtract(cv2.erode(seen, None), own)
    return mean_of_colours(cv2.max(above, below))


def _on_grid(frames: Neighbourhood, levels: np.ndarray) -> np.ndarray:
    return resized(levels, frames.field.grid_size).astype(np.float32)
