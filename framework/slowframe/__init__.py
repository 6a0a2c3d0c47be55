"""Slow motion made from the video itself. See `interpolate` and `template`."""

from typing import TYPE_CHECKING, Any

from slowframe.errors import BadInput, FitFailed, NotPeriodic, SlowframeError

if TYPE_CHECKING:
    from slowframe.api import Template, interpolate, template

__all__ = [
    "BadInput",
    "FitFailed",
    "NotPeriodic",
    "SlowframeError",
    "Template",
    "interpolate",
    "template",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'slowframe' has no attribute {name!r}")
    from slowframe import api  # on first use, so that `slowframe --help` stays quick

    return getattr(api, name)
