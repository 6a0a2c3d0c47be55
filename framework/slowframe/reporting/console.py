"""A run of the command, shown on the terminal and passed to its logger as it happens."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from slowframe.reporting.text import printable
from slowframe.reporting.tracking import Tracker
from slowframe.run import Run

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

_QUIET_S = 2  # a stage that ends sooner shows no bar
_LOG_FILE_INTERVAL_S = 10  # in a file every update stays, so there are few


class ConsoleRun(Run):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.tracker = Tracker()

    def log(self, values: Mapping[str, float]) -> None:
        super().log(values)
        self.tracker.log(values)

    def loggers(self) -> "list[Logger]":
        return self.tracker.loggers()

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[Callable[[], object]]:
        on_screen = sys.stderr.isatty()
        with (
            super().stage(name),
            tqdm(
                desc=name,
                total=total,
                leave=False,
                unit="",
                delay=_QUIET_S if on_screen else _LOG_FILE_INTERVAL_S,
                mininterval=0.2 if on_screen else _LOG_FILE_INTERVAL_S,
                smoothing=0.05,
                position=None if on_screen else 0,  # a log file has no cursor to move
            ) as bar,
        ):
            yield bar.update

    def _announce(self, text: str) -> None:
        show = tqdm.write if sys.stderr.isatty() else print
        show(printable(text), file=sys.stderr)
