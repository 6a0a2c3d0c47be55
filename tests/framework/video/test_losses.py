"""Pictures that a demuxer skips are damage, and those that a camera dropped are not."""

import re
from fractions import Fraction

import numpy as np
import pytest

from media import pan, tone, write_video
from slowframe.errors import BadInput
from slowframe.progress import Progress
from slowframe.video.reading import Reading
from slowframe.video.source import open_source

FINE = {"g": "12", "b": "4M", "qmin": "1", "qmax": "2"}
H264 = {"options": {"crf": "6", "g": "12"}}
STAMPED = {
    "flv": H264,
    "wmv": {"codec": "wmv2", "options": FINE},
    "nut": H264,
    "ogv": {"codec": "libvpx", "options": FINE, "audio_codec": "libopus"},
    "mp4": H264 | {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
}
KINDS = STAMPED | {
    "mxf": {"codec": "mpeg2video", "options": FINE},
    "ivf": {"codec": "libvpx", "options": FINE},
    "h264": H264,
    "y4m": {"codec": "wrapped_avframe"},
}
COUNT = 48


@pytest.fixture(scope="module")
def frames():
    grain = np.random.default_rng(0).integers(-20, 20, (COUNT, 96, 128, 1))
    return np.uint8((pan(COUNT, (128, 96)) + grain).clip(0, 255))


def count(path, **reading):
    return open_source(path, Reading(**reading), Progress()).frames


@pytest.mark.parametrize("kind", KINDS)
def test_no_file_is_silently_shortened(frames, kind):
    path = write_video(f"in.{kind}", frames, **KINDS[kind])
    data, refused = path.read_bytes(), 0
    assert count(path) == COUNT
    for seed in range(9):
        rng = np.random.default_rng(seed)
        at, lost = int(len(data) * rng.uniform(0.3, 0.8)), len(data) // 15
        filling = [None, bytes(lost), rng.bytes(lost)][seed % 3]
        if kind == "h264" and seed % 3 == 2:  # a bare stream has only its decoder to notice this
            continue
        path.write_bytes(data[:at] + (b"" if filling is None else filling + data[at + lost :]))
        try:
            assert count(path) == COUNT
        except BadInput as error:
            end_s = Fraction(re.search(r"end=0:(\d+\.\d+)", str(error))[1])
            assert count(path, end_s=end_s) == pytest.approx(COUNT * at / len(data), abs=COUNT / 2)
            refused += 1
    assert refused >= 3


@pytest.mark.parametrize("side", [16, 96])
@pytest.mark.parametrize("kind", STAMPED)
def test_dropped_frames_and_pauses_are_no_damage(frames, kind, side):
    frames = np.ascontiguousarray(frames[:, :side, :side])
    steps = np.random.default_rng(side).choice([1, 2, 3, 50], COUNT, p=[0.6, 0.25, 0.1, 0.05])
    ticks = (40 * (steps.cumsum() - steps[0])).tolist()
    sound = {} if kind == "wmv" else {"sound": tone(ticks[-1] / 1000)}
    assert count(write_video(f"in.{kind}", frames, ticks=ticks, **sound, **KINDS[kind])) == COUNT
