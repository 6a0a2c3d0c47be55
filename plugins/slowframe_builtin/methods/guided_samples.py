"""What `guided` learns a clip from, and what its fit is then checked on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.warp import warped
from slowframe_builtin.motion.field import Field, Neighbourhood
from slowframe_builtin.motion.grid import blurred
from slowframe_builtin.motion.layers import Layers
from slowframe_builtin.motion.paths import Moment
from slowframe_builtin.prior.samples import Sample, scene_sample

if TYPE_CHECKING:
    from slowframe_builtin.methods.guided import Guided

_BURST = 6  # frames in a row share their flows, and need one seek
_HELD_OUT = np.s_[3::6]  # of the sampled frames
_LEAST_TO_SPARE = 6  # with fewer sampled frames, none is held out
_SCENES_TO_CHECK = 0.35  # of those that are learnt from
_STEPS_A_SCENE = 8  # a shorter fit would not get round to more of them
_UNSHAKE_PX = 3


@dataclass(frozen=True)
class Samples:
    real: list[Sample]
    """Source frames, each to be restored from its neighbours: across twice the real gap."""
    scenes: list[Sample]
    """Rendered from pieces of those frames, at the real gap."""


@dataclass(frozen=True)
class Lessons:
    learnt: Samples
    held_out: Samples
    """None of the frames that these restore is in any sample that is learnt, in any role."""

    @classmethod
    def of(cls, shots: Sequence[Clip], method: "Guided") -> "Lessons":
        middles = _middles(shots, method.lessons)
        hidden = set(middles[_HELD_OUT] if len(middles) >= _LEAST_TO_SPARE else ())
        textures: list[np.ndarray] = []

        def loaded() -> Iterator[tuple[bool, Moment, np.ndarray]]:
            field = None
            for shot, middle in middles:
                held = (shot, middle) in hidden
                near = [
                    p
                    for p in (middle - 3, middle - 1, middle + 1, middle + 3)
                    if held or (shot, p) not in hidden
                ]
                if middle - 1 not in near or middle + 1 not in near:
                    continue
                if field is None or field.shot is not shot:
                    field = Field(shot, method.effort, scale=0.5)  # as the gap is doubled
                pictures = field.load(range(middle - 3, middle + 4)).pictures
                frames = Neighbourhood(field, {p: pictures[p] for p in near if p in pictures})
                t = frames.seconds(middle - 1, middle) / frames.seconds(middle - 1, middle + 1)
                textures.extend([] if held else [pictures[middle].fine])
                yield held, Moment(frames, middle - 1, middle + 1, t), pictures[middle].fine

        real = list(ordered_map(lambda work: (work[0], _real_sample(*work[1:])), loaded()))
        count = min(method.staged, -(-method.fitting.steps // _STEPS_A_SCENE))
        seeds = (
            [method.fitting.seed, n] for n in range(count + int(np.ceil(_SCENES_TO_CHECK * count)))
        )
        scenes = list(
            ordered_map(
                lambda seed: scene_sample(textures, method.effort, np.random.default_rng(seed)),
                seeds,
            )
        )
        learnt, held_out = (
            [sample for held, sample in real if held == which] for which in (False, True)
        )
        return cls(Samples(learnt, scenes[:count]), Samples(held_out, scenes[count:]))


def _middles(shots: Sequence[Clip], count: int) -> list[tuple[Clip, int]]:
    """Up to `count` frames that have both neighbours, in bursts spread over the shots."""
    middles = [(shot, position) for shot in shots for position in range(1, len(shot) - 1)]
    if len(middles) <= count:
        return middles
    bursts = np.array_split(np.arange(count), -(-count // _BURST))
    spare = len(middles) - count
    return [
        middles[i + (2 * n + 1) * spare // (2 * len(bursts))]
        for n, burst in enumerate(bursts)
        for i in burst
    ]


def _real_sample(moment: Moment, truth: np.ndarray) -> Sample:
    """With the true frame moved smoothly to where the candidates put things.

    Across a double gap no path foresees shake and jerk. Left in, that error teaches the network to
    blur, far more than the real gap calls for.
    """
    sample = Sample.of(moment, truth[..., :3])
    weights = np.zeros((*sample.paths.shape[:3], 2), np.float32)
    weights[:2] = 0.25
    planes = Layers.merged(sample.paths, weights, sample.steps, [0, 1]).summed(
        dict(enumerate(sample.sides))
    )
    flow = moment.frames.field.effort.flow(cv2.convertScaleAbs(planes[1]), truth[..., 1].copy())
    moved = warped(truth, blurred(cv2.medianBlur(flow, 5), _UNSHAKE_PX), cv2.INTER_CUBIC)
    return replace(sample, truth=np.array(cv2.split(moved)[:3]))
