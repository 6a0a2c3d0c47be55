from pathlib import Path

import numpy as np
import pytest

import slowframe
from media import pan, psnr, read_folder, write_folder
from slowframe.config.compose import compose
from slowframe_builtin.methods import windows
from slowframe_builtin.methods.deeplle_module import position_matrix

QUICK = [
    "method=deeplle",
    "encoder=light",
    "encoder.widths=[8,8]",
    "decoder=light",
    "dropout=0",
    "lr=1e-2",
]


def test_defaults_are_the_papers():
    config = compose(["method=deeplle", "quality=fast"])
    assert (config.steps, config.lr, config.dropout, config.method.references) == (
        5000,
        1e-4,
        0.5,
        3,
    )
    assert config.loss == {
        "name": "paper",
        "huber": 1,
        "delta": 0.01,
        "gradient": 0.1,
        "ssim": 1e-4,
    }
    parts = [config[kind].name for kind in ("encoder", "decoder", "schedule")]
    assert (parts, config.activation) == (["resnet18", "paper", "constant"], "lrelu")


@pytest.mark.parametrize(
    ("times", "nodes", "expected"),
    [
        ([0, 1, 2], [0, 2], [[1, 0], [0.5, 0.5], [0, 1]]),
        ([1, 2, 3], [0, 8], [[7 / 8, 1 / 8], [3 / 4, 1 / 4], [5 / 8, 3 / 8]]),
        ([1, 2, 3], [0, 2, 4], [[0.5, 0.5, 0], [0, 1, 0], [0, 0.5, 0.5]]),
        ([3], [0, 2], [[-0.5, 1.5]]),
    ],
)
def test_position_matrix(times, nodes, expected):
    assert position_matrix(times, nodes).tolist() == expected


def fade(count):
    """Brightness changes linearly, so a line through the codes can be exact."""
    grey = pan(1, (24, 16))[..., [0, 0, 0]] * 0.4
    return np.uint8(grey + np.linspace(20, 120, count)[:, None, None, None])


def test_it_learns_to_interpolate_and_extrapolate():
    truth = fade(6)
    made = slowframe.interpolate(truth[::2], overrides=[*QUICK, "steps=250", "extrapolate=1"])
    assert psnr(made[1:4:2], truth[1:4:2]) > 30
    assert made[5].mean() - truth[4].mean() == pytest.approx(20, abs=8)


@pytest.mark.parametrize(
    ("words", "count", "fits"),
    [
        ([], 8, 4),
        (["method.references=4"], 7, 2),
        (["method.windows=3"], 7, 1),
        (["method.lle=false", "schedule=halving"], 3, 1),
        ([], 2, 1),
    ],
)
def test_variants_and_any_length(slow, words, count, fits):
    made = slow(write_folder("in", pan(count, (21, 13))), "out/", *QUICK, "steps=1", *words)
    assert len(made.result["reference_psnr"]) == fits and len(read_folder("out")) == 2 * count
    assert ("no LLE" in made.err) == (count == 2)


def test_forecast_names_guided_when_it_is_hours(slow, monkeypatch):
    folder = write_folder("in", pan(3, (16, 16)))
    assert "seconds" in (short := slow(folder, *QUICK, "steps=6").err) and "guided" not in short
    monkeypatch.setattr(windows, "_HOUR_S", 1e-6)
    assert "method=guided" in slow(folder, *QUICK, "steps=6").err


def test_a_collapsed_fit_is_never_a_success(slow):
    dark = np.zeros((3, 32, 32, 3), np.uint8)
    for index, frame in enumerate(dark):
        frame[10:16, 8 + 2 * index : 14 + 2 * index] = 200
    words = ["method=deeplle", "encoder.widths=[4,4,4,4]", "decoder.widths=[8,8,8,8]", "steps=30"]
    made = slow(write_folder("in", dark), "out/", *words, "lr=0.3", status=2)
    assert "lower lr=" in made.err and not Path("out").exists()


def test_windows_that_differ_only_in_green_and_blue_have_their_own_fits(slow):
    frames = pan(7, (21, 13)) * np.uint8([0, 1, 1])
    slow(write_folder("in", frames), "out/", *QUICK, "steps=2", "cuts=ignore", "save_fit=fit")
    assert len(list(Path("fit").glob("*.npz"))) == 3
    alone = slowframe.interpolate(frames[4:], overrides=[*QUICK, "steps=2", "cuts=ignore"])
    assert np.array_equal(read_folder("out")[8:], alone)
