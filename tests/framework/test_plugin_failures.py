"""What a user is told, and what is kept, when somebody else's part goes wrong."""

import sys
from pathlib import Path

import numpy as np
import pytest

import slowframe
from media import pan, psnr, write_folder
from slowframe.registry import Entry, registry

SOURCE = """
import numpy as np
from slowframe_builtin.flow import Farneback

class MissingWeights:
    def fit(self, shots, run):
        open("weights.bin")

class Buggy:
    def __init__(self):
        int("seven")

class Short:
    def fit(self, shots, run):
        return self

    def render(self, shot, times_s):
        return []

class Bare(Short):
    def render(self, shot, times_s):
        return [shot[0].rgb()] * len(times_s)

class Crashing:
    def __call__(self, first, second):
        return {}["flow"]

class Patchy:
    def __call__(self, first, second):
        flow = Farneback(15)(first, second)
        flow[3, 3], flow[9, 9] = np.nan, np.inf
        return flow

class Blank:
    def __call__(self, first, second):
        return np.full((*first.shape, 2), np.nan)
"""
PARTS = {
    "method": ("MissingWeights", "Buggy", "Short", "Bare"),
    "flow": ("Crashing", "Patchy", "Blank"),
}


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "theirs", raising=False)
    added = [
        (Entry(kind, name.lower(), f"theirs:{name}"), "their-package")
        for kind, names in PARTS.items()
        for name in names
    ]
    monkeypatch.setattr(registry(), "entries", registry().entries + added)


def chosen(kind, name):
    if kind == "method":
        return ["method=blend", f"method.name={name}"]
    return ["method=flow", "flow=farneback", f"flow.name={name}", "~flow.window"]


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("method", "missingweights", "raised FileNotFoundError"),
        ("method", "buggy", "raised ValueError: invalid literal"),
        ("method", "short", "broke its contract"),
        ("method", "bare", "one Frame"),
        ("flow", "crashing", "raised KeyError"),
        ("flow", "blank", "none of its flow is a number"),
    ],
)
def test_the_plugin_is_named_and_the_traceback_saved(command, kind, name, cause):
    words, culprit = chosen(kind, name), f"The {kind} '{name}' of the plugin their-package"
    made = command("interpolate", write_folder("in", pan(3)), "out.mp4", *words, status=1)
    (line,) = made.err.splitlines()
    assert culprit in line and cause in line and str(made.folder / "traceback.txt") in line
    assert "Traceback" in (made.folder / "traceback.txt").read_text()
    assert not Path("out.mp4").exists()
    with pytest.raises(slowframe.PluginFailed, match=culprit):
        slowframe.interpolate(pan(3), overrides=words)


def test_unknown_motion_moves_as_its_neighbours_do():
    clean = slowframe.interpolate(pan(3), overrides=["method=flow", "flow=farneback"])
    patchy = slowframe.interpolate(pan(3), overrides=chosen("flow", "patchy"))
    assert psnr(patchy, clean) > 50 and np.abs(np.int16(patchy) - clean).max() < 10


def test_a_fault_of_ours_blames_no_plugin(slow, monkeypatch):
    monkeypatch.setattr("slowframe.jobs.interpolate.Plan", None)
    made = slow(write_folder("in", pan(3)), status=1)
    assert "A fault of slowframe's, TypeError" in made.err and made.result["status"] == 1
