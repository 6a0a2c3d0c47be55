"""Running one of Hydra's jobs, and recording it whatever becomes of it."""

import math
import sys
import time
import traceback
from contextlib import chdir, nullcontext, redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from slowframe.bounds import Flag, choice
from slowframe.config.composed import Config, parsed_overrides
from slowframe.config.settings import Settings
from slowframe.errors import INTERRUPTED, BadInput, NotPeriodic, PluginFailed, SlowframeError
from slowframe.jobs import TASKS
from slowframe.jobs.job import Job, explanation, in_words
from slowframe.jobs.launching import launch_jobs
from slowframe.jobs.loggers import LoggerOption, start_tracker
from slowframe.process import tune_process
from slowframe.registry import registry
from slowframe.reporting.console import ConsoleRun
from slowframe.reporting.fit import describe_fit
from slowframe.reporting.report import Report
from slowframe.reporting.tracking import Identity
from slowframe.reporting.writer import TRACEBACK_FILE, Outcome, write_result, write_run
from slowframe.video.output import PIPE, OutputExists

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
    """Run and record one job. With OUTPUT -, nothing but frames reaches standard output."""
    is_piped = OmegaConf.select(composed, "output", throw_on_resolution_failure=False) == PIPE
    with redirect_stdout(sys.stderr) if is_piped else nullcontext():
        return _recorded_job(composed, sweep_id)


def _recorded_job(composed: DictConfig, sweep_id: str) -> float:
    """Return the figure for an optimising sweeper. In a sweep, a failure is only recorded."""
    tune_process()
    hydra, started = HydraConfig.get(), time.perf_counter()
    in_sweep, folder = hydra.mode == RunMode.MULTIRUN, Path(hydra.runtime.output_dir)
    words = cast(list[str], OmegaConf.to_container(hydra.overrides.task))
    run, report = ConsoleRun(folder), Report(folder, "slowframe")
    run.launch = partial(launch_jobs, hydra, folder.absolute() / "shards")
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
        outcome.status, outcome.error = INTERRUPTED, "It was stopped."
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
        raise BadInput("A sweep has no OUTPUT; give into=FOLDER, or leave each in its run folder.")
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
    except OutputExists:
        if not settings.into:
            raise
        outcome.skipped = True
        run.note(f"'{outcome.input}' has its result already; overwrite=true makes it again.")
        return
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
