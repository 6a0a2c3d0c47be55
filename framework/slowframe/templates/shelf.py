"""Full-size frames kept for later, in any order, without holding them in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from slowframe.video.frame import Frame


class Shelf:
    """Frames of one size and format by number. Use it from one thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._slots: dict[int, int] = {}
        self._like = Frame(())

    def __setitem__(self, number: int, frame: Frame) -> None:
        self._like = frame
        self._seek(self._slots.setdefault(number, len(self._slots)))
        for plane in frame.planes:
            self._file.write(np.ascontiguousarray(plane).data)

    def __getitem__(self, number: int) -> Frame:
        self._seek(self._slots[number])
        planes = [
            np.frombuffer(self._file.read(like.nbytes), like.dtype).reshape(like.shape)
            for like in self._like.planes
        ]
        return Frame(tuple(planes), self._like.format)

    def _seek(self, slot: int) -> None:
        self._file.seek(slot * sum(plane.nbytes for plane in self._like.planes))


@contextmanager
def open_shelf(folder: Path | None) -> Iterator[Shelf]:
    """In a nameless file in `folder`; with no folder, in memory."""
    with BytesIO() if folder is None else tempfile.TemporaryFile(dir=folder) as file:
        yield Shelf(file)
