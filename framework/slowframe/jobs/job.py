"""What a job is, and what becomes of an exception that escapes one."""

from collections.abc import Callable
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any, Generic, TypeVar

import av

from slowframe.config.settings import Settings
from slowframe.errors import BadInput, PluginFailed, SlowframeError, first_line
from slowframe.registry import registry
from slowframe.reporting.report import Report
from slowframe.run import Run

S = TypeVar("S", bound=Settings)
R = TypeVar("R")
_OWN_PACKAGES = ("slowframe", "slowframe_builtin")


@dataclass(frozen=True)
class Job(Generic[S, R]):
    settings: type[S]
    work: Callable[[S, Run], R]
    describe: Callable[[Any, Report], None]
    """Puts the result into a report, or the `NotPeriodic` that was raised in its place."""

    def run(self, settings: S, run: Run) -> R:
        try:
            return self.work(settings, run)
        except SlowframeError:
            raise
        except Exception as error:
            if (explained := explanation(error)) is None:
                raise
            raise explained from error


def explanation(error: Exception) -> SlowframeError | None:
    """Whose fault an exception is, from the code that it passed through. None if it is ours."""
    places = [
        (frame.f_globals.get("__name__", ""), frame.f_code.co_qualname.partition(".")[0])
        for frame, _ in walk_tb(error.__traceback__)
    ]
    # Ours are marked False, and libraries, which belong to nobody, are left out.
    owners = [
        module.partition(".")[0] not in _OWN_PACKAGES and registry().owner_of(module, attribute)
        for module, attribute in places
    ]
    owners = [owner for owner in owners if owner is not None]
    if isinstance(error, OSError | av.FFmpegError) and not owners[-1]:
        where = f" '{error.filename}'" if error.filename else " a file"
        return BadInput(
            f"Reading or writing{where} failed ({error.strerror or error}); "
            "make room or mend the cause, then run the same command to go on."
        )
    if culprit := next((owner for owner in reversed(owners) if owner), None):
        return PluginFailed(f"{culprit} raised {in_words(error)}; mend it, or use another.")
    return None


def in_words(error: BaseException) -> str:
    name, line = type(error).__name__, first_line(error)
    return f"{name}: {line}" if line else name
