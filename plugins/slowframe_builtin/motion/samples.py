"""What `guided` learns from: frames, real or synthetic, each to be restored from its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.collage import Collage
from slowframe_builtin.motion.cues import describe
from slowframe_builtin.motion.evidence import weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood
from slowframe_builtin.motion.grid import blurred, gray
from slowframe_builtin.motion.guesses import make_guesses

_BURST = 4
_FULL_SIZE_EVERY = 3
_UNSHAKE_PX = 3
_SHARES = (0.5, 0.25, 0.5, 0.75)  # of the gap; real samples show only its middle


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Arrays on the grid. Colours are RGB on 0 to 255, each of one pixel in its cell."""

    cues: np.ndarray
    """(guesses, h, w, len(CUES))."""
    log_weights: np.ndarray
    """(guesses, 2, h, w): the unfitted weights."""
    colours: np.ndarray
    """(guesses, 2, 3, h, w): each side, warped by each guess."""
    outer: np.ndarray
    """(3, h, w): what a unit of the frames beyond the two sides would add."""
    truth: np.ndarray
    error: np.ndarray
    """(h, w): the squared error of the unfitted blend."""


def real_samples(shots: Sequence[Clip], effort: Effort, count: int) -> list[list[TrainingSample]]:
    """For up to `count` frames in short bursts: a sample at half size, and for some at full size.

    Half size makes up for neighbours that are twice as far apart as the frames that will be filled.
    """
    middles = [(shot, position) for shot in shots for position in range(1, len(shot) - 1)]
    if len(middles) > count:
        starts = np.linspace(0, len(middles) - _BURST, max(1, count // _BURST)).round().astype(int)
        chosen = {
            max(start, 0) + offset for start in starts for offset in range(min(_BURST, count))
        }
        middles = [middles[index] for index in sorted(chosen)]

    def loaded() -> Iterator[tuple[list[Neighbourhood], int]]:
        fields: list[Field] = []
        for index, (shot, position) in enumerate(middles):
            if not fields or fields[0].shot is not shot:
                fields = [Field(shot, effort, level) for level in (1, 0)]
            sizes = 2 if index % _FULL_SIZE_EVERY == min(1, len(middles) - 1) else 1
            positions = [position + offset for offset in (-3, -1, 0, 1, 3)]
            yield [field.load(positions) for field in fields[:sizes]], position

    def restoring(frames: Neighbourhood, middle: int) -> TrainingSample:
        others = {p: seen for p, seen in frames.pictures.items() if p != middle}
        share = frames.seconds(middle - 1, middle) / frames.seconds(middle - 1, middle + 1)
        gap, truth = (middle - 1, middle + 1, share), frames.pictures[middle].fine
        return _sample(Neighbourhood(frames.field, others), gap, truth, unshake=True)

    return list(ordered_map(lambda work: [restoring(f, work[1]) for f in work[0]], loaded()))


def synthetic_samples(
    shots: Sequence[Clip], effort: Effort, count: int, seed: int
) -> list[TrainingSample]:
    """A frame in the middle gap of each of `count` collages of four frames."""
    collage = Collage.of(shots, effort, np.random.default_rng(seed))

    def restoring(number: int) -> TrainingSample:
        rng = np.random.default_rng([seed, number])
        share = _SHARES[number % len(_SHARES)]
        truth, *made = collage.film([share - 0.5, -1.5, -0.5, 0.5, 1.5], rng)
        frames = Field(Clip.from_array(np.stack(made)[..., :3]), effort).load(range(4))
        return _sample(frames, (1, 2, share), resized(truth, frames.field.size), unshake=False)

    return list(ordered_map(restoring, range(count)))


def _sample(
    frames: Neighbourhood, gap: tuple[int, int, float], truth: np.ndarray, unshake: bool
) -> TrainingSample:
    evidence = weigh(frames, make_guesses(frames, *gap, curved=False))  # a third of the matching
    cues, sides, size = describe(frames, evidence), evidence.guesses.sides, frames.field.size

    def seen(position: int, offset: np.ndarray) -> np.ndarray:
        picture = frames.pictures[position].fine
        return _planar(warped(picture, flow_for(offset, picture.shape), cv2.INTER_CUBIC))

    colours = np.array(
        [[seen(s.position, o) for s, o in zip(sides, pair)] for pair in evidence.offsets]
    )
    unfitted, outer = np.zeros((2, 3, *size[::-1]), np.float32)
    for pair, weights in zip(colours, evidence.weights):
        for picture, weight in zip(pair, weights):
            unfitted += picture * cv2.resize(weight, size)
    for side, offset, trust in zip(sides, cues.outer_offsets, cues.outer_trust):
        if side.beyond is not None:
            outer += (seen(side.beyond, offset) - unfitted) * cv2.resize(trust, size)
    truth = _planar(_unshaken(truth, unfitted, frames.field.effort) if unshake else truth)
    return TrainingSample(
        cues.maps.astype(np.float16),
        np.log(evidence.weights + 1e-12).astype(np.float16),
        colours[..., ::2, ::2].copy(),
        outer[..., ::2, ::2].astype(np.float16),
        truth[..., ::2, ::2].copy(),
        resized(np.square(unfitted - truth).mean(axis=0), frames.field.grid_size),
    )


def _unshaken(truth: np.ndarray, unfitted: np.ndarray, effort: Effort) -> np.ndarray:
    """The true frame, moved smoothly to where the guesses put things.

    Across a double gap no path foresees shake and jerk. Left in, that error teaches the network to
    blur, far more than the real gap calls for.
    """
    made = cv2.cvtColor(cv2.convertScaleAbs(cv2.merge(list(unfitted))), cv2.COLOR_RGB2GRAY)
    flow = effort.searches[0].flow(made, gray(truth))
    return warped(truth, blurred(cv2.medianBlur(flow, 5), _UNSHAKE_PX), cv2.INTER_LANCZOS4)


def _planar(picture: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(picture)[:3])
