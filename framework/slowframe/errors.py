"""Failures that users can act on. Each message is one sentence with the cause and the remedy."""

INTERRUPTED = 130
"""The exit status of a run that was stopped, as shells report Ctrl-C."""


class SlowframeError(Exception):
    """A failure that the command reports without a traceback, exiting with `status`."""

    status = 1


class BadInput(SlowframeError, ValueError):
    """A file or an option cannot be used."""

    status = 2


class NotPeriodic(SlowframeError):
    """The footage shows no repeating motion."""

    status = 3


class FitFailed(BadInput):
    """A network diverged or collapsed, so its frames would be wrong."""


class PluginFailed(SlowframeError):
    """A registered part raised an exception of its own, or broke its contract."""


class SlowframeWarning(UserWarning):
    """A note of the run, as the Python API passes it on."""


def first_line(error: BaseException) -> str:
    """Of another library's message, without its full stop, to go within one of our sentences."""
    return str(error).strip().partition("\n")[0].rstrip(".")
