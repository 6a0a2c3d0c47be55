"""Opening a video file safely, and checking that it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import av.logging
from av.container import InputContainer

from slowframe.errors import BadInput
from slowframe.video.timing import clock_time

# Formats that keep everything in the one file. Playlists and scripts could name other files or
# hosts, so they are not even recognised. Sound and picture formats are here for a better message.
_SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,mxf,dv,nut,ivf,obu,gif,apng,yuv4mpegpipe,rm,cine,ser,"
    "h264,hevc,m4v,mpegvideo,mjpeg,png_pipe,jpeg_pipe,bmp_pipe,webp_pipe,wav,w64,aiff,mp3,flac,aac"
)


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """FFmpeg gets the file's bytes, not its name, and no protocol to open anything else with."""
    options = {"format_whitelist": _SELF_CONTAINED, "protocol_whitelist": "none"}
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", container_options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise BadInput(
                f"'{path}' cannot be read from 0:00 on: it is not a video file, or is truncated or "
                "damaged; give a complete video, not a playlist."
            ) from error
        with container:
            yield container


def picture_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The first video track that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context is None:
                raise BadInput(f"'{path}' uses a codec that cannot be decoded; convert it first.")
            return stream
    raise BadInput(f"'{path}' has no video track, only sound or data; give a file with pictures.")


def damaged(path: Path, time_s: float | Fraction) -> BadInput:
    at = clock_time(time_s)
    return BadInput(
        f"'{path}' is truncated or damaged at {at} ({max(float(time_s), 0):.2f} s); "
        f"get a whole copy, or keep what comes before with end={at}."
    )


def survey(path: Path) -> tuple[int, Fraction | None]:
    """Without decoding: the number of picture packets, and the time of any break in the file.

    Demuxers end quietly at a truncation, and Matroska's skips damage with only a log line.
    """
    with open_container(path) as container, _logged_errors() as errors:
        stream = picture_stream(container, path)
        kind, size = container.format.name, path.stat().st_size
        skips = kind.startswith(("matroska", "ogg"))
        origin = (stream.start_time or 0) * (stream.time_base or Fraction(0))
        count, reached_s, last_s = 0, Fraction(0), Fraction(0)
        errors.clear()
        try:
            for packet in container.demux():
                if skips and errors:
                    return count, reached_s
                stamp = packet.pts if packet.dts is None else packet.dts
                if stamp is None and not packet.size:
                    continue
                if packet.is_corrupt and packet.stream is stream:
                    return count, reached_s
                ends_s = (
                    max(packet.pts or 0, stamp or 0) + (packet.duration or 0)
                ) * packet.time_base
                last_s = max(last_s, ends_s)
                if packet.stream is stream:
                    count += 1
                    reached_s = max(reached_s, (stamp or 0) * packet.time_base - origin)
        except av.FFmpegError:
            return count, reached_s
        claimed_s = Fraction(container.duration or 0, av.time_base)
        short = (
            any(entry.pos + entry.size > size for entry in stream.index_entries)
            or (skips and bool(errors))
            or (kind.startswith(("matroska", "flv")) and last_s < claimed_s - 1)
            or (kind in ("avi", "gif") and _lacks_its_end(path, kind))
        )
    return count, reached_s if short else None


def _lacks_its_end(path: Path, kind: str) -> bool:
    with path.open("rb") as file:
        riff_size = int.from_bytes(file.read(8)[4:], "little")
        size = file.seek(-min(64, path.stat().st_size), os.SEEK_END) + len(tail := file.read())
    if kind == "gif":
        return b"\x00;" not in tail
    return size < riff_size < 0xFFFFFFFF


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    level, skip = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip)
