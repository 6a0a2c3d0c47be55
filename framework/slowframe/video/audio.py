"""Sound that follows the picture: copied when time is kept, else stretched at its own pitch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.container import OutputContainer

from slowframe.video.container import open_container
from slowframe.video.filters import filtered
from slowframe.video.sound import Sound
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
    """A file's sound for an output of `duration_s`.

    `source_time` maps output seconds to the sound's own; None means that they are the same.
    """

    sound: Sound
    duration_s: Fraction
    source_time: Callable[[float], float] | None

    def add_streams(self, output: OutputContainer) -> list[Iterator[av.Packet]]:
        """Add a stream for each track, and return each one's packets."""
        tracks, file = [], self.sound.index.file
        file.check_unchanged()
        with open_container(file.path) as container:
            for number in self.sound.tracks():
                track = container.streams[number]
                assert isinstance(track, av.AudioStream)
                codec = track.codec_context.codec.canonical_name
                # AAC from a broadcast has no header of its own to copy.
                bare = codec == "aac" and not track.codec_context.extradata
                if self.source_time is None and codec in _COPYABLE[output.format.name] and not bare:
                    stream = output.add_stream_from_template(track)
                    tracks.append(self._copied(number, stream))
                else:
                    stream = _add_encoder(output, track)
                    tracks.append(self._encoded(number, stream))
                stream.metadata.update(_names(track))
                stream.disposition = track.disposition
        return tracks

    def _copied(self, track: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        last = None
        for packet in self.sound.packets(track):
            if packet.pts is None or (last is not None and packet.pts <= last):
                continue  # the parts of a joined file overlap a little
            if packet.pts * packet.time_base >= self.duration_s:
                return
            if packet.pts + (packet.duration or 0) >= 0:  # the one before primes the decoder
                packet.stream, last = stream, packet.pts
                yield packet

    def _encoded(self, track: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        rate, layout = stream.codec_context.sample_rate, stream.codec_context.layout
        frames = filtered(
            self.sound.frames(track),
            ("aresample", f"{rate}:async=1:min_hard_comp=0.02"),  # silence fills gaps in the stamps
            ("aformat", f"sample_fmts=fltp:channel_layouts={layout.name}"),
        )
        head = [frame] if (frame := next(frames, None)) is not None else []
        start_s = (head[0].time or 0.0) if head else 0.0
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


def _names(track: av.AudioStream) -> dict[str, str]:
    """Its language and its name, for which each container has a tag of its own."""
    tags = {key.lower(): value for key, value in track.metadata.items()}
    name = tags.get("title") or tags.get("name")
    kept = {"language": track.language, "title": name}
    if handler := name or tags.get("handler_name"):
        kept["handler_name"] = handler
    return {key: value for key, value in kept.items() if value}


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
