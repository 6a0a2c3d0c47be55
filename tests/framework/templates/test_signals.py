"""`slowframe.template` on signals, where every answer is known."""

import numpy as np
import pytest

import slowframe

PAPER = ["experiment=templates_paper"]


def wave(turns, channels=None):
    angle = 2 * np.pi * (turns if channels is None else turns[:, None] + np.arange(channels) / 7)
    return np.sin(angle) + 0.4 * np.sin(2 * angle + 1)


def noise(shape, level=0.03, seed=0):
    return np.random.default_rng(seed).normal(0, level, shape)


def error_deg(phase_rad, turns):
    error = np.exp(1j * (phase_rad - 2 * np.pi * turns))[np.isfinite(phase_rad)]
    return np.degrees(np.abs(np.angle(error / error.mean())).mean())


@pytest.mark.parametrize("period", [4.2, 6.37, 11.3, 20, 83.5])
@pytest.mark.parametrize("channels", [None, 3])
def test_period_phase_and_count(period, channels):
    turns = np.arange(400) / period
    signal = wave(turns, channels)
    found = slowframe.template(signal + noise(signal.shape), frames=60)
    assert found.period_frames == pytest.approx(period, rel=0.005)
    assert found.cycles == pytest.approx(400 / period, abs=0.2)
    assert error_deg(found.phase_rad, turns) < 2
    truth = wave(np.arange(60) / 60 - np.mean(found.phase_rad / (2 * np.pi) - turns), channels)
    assert found.frames.shape == truth.shape and np.abs(found.frames - truth).mean() < 0.03


@pytest.mark.parametrize("estimator", ["autocorrelation", "mcleod", "spectral"])
@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_a_strong_second_harmonic(estimator, recipe):
    turns = np.arange(400) / 31.4
    signal = 0.6 * np.cos(2 * np.pi * turns) + np.cos(4 * np.pi * turns)
    found = slowframe.template(signal, overrides=[f"period={estimator}", f"recipe={recipe}"])
    assert found.period_frames == pytest.approx(31.4, rel=0.01)
    assert error_deg(found.phase_rad, turns) < 6


@pytest.mark.parametrize("laplacian", ["weighted", "unweighted"])
def test_the_paper_needs_its_windows(laplacian):
    turns = np.arange(300) / 23.3
    signal = np.sin(2 * np.pi * turns)[:, None] ** [1, 2, 3] + noise((300, 3))
    found = slowframe.template(signal, overrides=[*PAPER, f"laplacian={laplacian}"])
    assert error_deg(found.phase_rad, turns) < 3
    try:
        blind = slowframe.template(signal, overrides=[*PAPER, "window=false"]).phase_rad
    except slowframe.NotPeriodic:
        return
    assert error_deg(blind, turns) > 30


def test_changing_speed_and_drift():
    time = np.linspace(0, 1, 600)
    turns = 24 * time + 8 * time**2
    found = slowframe.template(wave(turns, 4) + 5 * time[:, None] ** 2 + noise((600, 4)))
    assert error_deg(found.phase_rad, turns) < 3 and found.cycles == pytest.approx(32, abs=0.3)


def test_phase_zero_is_the_same_pose_wherever_the_clip_begins():
    signal = wave(np.arange(300) / 17.3, 3)
    first, second = (slowframe.template(signal[start:]).frames for start in (0, 7))
    assert np.abs(first - second).max() < 0.05


def test_missing_samples_leave_the_phase_right():
    turns = np.arange(300) / 14.2
    signal = wave(turns, 2)
    signal[np.random.default_rng(0).random(300) < 0.2] = np.nan
    found = slowframe.template(signal)
    seen = np.isfinite(signal[:, 0])
    assert error_deg(found.phase_rad[seen], turns[seen]) < 2


@pytest.mark.parametrize("hertz", [7.3, 23.4, 41.3])
def test_stroboscope(hertz):
    turns = hertz * np.arange(300) / 30
    found = slowframe.template(
        wave(turns, 3), capture_fps=30, overrides=[f"frequency_hz={1.04 * hertz}"]
    )
    assert found.frequency_hz == pytest.approx(hertz, rel=1e-3) and not found.rate_is_apparent
    assert error_deg(found.phase_rad, turns) < 3


@pytest.mark.parametrize(
    "signal",
    [
        np.ones(100),
        np.arange(100.0),
        wave(np.linspace(0, 1.5, 90)),
        *(noise(300, seed=seed) for seed in range(3)),
        *(noise((300, 8), seed=seed).cumsum(axis=0) for seed in range(5)),
    ],
)
def test_no_cycle_is_invented(signal):
    with pytest.raises(slowframe.NotPeriodic):
        slowframe.template(signal)
