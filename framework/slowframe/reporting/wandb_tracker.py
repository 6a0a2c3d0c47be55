"""One W&B run for each job, holding nothing about the machine, its user or its paths.

The run is started here and then handed to Lightning's logger, since a job that fits nothing must
not spend seconds on importing Lightning.
"""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slowframe.errors import BadInput, first_line
from slowframe.reporting.report import Item
from slowframe.reporting.text import columns_of, printable
from slowframe.reporting.tracking import STEP_AXES, Identity, Tracker

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger


class WandbTracker(Tracker):
    def __init__(
        self,
        folder: Path,
        identity: Identity,
        mode: Any,
        project: str,
        entity: str | None,
        name: str | None,
        group: str | None,
        tags: Sequence[str],
    ) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._folder, self._offline = folder, mode == "offline"
        settings = wandb.Settings(
            mode=mode,
            run_tags=tuple(tags),
            silent=self._offline,
            console="off",
            host="slowframe",
            program="slowframe",
            symlink=False,
            disable_git=True,
            save_code=False,
            disable_job_creation=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
        )
        try:
            self._run = wandb.init(
                dir=folder,
                project=project or "slowframe",
                entity=entity or None,
                name=name or identity.name,
                group=group or identity.group,
                job_type=identity.config["task"],
                config=identity.config,
                settings=settings,
                reinit="create_new",
            )
        except (wandb.Error, ValueError) as error:
            cause = first_line(error)
            raise BadInput(
                f"W&B did not start ({cause}); mend that, or use logger=none."
            ) from error
        for family, axis in STEP_AXES.items():
            self._run.define_metric(f"{family}/*", step_metric=axis)

    def loggers(self) -> "list[Logger]":
        from lightning.pytorch.loggers import WandbLogger

        return [WandbLogger(experiment=self._run, save_dir=self._folder)]

    def log(self, values: Mapping[str, float]) -> None:
        self._run.log(dict(values))

    def finish(self, figures: Mapping[str, float], items: Sequence[Item], status: int) -> None:
        own_folder = Path(self._run.dir).parent
        try:
            shown = [item for item in items if item.kind != "table" or item.rows]
            self._run.log({**figures, **{item.key: self._media(item) for item in shown}})
        finally:
            self._run.finish(exit_code=status)
        if self._offline:  # W&B's debugging logs are full of paths, and a sync needs none of them
            shutil.rmtree(own_folder / "logs", ignore_errors=True)

    def _media(self, item: Item) -> Any:
        import wandb

        if item.kind == "picture":
            return wandb.Image(str(item.path))
        if item.kind == "video":
            return wandb.Video(str(item.path), format="mp4")
        columns = columns_of(item.rows)
        data = [[_text_safe(row.get(column)) for column in columns] for row in item.rows]
        table = wandb.Table(columns=[*columns], data=data)
        # Bound, it is a file of the run. Otherwise it becomes an artifact in the home folder.
        table.bind_to_run(self._run, item.key, "summary")
        return table


def _text_safe(value: object) -> object:
    return printable(value) if isinstance(value, str) else value
