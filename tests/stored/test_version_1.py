"""What release 0.1.0 stored still opens whole. Its own code made the files beside this one."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from media import pan, psnr, read_folder, write_folder
from slowframe.reporting.sweep import JobRecord

STORED = Path(__file__).with_name("version_1")
SCENE = ["synthetic:demo", "scene.height=48", "scene.frames=4", "scene.cycles=0.2"]


def test_a_guided_fit_makes_frames_as_good_as_it_did(slow):
    slow(*SCENE, "out/", f"load_fit={STORED / 'guided'}")
    slow(*SCENE, "scene.frames=8", "truth/", "slow=1")
    slow(*SCENE, "unfitted/", f"load_fit={muted(STORED / 'guided')}")
    made, truth, unfitted = (read_folder(name)[3] for name in ("out", "truth", "unfitted"))
    assert psnr(made, truth) > psnr(read_folder(STORED / "guided_frame")[0], truth) - 0.5
    assert not np.array_equal(made, unfitted)


def muted(fit):
    copy = Path(shutil.copytree(fit, "muted"))
    manifest = json.loads((copy / "fit.json").read_bytes())
    manifest["method"]["strength"] = 0
    (copy / "fit.json").write_text(json.dumps(manifest))
    return copy


def test_a_deeplle_fit_makes_its_frames(slow):
    slow(*SCENE, "out/", f"load_fit={STORED / 'deeplle'}")
    assert psnr(read_folder("out")[[1, 5]], read_folder(STORED / "deeplle_frames")) > 55


def test_a_deeplle_fit_that_confused_its_windows_is_refused(slow):
    frames = pan(5) * np.uint8([0, 1, 1])
    name = hashlib.sha256(frames[:3, ..., 0].tobytes()).hexdigest()[:16]
    fit = Path(shutil.copytree(STORED / "deeplle", "fit"))
    next(fit.glob("*.npz")).rename(fit / f"{name}.npz")
    made = slow(write_folder("in", frames), "out.mp4", "load_fit=fit", status=2)
    assert "one network for several windows" in made.err


@pytest.mark.parametrize("path", sorted((STORED / "results").iterdir()), ids=lambda path: path.stem)
def test_a_result_has_every_key_that_it_had_and_still_opens(command, path):
    old = json.loads(path.read_bytes())
    assert JobRecord.read(path).summary == old["summary"]
    typed = {k: json.dumps(v, separators=(",", ":")) for k, v in old["overrides"].items()}
    words = [f"{key}={value}".replace('"', "") for key, value in typed.items()]
    words += ["steps=1"] * ("steps" in typed)
    new = command(*words, status=old["status"]).result
    assert new["format_version"] == old["format_version"]
    for key, value in old.items():
        assert type(new[key]) is type(value) or value is None, key
        if value and isinstance(value, list) and isinstance(value[0], dict) and new[key]:
            assert value[0].keys() <= new[key][0].keys()
