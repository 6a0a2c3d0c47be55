"""What a player plays is read, only the stretch matters, and every remedy works."""

import re
from pathlib import Path

import av
import numpy as np
import pytest

import slowframe
from media import (
    pan,
    psnr,
    read_folder,
    read_sound,
    read_video,
    tone,
    write_folder,
    write_telecined,
    write_video,
)
from slowframe.progress import Progress
from slowframe.video import decode
from slowframe.video.reading import Reading
from slowframe.video.sinks import VideoSink
from slowframe.video.source import open_source

OPEN_GOP = {"crf": "8", "x264-params": "open-gop=1:keyint=12:scenecut=0:b-adapt=0:bframes=3"}
MPEG = {"g": "12", "bf": "2", "b": "2M", "qmin": "1", "qmax": "3"}
KINDS = {
    "ts": {"options": OPEN_GOP},
    "mp4": {"options": OPEN_GOP},
    "mkv": {"options": OPEN_GOP},
    "mpg": {"codec": "mpeg2video", "options": MPEG, "audio_codec": "mp2"},
    "avi": {"codec": "mpeg4", "options": MPEG, "audio_codec": "mp2"},
}


def recording(kind, frames, name="in"):
    return write_video(f"{name}.{kind}", frames, sound=tone(len(frames) / 25), **KINDS[kind])


@pytest.fixture
def decoded_packets(monkeypatch):
    """A list that grows by one for each packet that is decoded."""
    seen, numbered = [], decode.Decoder._numbered

    def counting(*arguments):
        for item in numbered(*arguments):
            seen.append(item[0])
            yield item

    monkeypatch.setattr(decode.Decoder, "_numbered", counting)
    return seen


@pytest.mark.parametrize("kind", ["ts", "mpg"])
@pytest.mark.parametrize(("key", "seconds"), [("slow=2", 4), ("fps=50", 2)])
def test_joined_streams_keep_picture_and_sound(slow, kind, key, seconds):
    parts = [pan(25, seed=seed) for seed in (0, 1)]
    Path(f"in.{kind}").write_bytes(b"".join(recording(kind, p, "part").read_bytes() for p in parts))
    slow(f"in.{kind}", "out.mkv", key)
    assert psnr(read_video("out.mkv")[::2], np.concatenate(parts)) > 30
    samples, rate = read_sound("out.mkv")
    assert len(samples) / rate == pytest.approx(seconds, abs=0.1)
    assert all(part.std() > 0.2 * np.abs(samples).max() for part in np.array_split(samples, 8))


@pytest.mark.parametrize("first_packet", [3, 9])
def test_a_lossless_trim_is_read_from_its_first_whole_frame(slow, first_packet):
    frames = pan(36)
    with (
        av.open(write_video("a.mkv", frames, options=OPEN_GOP)) as whole,
        av.open("in.mkv", "w") as cut,
    ):
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in [p for p in whole.demux(video=0) if p.size][first_packet:]:
            packet.stream = stream
            cut.mux(packet)
    slow("in.mkv", "out/", "slow=1")
    assert psnr(read_folder("out"), frames[12:]) > 36


@pytest.mark.parametrize("kind", KINDS)
def test_a_stretch_is_found_without_decoding_the_rest(slow, decoded_packets, kind):
    frames = pan(np.arange(300))
    slow(recording(kind, frames), "out/", "start=10.2", "end=10.6", "slow=1")
    made = read_folder("out")
    assert psnr(made, frames[255:265]) > 33 and len(decoded_packets) < 60


def test_one_pass_serves_copied_and_rendered_frames_when_the_rate_is_lowered(slow, decoded_packets):
    write_video("in.avi", pan(np.arange(600) / 2), 120, "mpeg4", options={"g": "600"})
    slow("in.avi", "out.mp4", "fps=25", "method=flow")
    assert len(decoded_packets) < 2.1 * 600  # the other pass is the inspection


def test_telecined_film_is_sought_and_comes_out_as_from_its_start(slow, decoded_packets):
    film = pan(3 * np.arange(400), (128, 96))
    write_telecined("in.mkv", film, "tff=1:keyint=13")
    clip = open_source(Path("in.mkv"), Reading(), Progress()).clip
    assert len(clip) == 400
    for number in (391, 250, 121, 3):
        decoded_packets.clear()
        assert psnr(255 * clip[number].rgb(), film[number]) > 38 and len(decoded_packets) < 50
    slow("in.mkv", "out/", "start=10.04", "end=10.4", "slow=1")
    assert psnr(read_folder("out"), film[241:250]) > 38


def test_limits_are_refused_before_decoding(refusal, decoded_packets):
    write_video("in.mp4", pan(50))
    assert "limit" in refusal("interpolate", "in.mp4", "out.mp4", "slow=1000", "fps=100000")
    assert len(decoded_packets) <= 1


