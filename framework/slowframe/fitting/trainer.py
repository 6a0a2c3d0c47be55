"""The only home of Lightning's Trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ModelSummary, ProgressBar
from lightning.pytorch.loggers import Logger

from slowframe.errors import BadInput, first_line
from slowframe.fitting.callbacks import History, LogLoss
from slowframe.fitting.device import device_of, has_bfloat16, seeded, torch_threads
from slowframe.fitting.module import ClipModule
from slowframe.run import Run

_CURVE_POINTS = 200  # as many as a plot can show; every further one costs the loggers time
_EPOCH_STEPS = 50  # early stopping and checkpoints act between epochs, and each costs 10 ms


def fit(module: ClipModule, name: str, run: Run, callbacks: Sequence[Callback] = ()) -> None:
    """Fit `module`, unless the run already has weights under `name`.

    It ends in evaluation mode, on its device. Build it under `seeded` for a repeatable fit.
    """
    device = device_of(module.fitting, run)
    if (weights := run.fits.load(name)) is not None:
        module.load_weights(module.migrated(weights, run.fits.format_version))
    else:
        if module.fitting.steps:
            with torch_threads(module.threads or torch.get_num_threads()):
                _train(module, device, run, callbacks)
        run.fits.save(name, module.weights())
    module.to(device).eval()


@dataclass
class _Epoch:
    """The next few batches of an endless stream. Its length keeps Lightning from reading ahead."""

    batches: Iterator[Any]

    def __len__(self) -> int:
        return _EPOCH_STEPS

    def __iter__(self) -> Iterator[Any]:
        return islice(self.batches, _EPOCH_STEPS)


def _train(module: ClipModule, device: torch.device, run: Run, own: Sequence[Callback]) -> None:
    fitting, precision = module.fitting, module.fitting.precision
    if precision == "auto":
        mixed = module.gains_from_mixed_precision and has_bfloat16(device)
        precision = "bf16-mixed" if mixed else "32-true"
    run.fit_summary.device, run.fit_summary.precision = device.type, precision
    with _contained(), seeded(fitting.seed), run.stage("fit", fitting.steps) as advance:
        chosen = {"accelerator": device.type, "precision": precision, "max_steps": fitting.steps}
        trainer = _trainer(chosen | fitting.trainer_arguments(), run, advance, own)
        try:
            trainer.fit(module.train(), _Epoch(iter(module.batches())))
        except MisconfigurationException as error:
            raise _refusal(error) from error
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM
            raise KeyboardInterrupt from None


def _trainer(
    given: dict[str, Any], run: Run, advance: Callable[[], object], own: Sequence[Callback]
) -> Trainer:
    """The user's callbacks and loggers join ours, and their other arguments replace ours."""
    callbacks = [LogLoss(advance), *own, *given.pop("callbacks")]
    extra = given.pop("logger", [])
    loggers = [x for x in (extra if isinstance(extra, list) else [extra]) if isinstance(x, Logger)]

    def has(kind: type) -> bool:
        return any(isinstance(callback, kind) for callback in callbacks)

    ours: dict[str, Any] = {
        "devices": 1,
        "plugins": [LightningEnvironment()],  # one process, also inside a SLURM job
        "default_root_dir": run.folder,
        "callbacks": callbacks,
        "logger": [*run.loggers(), *loggers, History(run)],
        "log_every_n_steps": max(1, given["max_steps"] // _CURVE_POINTS),
        "enable_checkpointing": has(Checkpoint),
        "enable_model_summary": has(ModelSummary),
        "enable_progress_bar": has(ProgressBar),
    }
    try:
        return Trainer(**ours | given)
    except (MisconfigurationException, ImportError, TypeError, ValueError) as error:
        raise _refusal(error) from error


def _refusal(error: Exception) -> BadInput:
    cause = first_line(error)
    return BadInput(f"The trainer cannot use its settings ({cause}); correct them.")


@contextmanager
def _contained() -> Iterator[None]:
    """Keep Lightning's chatter off the screen, and put back the handler that it takes on Ctrl-C.

    What a user's callbacks say, such as a model's summary, is not chatter.
    """
    levels = {
        "lightning.fabric": logging.ERROR,
        "lightning.pytorch": logging.ERROR,
        "lightning.pytorch.callbacks": logging.INFO,
    }
    before = {name: logging.getLogger(name).level for name in levels}
    handler = signal.getsignal(signal.SIGINT)
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)
    try:
        with warnings.catch_warnings(), torch.enable_grad():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            yield
    finally:
        for name, level in before.items():
            logging.getLogger(name).setLevel(level)
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
