import logging
import os
import signal
from pathlib import Path

import hydra
import numpy as np
import pytest
import torch
from hydra.core.global_hydra import GlobalHydra

import slowframe
from media import pan, read_video, write_video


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


@pytest.mark.parametrize(
    "frames", [pan(3) / 255, pan(3)[..., 0], pan(1), [pan(1)[0], pan(1, (8, 8))[0]]]
)
def test_bad_arrays(frames):
    with pytest.raises(slowframe.BadInput):
        slowframe.interpolate(frames)
