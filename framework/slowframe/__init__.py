"""Slow motion made from the video itself. See `interpolate`, `template` and `evaluate`."""

from typing import TYPE_CHECKING, Any

from slowframe.errors import (
    BadInput,
    FitFailed,
    NotPeriodic,
    PluginFailed,
    SlowframeError,
    SlowframeWarning,
)

if TYPE_CHECKING:
    from slowframe.api import Evaluation, Template, evaluate, interpolate, template

__all__ = [
    "BadInput",
    "Evaluation",
    "FitFailed",
    "NotPeriodic",
    "PluginFailed",
    "SlowframeError",
    "SlowframeWarning",
    "Template",
    "evaluate",
    "interpolate",
    "template",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'slowframe' has no attribute {name!r}")
    from slowframe import api  # on first use, so that `slowframe --help` stays quick

    return getattr(api, name)
