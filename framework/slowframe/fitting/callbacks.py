"""Lightning callbacks that look at a fit while it runs, and the logger that keeps its curves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger

from slowframe.contracts import Renderer
from slowframe.errors import FitFailed
from slowframe.fitting.device import forked_random_numbers
from slowframe.run import Run
from slowframe.video.clip import Clip


class EveryFewSteps(Callback):
    """Calls `look` in evaluation mode, and leaves the fit as it would have been without it."""

    def __init__(self, every_steps: int) -> None:
        """At 0 it never looks."""
        self._every_steps = every_steps

    def look(self, step: int) -> None:
        raise NotImplementedError

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if self._every_steps and trainer.global_step % self._every_steps == 0:
            module.eval()
            with forked_random_numbers():
                self.look(trainer.global_step)
            module.train()


class WatchHeldOut(EveryFewSteps):
    """Under `watch_every=`, logs how well `renderer` restores the held-out frames of `shots`.

    The score bypasses the module, so nothing can steer the fit by it.
    """

    def __init__(self, run: Run, shots: Sequence[Clip], renderer: Renderer) -> None:
        super().__init__(run.watch.every_steps if run.watch else 0)
        self._run, self._shots, self._renderer = run, shots, renderer

    def look(self, step: int) -> None:
        assert self._run.watch is not None
        psnr = self._run.watch.psnr(self._shots, self._renderer)
        self._run.log({"fit/step": step, "fit/held_out_psnr": psnr})


class LogLoss(Callback):
    """Logs each step's loss and learning rate, and stops at a loss that is not a number."""

    def __init__(self, advance: Callable[[], object]) -> None:
        self._advance, self._lr = advance, 0.0

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._lr = trainer.optimizers[0].param_groups[0]["lr"]  # the schedule moves on in the step

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        step, loss = trainer.global_step, outputs["loss"]
        if not torch.isfinite(loss):
            raise FitFailed(
                f"The fit diverged at step {step}: its loss is not a number; lower lr=."
            )
        module.log_dict({"fit/step": float(step), "fit/loss": loss, "fit/lr": self._lr})
        self._advance()


class History(Logger):
    """Keeps what a fit logs in the run, for the report. It also serves when there is no logger."""

    name, version = "history", ""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._run.history.append(dict(metrics))

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run's config holds them."""
