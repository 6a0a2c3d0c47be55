"""The folder beside an output in which its unfinished work outlasts the run."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from slowframe.errors import BadInput

_LONGEST_NAME = 200  # bytes; file systems take 255, and the folder's name adds to the output's


@contextmanager
def work_folder(output: Path, key: str) -> Iterator[Path]:
    """A folder that holds what earlier runs with the same `key` left for this output.

    Stored work, under any key, is removed only once some run has finished the output.
    """
    name = os.fsencode(output.name)
    stem = output.name if len(name) < _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    state = output.with_name(f".{stem}.slowframe")
    state.mkdir(exist_ok=True)
    lock, finished = FileLock(state / "lock", timeout=0), False
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"Another run is writing '{output}'; wait, or stop it.") from None
    try:
        (state / key).mkdir(exist_ok=True)
        yield state / key
        finished = True
    finally:
        keep = not finished and any(path.is_file() for path in state.glob("*/**/*"))
        lock.release()
        if not keep:
            shutil.rmtree(state, ignore_errors=True)


@contextmanager
def scratch_folder(output: Path) -> Iterator[Path]:
    """An empty work folder, for work that cannot be resumed and so is never left behind."""
    with work_folder(output, "scratch") as folder:
        shutil.rmtree(folder)  # a run that was killed may have left it
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
