"""What release 0.2.0 stored still opens whole. Its own code made the files beside this one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from media import psnr, read_folder

STORED = Path(__file__).with_name("version_2")
SCENE = ["synthetic:demo", "scene.height=48", "scene.frames=4", "scene.cycles=0.2"]


def truth_of(slow):
    slow(*SCENE, "scene.frames=8", "truth/", "slow=1")
    return read_folder("truth")


@pytest.mark.parametrize("name", ["guided", "guided_fast", "guided_best"])
def test_a_guided_fit_makes_frames_as_good_as_it_did(slow, name):
    slow(*SCENE, "out/", f"load_fit={STORED / name}")
    manifest = Path(shutil.copytree(STORED / name, "muted")) / "fit.json"
    muted = json.loads(manifest.read_bytes())
    muted["method"]["strength"] = 0
    manifest.write_text(json.dumps(muted))
    slow(*SCENE, "prior/", "load_fit=muted")
    made, truth = read_folder("out")[3], truth_of(slow)[3]
    assert psnr(made, truth) > psnr(read_folder(STORED / f"{name}_frame")[0], truth)
    assert not np.array_equal(made, read_folder("prior")[3])


def test_a_deeplle_motion_fit_makes_frames_as_good_as_it_did(slow):
    slow(*SCENE, "out/", f"load_fit={STORED / 'deeplle_motion'}")
    made, old = read_folder("out")[[1, 5]], read_folder(STORED / "deeplle_motion_frames")
    truth = truth_of(slow)[[1, 5]]
    assert psnr(made, truth) > psnr(old, truth) - 0.1 and psnr(made, old) > 35


def test_a_deeplle_fit_makes_its_frames(slow):
    slow(*SCENE, "out/", f"load_fit={STORED / 'deeplle'}")
    assert psnr(read_folder("out")[[1, 5]], read_folder(STORED / "deeplle_frames")) > 55
