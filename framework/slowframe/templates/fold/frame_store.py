"""Full-size frames kept for later, in any order, without holding them in memory."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np


class FrameStore:
    """The planes of frames by number, all of one shape and type. Use it from one thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._slots: dict[int, int] = {}
        self._like: Sequence[np.ndarray] = ()

    def __contains__(self, number: int) -> bool:
        return number in self._slots

    def __setitem__(self, number: int, planes: Sequence[np.ndarray]) -> None:
        self._like = planes
        self._seek(self._slots.setdefault(number, len(self._slots)))
        for plane in planes:
            self._file.write(np.ascontiguousarray(plane).data)

    def __getitem__(self, number: int) -> tuple[np.ndarray, ...]:
        self._seek(self._slots[number])
        return tuple(
            np.frombuffer(self._file.read(like.nbytes), like.dtype).reshape(like.shape)
            for like in self._like
        )

    def _seek(self, slot: int) -> None:
        self._file.seek(slot * sum(plane.nbytes for plane in self._like))


@contextmanager
def open_store(folder: Path | None) -> Iterator[FrameStore]:
    """In a nameless file in `folder`; with no folder, in memory."""
    with BytesIO() if folder is None else tempfile.TemporaryFile(dir=folder) as file:
        yield FrameStore(file)
