"""Batches, previews, loops, pipes, and one video shared out."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import slowframe
from drawn import circling, shot
from media import (
    pan,
    psnr,
    read_folder,
    read_sound,
    read_video,
    texture,
    tone,
    write_folder,
    write_video,
)
from slowframe.video.sinks import VideoSink


def statuses(made):
    return [
        row["status"]
        for row in csv.DictReader((made.folder / "sweep.csv").read_text().splitlines())
    ]


def test_a_batch_keeps_names_outlives_a_bad_file_and_skips_what_is_done(slow):
    Path("clips").mkdir()
    for name in ("a, b.mov", "c.avi"):
        write_video(f"clips/{name}", pan(3), codec="mpeg4")
    Path("clips/b.mp4").touch()
    words = ["clips", write_folder("frames", pan(3)), "into=new/done"]
    assert statuses(slow(*words, status=2)) == ["done", "failed", "done", "done"]
    made = {path.name: path.stat().st_mtime_ns for path in Path("new/done").iterdir()}
    assert made.keys() == {"a, b.mov", "c.mp4", "frames.mp4"}
    write_video("clips/b.mp4", pan(3))
    assert statuses(slow(*words)) == ["skipped", "done", "skipped", "skipped"]
    assert all(Path("new/done", name).stat().st_mtime_ns == time for name, time in made.items())


def test_a_batch_that_would_lose_something_is_refused_first(refusal, slow):
    write_video("a.mp4", pan(3)), write_video("A.avi", pan(3), codec="mpeg4")
    assert "both become" in refusal("interpolate", "a.mp4", "A.avi", "into=done")
    assert "one name" in refusal("interpolate", "a.mp4", "into=done", "slow=2,4")
    assert "into=" in refusal("interpolate", ".", "out.gif")
    assert "is the input" in slow("a.mp4", "into=.", "overwrite=true", status=2).out


def test_a_batch_of_templates_under_a_launcher(command):
    for name in "ab":
        tifffile.imwrite(f"{name}.tif", shot(circling(np.arange(40) / 9.3)))
    command("template", "a.tif", "b.tif", "into=done", "frames=4", "hydra/launcher=joblib")
    assert [len(tifffile.imread(f"done/{name}.tif")) for name in "ab"] == [4, 4]


@pytest.mark.parametrize("corner", [8, 7])
def test_a_crop_and_a_scale(slow, corner):
    frames, region = pan(3), f"region=[{corner},{corner},32,24]"
    part = frames[:, corner : corner + 24, corner : corner + 32]
    slow(write_video("in.mp4", frames), "out/", region)
    assert psnr(read_folder("out")[::2], part) > 38
    half = slowframe.interpolate(frames, overrides=["method=blend", region, "scale=0.5"])
    assert psnr(half[::2], part.reshape(3, 12, 2, 16, 2, 3).mean(axis=(2, 4))) > 33


def test_the_last_frame_of_a_loop_leads_into_the_first():
    tile = np.uint8(texture(64, 96).clip(0, 255))
    truth = np.stack([np.roll(tile, -4 * step, axis=1) for step in range(24)])
    made = slowframe.interpolate(truth[::2], overrides=["method=flow", "loop=true"])
    assert len(made) == 24 and psnr(made[-1, :, 12:-12], truth[-1, :, 12:-12]) > 38


def test_only_frames_reach_standard_output():
    write_video("in.mp4", frames := pan(4), 30, pix_fmt="yuv420p10le")
    words = [sys.executable, "-m", "slowframe", "interpolate", "in.mp4", "-", "method=blend"]
    done = subprocess.run(words, capture_output=True, check=True)
    header, _, rest = done.stdout.partition(b"\n")
    assert b"F30:1" in header and b"C420p10" in header and b"Made 8 frames" in done.stderr
    assert len(rest) == 8 * (len(b"FRAME\n") + 64 * 48 * 3)
    Path("out.y4m").write_bytes(done.stdout)
    assert psnr(read_video("out.y4m")[::2], frames) > 36


@pytest.mark.parametrize(
    ("launcher", "words"),
    [("joblib", ["method=guided", "steps=5"]), ("submitit_local", ["method=flow"])],
)
def test_shards_make_the_frames_and_sound_of_one_process(slow, launcher, words):
    write_video("in.mp4", pan(np.arange(50) ** 1.2), sound=tone(2))
    slow("in.mp4", "whole.mkv", "slow=4", *words)
    slow("in.mp4", "shared.mkv", "slow=4", *words, "shards=2", f"hydra/launcher={launcher}")
    assert np.array_equal(read_video("shared.mkv"), read_video("whole.mkv"))
    assert np.array_equal(read_sound("shared.mkv")[0], read_sound("whole.mkv")[0])


def test_a_lost_shard_is_the_only_thing_redone(slow, monkeypatch):
    written, write = [], VideoSink.write

    def failing_once(sink, frames, numbers):
        written.append(numbers.start)
        if written == [0, 96]:
            raise MemoryError("the node is full")
        write(sink, frames, numbers)

    monkeypatch.setattr(VideoSink, "write", failing_once)
    words = [write_video("in.mp4", pan(36)), "out.mp4", "slow=8", "shards=3"]
    assert (
        "1 of 3 shards did not finish (MemoryError: the node is full)" in slow(*words, status=2).err
    )
    slow(*words)
    assert written == [0, 96, 192, 96] and len(read_video("out.mp4")) == 288


@pytest.mark.parametrize("task", ["interpolate", "template"])
def test_a_region_of_the_wrong_shape_is_told_its_shape(refusal, task):
    assert "[x,y,width,height]" in refusal(task, "synthetic:fan", "region=[1,2]")
