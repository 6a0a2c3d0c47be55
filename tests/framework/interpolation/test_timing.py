from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from media import decoded, pan, psnr, read_folder, read_sound, tone, write_folder, write_video
from slowframe.interpolation.plan import Plan
from slowframe.interpolation.timemap import Ramp, TimeMap
from slowframe.video.timing import regularize

NTSC_FILM = Fraction(24000, 1001)
rates = st.sampled_from([NTSC_FILM, Fraction(60000, 1001)]) | st.fractions(
    1, 240, max_denominator=9
)
factors = st.fractions(Fraction(1, 4), 8, max_denominator=12)
intervals = st.lists(
    st.fractions(Fraction(1, 200), Fraction(1, 8), max_denominator=1000), min_size=1, max_size=12
)


@given(intervals, factors, rates)
def test_any_timestamps_give_rising_times_and_the_right_duration(gaps, slow, rate):
    times = [Fraction(0), *accumulate(gaps)]
    duration = times[-1] + gaps[-1]
    plan = Plan([times], duration, TimeMap(slow), rate)
    steps = [plan.step(number) for number in range(plan.count)]
    assert plan.count == 1 or abs(plan.count / rate - slow * duration) <= 1 / (2 * rate)
    assert all(b.time_s - a.time_s == 1 / (slow * rate) for a, b in pairwise(steps))
    for step in steps:
        assert (step.copy is None) == (step.time_s < times[-1] and step.time_s not in times)


@given(st.integers(2, 40), st.integers(1, 9), rates)
def test_a_whole_factor_copies_every_source_frame(count, slow, rate):
    plan = Plan([[i / rate for i in range(count)]], count / rate, TimeMap(Fraction(slow)), rate)
    assert plan.count == slow * count
    assert [plan.step(slow * i).copy for i in range(count)] == list(range(count))
    assert plan.step(plan.count - 1).copy == count - 1


@given(
    st.fractions(-1, 3, max_denominator=50),
    factors,
    factors,
    st.fractions(0, 12, max_denominator=99),
)
def test_a_ramp_is_invertible_and_local(start, length, factor, time):
    time_map = TimeMap(Fraction(1), [Ramp(start, start + length, factor)])
    assert time_map.source_time(time_map.output_time(time)) == time
    speed = (time_map.output_time(time + Fraction(1, 999)) - time_map.output_time(time)) * 999
    assert min(1, factor) <= speed <= max(1, factor)
    assert speed == 1 or start - Fraction(1, 999) < time < start + length


@given(rates, st.integers(2, 300))
def test_rounding_to_milliseconds_is_undone(rate, count):
    stamps = [Fraction(round(1000 * index / rate), 1000) for index in range(count)]
    assert regularize(stamps, Fraction(1, 1000), [rate]) == ([i / rate for i in range(count)], rate)


def test_ntsc_film_does_not_drift_in_an_hour():
    count = 86314
    stamps = [Fraction(round(1000 * index / NTSC_FILM), 1000) for index in range(count)]
    times, rate = regularize(stamps, Fraction(1, 1000))
    plan = Plan([times], count / rate, TimeMap(Fraction(2)), rate)
    assert (rate, plan.count, plan.step(2 * count - 2).copy) == (NTSC_FILM, 2 * count, count - 1)


@pytest.mark.parametrize(
    ("words", "count", "rate"),
    [
        ([], 20, 25),
        (["slow=2.5"], 25, 25),
        (["fps=60000/1001"], 24, Fraction(60000, 1001)),
        (["slow=2", "fps=50"], 40, 50),
        (["start=0.12", "end=0:00.32"], 10, 25),
    ],
)
def test_count_and_rate_of_the_file(slow, words, count, rate):
    slow(write_video("in.mkv", pan(10)), "out.mp4", *words)
    times = [frame.pts * frame.time_base for frame in decoded("out.mp4")]
    assert times == [Fraction(index) / rate for index in range(count)]


def test_start_and_end_pick_those_frames(slow):
    frames = pan(100)
    write_video("in.mp4", frames, options={"crf": "4", "g": "10"})
    slow("in.mp4", "out/", "slow=1", "start=2.2", "end=2.4")
    assert psnr(read_folder("out"), frames[55:60]) > 36


def test_variable_rate_is_read_from_timestamps(slow):
    truth, kept = pan(12), np.array([0, 1, 2, 3, 6, 7, 8, 10, 11])
    write_video("in.mkv", truth[kept], ticks=(40 * kept).tolist())
    slow("in.mkv", "out/", "slow=1", "method=flow")
    assert psnr(read_folder("out")[..., 8:-8, :], truth[..., 8:-8, :]) > 34


def test_a_folder_takes_its_rate_from_input_fps(slow):
    result = slow(write_folder("in", pan(4)), "out.mp4", "input_fps=10").result
    assert (result["fps"], result["duration_s"]) == (10, 0.8)


def test_input_fps_overrules_a_videos_rate_and_the_sound_follows(slow):
    """`start=` still counts as a player shows it, so only the second tone is left."""
    frames = np.concatenate([pan(38), pan(12, seed=5)])
    write_video("in.mp4", frames, sound=np.concatenate([tone(1, 300), tone(1, 900)]))
    result = slow("in.mp4", "out.mp4", "input_fps=100", "start=1").result
    assert (result["fps"], result["frames"], result["duration_s"]) == (100, 50, 0.5)
    assert result["cuts_s"] == [38 / 25]
    sound, rate = read_sound("out.mp4")
    assert len(sound) / rate == pytest.approx(0.5, abs=0.05)
    assert np.abs(np.fft.rfft(sound, rate)).argmax() == pytest.approx(900, abs=5)
    assert sound[round(0.4 * rate) : round(0.45 * rate)].std() > 0.2
