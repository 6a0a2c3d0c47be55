"""The one record of a run: shown as it happens, then written to JSON, HTML and W&B."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from slowframe.reporting.page import Page
from slowframe.reporting.text import printable
from slowframe.reporting.tracker import Tracker
from slowframe.run import Run

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
_QUIET_S, _LOG_FILE_INTERVAL_S = 2, 10


class Record(Run):
    def __init__(self, folder: Path, title: str, words: Sequence[str] = ()) -> None:
        super().__init__()
        self.folder = folder
        self.words = words
        """The overrides, as Hydra got them."""
        self.page = Page(folder, title)
        self.tracker = Tracker()
        self.summary: dict[str, float] = {}
        """The figures by which runs compare, under their W&B names."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            show = tqdm.write if sys.stderr.isatty() else print
            show(printable(text), file=sys.stderr)
        super().note(text)

    def log(self, values: Mapping[str, float]) -> None:
        super().log(values)
        self.tracker.log(values)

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

    def write_result(self) -> None:
        """Strict JSON: what is no number is null."""
        result = {
            "format_version": FORMAT_VERSION,
            "slowframe_version": version("slowframe"),
            **self.result,
            "summary": self.summary,
            "notes": self.notes,
            "timings_s": self.timings_s,
        }
        unfinished = self.folder / f"{RESULT_FILE}.unfinished"
        unfinished.write_text(json.dumps(_plain(result), indent=1, allow_nan=False), "utf-8")
        unfinished.replace(self.folder / RESULT_FILE)

    def close(self) -> None:
        try:
            self.write_result()
            self.page.write(self.notes, self.timings_s, self.result.get("error"))
        finally:
            timings = {f"time/{name}_s": seconds for name, seconds in self.timings_s.items()}
            self.tracker.finish(self.page, self.summary | timings, self.result["status"])


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
