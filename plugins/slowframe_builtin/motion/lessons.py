"""What `guided` learns from: real frames, each to be restored from its two neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.evidence import describe, weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood, blurred
from slowframe_builtin.motion.guesses import make_guesses
from slowframe_builtin.motion.synthesis import SOFTENING_CELLS

_BURST = 4
_FULL_SIZE_EVERY = 3
_UNSHAKE, _UNSHAKE_PX = 0.6, 3


@dataclass(frozen=True)
class Lesson:
    """Channels come before height and width. Colours are RGB on 0 to 255, at the working size."""

    cues: np.ndarray
    """(guesses, CUES, h, w) on the grid."""
    log_weights: np.ndarray
    """(guesses, 2, h, w) on the grid: the unfitted weights."""
    samples: np.ndarray
    """(guesses, 2, 3, H, W): each side, warped by each guess."""
    extras: np.ndarray
    """(3, 3, H, W): what a unit of each blur, and of the frames beyond, would add."""
    unfitted: np.ndarray
    truth: np.ndarray


def make_lessons(shots: Sequence[Clip], effort: Effort, count: int) -> Iterator[Lesson]:
    """Up to `count` frames in short bursts across the shots, at half size and some at full size.

    Half size makes up for neighbours that are twice as far apart as the frames that will be filled.
    """
    middles = [(shot, position) for shot in shots for position in range(1, len(shot) - 1)]
    if len(middles) > count:
        starts = np.linspace(0, len(middles) - _BURST, max(1, count // _BURST)).round().astype(int)
        middles = [
            middles[i] for i in sorted({s + offset for s in starts for offset in range(_BURST)})
        ]

    def loaded() -> Iterator[tuple[Neighbourhood, int]]:
        fields: list[Field] = []
        for index, (shot, position) in enumerate(middles):
            if not fields or fields[0].shot is not shot:
                fields = [Field(shot, effort, level) for level in (1, 0)]
            for field in fields[: 2 if index % _FULL_SIZE_EVERY == min(1, len(middles) - 1) else 1]:
                yield field.load([position + offset for offset in (-3, -1, 0, 1, 3)]), position

    return ordered_map(lambda work: _lesson(*work), loaded())


def _lesson(frames: Neighbourhood, middle: int) -> Lesson:
    truth = frames.pictures[middle].fine
    frames = Neighbourhood(
        frames.field, {p: seen for p, seen in frames.pictures.items() if p != middle}
    )
    share = frames.seconds(middle - 1, middle) / frames.seconds(middle - 1, middle + 1)
    evidence = weigh(frames, make_guesses(frames, middle - 1, middle + 1, share))
    cues, sides, size = describe(frames, evidence), evidence.guesses.sides, frames.field.size

    def sample(position: int, offset: np.ndarray) -> np.ndarray:
        return _planar(
            warped(frames.pictures[position].fine, flow_for(offset, size[::-1]), cv2.INTER_CUBIC)
        )

    samples = np.array(
        [[sample(s.position, o) for s, o in zip(sides, pair)] for pair in evidence.offsets]
    )
    unfitted = np.zeros((3, *size[::-1]), np.float32)
    for pair, weights in zip(samples, evidence.weights):
        for picture, weight in zip(pair, weights):
            unfitted += picture * cv2.resize(weight, size)
    extras = [np.array([blurred(p, 2 * sigma) - p for p in unfitted]) for sigma in SOFTENING_CELLS]
    extras.append(np.zeros_like(unfitted))
    for side, offset, trust in zip(sides, cues.outer_offsets, cues.outer_trust):
        if side.beyond is not None:
            extras[-1] += (sample(side.beyond, offset) - unfitted) * cv2.resize(trust, size)
    return Lesson(
        cues.maps.astype(np.float16),
        np.log(evidence.weights + 1e-12).astype(np.float16),
        samples,
        np.array(extras, np.float16),
        unfitted.astype(np.float16),
        _planar(_unshaken(truth, unfitted, frames.field.effort)),
    )


def _unshaken(truth: np.ndarray, unfitted: np.ndarray, effort: Effort) -> np.ndarray:
    """The true frame, moved most of the way to where the guesses put things.

    Across a double gap no path foresees shake and jerk. Left in, that error teaches the network to
    blur, far more than the real gap calls for.
    """
    made = cv2.cvtColor(cv2.convertScaleAbs(cv2.merge(list(unfitted))), cv2.COLOR_RGB2GRAY)
    flow = effort.searches[0].flow(made, cv2.cvtColor(truth, cv2.COLOR_RGBA2GRAY))
    return warped(
        truth, _UNSHAKE * blurred(cv2.medianBlur(flow, 5), _UNSHAKE_PX), cv2.INTER_LANCZOS4
    )


def _planar(picture: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(picture)[:3])
