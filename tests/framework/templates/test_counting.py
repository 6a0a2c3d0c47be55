"""Rhythms that are faint or awkward are counted as a person would count them."""

import numpy as np
import pytest

import slowframe
from drawn import TURN, circling, disc, ground, painted, shot
from media import write_video
from slowframe.config.composed import Config
from slowframe.evaluation.false_alarms import KINDS, false_alarms


def rhythm(frames, *overrides):
    return slowframe.template(frames, overrides=["vote=none", *overrides])


def noise(count, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, count)


@pytest.mark.parametrize(("period", "level"), [(16, 0.4), (20, 0.7), (47, 1)])
def test_noise_adds_no_cycles(period, level):
    found = slowframe.template(
        np.sin(TURN * np.arange(30 * period) / period) + noise(30 * period, level)
    )
    assert found.cycles == pytest.approx(30, abs=0.6)


@pytest.mark.parametrize("period", [37.3, 50, 213.7])
def test_narrow_spikes_count_once(period):
    place = np.arange(round(16 * period)) / period % 1
    beats = np.exp(-(((place - 0.4) / 0.014) ** 2)) + 0.3 * np.exp(-(((place - 0.7) / 0.07) ** 2))
    found = slowframe.template(beats + noise(len(beats), 0.02))
    assert found.period_frames == pytest.approx(period, rel=0.01)


@pytest.mark.parametrize("periods", [(30, 20), (13, 24), (32, 15)])
def test_a_change_of_pace(periods):
    turns = np.cumsum(1 / np.repeat(periods, 130))
    for footage in (shot(circling(turns)), np.sin(TURN * turns) + noise(260, 0.05)):
        assert rhythm(footage).cycles == pytest.approx(turns[-1], abs=0.4)


def test_a_trend_is_no_part_of_a_signals_cycle():
    time = np.arange(500)
    found = slowframe.template(np.sin(TURN * time / 25) + (time / 120) ** 2)
    assert np.ptp(found.frames) == pytest.approx(2, abs=0.05)
    assert not found.unusual_cycles and found.explained > 0.99


def test_missing_samples_at_the_start_keep_their_place():
    signal = np.sin(TURN * np.arange(400) / 16)
    whole = slowframe.template(signal)
    signal[:75] = np.nan
    found = slowframe.template(signal)
    assert np.isnan(found.phase_rad[:75]).all()
    assert found.cycle_stats[-2].start_frame == pytest.approx(
        whole.cycle_stats[-2].start_frame, abs=0.1
    )


@pytest.mark.parametrize(("lit", "period"), [(5, 10), (3, 11), (2, 6)])
def test_a_blinking_lamp(lit, period):
    lamp = disc(30, 30, 8) * (np.arange(120) % period < lit)[:, None, None]
    assert rhythm(shot(painted(ground(), lamp), 0)).period_frames == pytest.approx(period, rel=0.01)


def test_mains_flicker_is_not_the_subject():
    time = np.arange(520)
    light = 1 + 0.15 * np.sin(TURN * time / 3)[:, None, None]
    found = rhythm(shot(circling(time / 200) * light * 0.8))
    assert found.period_frames == pytest.approx(200, rel=0.02)
    with pytest.warns(slowframe.SlowframeWarning, match=r"Nothing moves.*flickers every 3\.0"):
        lamps = rhythm(shot(ground() * light[:90]))
    assert lamps.period_frames == pytest.approx(3, rel=0.01)


def test_a_codecs_cadence_is_not_the_subject():
    pattern = {"crf": "20", "x264-params": "keyint=12:scenecut=0:bframes=3:b-adapt=0"}
    pulse = 1.5 * disc(44, 32, 24) * np.sin(TURN * np.arange(300) / 29)[:, None, None]
    for name, frames in (("still.mp4", ground() + 0 * pulse), ("pulse.mp4", ground() + pulse)):
        write_video(name, np.repeat(shot(frames, 3)[..., None], 3, 3), options=pattern)
    assert rhythm("pulse.mp4").period_frames == pytest.approx(29, rel=0.03)
    with pytest.raises(slowframe.NotPeriodic):
        rhythm("still.mp4")


def test_a_run_up_and_a_run_down_are_not_unusual():
    time = np.arange(300)
    swing = np.clip(np.minimum(time, 299 - time) / 7, 0, 1) * np.sin(TURN * time / 7.81)
    assert not slowframe.template(swing + noise(300, 0.03)).unusual_cycles


def test_force_folds_regardless_and_says_so():
    static = noise(200, 1)
    with pytest.raises(slowframe.NotPeriodic, match="force=true"):
        slowframe.template(static)
    with pytest.warns(slowframe.SlowframeWarning, match="only because of force=true"):
        found = slowframe.template(
            static, overrides=["force=true", "period=given", "period.frames=12.5"]
        )
    assert (
        found.forced and found.periodicity_score < 2 and found.period_frames == pytest.approx(12.5)
    )
    assert not slowframe.template(np.sin(np.arange(200)), overrides=["force=true"]).forced


def test_false_alarms_are_rare_and_are_counted():
    recipe = Config.of().part("recipe").build()
    assert not any(accepted for _, accepted in false_alarms(recipe, range(100, 102)))
    assert sum(n for _, n in false_alarms(lambda recording, run: None, range(1))) == len(KINDS)


def test_a_whole_period_with_a_strong_second_harmonic():
    scene = ["scene.height=64", "scene.frames=240", "scene.cycles=20"]
    assert rhythm("synthetic:harmonic", *scene).phase_error_deg < 1
