"""Compiling a function's loops, and keeping the result between runs where that is possible."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
Cast = Callable[[Any], Any]
# Numba widens mixed arithmetic to 64 bits, so compiled code casts its numbers.
f32: Cast = np.float32
i32: Cast = np.int32
i64: Cast = np.int64
unsigned: Cast = np.uintp
"""An index of this type is not checked for being negative."""


def compiled(function: F) -> F:
    made = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder can be written, so each run compiles it again
        made.enable_caching()
    return cast(F, made)


def helper(function: F) -> F:
    """A function that only compiled ones call, and that makes no arrays.

    Counting references to its arguments would take a third of the time. Numba's cache watches the
    caller's file alone, so a helper belongs in that file.
    """
    options = {"fastmath": True, "error_model": "numpy", "_nrt": False, "forceinline": True}
    return cast(F, numba.njit(**options)(function))
