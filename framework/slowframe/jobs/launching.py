"""Running parts of one job as jobs of the Hydra launcher that the user chose."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.conf import HydraConf
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, open_dict

from slowframe.config.compose import CONFIG_NAME, config_loader, quoted
from slowframe.errors import SlowframeError
from slowframe.jobs.job import in_words
from slowframe.process import tune_process


def launch_jobs(hydra: HydraConf, folder: Path, jobs: Sequence[Callable[[], None]]) -> list[str]:
    """Wait for them all, and return the causes of any failures. Their logs go into `folder`."""
    loader = config_loader()
    words = [f"hydra.sweep.dir={quoted(str(folder))}"]
    config = loader.load_configuration(CONFIG_NAME, words, RunMode.MULTIRUN)
    with open_dict(config):
        config.hydra.launcher = None
        config.hydra.launcher = hydra.launcher
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(loader, Callbacks(None)),
        task_function=partial(_one_of, jobs),
        config=config,
    )
    try:
        returns = launcher.launch([[f"+shard={number}"] for number in range(len(jobs))], 0)
    except Exception as error:  # a worker died, or the cluster lost or refused a job
        return [in_words(error)]
    failures = [one._return_value for one in returns if one.status != JobStatus.COMPLETED]
    return [str(e) if isinstance(e, SlowframeError) else in_words(e) for e in failures]


def _one_of(jobs: Sequence[Callable[[], None]], config: DictConfig) -> None:
    """Run the job that the config numbers. Under Slurm, SIGTERM ends it with an error.

    Submitit ignores that signal, and would then wait for a job that is killed without a word.
    """
    tune_process()
    in_main_thread = threading.current_thread() is threading.main_thread()
    on_slurm = in_main_thread and "SLURM_JOB_ID" in os.environ
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if on_slurm else None
    try:
        jobs[config.shard]()
    except KeyboardInterrupt:
        if not on_slurm:
            raise
        raise SlowframeError("it was cancelled") from None
    finally:
        if on_slurm:
            signal.signal(signal.SIGTERM, before)
