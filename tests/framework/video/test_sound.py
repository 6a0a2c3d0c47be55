import av
import numpy as np
import pytest

from media import pan, read_sound, tone, write_video


def pitch_hz(samples, rate):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def sound_packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def beeps(seconds, times_s):
    sound = np.zeros(round(48000 * seconds))
    for time_s in times_s:
        sound[round(48000 * time_s) :][:2400] = tone(0.05, 1000)
    return sound


def onsets_s(path):
    samples, rate = read_sound(path)
    loud = np.flatnonzero(np.abs(samples) > 0.15) / rate
    return loud[np.diff(loud, prepend=-1) > 0.2]


def test_copied_when_the_duration_is_kept(slow):
    slow(write_video("in.mp4", pan(25), sound=tone(1)), "out.mp4", "fps=50")
    assert sound_packets("out.mp4") == sound_packets("in.mp4")


@pytest.mark.parametrize(("factor", "output"), [(4, "out.mp4"), (0.5, "out.mkv"), (1, "out.webm")])
def test_stretched_at_its_own_pitch(slow, factor, output):
    slow(write_video("in.mp4", pan(24), 24, sound=tone(1)), output, f"slow={factor}")
    samples, rate = read_sound(output)
    assert len(samples) / rate == pytest.approx(factor, abs=0.05)
    assert pitch_hz(samples, rate) == pytest.approx(440, abs=4)
    assert samples[rate // 10 : -rate // 5].std() == pytest.approx(0.5 / 2**0.5, rel=0.1)


@pytest.mark.parametrize("words", [["slow=2"], ["fps=50"]])
def test_ends_with_the_picture(slow, words):
    made = slow(write_video("in.mp4", pan(25), sound=tone(3)), "out.mp4", *words)
    samples, rate = read_sound("out.mp4")
    assert len(samples) / rate == pytest.approx(made.result["duration_s"], abs=0.05)


def test_dropped_on_request(slow):
    slow(write_video("in.mp4", pan(5), sound=tone(0.2)), "out.mp4", "audio=none")
    with av.open("out.mp4") as container:
        assert not container.streams.audio


@pytest.mark.parametrize(
    ("words", "expected_s"), [(["slow=3"], [0.6, 2.4]), (["fps=50"], [0.2, 0.8])]
)
def test_a_stretch_keeps_its_sound(slow, words, expected_s):
    write_video("in.mp4", pan(75), sound=beeps(3, [0.5, 1.2, 1.8, 2.5]))
    slow("in.mp4", "out.mp4", "start=1", "end=0:02.0", *words)
    assert onsets_s("out.mp4") == pytest.approx(expected_s, abs=0.06)


def test_follows_a_ramp(slow):
    write_video("in.mp4", pan(75), sound=beeps(3, [0.5, 1.5, 2.5]))
    made = slow("in.mp4", "out.mp4", "ramp=[[1,2,3]]")
    # Each ease takes a quarter of a second at a mean factor of 2.
    assert made.result["duration_s"] == pytest.approx(4.5, abs=0.03)
    assert onsets_s("out.mp4") == pytest.approx([0.5, 2.25, 4.0], abs=0.06)
