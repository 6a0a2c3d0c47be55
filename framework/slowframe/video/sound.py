"""A video file's sound, on the picture's timeline."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import av

from slowframe.video.container import open_container
from slowframe.video.index import LONGEST_PAUSE_S, PacketIndex

_INTERLEAVING_S = 5  # sound may lie this far before its picture in the file
_PRIMING_S = 1  # a decoder needs a little of what came before
_JOIN_S = 1  # around a restart, half a packet is no damage


@dataclass(frozen=True)
class Sound:
    """Times count from `origin_s` on the index's timeline."""

    index: PacketIndex
    origin_s: Fraction

    def tracks(self) -> list[int]:
        """The streams that can be decoded."""
        with open_container(self.index.file.path) as container:
            return [s.index for s in container.streams.audio if s.codec_context is not None]

    def packets(self, track: int) -> Iterator[av.Packet]:
        """From a little before the origin on. Where timestamps restart, they follow the picture."""
        index, segments = self.index, self.index.segments
        key = index.key_before((self.origin_s - _INTERLEAVING_S) / index.tick_s)
        segment, last = segments[bisect_right(segments, key, key=lambda s: s.key) - 1], None
        for _, packet in index.packets(key):
            if packet.stream_index != track or not packet.size:
                continue
            if packet.pts is not None:
                jump_s = 0 if last is None else (packet.pts - last) * packet.time_base
                if len(segments) > 1 and packet.pos and not 0 <= jump_s <= LONGEST_PAUSE_S:
                    byte = packet.pos
                    segment = min(segments, key=lambda s: abs(s.byte - byte))
                last = packet.pts
                shift_s = segment.shift * index.tick_s - self.origin_s
                packet.pts = packet.dts = last + round(shift_s / packet.time_base)
                if packet.pts * packet.time_base < -_PRIMING_S:
                    continue
            yield packet

    def frames(self, track: int) -> Iterator[av.AudioFrame]:
        """What `first_damage` passed over is left out."""
        for packet in self.packets(track):
            with suppress(av.FFmpegError):
                yield from cast(list[av.AudioFrame], packet.decode())

    def first_damage(self, length_s: Fraction) -> tuple[Fraction, Fraction] | None:
        """When the first packet within that time that cannot be decoded begins and ends."""
        return min(filter(None, (self._damage(t, length_s) for t in self.tracks())), default=None)

    def _damage(self, track: int, length_s: Fraction) -> tuple[Fraction, Fraction] | None:
        index, began, time_s = self.index, False, Fraction(0)
        joins_s = [index.times[s.key] * index.tick_s - self.origin_s for s in index.segments[1:]]
        for packet in self.packets(track):
            time_s = time_s if packet.pts is None else packet.pts * packet.time_base
            if time_s >= length_s:
                break
            try:
                began |= bool(packet.decode())  # a recording may well begin with half a packet
            except av.FFmpegError:
                if began and time_s >= 0 and all(abs(time_s - at) > _JOIN_S for at in joins_s):
                    return time_s, time_s + (packet.duration or 1) * packet.time_base
        return None
