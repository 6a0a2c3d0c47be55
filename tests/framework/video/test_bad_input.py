"""Status 2, one line, and nothing touched. The `refusal` fixture checks all three."""

import re
import socket
from pathlib import Path

import av
import numpy as np
import pytest
import tifffile

from media import pan, tone, write_folder, write_video


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "does not exist"), (b"", "empty"), (b"text" * 99, "not a video")]
)
def test_no_video(refusal, content, cause):
    if content is not None:
        Path("in.mp4").write_bytes(content)
    assert cause in refusal("interpolate", "in.mp4", "out.mp4")


def test_single_frame(refusal):
    assert "only one frame" in refusal("interpolate", write_video("in.mp4", pan(1)), "out.mp4")


def test_sound_only(refusal):
    with av.open("in.wav", "w") as output:
        samples = av.AudioFrame.from_ndarray(np.float32(tone(0.2))[None], "fltp", "mono")
        samples.sample_rate = 48000
        output.mux(output.add_stream("pcm_s16le", 48000).encode(samples))
    assert "no video track" in refusal("interpolate", "in.wav", "out.mp4")


def noisy_video(name, codec="libx264"):
    frames = np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8)
    return write_video(name, frames, codec=codec, pix_fmt="rgb8" if codec == "gif" else "yuv420p")


def break_time_s(message):
    return float(re.search(r"\((\d+\.\d+) s\)", message)[1])


@pytest.mark.parametrize("task", ["interpolate", "template"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.ts", "libx264"),
        ("a.gif", "gif"),
    ],
)
def test_truncated_file_gives_the_time(refusal, task, name, codec):
    data = noisy_video(name, codec).read_bytes()
    Path(name).write_bytes(data[: len(data) // 2])
    assert break_time_s(refusal(task, name, "out.mp4")) == pytest.approx(1, abs=0.45)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_damage_in_the_middle_and_its_remedy(refusal, slow, name):
    data = bytearray(noisy_video(name).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    Path(name).write_bytes(data)
    message = refusal("interpolate", name, "out.mp4")
    assert break_time_s(message) == pytest.approx(1, abs=0.3)
    assert slow(name, "out.mp4", re.search(r"end=[\d:]+\.\d+", message)[0]).result["frames"] > 30


def test_truncated_tiff_and_picture(refusal):
    with tifffile.TiffWriter("in.tif") as tiff:
        for frame in pan(6):
            tiff.write(frame, metadata=None)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:30000])
    assert "truncated" in refusal("interpolate", "in.tif", "out.mp4")
    picture = write_folder("in", pan(3)) / "001.png"
    picture.write_bytes(picture.read_bytes()[:500])
    assert "001.png" in refusal("interpolate", "in", "out.mp4")


def test_picture_of_another_size_is_named(refusal):
    write_folder(write_folder("in", pan(3)), pan(1, (32, 32)), "odd one.png")
    assert "odd one.png" in refusal("interpolate", "in", "out.mp4")


def test_playlists_and_addresses_open_nothing(refusal):
    write_video("other.ts", pan(5))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for target in (address, "other.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"
            for name, text in (
                ("a.m3u8", hls),
                ("a.mp4", f"ffconcat version 1.0\nfile {target}\n"),
            ):
                Path(name).write_text(text)
                assert "playlist" in refusal("interpolate", name, "out.mp4")
        for name in (address, "concat:other.ts|other.ts", "file:other.ts"):
            assert "does not exist" in refusal("interpolate", name, "out.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["in.mp4", "overwrite=true"], "is the input"),
        (["link.mp4", "overwrite=true"], "is the input"),
        (["./", "overwrite=true"], "is the input"),
        (["old.mp4"], "overwrite=true"),
        (["album/", "overwrite=true"], "holiday0.png"),
        (["nowhere/out.mp4"], "cannot be written"),
        (["out.doc"], "no known type"),
        (["out.webm", "codec=h264"], "cannot hold"),
        (["out.mp4", "slow=1001"], "limit"),
        (["out.mp4", "slow=1000", "fps=100000"], "limit"),
        (["out.mp4", "start=9"], "widen"),
        (["out.mp4", "ramp=[[5,6,2]]"], "outside"),
        (["out.mp4", "ramp=[[0,1,2],[0.5,2,2]]"], "overlap"),
    ],
)
def test_refused_before_the_work(refusal, words, cause):
    Path("link.mp4").hardlink_to(write_video("in.mp4", pan(3)))
    Path("old.mp4").write_text("precious")
    write_folder("album", pan(1), "holiday{}.png")
    assert cause in refusal("interpolate", "in.mp4", *words)


def test_frames_over_the_limit(refusal):
    write_folder("in", np.zeros((2, 1, 16385), np.uint8))
    assert "16384" in refusal("interpolate", "in", "out.mp4")


def test_overwrite_replaces_a_file_or_a_folder_of_frames(slow):
    folder = write_folder("in", pan(3))
    Path("out.mp4").write_text("old")
    write_folder("out", pan(9))
    slow(folder, "out.mp4", "overwrite=true")
    slow(folder, "out/", "overwrite=true")
    assert Path("out.mp4").stat().st_size > 100 and len(list(Path("out").iterdir())) == 6
