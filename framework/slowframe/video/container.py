"""Opening a video file safely."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import av.logging
from av.container import InputContainer

from slowframe.errors import BadInput

# Formats that keep everything in the one file. Playlists and scripts could name other files or
# hosts, so they are not even recognised. Sound and picture formats are here for a better message.
_SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,mxf,dv,nut,ivf,obu,gif,apng,yuv4mpegpipe,rm,cine,ser,"
    "h264,hevc,m4v,mpegvideo,mjpeg,png_pipe,jpeg_pipe,bmp_pipe,webp_pipe,wav,w64,aiff,mp3,flac,aac"
)
VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|qt|3gp|mkv|webm|avi|m?2?ts|mpe?g|vob|og[gv]|flv|wmv|asf|mxf|dv|gif|y4m)"
)


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """FFmpeg gets the file's bytes, not its name, and no protocol to open anything else with."""
    options = {"format_whitelist": _SELF_CONTAINED, "protocol_whitelist": "none"}
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", container_options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise _unreadable(path) from error
        with container:
            yield container


def _unreadable(path: Path) -> BadInput:
    if VIDEO_SUFFIX.fullmatch(path.suffix.lower()):
        return BadInput(
            f"'{path}' cannot be read from 0:00 on: it is not a video file, or is truncated or "
            "damaged; give a complete video, not a playlist."
        )
    return BadInput(
        f"'{path}' is in a format that slowframe does not read ({path.suffix or 'no extension'}); "
        "give a video file, a TIFF stack or a folder of pictures, and no playlist."
    )


def picture_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The first video track that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context is None:
                raise BadInput(f"'{path}' uses a codec that cannot be decoded; convert it first.")
            return stream
    raise BadInput(f"'{path}' has no video track, only sound or data; give a file with pictures.")


@contextmanager
def logged(least: int) -> Iterator[list[tuple[int, str, str]]]:
    """What FFmpeg logs in this thread meanwhile, at that level or a graver one."""
    level, skip = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(least)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as lines:
            yield lines
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip)
