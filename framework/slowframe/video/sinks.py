"""Frames are stored piece by piece in a work folder, then joined into the one output.

A piece appears under its name only when it is whole, so a stopped run can count what it has.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Protocol
from uuid import uuid4

import av
import numpy as np
from av.container import OutputContainer

from slowframe.errors import BadInput
from slowframe.parallel import ordered_map
from slowframe.video import stills
from slowframe.video.audio import Soundtrack
from slowframe.video.carried import Carried
from slowframe.video.codecs import Encoding, square_size
from slowframe.video.filters import drain, filtered, source_node
from slowframe.video.frame import Frame
from slowframe.video.stacks import write_stack

PIECE_FRAMES = 96  # the most that a stopped run loses; each piece costs a key frame
GIF_MAX_FPS = Fraction(50)  # browsers play anything faster at 10 frames a second
_STANDARD_OUTPUT = 1  # the descriptor itself, since what is printed goes to standard error
_MAX_REORDERING = 2  # frames by which x265 decodes ahead of showing


class Sink(Protocol):
    @property
    def codec(self) -> str | None:
        """The video codec; picture files have none."""

    @property
    def piece_frames(self) -> int:
        """How many frames are stored at a time."""

    def has(self, start: int) -> bool:
        """Whether the piece that begins with this frame is stored."""

    def write(self, frames: Iterable[Frame], numbers: range) -> None:
        """Store the frames of some whole pieces. Other processes may store others meanwhile."""

    def finish(self, sound: Soundtrack | None) -> Path:
        """Join the pieces, and return the whole output, still in the work folder."""


def missing(sink: Sink, numbers: range) -> list[range]:
    """The stretches among these frames that are not stored yet."""
    starts = numbers[:: sink.piece_frames]
    runs = (list(run) for stored, run in groupby(starts, sink.has) if not stored)
    return [range(run[0], min(run[-1] + sink.piece_frames, numbers.stop)) for run in runs]


@dataclass(frozen=True)
class Brightened:
    """A sink that gets 16-bit values from `black` to `white` spread over the whole range."""

    sink: Sink
    black: int
    white: int

    @property
    def codec(self) -> str | None:
        return self.sink.codec

    @property
    def piece_frames(self) -> int:
        return self.sink.piece_frames

    def has(self, start: int) -> bool:
        return self.sink.has(start)

    def write(self, frames: Iterable[Frame], numbers: range) -> None:
        def spread(frame: Frame) -> Frame:
            gain = np.float32(frame.format.peak / (self.white - self.black))
            colours = [(plane - np.float32(self.black)) * gain for plane in frame.planes[:3]]
            return frame.with_planes([*colours, *frame.planes[3:]])

        self.sink.write(map(spread, frames), numbers)

    def finish(self, sound: Soundtrack | None) -> Path:
        return self.sink.finish(sound)


def encode(path: Path | IO[bytes], encoding: Encoding, frames: Iterable[Frame]) -> None:
    """Write one silent video file."""
    with _create(path, encoding.container) as output:
        stream = encoding.add_stream(output)
        if encoding.codec == "ffv1" and encoding.format.name in ("gbrp", "gbrap"):
            stream.codec_context.pix_fmt = "bgra" if encoding.format.alpha else "bgr0"
        for index, frame in enumerate(frames):
            picture = frame.resized(encoding.size).convert(encoding.format).to_av()
            picture.pts, picture.time_base = index, 1 / encoding.rate_fps
            output.mux(stream.encode(picture))
        output.mux(stream.encode(None))


class VideoSink:
    piece_frames = PIECE_FRAMES

    def __init__(self, folder: Path, encoding: Encoding, count: int, carried: Carried) -> None:
        self._folder, self._encoding, self._count, self._carried = folder, encoding, count, carried
        self._starts = range(0, count, PIECE_FRAMES)
        self.codec: str | None = encoding.codec

    def _piece(self, start: int) -> Path:
        return self._folder / f"{start:08d}.piece"

    def has(self, start: int) -> bool:
        return self._piece(start).exists()

    def write(self, frames: Iterable[Frame], numbers: range) -> None:
        frames = iter(frames)
        for start in numbers[::PIECE_FRAMES]:
            unfinished = _unfinished(self._folder)
            encode(unfinished, self._encoding, islice(frames, PIECE_FRAMES))
            unfinished.replace(self._piece(start))

    def finish(self, sound: Soundtrack | None) -> Path:
        whole, encoding = self._folder / "whole", self._encoding
        with _create(whole, encoding.container) as output:
            with self._open(0) as first:
                stream = output.add_stream_from_template(first.streams.video[0], opaque=True)
            stream.time_base = 1 / encoding.rate_fps
            stream.codec_context.framerate = encoding.rate_fps
            stream.codec_context.sample_aspect_ratio = encoding.format.pixel_aspect
            if encoding.codec_tag:
                stream.codec_context.codec_tag = encoding.codec_tag
            output.metadata.update(self._carried.tags)
            if timecode := self._carried.timecode:
                stream.metadata["timecode"] = timecode.text(encoding.rate_fps)
            if encoding.codec == "vp9" and encoding.format.alpha:
                stream.metadata["alpha_mode"] = "1"  # without it, players ignore the alpha
            tracks = [self._packets(stream), *(sound.add_streams(output) if sound else [])]
            for packet in heapq.merge(*tracks, key=lambda p: (p.dts or 0) * p.time_base):
                output.mux(packet)
        return whole

    def _open(self, start: int) -> av.container.InputContainer:
        return av.open(f"file:{self._piece(start)}")

    def _packets(self, stream: av.VideoStream) -> Iterator[av.Packet]:
        """All pieces' packets, stamped in frames."""
        rate = self._encoding.rate_fps
        delay = _MAX_REORDERING if self._encoding.codec == "hevc" else 0
        for start in self._starts:
            with self._open(start) as piece:
                for index, packet in enumerate(p for p in piece.demux(video=0) if p.size):
                    packet.pts = start + round((packet.pts or 0) * packet.time_base * rate)
                    packet.dts, packet.duration = start + index - delay, 1
                    packet.stream, packet.time_base = stream, 1 / rate
                    yield packet


