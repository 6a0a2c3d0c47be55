"""Threads for array work, which releases the interpreter's lock."""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
WORKERS = min(_CORES or 1, 8)  # beyond this, the one thread that decodes cannot keep them busy


def ordered_map(
    function: Callable[[A], B], items: Iterable[A], workers: int = WORKERS
) -> Iterator[B]:
    """`map` on all cores. Items are drawn in the caller's thread, only a few ahead."""
    pending: deque[Future[B]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > workers + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class SharedCache:
    """The last `size` results by key. Threads that want the same one compute it once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Future[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], B]) -> B:
        with self._lock:
            mine = key not in self._results
            result = self._results.setdefault(key, Future())
            self._results.move_to_end(key)
            if len(self._results) > self._size:
                self._results.popitem(last=False)
        if mine:
            try:
                result.set_result(compute())
            except BaseException as error:
                result.set_exception(error)
        return result.result()
