"""What a method may tell, and ask of, the run that it is part of."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from slowframe.fitting.store import FitStore

if TYPE_CHECKING:
    from slowframe.contracts import Renderer
    from slowframe.video.clip import Clip


class Run:
    """Keeps notes, curves and timings in memory, and neither prints nor writes anything."""

    def __init__(self) -> None:
        self.result: dict[str, Any] = {}
        self.notes: list[str] = []
        self.history: list[dict[str, float]] = []
        self.timings_s: dict[str, float] = {}
        self.fits = FitStore()
        self.clips = 1
        """How many clips the method is fitted to in turn, for a forecast of the whole run."""
        self.watch_every = 0
        """When above 0, a fit calls `watch` after every so many steps."""
        self.watch: Callable[[int, Clip, Renderer], None] = lambda step, shot, renderer: None
        """Shows an evaluation the unfinished fit of a shot. Nothing comes back to the method."""

    def note(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self.notes:
            self.notes.append(text)

    def log(self, values: Mapping[str, float]) -> None:
        """Add a row to the run's curves."""
        self.history.append(dict(values))

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[Callable[[], object]]:
        """Time a piece of work. Call what it yields after each of its `total` units."""
        started = time.perf_counter()
        try:
            yield lambda: None
        finally:
            self.timings_s[name] = self.timings_s.get(name, 0) + time.perf_counter() - started
