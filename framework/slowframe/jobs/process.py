"""Settings of a process that is ours alone. The Python API leaves its caller's as they are."""

import ctypes
import platform

import cv2

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # the numbers of glibc's options


def tune_process() -> None:
    cv2.setNumThreads(1)  # each core gets whole frames from us, and its own threads would compete
    # glibc hands large arrays back to the system at once, and faulting them in again for every
    # frame and step costs up to a third of the time.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 256 << 20)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
