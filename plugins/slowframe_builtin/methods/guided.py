"""The default method: motion compensation whose blend is chosen by a network fitted to the clip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Annotated

import numpy as np
import torch

from slowframe.bounds import real, whole
from slowframe.contracts import DecoderFactory, EncoderFactory, Renderer
from slowframe.errors import FitFailed
from slowframe.fitting.callbacks import WatchHeldOut
from slowframe.fitting.device import device_of
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe.fitting.trainer import fit
from slowframe.run import HeldOutScore, Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.methods.guided_module import OUTPUTS, Chooser
from slowframe_builtin.motion import device, kernel
from slowframe_builtin.motion.evidence import CUES, Evidence, describe
from slowframe_builtin.motion.field import Effort, Neighbourhood
from slowframe_builtin.motion.lessons import Lesson, real_lessons, staged_lessons
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.motion.synthesis import Recipe, Warp

_FIT_NAME = "guided"
_HELD_OUT_EVERY = 8  # real training samples are scarce, so few are spared for the score
_STEPS_PER_SCENE = 10  # a shorter fit would not get round to more staged scenes


@dataclass
class Guided:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    effort: Effort
    lessons: Annotated[int, whole(1, 1000)]
    staged: Annotated[int, whole(0, 1000)]
    crops: Annotated[int, whole(1, 10000)]
    strength: Annotated[float, real(0, 2)]

    def fit(self, shots: Sequence[Clip], run: Run) -> Renderer:
        where = device_of(self.fitting, run)
        warp: Warp = (
            kernel.warp_and_sum
            if where.type == "cpu"
            else partial(device.warp_and_sum, device=where)
        )
        with seeded(self.fitting.seed):
            network = EncoderDecoder(self.encoder, self.decoder, CUES, OUTPUTS)
        chooser = Chooser(network, self.fitting, self.crops)
        fitted = _Fitted(chooser, self.strength, self.effort, warp)
        held_out: list[Lesson] = []
        if run.fits.load(_FIT_NAME) is None:
            if not (learnable := any(len(shot) > 2 for shot in shots)):
                run.note("There was nothing to fit: that takes three frames in a row.")
            if not learnable or not self.fitting.steps:
                return MotionRenderer(self.effort, warp=warp)
            with run.stage("sample"):
                filmed = list(real_lessons(shots, self.effort, self.lessons))
                count = min(self.staged, -(-self.fitting.steps // _STEPS_PER_SCENE))
                staged = list(staged_lessons(shots, self.effort, count, self.fitting.seed))
            held_out = filmed[_HELD_OUT_EVERY - 2 :: _HELD_OUT_EVERY]
            chooser.train_on([sample for sample in filmed if sample not in held_out], staged)
        fit(chooser, _FIT_NAME, run, [WatchHeldOut(run, shots, fitted)])
        chooser.sample_sets = ()
        if held_out:
            errors = np.array([chooser.errors(sample, self.strength) for sample in held_out])
            before, after = (10 * np.log10(255**2 / (errors + 1e-5))).mean(axis=0)
            run.fit_summary.held_out = HeldOutScore(before, after, after - before)
            run.log({"fit/step": self.fitting.steps, "fit/gain_db": after - before})
        return fitted


@dataclass(frozen=True)
class _Fitted:
    chooser: Chooser
    strength: float
    effort: Effort
    warp: Warp

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        threads = torch.get_num_threads()
        for frame in MotionRenderer(self.effort, self._recipe, self.warp).render(shot, times_s):
            torch.set_num_threads(threads)
            yield frame

    def _recipe(self, frames: Neighbourhood, evidence: Evidence) -> Recipe:
        torch.set_num_threads(1)  # each core already has a frame of its own
        cues, plain, sides = (
            describe(frames, evidence),
            Recipe.unfitted(evidence),
            evidence.guesses.sides,
        )
        with torch.no_grad():
            given = (cues.maps, np.log(evidence.weights + 1e-12))
            made = self.chooser(
                *(torch.from_numpy(x)[None].to(self.chooser.device) for x in given), self.strength
            )
        weights, amounts = (part[0].cpu().numpy() for part in made)
        if not np.isfinite(amounts).all():
            raise FitFailed("The fit diverged: its weights are no numbers; lower lr=.")
        amounts *= 4 * abs(sides[0].lag * sides[1].lag)  # nothing is added next to a source frame
        outer = amounts[2] * cues.outer_trust
        return Recipe(
            [
                *plain.positions,
                *(side.position if side.beyond is None else side.beyond for side in sides),
            ],
            np.concatenate([weights.reshape(plain.weights.shape) * (1 - outer.sum(axis=0)), outer]),
            np.concatenate([plain.offsets, cues.outer_offsets]),
            amounts[:2],
        )
