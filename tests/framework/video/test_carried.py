"""What a file holds besides its frames is kept, or named."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from media import decoded, pan, tone, write_video
from slowframe.run import Run
from slowframe.video.reading import Reading
from slowframe.video.source import open_source
from slowframe.video.timecode import Timecode


def picture_track(path, *names):
    with av.open(path) as container:
        return [getattr(container.streams.video[0], name) for name in names]


@pytest.mark.parametrize(
    "words", [["out.webm"], ["out.gif"], ["out.mov", "codec=prores"], ["out.mkv", "codec=ffv1"]]
)
def test_wide_pixels_play_at_the_right_shape(slow, words):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    slow(write_video("in.mp4", pan(3), setup=anamorphic), *words)
    width, height, aspect = picture_track(words[0], "width", "height", "sample_aspect_ratio")
    assert width * (aspect or 1) / height == 2


@pytest.mark.parametrize(
    ("profile", "layout", "tag"),
    [
        ("lt", "422", "apcs"),
        ("hq", "422", "apch"),
        ("4444", "444", "ap4h"),
        ("4444xq", "444", "ap4x"),
    ],
)
def test_prores_keeps_its_profile(slow, profile, layout, tag):
    write_video(
        "in.mov", pan(3), 25, "prores_ks", f"yuv{layout}p10le", options={"profile": profile}
    )
    slow("in.mov", "out.mov")
    assert picture_track("out.mov", "codec_tag") == [tag]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_hdr_comes_back_as_hevc_with_its_chroma_position_and_light_levels(slow, suffix):
    params = "log-level=none:chromaloc=2:max-cll=900,300"
    write_video("in.mp4", pan(3), 25, "libx265", "yuv420p10le", options={"x265-params": params})
    slow("in.mp4", f"out.{suffix}")
    assert picture_track(f"out.{suffix}", "name", "profile") == ["hevc", "Main 10"]
    assert (
        open_source(Path(f"out.{suffix}"), Reading(), Run()).clip.format.chroma_location
        == "topleft"
    )
    light = decoded(f"out.{suffix}")[0].side_data["CONTENT_LIGHT_LEVEL"]
    assert np.frombuffer(bytes(light), np.uint32).tolist() == [900, 300]


@pytest.mark.parametrize("suffix", ["mov", "mp4", "mkv"])
def test_timecode_date_and_title(slow, suffix):
    tags = {"title": "Füße", "creation_time": "2020-05-06T07:08:09.000000Z"}
    write_video("in.mov", pan(40), metadata=tags | {"timecode": "10:20:30:20"})
    assert not slow("in.mov", f"out.{suffix}", "fps=50", "start=0.4").err
    with av.open(f"out.{suffix}") as container:
        own = {key.lower(): value for key, value in container.streams.video[0].metadata.items()}
        assert tags.items() <= container.metadata.items() and own["timecode"] == "10:20:31:10"


@pytest.mark.parametrize(
    ("text", "frames", "later"),
    [
        ("00:00:59;29", 1, "00:01:00;02"),
        ("00:09:59;29", 1, "00:10:00;00"),
        ("00:00:00;00", 107892, "01:00:00;00"),
    ],
)
def test_drop_frame_timecode(text, frames, later):
    rate = Fraction(30000, 1001)
    assert Timecode.parsed(text, rate).later(frames / rate).text(rate) == later


@pytest.mark.parametrize("key", ["fps=50", "slow=2"])
def test_sound_tracks_keep_their_names_and_flags(slow, key):
    flags = av.stream.Disposition

    def tracks(stream):
        for title, disposition in (("Notes", flags.comment), ("Mix", flags.default)):
            track = stream.container.add_stream("flac", 48000, layout="mono")
            track.metadata["title"], track.disposition = title, disposition
            waiting.append(track)

    waiting = []
    with av.open("in.mkv", "w") as output:
        tracks(video := output.add_stream("ffv1", 25, width=64, height=48))
        for pixels in pan(10):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        for track in waiting:
            samples = av.AudioFrame.from_ndarray(np.float32(tone(0.4))[None], "fltp", "mono")
            samples.sample_rate, samples.pts = 48000, 0
            output.mux([*track.encode(samples), *track.encode(None)])
    slow("in.mkv", "out.mkv", key)
    with av.open("out.mkv") as container:
        found = [(track.metadata["title"], track.disposition) for track in container.streams.audio]
    assert found == [("Notes", flags.comment), ("Mix", flags.default)]


def test_what_is_left_out_is_named_in_one_note(slow):
    def chapters(stream):
        one = {"id": 1, "start": 0, "end": 100, "time_base": Fraction(1, 1000), "metadata": {}}
        stream.container.set_chapters([one])

    write_video("in.mkv", pan(4), setup=chapters, metadata={"title": "A", "location": "+1+2/"})
    assert slow("in.mkv", "out.mkv").result["notes"] == [
        "The output leaves out the input's chapters, location."
    ]
    assert "title" in slow("in.mkv", "out.gif").err


def test_a_template_names_what_it_leaves_out(command):
    frames = pan(4 + 4 * np.sin(np.arange(80) * 2 * np.pi / 9.3))
    write_video("in.mkv", frames, sound=tone(3.2), metadata={"location": "+1+2/"})
    notes = command("template", "in.mkv", "out.mkv", "frames=8").result["notes"]
    assert "The output leaves out the input's sound, location." in notes


def test_a_gif_keeps_its_last_delay(slow):
    first, *rest = map(Image.fromarray, pan(4))
    first.save("in.gif", save_all=True, append_images=rest, duration=[100, 100, 100, 900])
    assert slow("in.gif", "out.gif").result["duration_s"] == pytest.approx(2.4)
