"""A run that is stopped loses nothing, and goes on from where it was."""

import errno
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import slowframe
from media import pan, psnr, read_folder, read_video, tone, write_folder, write_video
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


def test_another_array_does_not_resume_the_first(monkeypatch):
    frames, overrides = pan(60), ["method=blend"]
    fail_second_piece(monkeypatch, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        slowframe.interpolate(frames, "out.mp4", overrides=overrides)
    stopped = shutil.copytree(STATE, "stopped")
    slowframe.interpolate(255 - frames, "out.mp4", overrides=overrides)
    assert psnr(read_video("out.mp4")[::2], 255 - frames) > 30
    Path("out.mp4").unlink()
    Path(stopped).rename(STATE)
    with pytest.warns(slowframe.SlowframeWarning, match="Resuming at frame 96"):
        slowframe.interpolate(frames.copy(), "out.mp4", overrides=overrides)


@pytest.mark.parametrize(
    "words",
    [
        ["interpolate", "method=blend", "crf=60"],
        ["interpolate", "method=guided", "steps=9", "trainer=cuda", "trainer.precision=odd"],
        ["template", "frames=4", "period=given", "period.frames=6", "recipe=paper", "crf=60"],
    ],
    ids=["refused", "failing late", "another job"],
)
def test_a_failed_command_keeps_a_stopped_runs_work(slow, command, monkeypatch, words):
    write_folder("in", pan(np.arange(60) % 6))
    fail_second_piece(monkeypatch, KeyboardInterrupt())
    slow("in", "out.mp4", status=130)
    command(words[0], "in", "out.mp4", *words[1:], status=2)
    assert slow("in", "out.mp4").result["resumed_at_frame"] == sinks.PIECE_FRAMES
    assert not STATE.exists()


def test_a_late_failure_keeps_the_runs_own_work(slow, monkeypatch):
    finish = sinks.VideoSink.finish

    def lose_the_name(sink, sound):
        Path("out.mp4").write_text("someone else's")
        return finish(sink, sound)

    words = [write_folder("in", pan(3)), "out.mp4", "method=guided", "steps=1", "save_fit=fit"]
    with monkeypatch.context() as patch:
        patch.setattr(sinks.VideoSink, "finish", lose_the_name)
        slow(*words, status=2)
    assert Path("out.mp4").read_text() == "someone else's"
    assert slow(*words, "overwrite=true").result["resumed_at_frame"] == 6
    assert Path("fit/guided.npz").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_real_signal(slow, stop):
    frames = pan(20)
    words = [str(write_folder("in", frames)), "out/", "slow=40", "method=blend"]
    command = [sys.executable, "-m", "slowframe", "interpolate", *words, "logger=none"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(list(Path().glob(".out.slowframe/*/pictures/0000[0-5].png"))) < 6:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert not Path("out").exists()
    assert slow(*words).result["resumed_at_frame"] > 0
    assert np.array_equal(read_folder("out")[::40], frames)
