"""What a logger is told of a run, and Lightning's loggers as its destination."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any

import imagecodecs

from slowframe.bounds import PATH_KEYS
from slowframe.errors import BadInput
from slowframe.reporting.report import Item
from slowframe.reporting.text import printable

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

STEP_AXES = {"fit": "fit/step", "frame": "frame/number"}
"""What each family of curves is plotted against."""
_NOT_IN_A_NAME = ("task", "input", "output", "into", "overwrite", "logger", "debug", "save_fit")
_LONGEST_NAME = 120  # W&B's own limit is a little above this


@dataclass(frozen=True)
class Identity:
    """A run's name, group and settings. They hold no path of the machine."""

    name: str
    group: str | None
    config: dict[str, Any]
    """Flat, so that keys group and filter: `encoder: light` and `encoder_widths: [16, 16]`."""

    @classmethod
    def of(
        cls, used: Mapping[str, Any], overrides: Mapping[str, Any], sweep_id: str | None
    ) -> "Identity":
        """The name is the task, the input and the keys that the user set."""
        config = _flat({key: _without_paths(key, value) for key, value in used.items()})
        chosen = [
            f"{key}={_as_typed(_without_paths(key, value))}"
            for key, value in overrides.items()
            if key.partition(".")[0] not in _NOT_IN_A_NAME
        ]
        name = " ".join(filter(None, [config["task"], _as_typed(config["input"] or ""), *chosen]))
        return cls(name[:_LONGEST_NAME], sweep_id and f"sweep-{sweep_id}", config)


class Tracker:
    """Where a run's curves, figures and pictures go. This one sends them nowhere."""

    def loggers(self) -> "list[Logger]":
        return []

    def log(self, values: Mapping[str, float]) -> None:
        """Take a row of curves that does not come from a Trainer."""

    def finish(self, figures: Mapping[str, float], items: Sequence[Item], status: int) -> None:
        """Take what the job found, and close the run."""


class LightningTracker(Tracker):
    def __init__(self, logger: "Logger", identity: Identity) -> None:
        from lightning.pytorch.loggers import Logger

        if not isinstance(logger, Logger):
            raise BadInput("logger._target_ must name one of Lightning's Logger classes.")
        self._logger, self._config = logger, identity.config
        logger.log_hyperparams(self._config)
        # A Trainer closes its loggers after each fit, and TensorBoard's would overwrite its file.
        self._close = logger.finalize
        logger.finalize = lambda status: logger.save()  # type: ignore[method-assign]

    def loggers(self) -> "list[Logger]":
        return [self._logger]

    def log(self, values: Mapping[str, float]) -> None:
        # Lightning counts a fit's steps from 0, and `fit/step` counts them from 1.
        step = values["fit/step"] - 1 if "fit/step" in values else values.get("frame/number")
        self._logger.log_metrics(dict(values), None if step is None else int(step))

    def finish(self, figures: Mapping[str, float], items: Sequence[Item], status: int) -> None:
        from lightning.pytorch.loggers import TensorBoardLogger

        if isinstance(self._logger, TensorBoardLogger):
            self._logger.log_hyperparams(self._config, dict(figures))  # logs the figures too
            for item in (item for item in items if item.kind == "picture"):
                pixels = imagecodecs.png_decode(item.path.read_bytes())[..., :3]
                self._logger.experiment.add_image(item.key, pixels, dataformats="HWC")
        else:
            self._logger.log_metrics(dict(figures))
        self._logger.save()
        self._close("failed" if status else "success")


def _flat(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        # `fitting`, and the networks within a method, only refer to keys that are listed anyway.
        if key == "fitting" or (prefix == "method" and key in ("encoder", "decoder")):
            continue
        name = prefix if key == "name" and prefix else f"{prefix}_{key}".lstrip("_")
        flat |= _flat(value, name) if isinstance(value, dict) else {name: value}
    return flat


def _without_paths(key: str, value: Any) -> Any:
    """With every file, and any other text that is an absolute path, cut to its last part."""
    if isinstance(value, dict):
        return {inner: _without_paths(inner, item) for inner, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(key, item) for item in value]
    if not isinstance(value, str):
        return value
    windows = PureWindowsPath(value)
    if windows.is_absolute():
        return printable(windows.name)
    is_path = key in PATH_KEYS or value.startswith(("/", "~/", "../"))
    return printable(PurePosixPath(value).name if is_path else value)


def _as_typed(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('"', "")
