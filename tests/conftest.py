import json
import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from joblib.externals.loky import get_reusable_executor

if "PYTEST_XDIST_WORKER" in os.environ:  # each core already has a worker
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

from slowframe.cli.main import run_command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_bytes())


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(tmp_path_factory, capfd):
    """Runs the command in this process, without W&B unless asked, and checks its status."""
    runs, numbers = tmp_path_factory.mktemp("runs"), count()

    def run(*words, status=0):
        words, folder = [str(word) for word in words], runs / str(next(numbers))
        logger = [] if any(word.startswith("logger") for word in words) else ["logger=none"]
        capfd.readouterr()
        got = run_command([*words, *logger, f"hydra.run.dir={folder}", f"hydra.sweep.dir={folder}"])
        if "hydra/launcher=joblib" in words:  # its workers would stay, in this test's folder
            get_reusable_executor(reuse=True).shutdown()
        outcome = Outcome(got, *capfd.readouterr(), folder)
        assert got == status, outcome.err
        return outcome

    return run


@pytest.fixture
def slow(command):
    """`interpolate`, with the cheapest method unless another is named."""

    def run(*words, status=0):
        method = [] if any(str(word).startswith("method=") for word in words) else ["method=blend"]
        return command("interpolate", *words, *method, status=status)

    return run


@pytest.fixture
def refusal(command):
    """The one line of a command that must end with status 2 and leave this folder as it was."""

    def run(*words):
        def files():
            return {p: p.is_file() and p.read_bytes() for p in Path().rglob("*")}

        before = files()
        (line,) = command(*words, status=2).err.splitlines()
        assert files() == before
        return line

    return run
