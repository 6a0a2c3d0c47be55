"""The rate is that of the thing that moves, whatever the light, the waveform or the camera."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import slowframe
from drawn import TURN, X, Y, disc, ground, painted, shot
from slowframe.config.composed import Config
from slowframe.evaluation.known_periods import known_periods
from slowframe.run import Run
from slowframe.templates.signals.recording import record_signal
from slowframe.templates.study import period_of


def rhythm(frames, *overrides, **more):
    return slowframe.template(frames, overrides=["vote=none", *overrides], **more)


def wave(count, period):
    return np.sin(TURN * np.arange(count) / period)


def sliding(offsets_px, radius=16):
    """A textured disc before a still ground."""
    skin = np.float32(1.5 * ground(3))
    frames = []
    for dx in offsets_px:
        moved = cv2.warpAffine(skin, np.array([[1, 0, dx], [0, 1, 0]]), None, None, cv2.INTER_CUBIC)
        cover = disc(44 + dx, 32, radius)
        frames.append(cover * moved + (1 - cover) * ground())
    return np.array(frames)


LAMPS = {
    "even": lambda angle: np.sin(angle) + 0 * X,
    "to one side": lambda angle: np.sin(angle) * X / 44,
    "in rolling bands": lambda angle: np.sin(angle + Y / 5),
}


def lit(frames, lamp, period, depth=0.04):
    angles = TURN * np.arange(len(frames))[:, None, None] / period
    return frames * (1 + depth * LAMPS[lamp](angles))


@pytest.mark.parametrize(("lamp", "flicker"), list(zip(LAMPS, [19.3, 37, 4.6], strict=True)))
def test_flicker_is_not_the_vibration(lamp, flicker):
    found = rhythm(shot(lit(sliding(0.2 * wave(260, 17.9)), lamp, flicker)))
    assert [one.period_frames for one in found.rhythms] == pytest.approx([17.9], rel=0.015)


@pytest.mark.parametrize("lamp", LAMPS)
def test_flicker_stays_out_of_the_cycle(lamp):
    frames = lit(sliding(4 * wave(130, 14.3)), lamp, 5.7, depth=0.15)
    cycle = slowframe.template(shot(frames), 20).frames
    assert cycle[:, :, -12:].std(axis=0).mean() < 1  # the source has 5 levels or more there


def test_a_ring_down_is_counted_only_while_it_rings():
    since = np.maximum(np.arange(300)[:, None] - [30, 130, 215], 0)
    found = rhythm(shot(sliding((2 * np.exp(-since / 14) * np.sin(TURN * since / 7.4)).sum(1))))
    assert found.period_frames == pytest.approx(7.4, rel=0.03) and found.cycles < 25  # of 40


@pytest.mark.parametrize("period", [9.3, 12, 16.6])
def test_a_shuttle_that_rests_at_each_end_has_its_period(period):
    found = rhythm(shot(sliding(6 * np.tanh(6 * wave(120, period)))))
    assert found.period_frames == pytest.approx(period, rel=0.01)


def test_no_waveform_gets_a_wrong_period():
    tallies = dict(known_periods(Config.of().part("recipe").build(), range(100, 102)))
    assert (
        not any(t.wrong for t in tallies.values()) and sum(t.right for t in tallies.values()) > 12
    )


def test_a_very_long_period_is_found():
    signal = wave(9000, 2140) + np.random.default_rng(0).normal(0, 0.05, 9000)
    assert rhythm(signal).period_frames == pytest.approx(2140, rel=0.01)


def test_persistence_decides_between_a_period_and_its_half():
    turns = np.arange(400) / 31
    limping = 0.45 * np.sin(TURN * turns) + np.sin(2 * TURN * turns)
    recording = record_signal(limping[:, None], np.arange(400.0))

    def period(*words):
        recipe = replace(Config.of(*words).part("recipe").build(), period=lambda signal: 15.5)
        return period_of(recipe(recording, Run()), recording.times)

    assert period() == pytest.approx(31, rel=0.01)
    assert period("recipe.multiples=[1]") == pytest.approx(15.5, rel=0.01)


def test_a_pulse_is_listed_beside_the_breathing():
    flush = disc(44, 32, 20)[..., None] * [0.25, 0.6, 0.35] * wave(500, 26)[:, None, None, None]
    found = rhythm(shot(sliding(0.5 * wave(500, 89), 22)[..., None] + flush, 2))
    assert sorted(one.period_frames for one in found.rhythms) == pytest.approx([26, 89], rel=0.03)


def test_a_local_lamp_is_a_subject_under_lamps_that_flicker():
    blinking = painted(ground(), disc(30, 30, 6) * (wave(200, 23.4) > 0)[:, None, None])
    assert rhythm(shot(lit(blinking, "even", 6.1))).period_frames == pytest.approx(23.4, rel=0.01)


@pytest.mark.parametrize(("period", "noise"), [(9.7, 0.1), (21.4, 0.4)])
def test_the_periods_standard_error_is_its_error(period, noise):
    grains = np.random.default_rng(0).normal(0, noise, (30, 260))
    found = [slowframe.template(wave(260, period) + grain) for grain in grains]
    errors = [(one.period_frames - period) / one.period_sd_frames for one in found]
    assert 0.6 < np.sqrt(np.square(errors).mean()) < 1.4
    assert len({cycle.duration_frames for cycle in found[0].cycle_stats}) > 5  # each is measured


def test_a_signals_mask_and_stretch_are_obeyed():
    signal = np.r_[wave(400, 17), wave(200, 9.4)]
    signal[5::40] = 1e4
    found = rhythm(np.ma.masked_equal(signal, 1e4), "input_fps=50", "start=8")
    assert found.period_frames == pytest.approx(9.4, rel=0.01)


def test_stabilising_keeps_the_motion_of_a_subject_that_fills_the_picture():
    path = gaussian_filter1d(np.random.default_rng(2).normal(size=(130, 2)), 4, axis=0)
    frames = [
        cv2.warpAffine(frame, np.c_[np.eye(2), shift], None, None, 2, cv2.BORDER_REFLECT)
        for frame, shift in zip(sliding(2 * wave(130, 11.6), 38), 1.5 * path / path.std(axis=0))
    ]
    (point,) = slowframe.template(shot(frames), overrides=["points=[[44,32]]"]).points
    assert point.travel_px == pytest.approx(4, rel=0.2)
