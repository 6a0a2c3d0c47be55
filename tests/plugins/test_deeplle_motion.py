"""`deeplle_motion` on motion whose answer is known."""

import cv2
import numpy as np
import pytest

import slowframe
from media import pan, psnr, read_folder, write_folder, write_video

QUICK = ["method=deeplle_motion", "steps=100"]
INNER = np.s_[..., 4:-4, 12:-12, :]


def test_it_follows_a_curve_and_goes_on_without_opencvs_motion(monkeypatch):
    times = np.arange(6)
    truth = pan(1.5 * times + 0.15 * times**2, (96, 64))
    monkeypatch.setattr("slowframe_builtin.flow.Dis.__call__", None)
    monkeypatch.delattr(cv2, "VariationalRefinement_create")
    made = slowframe.interpolate(truth[::2], overrides=[*QUICK, "extrapolate=1"])
    assert np.array_equal(made[::2], truth[::2])
    assert psnr(made[1:4:2][INNER], truth[1:4:2][INNER]) > 40
    assert psnr(made[5][INNER], truth[5][INNER]) > psnr(truth[4][INNER], truth[5][INNER]) + 8


def test_two_frames_are_enough():
    truth = pan(3, (96, 64))
    assert psnr(slowframe.interpolate(truth[::2], overrides=QUICK)[1][INNER], truth[1][INNER]) > 40


def test_motion_that_is_fitted_small_moves_uneven_frames_at_full_size(slow):
    truth = pan(2 * np.arange(6), (192, 128))
    write_video("in.mkv", truth[[0, 2, 5]], ticks=[0, 80, 200], pix_fmt="yuv444p")
    slow("in.mkv", "out/", *QUICK, "fps=25", "method.pixels=6000")
    assert psnr(read_folder("out")[:6][INNER], truth[INNER]) > 36


def test_each_window_is_saved_and_loads_without_training(slow):
    folder = write_folder("in", pan(6))
    made = slow(folder, "out/", "method=deeplle_motion", "steps=6", "save_fit=fit")
    assert "this run will take about" in made.err and made.result["timings_s"]["fit"]
    again = slow(folder, "again/", "load_fit=fit")
    assert "fit" not in again.result["timings_s"]
    assert np.array_equal(read_folder("again"), read_folder("out"))


@pytest.mark.parametrize("column", ["no_lle", "no_dropout", "no_ssim", "elu"])
def test_each_column_of_table_2_changes_it(column):
    def score(name):
        words = [f"experiment=table2_{name}", "method=deeplle_motion", "steps=4", "metrics=[psnr]"]
        return slowframe.evaluate(pan(5), overrides=words).metrics["psnr"]

    assert score(column) != score("full")
