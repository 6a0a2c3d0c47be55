"""One W&B run for each job, holding nothing about the machine, its user or its paths."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slowframe.errors import BadInput
from slowframe.reporting.page import Page
from slowframe.reporting.text import columns_of, printable

MODES = ("offline", "online", "disabled")
_PATH_KEYS = ("input", "output", "save_fit", "load_fit", "masks")


class Tracker:
    """Does nothing until it is started."""

    def __init__(self) -> None:
        self._run: Any = None

    def start(
        self, folder: Path, logger: Mapping[str, Any], config: dict[str, Any], group: str | None
    ) -> None:
        if logger["mode"] not in MODES:
            raise BadInput(
                f"logger.mode={logger['mode']} is unknown; choose from {', '.join(MODES)}."
            )
        if logger["mode"] == "disabled":
            return
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        settings = wandb.Settings(
            mode=logger["mode"],
            silent=logger["mode"] == "offline",
            console="off",
            host="slowframe",
            program="slowframe",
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
                project=logger["project"],
                entity=logger["entity"],
                tags=list(map(str, logger["tags"])),
                group=logger["group"] or group,
                job_type=config["task"],
                config=_flat(config),
                settings=settings,
                reinit="create_new",
            )
        except wandb.Error as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise BadInput(
                f"W&B did not start ({cause}); mend that, or use logger=none."
            ) from error
        self._run.define_metric("fit/*", step_metric="fit/step")
        self._run.define_metric("frame/*", step_metric="frame/number")

    def log(self, values: Mapping[str, float]) -> None:
        if self._run is not None:
            self._run.log(dict(values))

    def finish(self, page: Page, summary: Mapping[str, float], status: int) -> None:
        if self._run is None:
            return
        import wandb

        try:
            media: dict[str, Any] = {}
            for item in page.items:
                if item.kind == "picture":
                    media[item.key] = wandb.Image(str(item.path))
                elif item.kind == "video":
                    media[item.key] = wandb.Video(str(item.path), format="mp4")
                elif item.rows:
                    columns = columns_of(item.rows)
                    data = [[_text_safe(row.get(c)) for c in columns] for row in item.rows]
                    media[item.key] = wandb.Table(columns=[*columns], data=data)
            self._run.log({**summary, **media})
        finally:
            self._run.finish(exit_code=status)


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    """`encoder: light` and `encoder_widths: [...]`: plain keys that group and filter."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            own = {k: v for k, v in value.items() if not isinstance(v, dict)}
            flat |= {key if k == "name" else f"{key}_{k}": v for k, v in own.items()}
        elif key in _PATH_KEYS and value is not None:
            paths = value if isinstance(value, list) else [value]
            flat[key] = ", ".join(printable(Path(str(path)).name) for path in paths)
        else:
            flat[key] = value
    return {
        key: value for key, value in flat.items() if not key.startswith(("fitting_", "logger_"))
    }


def _text_safe(value: object) -> object:
    return printable(value) if isinstance(value, str) else value
