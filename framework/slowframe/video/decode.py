"""An indexed file's pictures as its decoder gives them, from any key frame up to any damage."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import av

from slowframe.video.index import REORDERING, PacketIndex


@dataclass
class Damage(Exception):
    """No picture can be trusted from the time `until` to the key frame `next_key`."""

    until: int
    next_key: int | None


class _Decoded(NamedTuple):
    number: int
    """Of its packet."""
    turn: int
    """About how many pictures are shown before it."""
    picture: av.VideoFrame | None
    """None for damage."""


class Decoder:
    """Its pictures have rising times on the index's timeline, the same from whichever key frame."""

    def __init__(self, index: PacketIndex) -> None:
        self.index = index
        self.checksums: dict[int, int] = {}
        """Of each packet that has been decoded."""
        self._times: dict[int, int] = {}

    def pictures(self, start: int | Fraction, lead_in: int = 0) -> Iterator[av.VideoFrame]:
        """From a key frame some `lead_in` frames before `start`, past any earlier damage."""
        index = self.index
        if index.in_turn:  # a key frame may then be shown after some packets that follow it
            lead_in += 4
        key = index.key_before(start - lead_in * index.step)
        may_go_back = True
        while True:
            try:
                first = next(pictures := self._timed(key), None)
                # With a rolling refresh, whole pictures begin only some time after a key frame.
                if may_go_back and key != index.keys[0] and (not first or (first.pts or 0) > start):
                    key = index.key_before(index.times[key] - 1)
                    continue
                if first:
                    yield first
                    yield from pictures
                return
            except Damage as damage:
                if damage.next_key is None or index.times[damage.next_key] > start:
                    raise
                key, may_go_back = damage.next_key, False

    def _timed(self, key: int) -> Iterator[av.VideoFrame]:
        index, last, turn = self.index, None, -1
        bad, until = None, float("inf")
        for number, least_turn, picture in self._numbered(key):
            if picture is None:
                bad = number if bad is None else min(bad, number)
                until = min(index.times[bad : bad + REORDERING], default=until)
                continue
            turn = min(max(turn + 1, least_turn), len(index.times) - 1)
            time = index.times[turn if index.in_turn else number]
            time = last + index.step if last is not None and time < last else time
            time = time if index.in_turn else self._times.setdefault(number, time)
            if (last is None or time > last) and (bad is None or (number < bad and time < until)):
                picture.pts, picture.time_base, last = time, index.tick_s, time
                yield picture
        if bad is not None:
            whole = index.times[key] if last is None else last + index.step
            raise Damage(int(min(whole, until)), index.key_after(bad))

    def _numbered(self, key: int) -> Iterator[_Decoded]:
        """After damage, only what the decoder still holds follows."""
        index, run, following = self.index, None, key
        openings = {key, *(segment.key for segment in index.segments)}
        for number, packet in index.packets(key):
            if number is None or number < key:
                continue
            if number in index.damaged or number == len(index.times) or (run and run.broken):
                break
            if number in openings:
                if run:
                    yield from run.flushed()
                run = _Run(index, packet.stream, number)
            following = number + 1
            if run and (number not in index.hidden or packet.is_discard):
                if packet.size and number not in self.checksums:
                    self.checksums[number] = zlib.crc32(packet)  # type: ignore[arg-type]
                yield from run.fed(number, packet)
        if following in index.damaged:
            yield _Decoded(following, following, None)
        if run:
            yield from run.flushed()


class _Run:
    """The decoder, from one key frame on."""

    def __init__(self, index: PacketIndex, stream: av.stream.Stream, key: int) -> None:
        self._index, self._key, self._number = index, key, key
        self._previous: av.VideoFrame | None = None
        self.broken = False
        decoder = stream.codec_context
        tags = {name.lower(): value for name, value in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in ("vp8", "vp9"):
            name = "libvpx" if decoder.name == "vp8" else "libvpx-vp9"  # only these see alpha
            decoder = av.CodecContext.create(name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        self._decoder = decoder
        if decoder.is_open:
            decoder.flush_buffers()
            return
        decoder.thread_type = "SLICE"  # frame threads would hide the flag for concealed damage
        # H.264 sets that flag, and if it were strict it would refuse to start in an open GOP.
        decoder.options = {
            "err_detect": "crccheck" if decoder.name == "h264" else "crccheck+explode"
        }

    def fed(self, number: int, packet: av.Packet) -> Iterator[_Decoded]:
        self._number = number
        if packet.size:
            packet.pts, packet.dts = number, None
            yield from self._decoded(packet)
        elif self._previous:
            yield _Decoded(number, number, self._previous)

    def flushed(self) -> Iterator[_Decoded]:
        return self._decoded(None)

    def _decoded(self, packet: av.Packet | None) -> Iterator[_Decoded]:
        index, key, fed = self._index, self._key, self._number
        found: list[tuple[int, av.VideoFrame | None]]
        try:
            found = [(fed if p.pts is None else p.pts, p) for p in self._decoder.decode(packet)]
        except av.FFmpegError:
            found = [(fed, None)]
        for number, picture in found:
            whole = picture is not None and not picture.is_corrupt
            # What is shown before the key frame may lean on pictures that are not there.
            leads = number > key and index.times[number] < index.times[key]
            if not leads or (whole and key == index.keys[0]):
                self.broken |= not whole
                self._previous = picture if whole else None
                turn = fed - self._decoder.reorder_depth if packet else key
                yield _Decoded(number, max(turn, key), self._previous)
