"""slowframe and the example plugin as wheels, installed into a clean place."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("packaging")
ROOT = Path(__file__).parents[1]
TOY = ["scene.height=32", "logger=none", "hydra.sweep.dir=sweep"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("packaging")
    junk = shutil.ignore_patterns(".*", "build", "outputs", "multirun", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, root / "source", ignore=junk)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--quiet"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", root / "site"]
    subprocess.run([*install, source, source / "plugins/example"], check=True)
    return root / "site"


def python(site, *words):
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_holds_every_file(site):
    def files(folder):
        found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found if path.is_file()}

    assert Path("py.typed") in files(ROOT / "framework/slowframe") <= files(site / "slowframe")
    assert files(ROOT / "conf") == files(site / "slowframe/conf")
    assert files(ROOT / "plugins/slowframe_builtin") == files(site / "slowframe_builtin")
    assert str(site) in python(site, "-c", "import slowframe; print(slowframe.__file__)")


def test_the_examples_own_contract_tests(site):
    tests = ROOT / "plugins/example/tests"
    assert "6 passed" in python(site, "-m", "pytest", "-p", "no:cacheprovider", tests)


def swept(site, *words):
    python(site, "-m", "slowframe", *words, *TOY, "--multirun")
    return list(csv.DictReader(Path("sweep/sweep.csv").read_text().splitlines()))


def test_the_examples_parts_sweep_under_joblib(site):
    words = ["method=example", "activation=relu,example", "loss=huber,example", "steps=20"]
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    rows = swept(
        site, "evaluate", "synthetic:demo", "scene.frames=9", "metrics=[psnr]", *words, *launcher
    )
    assert len({float(row["psnr"]) for row in rows}) == 4


def test_the_examples_estimator_under_submitit(site):
    words = ["period=example", "vote=example", "fill=none", "hydra/launcher=submitit_local"]
    (row,) = swept(site, "template", "synthetic:fan", "scene.frames=60", "scene.cycles=5", *words)
    assert float(row["period_frames"]) == pytest.approx(12, rel=0.01)
