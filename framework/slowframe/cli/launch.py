"""Handing the command to Hydra, and gathering what its jobs did."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import hydra
from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from slowframe.cli.words import hydra_arguments
from slowframe.config.compose import (
    CONFIG_ERRORS,
    CONFIG_NAME,
    CONFIG_PATH,
    PluginSearchPath,
    explain,
)
from slowframe.errors import BadInput, SlowframeError


class SweepFolder(Callback):
    """Learns where a sweep runs, which `hydra.main` does not tell its caller."""

    started: ClassVar[list[Path]] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.started.append(Path(config.hydra.sweep.dir).absolute())


def launch(words: Sequence[str]) -> int:
    """Run one job, which raises what goes wrong, or a sweep, which ends with its table."""
    arguments, sweep_id = hydra_arguments(words), uuid4().hex[:8]
    refusals: list[SlowframeError] = []

    def job(config: DictConfig) -> float | None:
        from slowframe.jobs.runner import run_job

        try:
            return run_job(config, sweep_id)
        except SlowframeError as error:  # Hydra would print the overrides above our sentence
            refusals.append(error)
            return None

    Plugins.instance().register(PluginSearchPath)
    SweepFolder.started.clear()
    status = 0
    try:
        with _as_command_line(arguments):
            hydra.main(CONFIG_PATH, CONFIG_NAME, version_base="1.3")(job)()
    except CONFIG_ERRORS as error:
        raise explain(error, arguments) from error
    except OSError as error:
        if error.filename is None:
            raise
        raise BadInput(
            f"'{error.filename}' cannot be written ({error.strerror}); "
            "make room, or put the run folder elsewhere with hydra.run.dir=."
        ) from error
    finally:
        for folder in SweepFolder.started:
            from slowframe.reporting.sweep import report_sweep

            status = report_sweep(folder, sweep_id)
    if refusals:
        raise refusals[0]
    return status


@contextmanager
def _as_command_line(arguments: list[str]) -> Iterator[None]:
    """`hydra.main` reads `sys.argv`, and passes errors on only under HYDRA_FULL_ERROR."""
    argv, sys.argv = sys.argv, ["slowframe", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        yield
    finally:
        sys.argv = argv
