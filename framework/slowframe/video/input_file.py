"""A file that is read again and again during a run, and must be the same each time."""

from dataclasses import dataclass
from pathlib import Path

from slowframe.errors import BadInput


@dataclass(frozen=True)
class InputFile:
    path: Path
    signature: tuple[int, ...] | None

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        return cls(path, _signature(path))

    def check_unchanged(self) -> None:
        if _signature(self.path) != self.signature:
            raise BadInput(f"'{self.path}' changed while it was being read; run this again.")


def _signature(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
