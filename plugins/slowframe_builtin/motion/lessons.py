"""What `guided` learns from: frames, real or staged, each to be restored from its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.evidence import describe, weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood, blurred
from slowframe_builtin.motion.guesses import make_guesses
from slowframe_builtin.motion.staging import Stage
from slowframe_builtin.motion.synthesis import SOFTENING_CELLS

_BURST = 4
_FULL_SIZE_EVERY = 3
_UNSHAKE_PX = 3


@dataclass(frozen=True, eq=False)
class Lesson:
    """Arrays on the grid. Colours are RGB on 0 to 255, each of one pixel in its cell."""

    cues: np.ndarray
    """(guesses, h, w, CUES)."""
    log_weights: np.ndarray
    """(guesses, 2, h, w): the unfitted weights."""
    samples: np.ndarray
    """(guesses, 2, 3, h, w): each side, warped by each guess."""
    extras: np.ndarray
    """(3, 3, h, w): what a unit of each blur, and of the frames beyond, would add."""
    truth: np.ndarray
    error: np.ndarray
    """(h, w): the squared error of the unfitted blend."""


def real_lessons(shots: Sequence[Clip], effort: Effort, count: int) -> Iterator[Lesson]:
    """Up to `count` frames in short bursts across the shots, at half size and some at full size.

    Half size makes up for neighbours that are twice as far apart as the frames that will be filled.
    """
    middles = [(shot, position) for shot in shots for position in range(1, len(shot) - 1)]
    if len(middles) > count:
        starts = np.linspace(0, len(middles) - _BURST, max(1, count // _BURST)).round().astype(int)
        chosen = {
            max(start, 0) + offset for start in starts for offset in range(min(_BURST, count))
        }
        middles = [middles[index] for index in sorted(chosen)]

    def loaded() -> Iterator[tuple[Neighbourhood, int]]:
        fields: list[Field] = []
        for index, (shot, position) in enumerate(middles):
            if not fields or fields[0].shot is not shot:
                fields = [Field(shot, effort, level) for level in (1, 0)]
            for field in fields[: 2 if index % _FULL_SIZE_EVERY == min(1, len(middles) - 1) else 1]:
                yield field.load([position + offset for offset in (-3, -1, 0, 1, 3)]), position

    def lesson(frames: Neighbourhood, middle: int) -> Lesson:
        others = {p: seen for p, seen in frames.pictures.items() if p != middle}
        share = frames.seconds(middle - 1, middle) / frames.seconds(middle - 1, middle + 1)
        gap, truth = (middle - 1, middle + 1, share), frames.pictures[middle].fine
        return _lesson(Neighbourhood(frames.field, others), gap, truth, unshake=True)

    return ordered_map(lambda work: lesson(*work), loaded())


def staged_lessons(
    shots: Sequence[Clip], effort: Effort, count: int, seed: int
) -> Iterator[Lesson]:
    """The middles of `count` scenes of four frames."""
    stage = Stage.of(shots, effort, np.random.default_rng(seed))

    def lesson(number: int) -> Lesson:
        truth, *made = stage.film([0, -1.5, -0.5, 0.5, 1.5], np.random.default_rng([seed, number]))
        frames = Field(Clip.from_array(np.stack(made)[..., :3]), effort).load(range(4))
        return _lesson(frames, (1, 2, 0.5), resized(truth, frames.field.size), unshake=False)

    return ordered_map(lesson, range(count))


def _lesson(
    frames: Neighbourhood, gap: tuple[int, int, float], truth: np.ndarray, unshake: bool
) -> Lesson:
    evidence = weigh(frames, make_guesses(frames, *gap))
    cues, sides, size = describe(frames, evidence), evidence.guesses.sides, frames.field.size

    def sample(position: int, offset: np.ndarray) -> np.ndarray:
        picture = frames.pictures[position].fine
        return _planar(warped(picture, flow_for(offset, picture.shape), cv2.INTER_CUBIC))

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
    truth = _planar(_unshaken(truth, unfitted, frames.field.effort) if unshake else truth)
    return Lesson(
        cues.maps.astype(np.float16),
        np.log(evidence.weights + 1e-12).astype(np.float16),
        samples[..., ::2, ::2].copy(),
        np.array(extras)[..., ::2, ::2].astype(np.float16),
        truth[..., ::2, ::2].copy(),
        resized(np.square(unfitted - truth).mean(axis=0), frames.field.grid_size),
    )


def _unshaken(truth: np.ndarray, unfitted: np.ndarray, effort: Effort) -> np.ndarray:
    """The true frame, moved smoothly to where the guesses put things.

    Across a double gap no path foresees shake and jerk. Left in, that error teaches the network to
    blur, far more than the real gap calls for.
    """
    made = cv2.cvtColor(cv2.convertScaleAbs(cv2.merge(list(unfitted))), cv2.COLOR_RGB2GRAY)
    flow = effort.searches[0].flow(made, cv2.cvtColor(truth, cv2.COLOR_RGBA2GRAY))
    return warped(truth, blurred(cv2.medianBlur(flow, 5), _UNSHAKE_PX), cv2.INTER_LANCZOS4)


def _planar(picture: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(picture)[:3])
