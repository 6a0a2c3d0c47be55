"""The default method: motion compensation whose blend is chosen by a network fitted to the clip."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from fractions import Fraction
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
from slowframe_builtin.motion.cues import CUES, describe
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import Effort, Neighbourhood
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.motion.samples import TrainingSample, real_samples, synthetic_samples
from slowframe_builtin.motion.synthesis import Layers, Warp
from slowframe_builtin.motion.torch_kernel import warp_on

_FIT_NAME = "guided"
_HELD_OUT = np.s_[5::8]  # of the sampled frames; they are scarce, so few are spared for the score
_STEPS_PER_COLLAGE = 10  # a shorter fit would not get round to more of them


@dataclass
class Guided:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    effort: Effort
    lessons: Annotated[int, whole(1, 1000)]
    """How many source frames become training samples."""
    staged: Annotated[int, whole(0, 1000)]
    """How many synthetic samples join them."""
    crops: Annotated[int, whole(1, 10000)]
    strength: Annotated[float, real(0, 2)]
    threads: Annotated[int, whole(1, 1024)] = 1

    def fit(self, shots: Sequence[Clip], run: Run) -> Renderer:
        warp = warp_on(device_of(self.fitting, run))
        with seeded(self.fitting.seed):
            network = EncoderDecoder(self.encoder, self.decoder, len(CUES), OUTPUTS)
        chooser = Chooser(network, self.fitting, self.crops, self.threads)
        fitted = _Fitted(chooser, self.strength, self.effort, warp)
        if run.fits.load(_FIT_NAME) is not None:
            fit(chooser, _FIT_NAME, run)
            return fitted
        if not (learnable := any(len(shot) > 2 for shot in shots)):
            run.note("There was nothing to fit: that takes three frames in a row.")
        if not learnable or not self.fitting.steps:
            return MotionRenderer(self.effort, warp=warp)
        with run.stage("sample"):
            by_frame = real_samples(shots, self.effort, self.lessons)
            count = min(self.staged, -(-self.fitting.steps // _STEPS_PER_COLLAGE))
            synthetic = synthetic_samples(shots, self.effort, count, self.fitting.seed)
        held_out = [sample for samples in by_frame[_HELD_OUT] for sample in samples]
        del by_frame[_HELD_OUT]
        chooser.train_on([sample for samples in by_frame for sample in samples], synthetic)
        with nullcontext() if run.watch else fitted.motion.searching_ahead(shots):
            fit(chooser, _FIT_NAME, run, [WatchHeldOut(run, shots, fitted)])
            if held_out:
                self._score(chooser, held_out, run)
        chooser.sample_sets = ()
        return fitted

    def _score(self, chooser: Chooser, held_out: list[TrainingSample], run: Run) -> None:
        errors = np.array([chooser.errors(sample, self.strength) for sample in held_out])
        before, after = (10 * np.log10(255**2 / (errors + 1e-5))).mean(axis=0)
        run.fit_summary.held_out = HeldOutScore(before, after, after - before)
        run.log({"fit/step": self.fitting.steps, "fit/gain_db": after - before})


class _Fitted:
    def __init__(self, chooser: Chooser, strength: float, effort: Effort, warp: Warp) -> None:
        self._chooser, self._strength = chooser, strength
        self.motion = MotionRenderer(effort, self._layers, warp)

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        threads = torch.get_num_threads()
        for frame in self.motion.render(shot, times_s):
            torch.set_num_threads(threads)
            yield frame

    def _layers(self, frames: Neighbourhood, evidence: Evidence) -> Layers:
        torch.set_num_threads(1)  # each core already has a frame of its own
        cues, sides = describe(frames, evidence), evidence.guesses.sides
        given = (cues.maps, np.log(evidence.weights + 1e-12))
        with torch.no_grad():
            tensors = (torch.from_numpy(x)[None].to(self._chooser.device) for x in given)
            weights, amount = (x[0].cpu().numpy() for x in self._chooser(*tensors, self._strength))
        if not np.isfinite(amount).all():
            raise FitFailed("The fit diverged: its weights are not numbers; lower lr=.")
        weights += evidence.certain * (evidence.weights - weights)
        if frames.exposure_changes(sides[0].position, sides[1].position):
            # To prefer one side, or to add the frames beyond, would then change the brightness.
            shares = weights.sum(axis=1) / (evidence.weights.sum(axis=1) + 1e-12)
            return Layers.of(evidence, evidence.weights * shares[:, None], frames.field.cell_px)
        amount *= 4 * abs(sides[0].lag * sides[1].lag)  # nothing is added next to a source frame
        beyond = [side.position if side.beyond is None else side.beyond for side in sides]
        outer = Layers(beyond, amount * cues.outer_trust, cues.outer_offsets)
        return Layers.of(evidence, weights, frames.field.cell_px).under(outer)
