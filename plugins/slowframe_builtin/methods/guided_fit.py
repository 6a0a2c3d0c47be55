"""Fitting the correction of `guided`, and checking it on frames that it has not seen."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from slowframe.contracts import Renderer
from slowframe.fitting.callbacks import WatchHeldOut
from slowframe.fitting.device import torch_threads
from slowframe.fitting.module import seeded
from slowframe.fitting.trainer import fit
from slowframe.run import HeldOutScore, Run
from slowframe.video.clip import Clip
from slowframe_builtin.methods.guided import Guided
from slowframe_builtin.methods.guided_module import Correction
from slowframe_builtin.methods.guided_renderer import GuidedRenderer
from slowframe_builtin.methods.guided_samples import Lessons, Samples
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.prior.batch import Batch
from slowframe_builtin.prior.network import Contested, stored_prior

_CLEARLY_WORSE_DB = 0.02
_FLOOR_LEVELS = 0.3  # rounding to whole levels errs by this much anyway
_MOST_HALVINGS = 6  # a correction is bounded, and a 64th of it changes next to nothing


def fitted(
    method: Guided,
    name: str,
    lessons: Lessons | None,
    motion: MotionRenderer,
    shots: Sequence[Clip],
    run: Run,
) -> Renderer:
    """With the correction that the run has under `name`, or with a new one from `lessons`."""
    with seeded(method.fitting.seed):
        correction = Correction(method)
    renderer = GuidedRenderer(motion, correction)
    if lessons is None:
        fit(correction, name, run)
    else:
        with torch_threads(method.threads):
            correction.lessons, held_out = _weighed(lessons.learnt), _weighed(lessons.held_out)
        fit(correction, name, run, [WatchHeldOut(run, shots, renderer), _Check(held_out, run)])
        correction.lessons = ()
    correction.cpu()
    return renderer


@torch.no_grad()
def _weighed(samples: Samples) -> list[list[Batch]]:
    """The real samples and the scenes, with the prior's logits."""
    kinds = [[Batch([sample]) for sample in kind] for kind in (samples.real, samples.scenes)]
    for batch in chain(*kinds):
        batch.contested = stored_prior()(batch.contested)
    return kinds


class _Check(Callback):
    """Halves a correction until it is clearly worse than the prior on neither kind of sample.

    Real samples alone would mislead, since they span two gaps. This is part of the fit, so that
    its result is stored with the weights.
    """

    def __init__(self, held_out: list[list[Batch]], run: Run) -> None:
        self._kinds, self._is_scored, self._run = (
            [kind for kind in held_out if kind],
            bool(held_out[0]),
            run,
        )

    @torch.no_grad()
    def on_train_end(self, trainer: Trainer, correction: LightningModule) -> None:
        assert isinstance(correction, Correction)
        correction.eval()
        before = self._psnr(lambda contested: contested)
        after = self._psnr(correction)
        for _ in range(_MOST_HALVINGS):
            if (after > before - _CLEARLY_WORSE_DB).all():
                break
            correction.trust /= 2
            after = self._psnr(correction)
        if self._is_scored:
            self._run.fit_summary.held_out = HeldOutScore(before[0], after[0], after[0] - before[0])
            self._run.log({"fit/step": trainer.global_step, "fit/gain_db": after[0] - before[0]})

    def _psnr(self, correct: Callable[[Contested], Contested]) -> np.ndarray:
        """The mean over each kind's samples."""

        def of(batch: Batch) -> float:
            made = batch.rendered(correct(batch.contested).weights()).cpu()
            return 10 * np.log10(
                255**2 / (float((made - batch.truth).square().mean()) + _FLOOR_LEVELS**2)
            )

        return np.array([np.mean([of(batch) for batch in kind]) for kind in self._kinds])
