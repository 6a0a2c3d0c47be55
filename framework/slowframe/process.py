"""Settings of the process. The Python API makes none that outlasts its call."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # the numbers of glibc's options


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collecting among the million objects that torch and Lightning import costs seconds."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 50_000))
    try:
        yield
    finally:
        gc.set_threshold(*before)


def tune_process() -> None:
    cv2.setNumThreads(1)  # each core gets whole frames from us, and its own threads would compete
    # glibc hands large arrays back to the system at once, and faulting them in again for every
    # frame and step costs up to a third of the time.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 256 << 20)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
