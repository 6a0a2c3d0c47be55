import logging
import os
import signal
from pathlib import Path

import hydra
import numpy as np
import pytest
import tifffile
import torch
from hydra.core.global_hydra import GlobalHydra

import slowframe
from media import pan, read_video, write_folder, write_video
from slowframe.video.scenes import Scene


def test_arrays_in_and_out_and_no_trace_left(capfd):
    def state():
        rngs = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        modes = torch.get_num_threads(), torch.is_grad_enabled(), logging.root.level
        return rngs, modes, dict(os.environ), signal.getsignal(signal.SIGINT), GlobalHydra().hydra

    frames = pan(4)
    with hydra.initialize(version_base="1.3"):  # inside the caller's own Hydra app
        before = state()
        made = slowframe.interpolate(frames, slow=3, overrides=["steps=2"])
        assert state() == before
    assert made.shape == (12, 48, 64, 3) and np.array_equal(made[::3], frames)
    assert not list(Path().iterdir()) and capfd.readouterr() == ("", "")


def test_paths():
    path = slowframe.interpolate(
        write_video("in.mp4", pan(3)), "out.mp4", fps=50, overrides=["method=blend"]
    )
    assert len(read_video(path)) == 6
    assert sorted(p.name for p in Path().iterdir()) == ["in.mp4", "out.mp4"]


DEEP = (pan(4) * 200.7).astype(np.uint16)
FORMS = {
    "grey": pan(4)[..., 0],
    "one channel": pan(4)[..., :1],
    "16-bit RGB": DEEP,
    "16-bit grey, big-endian": DEEP[..., 0].astype(">u2"),
    "RGBA": pan(4)[..., [0, 1, 2, 0]],
    "float64": pan(4) / 255.3,
    "faint floats": (0.5 + pan(4)[..., 0] / 255e4),
    "tensor": torch.from_numpy(pan(4)).permute(0, 3, 1, 2).div(255.3).requires_grad_(),
    "uint8 grey tensor": torch.from_numpy(pan(4)[:, None, ..., 0]),
}


@pytest.mark.parametrize("form", FORMS)
def test_frames_come_back_as_they_went_in(form):
    given = FORMS[form]
    made = slowframe.interpolate(given, overrides=["method=blend"])
    assert (type(made), made.dtype, made.shape) == (type(given), given.dtype, (8, *given.shape[1:]))
    given, made = (np.array(x.tolist()) for x in (given, made))
    assert np.array_equal(made[::2], given)
    level = 0.5 if given.dtype.kind == "i" else 17 * np.ptp(given) / 65535
    assert np.abs(made[1:-1:2] - (given[:-1] + given[1:]) / 2).max() <= level


def test_a_deep_file_is_returned_at_its_depth():
    tifffile.imwrite("in.tif", DEEP[..., 0], photometric="minisblack")
    made = slowframe.interpolate("in.tif", overrides=["method=blend"])
    assert made.dtype == np.uint16 and np.array_equal(made[::2], DEEP[..., [0, 0, 0]])


def test_a_template_has_the_form_of_its_footage():
    scene = Scene("fan", frames=40, cycles=5, height=32)
    frames = torch.tensor(np.stack([scene.frame(i) for i in range(40)])).permute(0, 3, 1, 2) / 255
    cycle = slowframe.template(frames.half(), 8, overrides=["vote=reorder", "fill=none"]).frames
    assert cycle.dtype == torch.float16 and cycle.shape == (8, 3, 32, 32)
    assert (cycle[:, None] - frames[:8]).abs().flatten(2).amax(2).amin(1).max() < 1e-3
    assert isinstance(slowframe.template(torch.arange(99.0).sin()).frames, torch.Tensor)


def test_evaluate_gives_the_commands_scores(command):
    words, frames = ["method=flow", "metrics=[psnr,ssim]"], pan(7)
    scores = slowframe.evaluate(frames, slow=3, overrides=words)
    assert not list(Path().iterdir())
    result = command("evaluate", write_folder("in", frames), "slow=3", *words).result
    assert (scores.metrics, scores.baseline) == (result["metrics"], result["baseline"])
    assert [frame.frame for frame in scores.frames] == [1, 2, 4, 5]


def test_notes_are_warnings():
    with pytest.warns(slowframe.SlowframeWarning, match="does not use steps"):
        slowframe.interpolate(pan(2), overrides=["method=blend", "steps=5"])


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (pan(3) * 1.0, r"must lie on \[0, 1\]"),
        (np.full((3, 8, 8), np.nan), "replace any NaN"),
        (pan(3).astype(int), "not int64"),
        (torch.from_numpy(pan(3)), r"tensor \(N, C, H, W\)"),
        (pan(1), "only one frame"),
        ([pan(1)[0], pan(1, (8, 8))[0]], "differ in size"),
    ],
)
def test_bad_arrays(frames, cause):
    with pytest.raises(slowframe.BadInput, match=cause):
        slowframe.interpolate(frames)
