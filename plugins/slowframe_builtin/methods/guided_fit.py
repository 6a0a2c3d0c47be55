"""Fitting the network of `guided`, and blending by it."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
import torch

from slowframe.contracts import Renderer
from slowframe.errors import FitFailed
from slowframe.fitting.callbacks import WatchHeldOut
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.trainer import fit
from slowframe.run import HeldOutScore, Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.methods.guided_module import OUTPUTS, Chooser
from slowframe_builtin.motion.cues import CUES, describe
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.motion.samples import TrainingSample, real_samples, synthetic_samples
from slowframe_builtin.motion.synthesis import Layers

if TYPE_CHECKING:
    from slowframe_builtin.methods.guided import Guided

_HELD_OUT = np.s_[5::8]  # of the sampled frames; they are scarce, so few are spared for the score
_STEPS_PER_COLLAGE = 10  # a shorter fit would not get round to more of them


def fitted(
    method: "Guided", name: str, motion: MotionRenderer, shots: Sequence[Clip], run: Run
) -> Renderer:
    """`motion`, blended by the network that the run has under `name`, or by a new one."""
    fitting = method.fitting
    with seeded(fitting.seed):
        network = EncoderDecoder(method.encoder, method.decoder, len(CUES), OUTPUTS)
    chooser = Chooser(network, fitting, method.crops, method.threads)
    renderer = _Fitted(chooser, method.strength, motion)
    if run.fits.load(name) is not None:
        fit(chooser, name, run)
        return renderer
    with run.stage("sample"):
        by_frame = real_samples(shots, method.effort, method.lessons)
        count = min(method.staged, -(-fitting.steps // _STEPS_PER_COLLAGE))
        synthetic = synthetic_samples(shots, method.effort, count, fitting.seed)
    held_out = [sample for samples in by_frame[_HELD_OUT] for sample in samples]
    del by_frame[_HELD_OUT]
    chooser.train_on([sample for samples in by_frame for sample in samples], synthetic)
    with nullcontext() if run.watch else motion.searching_ahead(shots):
        fit(chooser, name, run, [WatchHeldOut(run, shots, renderer)])
        if held_out:
            _score(chooser, held_out, method.strength, run)
    chooser.sample_sets = ()
    return renderer


def _score(chooser: Chooser, held_out: list[TrainingSample], strength: float, run: Run) -> None:
    errors = np.array([chooser.errors(sample, strength) for sample in held_out])
    before, after = (10 * np.log10(255**2 / (errors + 1e-5))).mean(axis=0)
    run.fit_summary.held_out = HeldOutScore(before, after, after - before)
    run.log({"fit/step": chooser.fitting.steps, "fit/gain_db": after - before})


class _Fitted:
    def __init__(self, chooser: Chooser, strength: float, motion: MotionRenderer) -> None:
        self._chooser, self._strength = chooser, strength
        self._motion = replace(motion, choose=self._layers)

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        threads = torch.get_num_threads()
        for frame in self._motion.render(shot, times_s):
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
