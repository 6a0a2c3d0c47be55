"""The only home of Lightning's Trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import lightning
import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException

from slowframe.errors import BadInput, FitFailed
from slowframe.fitting.module import ClipModule, seeded
from slowframe.fitting.options import Fitting
from slowframe.run import Run

_CURVE_POINTS = 200
AfterStep = Callable[[int], None]


def device_of(fitting: Fitting) -> torch.device:
    name = {"gpu": "cuda"}.get(fitting.trainer["accelerator"], fitting.trainer["accelerator"])
    if name not in ("auto", "cpu", "cuda"):
        raise BadInput(f"trainer.accelerator={name} is unknown; choose from auto, cpu, cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise BadInput("There is no CUDA device here; use trainer=cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def fit(module: ClipModule, name: str, run: Run, after_step: AfterStep = lambda step: None) -> None:
    """Fit `module`, unless the run already has weights under `name`.

    It ends in evaluation mode, on its device. Build it under `seeded` for a repeatable fit.
    """
    device = device_of(module.fitting)
    if (weights := run.fits.load(name)) is not None:
        module.load_weights(weights)
    else:
        if module.fitting.steps:
            _train(module, device, run, after_step)
        run.fits.save(name, module.weights())
    module.to(device).eval()


def _train(module: ClipModule, device: torch.device, run: Run, after_step: AfterStep) -> None:
    fitting = module.fitting
    options = {**fitting.trainer, "accelerator": device.type}
    if options["precision"] == "auto":
        mixed = module.gains_from_mixed_precision and _has_bfloat16(device)
        options["precision"] = "bf16-mixed" if mixed else "32-true"
    run.result |= {"device": device.type, "precision": options["precision"]}
    with _contained(), seeded(fitting.seed), run.stage("fit", fitting.steps) as advance:
        try:
            callbacks = [instantiate(c, _convert_="all") for c in options.pop("callbacks")]
            fixed: dict[str, Any] = {
                "devices": 1,
                "max_steps": fitting.steps,
                "logger": False,
                "enable_checkpointing": False,
                "enable_model_summary": False,
                "enable_progress_bar": False,
                "callbacks": [_Reporter(run, advance, after_step), *callbacks],
                "plugins": [LightningEnvironment()],  # one process, also inside a SLURM job
            }
            trainer = lightning.Trainer(**fixed | options)
        except (InstantiationException, MisconfigurationException, TypeError, ValueError) as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise BadInput(
                f"The trainer cannot use its settings ({cause}); correct them."
            ) from error
        try:
            trainer.fit(module.train(), module.batches())
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM
            raise KeyboardInterrupt from None


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


class _Reporter(lightning.Callback):
    """Progress, the loss curve, and a stop at the first loss that is no number."""

    def __init__(self, run: Run, advance: Callable[[], object], after_step: AfterStep) -> None:
        self._run, self._advance, self._after_step = run, advance, after_step
        self._losses: list[float] = []

    def on_train_batch_end(
        self, trainer: lightning.Trainer, module: lightning.LightningModule, outputs: Any, *_: Any
    ) -> None:
        step, loss = trainer.global_step, outputs["loss"]
        if not torch.isfinite(loss):
            raise FitFailed(f"The fit diverged at step {step}: its loss is no number; lower lr=.")
        self._losses.append(float(loss))
        if step % max(1, trainer.max_steps // _CURVE_POINTS) == 0 or step == trainer.max_steps:
            mean, lr = (
                sum(self._losses) / len(self._losses),
                trainer.optimizers[0].param_groups[0]["lr"],
            )
            self._run.log({"fit/step": step, "fit/loss": mean, "fit/lr": lr})
            self._losses.clear()
        self._advance()
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            self._after_step(step)
        module.train()


@contextmanager
def _contained() -> Iterator[None]:
    """Keep Lightning's chatter off the screen, and put back the handler that it takes on Ctrl-C."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels, handler = [logger.level for logger in loggers], signal.getsignal(signal.SIGINT)
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), torch.enable_grad():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            yield
    finally:
        for logger, level in zip(loggers, levels):
            logger.setLevel(level)
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
