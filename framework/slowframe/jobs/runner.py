"""Running one Hydra job under a record, whatever becomes of it."""

import ctypes
import platform
import time
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import cv2
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from slowframe.cli.words import TASKS
from slowframe.config.settings import Settings
from slowframe.errors import BadInput, SlowframeError
from slowframe.jobs.common import check_shared_keys
from slowframe.registry import registry
from slowframe.reporting.page import REPORT_FILE
from slowframe.reporting.record import Record
from slowframe.reporting.text import printable

_ALWAYS_USED = ("task", "input", "logger", "experiment")
_OBJECTIVES = ("metrics/psnr", "template/phase_error_deg")


def run_job(config: DictConfig, sweep_id: str) -> float | None:
    """Return the figure that a Hydra sweeper may optimise. In a sweep, failure is only recorded."""
    _keep_freed_memory()
    cv2.setNumThreads(1)  # each core gets whole frames from us, and its own threads would compete
    hydra = HydraConfig.get()
    in_sweep, started = hydra.mode == RunMode.MULTIRUN, time.perf_counter()
    words = cast(list[str], OmegaConf.to_container(hydra.overrides.task))
    record = Record(Path(hydra.runtime.output_dir), "slowframe", words)
    record.result |= {"status": None, "output": None, "overrides": _overrides(words)}
    if in_sweep:
        record.result |= {"sweep_id": sweep_id, "job": hydra.job.num}
        record.write_result()  # a job that is killed is still a row
    try:
        settings = Settings(config)
        if in_sweep and settings["output"] is not None:
            raise BadInput("A sweep has no OUTPUT: each job writes into its own run folder.")
        group = f"sweep-{sweep_id}" if in_sweep else None
        with chdir(hydra.runtime.cwd):  # paths stay the user's under hydra.job.chdir=true
            _run(settings, record, group, hydra.runtime.choices.get("experiment"))
        record.result["status"] = 0
    except SlowframeError as error:
        record.result |= {"status": error.status, "error": str(error)}
        if not in_sweep:
            raise
    except BaseException as error:
        record.result |= {"status": 1, "error": repr(error)}
        if not in_sweep or not isinstance(error, Exception):
            raise
        (record.folder / "traceback.txt").write_text(traceback.format_exc(), "utf-8", "replace")
    finally:
        record.timings_s["total"] = time.perf_counter() - started
        record.close()
    if not in_sweep:
        for line in [*record.page.lines, f"Report: {record.folder / REPORT_FILE}"]:
            print(printable(line))
    return next((record.summary[key] for key in _OBJECTIVES if key in record.summary), None)


def _run(settings: Settings, record: Record, group: str | None, experiment: str | None) -> None:
    task = settings.choice("task", TASKS)
    job = import_module(f"slowframe.jobs.{task}")
    record.result |= {"task": task, "input": settings["input"]}
    record.page.title = f"slowframe {task} {Path(str(settings['input'] or '')).name}"
    OmegaConf.save(_literal(settings.values), record.folder / "config.yaml")
    check_shared_keys(settings)
    for problem in registry().problems:
        record.note(problem)
    used = settings.reachable([*_ALWAYS_USED, *job.keys_used(settings)])
    unused = [key for key in record.result["overrides"] if key.split(".")[0] not in used]
    record.result["unused_keys"] = unused
    if unused:
        record.note(f"This run does not use {', '.join(unused)}.")
    config = {key: value for key, value in settings.values.items() if key in used}
    record.tracker.start(
        record.folder, settings["logger"], config | {"experiment": experiment}, group
    )
    job.run(settings, record)


def _keep_freed_memory() -> None:
    """glibc hands large arrays back to the system at once, and faulting them in again for every
    frame and step costs up to a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def _overrides(words: list[str]) -> dict[str, Any]:
    parsed = OverridesParser.create().parse_overrides(words)
    values = {override.key_or_group: override.value() for override in parsed}
    return {k: v.replace(r"\${", "${") if isinstance(v, str) else v for k, v in values.items()}


def _literal(value: Any) -> Any:
    """Resolved values in the form in which OmegaConf reads them back unchanged."""
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