@pytest.mark.parametrize("given", ["video", "folder"])
def test_a_stretch_moves_to_its_end(slow, given):
    truth = pan(13)
    name = (write_video if given == "video" else write_folder)("in.mkv", truth[::2])
    made = slow(name, "out/", "end=0.16", "method=flow")
    assert (made.result["input_frames"], made.result["frames"]) == (4, 8)
    assert psnr(read_folder("out")[7, :, 8:-8], truth[7, :, 8:-8]) > 33


def harmed(data, kind, rng):
    """Cut off, or with a stretch of bytes lost or overwritten."""
    at = int(len(data) * rng.uniform(0.15, 0.9)) // 188 * 188
    how = rng.integers(3)
    if how == 0:
        return data[: at + rng.integers(188)]
    lost = 188 * rng.integers(1, 9)
    return data[:at] + (b"" if how == 1 and kind == "ts" else rng.bytes(lost)) + data[at + lost :]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_every_remedy_works(kind, seed):
    def run(*words):
        words = ["method=repeat", "overwrite=true", *words]
        return slowframe.interpolate(path, "out.mp4", slow=1, overrides=words)

    path = recording(kind, pan(60))
    path.write_bytes(harmed(path.read_bytes(), kind, np.random.default_rng(seed)))
    try:
        run()
    except slowframe.BadInput as refused:
        assert re.match("The (picture|sound) of", str(refused))
        remedies = re.findall(r"(?:start|end|audio)=[\w:]+(?:\.\d+)?", str(refused))
        assert remedies
        for remedy in remedies:
            run(remedy)
    else:  # a stream that is cut between two frames is whole, and some bytes are only padding
        assert len(read_video("out.mp4")) >= 59 or kind in ("ts", "mpg")


def test_damage_outside_the_stretch_does_not_matter(slow, refusal):
    frames = pan(75)
    data = write_video("in.ts", frames, options=OPEN_GOP).read_bytes()
    at = len(data) // 2 // 188 * 188
    Path("in.ts").write_bytes(data[:at] + data[at + 5 * 188 :])
    assert "picture" in refusal("interpolate", "in.ts", "out/")
    slow("in.ts", "late/", "start=2", "slow=1")
    slow("in.ts", "early/", "end=0.8", "slow=1")
    assert (
        psnr(read_folder("late"), frames[50:]) > 36 and psnr(read_folder("early"), frames[:20]) > 36
    )


def test_damaged_sound_is_named(slow, refusal):
    data = bytearray(recording("mp4", pan(50)).read_bytes())
    with av.open("in.mp4") as container:
        packet = next(p for p in container.demux(audio=0) if p.pts * p.time_base > 1.2)
        data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    Path("in.mp4").write_bytes(data)
    message = refusal("interpolate", "in.mp4", "out.mp4")
    assert "The sound of" in message and "end=0:01.2" in message and "audio=none" in message
    assert "sound" in slow("in.mp4", "out.gif").err


def test_either_side_of_a_change_of_size(slow, refusal):
    parts = [write_video("part.ts", pan(25, size)).read_bytes() for size in ((64, 48), (48, 32))]
    Path("in.ts").write_bytes(b"".join(parts))
    before, after = re.findall(r"\w+=[\d:]+\.\d+", refusal("interpolate", "in.ts", "out/"))
    slow("in.ts", "before/", before, "slow=1")
    slow("in.ts", "after/", after, "slow=1")
    assert (read_folder("before").shape, read_folder("after").shape) == (
        (25, 48, 64, 3),
        (25, 32, 48, 3),
    )


def test_an_input_that_is_replaced_lends_the_output_nothing(slow, monkeypatch):
    finish = VideoSink.finish

    def replacing(sink, sound):
        write_video("new.mp4", pan(10), sound=tone(0.4, 2000)).replace("in.mp4")
        return finish(sink, sound)

    monkeypatch.setattr(VideoSink, "finish", replacing)
    made = slow(write_video("in.mp4", pan(10), sound=tone(0.4)), "out.mp4", status=2)
    assert "changed" in made.err and not Path("out.mp4").exists()


@pytest.mark.parametrize("hops", [1, 2])
def test_pictures_behind_links_are_never_replaced(refusal, hops):
    Path("picked").mkdir()
    Path("between").mkdir()
    for path in write_folder("shots", pan(3)).iterdir():
        Path("between", path.name).symlink_to(f"../shots/{path.name}")
        Path("picked", path.name).symlink_to(f"../{['shots', 'between'][hops - 1]}/{path.name}")
    for output in ["shots/", "between/"][:hops]:
        assert "is the input" in refusal("interpolate", "picked", output, "overwrite=true")


def test_a_format_that_is_not_read_is_named(refusal):
    Path("cells.nd2").write_bytes(bytes(range(256)) * 9)
    assert "does not read (.nd2)" in refusal("interpolate", "cells.nd2", "out.mp4")
    for number in range(3):
        Path(write_folder("in", pan(2)), f"{number}.exr").write_bytes(b"v/1\x01")
    assert ".exr files" in refusal("interpolate", "in", "out.mp4")
