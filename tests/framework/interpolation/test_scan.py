import cv2
import numpy as np
import pytest

import slowframe
from media import BIKES, CARPHONE, pan, psnr, read_folder, texture, write_folder, write_video
from slowframe.interpolation.scan import Scan
from slowframe.run import Run
from slowframe.video.arrays import FrameArray
from slowframe.video.reading import Reading
from slowframe.video.source import open_source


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


@pytest.mark.parametrize("length", [3, 6, 30])
def test_slides_are_cuts(length):
    slides = np.uint8([texture(64, 96, seed).clip(0, 255) for seed in range(5)])
    assert scanned(np.repeat(slides, length, 0)) == (list(range(length, 5 * length, length)), [])


def test_a_new_line_on_a_slide_is_a_cut():
    slides = np.full((3, 180, 320, 3), 250, np.uint8)
    for number, line in enumerate(["Results", "more is less", "and so on"]):
        for slide in slides[number:]:
            cv2.putText(slide, line, (20, 40 + 40 * number), 0, 0.8, (20, 20, 90), 2)
    assert scanned(np.repeat(slides, 10, 0))[0] == [10, 20]


def test_a_step_between_two_stills_is_motion():
    assert scanned(pan(np.repeat([0, 3, 6], 10), (160, 96)))[0] == []


@pytest.mark.parametrize(
    ("surround", "window"), [(255, np.s_[30:78, 90:154]), (0, np.s_[:, 66:126])], ids=["in", "bars"]
)
def test_cuts_within_part_of_the_picture(surround, window):
    frames = np.full((18, 108, 192, 3), surround, np.uint8)
    size = frames[0][window].shape[1::-1]
    frames[:, *window] = np.concatenate([pan(np.arange(6), size, seed) for seed in range(3)])
    assert scanned(frames)[0] == [6, 12]


def test_a_hot_pixel_hides_no_cut():
    frames = np.concatenate([pan(5), pan(5, seed=5)])[..., 0].astype(np.uint16) + 900
    frames[:, 20, 20] = 65535
    assert scanned(frames)[0] == [5]


def test_compressed_drawings_on_twos_and_threes():
    shown = [0, 0, 2, 2, 2, 5, 5, 5, 8, 8, 10, 10, 12, 12, 12, 15, 15, 17]
    path = write_video("in.mp4", pan(18, (160, 120))[shown], 24, options={"crf": "24"})
    assert scanned(path) == ([], [i for i, drawing in enumerate(shown) if i != drawing])


@pytest.mark.parametrize(("filmed", "shown"), [(24, 30), (24, 60), (25, 30)])
def test_film_that_was_padded_to_a_higher_rate_moves_evenly(filmed, shown):
    numbers = np.arange(shown) * filmed // shown
    words = ["method=flow", f"input_fps={shown}"]
    made = slowframe.interpolate(pan(3 * numbers, (128, 64)), slow=1, overrides=words)
    places = np.arange(0, 3 * numbers[-1] + 0.1, 0.25)
    views = pan(places, (128, 64))[:, :, 8:-8].astype(np.float32)
    found = [places[np.square(views - frame[:, 8:-8]).sum((1, 2, 3)).argmin()] for frame in made]
    assert np.abs(np.diff(found[6:-8]) - 3 * filmed / shown).max() < 0.45
