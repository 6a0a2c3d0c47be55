"""A template shows the motion that was filmed, and nothing else."""

import numpy as np
import pytest

import slowframe
from drawn import TURN, X, Y, circling, disc, ground, moved, painted, shot

TIME = np.arange(240)


def cycle_of(frames, *overrides):
    return np.float32(slowframe.template(shot(frames), 24, overrides=overrides).frames)


def first_harmonic(cycle):
    """Each pixel's amplitude."""
    return 2 * np.abs(np.fft.rfft(cycle, axis=0)[1]) / len(cycle)


def beating(body):
    return painted(body, np.stack([disc(18, 32, 7 + 2 * np.sin(TURN * t / 10.04)) for t in TIME]))


@pytest.mark.parametrize("vote", ["warped", "median"])
def test_creep_stays_out_of_a_nearly_whole_period(vote):
    bulge = np.exp(-((X - 62) ** 2 + (Y - 32) ** 2) / 18**2)
    body = np.stack([moved(ground(), 6 * bulge * t / len(TIME)) for t in TIME])
    cycle = cycle_of(beating(body), f"vote={vote}", "fill=none")
    radii = np.sqrt((cycle[:, 18:46, 4:32] > 200).sum(axis=(1, 2)) / np.pi)
    assert np.ptp(radii) == pytest.approx(4, abs=0.5)
    assert cycle[:, 20:44, 50:74].std(axis=0).mean() < 1
    assert (
        cycle[:, 20:44, 50:74].std() > 0.8 * body[120, 20:44, 50:74].std()
    )  # and it is not a blur


@pytest.mark.parametrize(
    "light",
    [np.linspace(1, 0.6, 240), np.where(TIME < 130, 1, 0.8), 1 + 0.05 * np.sin(TURN * TIME / 3.1)],
    ids=["dimming", "exposure step", "mains"],
)
def test_light_does_not_flicker_in_the_cycle(light):
    cycle = cycle_of(circling(TIME / 12.05) * light[:, None, None])
    assert np.ptp(cycle[:, :5].mean(axis=(1, 2))) < 0.5
    assert np.ptp(np.percentile(cycle, 99.2, axis=(1, 2))) < 4  # the disc


def test_a_stain_that_grows_stays_out():
    stain = np.stack([disc(64, 32, 2 + 12 * t / len(TIME)) for t in TIME])
    cycle = cycle_of(beating(painted(ground(), stain, 30)))
    assert cycle[:, :, 44:].std(axis=0).max() < 2


def test_a_lingering_passer_by_vanishes():
    """The period is nearly whole, so he is in all of the frames that are nearest some phases."""
    frames = circling(TIME / 10.04)
    frames[50:130, 20:44, 50:80] = 10
    cycle = cycle_of(frames)
    assert (cycle > 200).sum(axis=(1, 2)) == pytest.approx(np.pi * 5.75**2, rel=0.15)
    assert (cycle < ground() - 40).mean() < 1e-3  # he would cover an eighth


def test_a_thin_fast_thing_survives():
    rod = [(1.5 - np.abs(X - 44 - 30 * np.sin(TURN * t / 9.37))).clip(0, 1) for t in TIME]
    cycle = cycle_of(painted(ground(), np.stack(rod)))
    assert cycle.mean(axis=1).max(axis=1).min() > 190


def test_a_pulse_under_a_level_is_amplified_before_it_is_rounded():
    pulse = 0.3 * disc(44, 32, 22) * np.sin(TURN * TIME / 21.7)[:, None, None]
    swing = first_harmonic(cycle_of(ground() + pulse, "amplify=40"))
    assert swing[disc(44, 32, 16) > 0].mean() == pytest.approx(12, rel=0.15)
    assert swing[disc(44, 32, 30) == 0].mean() < 2


def test_a_vibration_under_a_pixel_is_kept():
    shifts = 0.03 * np.sin(TURN * TIME / 7.41)
    cycle = cycle_of(np.stack([moved(ground(), dx) for dx in shifts]), "amplify=30")
    wanted = 30 * np.abs(moved(ground(), 0.03) - ground())
    assert first_harmonic(cycle).mean() == pytest.approx(wanted.mean(), rel=0.2)


@pytest.mark.parametrize("cycles", [3, 20])
def test_held_out_cycles_say_how_much_is_explained(cycles):
    time = np.arange(round(cycles * 11.3))
    frames = circling(time / 11.3)
    assert slowframe.template(shot(frames), 24).explained > 0.75
    # Noise of the motion's own variance, which no template can foresee, leaves about half.
    noisy = slowframe.template(shot(frames, frames.var(axis=0).mean() ** 0.5), 24)
    assert 0.3 < noisy.explained < 0.7
