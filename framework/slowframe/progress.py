"""What any piece of work may tell the user while it runs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Keeps notes and timings in memory, and neither prints nor writes anything."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.timings_s: dict[str, float] = {}

    def note(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self.notes:
            self.notes.append(text)
            self._announce(text)

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[Callable[[], object]]:
        """Time a piece of work. Call what it yields after each of its `total` units."""
        started = time.perf_counter()
        try:
            yield lambda: None
        finally:
            self.timings_s[name] = self.timings_s.get(name, 0) + time.perf_counter() - started

    def _announce(self, text: str) -> None:
        """Show a new note at once. The command prints it, and the Python API warns."""
