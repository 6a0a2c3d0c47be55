import numpy as np
import pytest

import slowframe
from media import BIKES, CARPHONE, pan, psnr, read_folder, write_folder, write_video
from slowframe.interpolation.scan import Scan
from slowframe.run import Run
from slowframe.video.arrays import FrameArray
from slowframe.video.source import Reading, open_source


def scanned(given):
    scan = Scan()
    footage = FrameArray(given) if isinstance(given, np.ndarray) else given
    source = open_source(footage, Reading(), Run(), scan.observe)
    shots = scan.shots(source.clip, source.interval_s)
    return shots.cuts, shots.repeats


def test_real_footage():
    assert scanned(BIKES) == ([30, 76, 137, 187, 242], [])
    assert scanned(CARPHONE)[0] == []


def test_a_cut_is_held():
    frames = np.concatenate([pan(4), pan(4, seed=5)])
    made = slowframe.interpolate(frames, slow=3, overrides=["method=flow"])
    assert np.array_equal(made[9:13], frames[[3, 3, 3, 4]])


@pytest.mark.parametrize("length", [1, 2])
def test_a_flash_is_no_cut(length):
    frames = pan(12, (160, 96))
    frames[5 : 5 + length] = np.clip(frames[5 : 5 + length] * 2.0 + 60, 0, 255)
    assert scanned(frames)[0] == []


def test_a_fast_pan_is_no_cut():
    assert scanned(pan(np.cumsum([0, 2, 2, 10, 30, 45, 45, 30, 10, 2, 2]), (160, 96)))[0] == []


def test_repeated_frames_do_not_stutter(slow):
    truth = pan(13)
    shown = [0, 1, 2, 2, 4, 5, 6, 6, 6, 9, 10, 11, 12]
    write_video("in.mp4", truth[shown], options={"crf": "16"})
    assert slow("in.mp4", "out/", "slow=1", "method=flow").result["repeats"] == [3, 7, 8]
    assert psnr(read_folder("out")[..., 8:-8, :], truth[..., 8:-8, :]) > 30
    slow(write_folder("in", truth[shown]), "kept/", "slow=1", "repeats=keep")
    assert np.array_equal(read_folder("kept"), truth[shown])


def test_a_still_scene_keeps_its_length():
    frames = pan(2 * np.array([0, 1, 2, *[3] * 15, 4, 5, 6]))
    made = slowframe.interpolate(frames, overrides=["method=flow"])
    assert np.array_equal(made[::2], frames)
    assert psnr(made[9:32], np.broadcast_to(frames[3], made[9:32].shape)) > 48
