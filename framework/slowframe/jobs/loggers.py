"""The `logger` group: W&B, or any of Lightning's loggers by its `_target_`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, ValidationError

from slowframe.bounds import Text, choice, refusal
from slowframe.config.parts import instantiated
from slowframe.config.settings import Settings
from slowframe.reporting.tracking import Identity, LightningTracker, Tracker
from slowframe.reporting.wandb_tracker import WandbTracker

_OLDER_MODES = {"": "offline", "dryrun": "offline", "run": "online"}  # W&B still takes these


def _tags(value: object) -> object:
    """WANDB_TAGS separates them by commas."""
    return value if isinstance(value, list) else [t for t in str(value or "").split(",") if t]


class WandbSettings(Settings, frozen=True, extra="forbid"):
    mode: Annotated[
        str,
        choice("offline", "online", "disabled"),
        BeforeValidator(lambda mode: _OLDER_MODES.get(str(mode), mode)),
    ]
    project: Text
    entity: Text | None
    name: Text | None
    group: Text | None
    tags: Annotated[list[Text], BeforeValidator(_tags)]


def _option(value: Any) -> WandbSettings | dict[str, Any]:
    if isinstance(value, dict) and "_target_" in value:
        return value
    try:
        return WandbSettings.model_validate(value)
    except ValidationError as error:
        raise refusal(error, "logger") from error


LoggerOption = Annotated[WandbSettings | dict[str, Any], PlainValidator(_option)]


def start_tracker(option: LoggerOption, folder: Path, identity: Identity) -> Tracker:
    if isinstance(option, WandbSettings):
        if option.mode == "disabled":
            return Tracker()
        return WandbTracker(folder, identity, **dict(option))
    if "save_dir" in option and option["save_dir"] is None:
        option = option | {"save_dir": folder}
    return LightningTracker(instantiated(option, "logger"), identity)
