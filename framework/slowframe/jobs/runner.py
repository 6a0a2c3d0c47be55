"""Running one of Hydra's jobs, and recording it whatever becomes of it."""

import ctypes
import math
import platform
import sys
import time
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

import cv2
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from slowframe.bounds import Flag, choice
from slowframe.config.composed import Config, parsed_overrides
from slowframe.config.settings import Settings
from slowframe.errors import BadInput, NotPeriodic, PluginFailed, SlowframeError
from slowframe.jobs import TASKS
from slowframe.jobs.job import Job, explanation, in_words
from slowframe.jobs.loggers import LoggerOption, start_tracker
from slowframe.registry import registry
from slowframe.reporting.console import ConsoleRun
from slowframe.reporting.fit import describe_fit
from slowframe.reporting.report import Report
from slowframe.reporting.tracking import Identity
from slowframe.reporting.writer import TRACEBACK_FILE, Outcome, write_result, write_run

_INTERRUPTED = 130
# Where the Optuna, Nevergrad and Ax sweepers say that they seek the largest value.
_MAXIMISING = {
    "direction": "maximize",
    "optim.maximize": "true",
    "ax_config.experiment.minimize": "false",
}


class CommandSettings(Settings, frozen=True):
    task: Annotated[str, choice(*TASKS)]
    debug: Flag
    logger: LoggerOption


def run_job(composed: DictConfig, sweep_id: str) -> float:
    """Return the figure for an optimising sweeper. In a sweep, a failure is only recorded."""
    _keep_freed_memory()
    cv2.setNumThreads(1)  # each core gets whole frames from us, and its own threads would compete
    hydra, started = HydraConfig.get(), time.perf_counter()
    in_sweep, folder = hydra.mode == RunMode.MULTIRUN, Path(hydra.runtime.output_dir)
    words = cast(list[str], OmegaConf.to_container(hydra.overrides.task))
    run, report = ConsoleRun(folder), Report(folder, "slowframe")
    outcome = Outcome(overrides=parsed_overrides(words))
    if in_sweep:
        outcome.sweep_id, outcome.job = sweep_id, hydra.job.num
        run.shared_folder = Path(hydra.runtime.cwd, hydra.sweep.dir)
        write_result(outcome, run, report)  # a job that is killed is still a row
    (folder / TRACEBACK_FILE).unlink(missing_ok=True)
    try:
        with chdir(hydra.runtime.cwd):  # paths stay the user's under hydra.job.chdir=true
            _run(Config(composed, words), hydra, run, report, outcome)
        outcome.status = 0
    except KeyboardInterrupt:
        outcome.status, outcome.error = _INTERRUPTED, "It was stopped."
        raise
    except Exception as error:
        failure = _recorded(error, folder, debug=composed.get("debug") is True)
        outcome.status, outcome.error = failure.status, str(failure)
        if not in_sweep:
            raise failure from error
    finally:
        run.timings_s["total"] = time.perf_counter() - started
        write_run(outcome, run, report, show=not in_sweep)
    return objective(report.merit, hydra.sweeper)


def objective(merit: float | None, sweeper: DictConfig) -> float:
    """A run's merit, signed so that this sweeper seeks the best. A run without one is the worst."""
    maximises = any(
        str(OmegaConf.select(sweeper, key)).lower().endswith(value)
        for key, value in _MAXIMISING.items()
    )
    merit = merit if merit is not None and math.isfinite(merit) else -math.inf
    return merit if maximises else -merit


def _run(
    config: Config, hydra: HydraConf, run: ConsoleRun, report: Report, outcome: Outcome
) -> None:
    (report.folder / "config.yaml").write_text(config.as_yaml(), "utf-8", "backslashreplace")
    command = config.parse(CommandSettings)
    outcome.task, outcome.input = command.task, config.values.get("input")
    report.title = f"slowframe {command.task} {Path(str(outcome.input or '')).name}"
    if outcome.sweep_id and config.values.get("output") is not None:
        raise BadInput("A sweep has no OUTPUT: each job writes into its own run folder.")
    for problem in registry().problems:
        run.note(problem)
    job: Job[Any, Any] = import_module(f"slowframe.jobs.{command.task}").JOB
    settings = config.parse(job.settings)
    outcome.unused_keys = config.note_unused(run, settings, command)
    experiment = {"task": command.task, "experiment": hydra.runtime.choices.get("experiment")}
    identity = Identity.of(experiment | config.used(settings), config.overrides, outcome.sweep_id)
    run.tracker = start_tracker(command.logger, report.folder, identity)
    try:
        result = job.run(settings, run)
    except NotPeriodic as refusal:
        job.describe(refusal, report)
        raise
    with run.stage("report"):
        job.describe(result, report)
        describe_fit(run, report)


def _recorded(error: Exception, folder: Path, debug: bool) -> SlowframeError:
    """Save the traceback, and put the failure into one sentence."""
    text, path = "".join(traceback.format_exception(error)), folder / TRACEBACK_FILE
    if debug:
        print(text, end="", file=sys.stderr)
    path.write_text(text, "utf-8", "backslashreplace")
    failure = error if isinstance(error, SlowframeError) else explanation(error)
    if failure is None:
        return SlowframeError(f"A fault of slowframe's, {in_words(error)}; please report {path}.")
    if isinstance(failure, PluginFailed):
        return PluginFailed(f"{failure} The traceback is in {path}.")
    return failure


def _keep_freed_memory() -> None:
    """glibc hands large arrays back to the system at once, and faulting them in again for every
    frame and step costs up to a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
