"""A run that is stopped loses nothing, and goes on from where it was."""

import errno
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from media import pan, read_folder, read_video, tone, write_folder, write_video
from slowframe.video import sinks

STATE = Path(".out.mp4.slowframe")


def fail_second_piece(monkeypatch, error):
    encode, calls = sinks.encode, []

    def failing(path, encoding, frames):
        calls.append(encode(path, encoding, frames))
        if len(calls) == 2:
            raise error

    monkeypatch.setattr(sinks, "encode", failing)


@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left"), 2)]
)
def test_same_command_goes_on_to_the_same_video(slow, monkeypatch, error, status):
    write_video("in.mp4", pan(26), sound=tone(1.04))
    Path("out.mp4").write_text("earlier")
    words = ["slow=4", "method=guided", "steps=3", "overwrite=true"]
    fail_second_piece(monkeypatch, error)
    slow("in.mp4", "out.mp4", *words, status=status)
    assert Path("out.mp4").read_text() == "earlier"
    result = slow("in.mp4", "out.mp4", *words).result
    assert result["resumed_at_frame"] == sinks.PIECE_FRAMES and "fit" not in result["timings_s"]
    assert not STATE.exists()
    slow("in.mp4", "whole.mp4", *words)
    assert np.array_equal(read_video("out.mp4"), read_video("whole.mp4"))


@pytest.mark.parametrize("change", ["content", "setting", "version"])
def test_a_mismatch_starts_afresh(slow, monkeypatch, change):
    write_folder("in", pan(60))
    fail_second_piece(monkeypatch, KeyboardInterrupt())
    slow("in", "out.mp4", status=130)
    if change == "content":
        write_folder("in", pan(60) // 2)
    if change == "version":
        monkeypatch.setattr("slowframe.interpolation.resume.version", lambda name: "99")
    assert (
        slow("in", "out.mp4", *["crf=20"] * (change == "setting")).result["resumed_at_frame"] == 0
    )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_real_signal(slow, stop):
    frames = pan(20)
    words = [str(write_folder("in", frames)), "out/", "slow=40", "method=blend"]
    command = [sys.executable, "-m", "slowframe", "interpolate", *words, "logger=none"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any(Path().glob(".out.slowframe/*/pictures/00005.png")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert not Path("out").exists()
    assert slow(*words).result["resumed_at_frame"] > 0
    assert np.array_equal(read_folder("out")[::40], frames)