class PictureSink:
    """A folder of numbered PNGs, or a GIF or TIFF made from one."""

    codec: str | None = None
    piece_frames = 1

    def __init__(
        self, folder: Path, suffix: str, rate_fps: Fraction, count: int, carried: Carried
    ) -> None:
        self._folder, self._suffix, self._rate_fps, self._count = folder, suffix, rate_fps, count
        self._pictures, self._carried = folder / "pictures", carried
        self._pictures.mkdir(exist_ok=True)

    def _picture(self, index: int) -> Path:
        return self._pictures / f"{index:0{max(5, len(str(self._count - 1)))}d}.png"

    def has(self, start: int) -> bool:
        return self._picture(start).exists()

    def write(self, frames: Iterable[Frame], numbers: range) -> None:
        def save(numbered: tuple[int, Frame]) -> None:
            number, frame = numbered
            if self._suffix == ".gif":  # browsers show its pixels square, whatever it says
                frame = frame.resized(square_size(frame.size, frame.format))
            unfinished = _unfinished(self._folder)
            stills.write_png(unfinished, frame.to_array())
            unfinished.replace(self._picture(number))

        for _ in ordered_map(save, enumerate(frames, numbers.start)):
            pass

    def finish(self, sound: Soundtrack | None) -> Path:
        if not self._suffix:
            return self._pictures
        whole = self._folder / "whole"
        (self._join_gif if self._suffix == ".gif" else self._join_tiff)(whole)
        return whole

    def _join_tiff(self, path: Path) -> None:
        pictures = (stills.read_picture(self._picture(index)) for index in range(self._count))
        write_stack(path, pictures, self._count, self._carried)

    def _gif_frames(self) -> Iterator[av.VideoFrame]:
        for index in range(self._count):
            frame = Frame.from_array(stills.read_picture(self._picture(index)))
            picture = frame.to_av().reformat(format="bgra")
            picture.pts, picture.time_base = index, 1 / self._rate_fps
            yield picture

    def _join_gif(self, path: Path) -> None:
        """Two passes: one palette for the whole clip does not flicker."""
        palette = next(filtered(self._gif_frames(), ("palettegen", "")))
        palette.pts = 0
        frames, graph = self._gif_frames(), av.filter.Graph()
        first = next(frames)
        pictures, colours = source_node(graph, first), source_node(graph, palette)
        painter = graph.add("paletteuse", "dither=bayer:bayer_scale=4")
        pictures.link_to(painter, 0, 0)
        colours.link_to(painter, 0, 1)
        painter.link_to(graph.add("buffersink"))
        graph.configure()
        colours.push(palette)
        colours.push(None)
        with _create(path, "gif") as output:
            stream = output.add_stream(
                "gif", self._rate_fps, width=first.width, height=first.height
            )
            assert isinstance(stream, av.VideoStream)
            stream.codec_context.pix_fmt = "pal8"
            for frame in chain([first], frames, [None]):
                pictures.push(frame)
                for painted in drain(graph):
                    assert isinstance(painted, av.VideoFrame)
                    painted.duration = 1
                    output.mux(stream.encode(painted))
            output.mux(stream.encode(None))


@dataclass(frozen=True)
class PipeSink:
    """Standard output, which stores nothing."""

    encoding: Encoding
    codec = "rawvideo"
    piece_frames = 1

    def has(self, start: int) -> bool:
        return False

    def write(self, frames: Iterable[Frame], numbers: range) -> None:
        try:
            with open(_STANDARD_OUTPUT, "wb", closefd=False) as pipe:
                encode(pipe, self.encoding, frames)
        except BrokenPipeError as error:
            raise BadInput(
                "The program that read the frames has stopped; see its message."
            ) from error

    def finish(self, sound: Soundtrack | None) -> Path:
        return Path("-")


def _unfinished(folder: Path) -> Path:
    return folder / f"{uuid4().hex}.unfinished"


def _create(target: Path | IO[bytes], container: str) -> OutputContainer:
    options = (
        {"movflags": "+faststart"} if container in ("mp4", "mov") else {"strict": "unofficial"}
    )
    file = f"file:{target}" if isinstance(target, Path) else target
    return av.open(file, "w", format=container, container_options=options)
