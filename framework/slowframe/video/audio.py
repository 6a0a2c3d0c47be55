"""Sound that follows the picture: copied when time is kept, else stretched at its own pitch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from slowframe.progress import Progress
from slowframe.video.container import damaged, open_container
from slowframe.video.filters import filtered
from slowframe.video.stretch import stretch

_COPYABLE = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"),
    "mov": (
        "aac",
        "mp3",
        "ac3",
        "eac3",
        "alac",
        "pcm_s16le",
        "pcm_s24le",
        "pcm_s16be",
        "pcm_s24be",
    ),
    "webm": ("opus", "vorbis"),
}
_COPYABLE["matroska"] = (*sum(_COPYABLE.values(), ()), "mp2", "dts", "pcm_f32le", "pcm_s32le")
_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
_BITS_PER_CHANNEL_S = 96_000  # AAC and Opus lose nothing audible at this rate
_MOST_BITS_PER_SAMPLE = 4  # AAC refuses rates far above this, which slow sample rates would reach


@dataclass(frozen=True)
class Soundtrack:
    """The sound of `path` from `origin_s` on that file's clock, for an output of `duration_s`.

    `source_time` maps output seconds to seconds after the origin; None means they are the same.
    """

    path: Path
    origin_s: Fraction
    duration_s: Fraction
    source_time: Callable[[float], float] | None

    def check(self, progress: Progress) -> None:
        """Decode it all, so that damage shows before the long work and not after."""
        with open_container(self.path) as container:
            if len(container.streams.audio) > len(self._tracks()):
                progress.note("A sound track whose codec cannot be decoded is left out.")
        end_s = self.source_time(float(self.duration_s)) if self.source_time else self.duration_s
        for index in self._tracks():
            for frame in self._decoded(index):
                if (frame.time or 0) - self.origin_s > end_s:
                    break

    def add_streams(self, output: OutputContainer) -> list[Iterator[av.Packet]]:
        """Add a stream for each track, and return each one's packets."""
        tracks = []
        with open_container(self.path) as container:
            for index in self._tracks():
                track = container.streams.audio[index]
                codec = track.codec_context.codec.canonical_name
                # AAC from a broadcast has no header of its own to copy.
                bare = codec == "aac" and not track.codec_context.extradata
                if self.source_time is None and codec in _COPYABLE[output.format.name] and not bare:
                    stream = output.add_stream_from_template(track)
                    tracks.append(self._copied(index, stream))
                else:
                    stream = _add_encoder(output, track)
                    tracks.append(self._encoded(index, stream))
                if track.language:
                    stream.metadata["language"] = track.language
        return tracks

    def _tracks(self) -> list[int]:
        with open_container(self.path) as container:
            return [i for i, s in enumerate(container.streams.audio) if s.codec_context is not None]

    def _decoded(self, index: int) -> Iterator[av.AudioFrame]:
        """The frames from a second before the origin on."""
        reached_s = None
        with open_container(self.path) as container:
            for packet in container.demux(audio=index):
                if packet.pts is not None and packet.pts * packet.time_base < self.origin_s - 1:
                    continue
                try:
                    for frame in packet.decode():
                        assert isinstance(frame, av.AudioFrame)
                        reached_s = (frame.time or 0) - self.origin_s
                        yield frame
                except av.FFmpegError as error:
                    if reached_s is not None:  # a recording may well begin with half a packet
                        raise damaged(self.path, reached_s) from error

    def _copied(self, index: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        with open_container(self.path) as container:
            for packet in container.demux(audio=index):
                if packet.pts is None or not packet.size:
                    continue
                packet.pts = packet.dts = packet.pts - round(self.origin_s / packet.time_base)
                if packet.pts * packet.time_base >= self.duration_s:
                    return
                if packet.pts + (packet.duration or 0) >= 0:  # the one before primes the decoder
                    packet.stream = stream
                    yield packet

    def _encoded(self, index: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        rate, layout = stream.codec_context.sample_rate, stream.codec_context.layout
        frames = filtered(
            self._decoded(index),
            ("aresample", f"{rate}:async=1:min_hard_comp=0.02"),  # silence fills gaps in the stamps
            ("aformat", f"sample_fmts=fltp:channel_layouts={layout.name}"),
        )
        head = [frame] if (frame := next(frames, None)) is not None else []
        start_s = (head[0].time or 0) - float(self.origin_s) if head else 0.0
        source_time = self.source_time or float
        blocks = stretch(
            (frame.to_ndarray() for frame in chain(head, frames)),
            layout.nb_channels,
            rate,
            round(self.duration_s * rate),
            lambda time_s: source_time(time_s) - start_s,
        )
        position = 0
        for block in blocks:
            made = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", layout.name)
            made.sample_rate, made.pts, made.time_base = rate, position, Fraction(1, rate)
            position += block.shape[1]
            yield from stream.encode(made)
        yield from stream.encode(None)


def _add_encoder(output: OutputContainer, track: av.AudioStream) -> av.AudioStream:
    codec = "libopus" if output.format.name == "webm" else "aac"
    rate = track.codec_context.sample_rate
    if codec == "libopus" or rate not in (av.Codec(codec, "w").audio_rates or ()):
        rate = 48000
    layout = _LAYOUTS.get(track.codec_context.channels, "stereo")
    options = {"aac_coder": "fast"} if codec == "aac" else {}
    stream = output.add_stream(codec, rate, options, layout=layout)
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = (
        min(_BITS_PER_CHANNEL_S, _MOST_BITS_PER_SAMPLE * rate) * stream.codec_context.channels
    )
    return stream
