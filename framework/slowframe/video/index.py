"""A video file's packets, indexed once without decoding: their times, key frames and faults.

Times are in the picture track's ticks, on one timeline that runs on where timestamps restart.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import av
import av.logging
from av.container import InputContainer

from slowframe.errors import BadInput
from slowframe.limits import check_size
from slowframe.video.container import logged, open_container, picture_stream
from slowframe.video.input_file import InputFile
from slowframe.video.losses import Losses

REORDERING = 32  # packets; no codec shows a picture further from its place in the file
LONGEST_PAUSE_S = 10  # in a broadcast stream, FFmpeg too takes a longer jump for a restart
_BROADCAST = ("mpegts", "mpeg")
_GUESSED_FRAMES = 6  # a program stream stamps few packets, and the rest may be this far out
_PLACEHOLDER_BYTES = 19  # DivX flags the stub that follows a packed key frame as a key frame too
_SOUGHT_BY_BYTE = (*_BROADCAST, "h264", "hevc", "m4v", "mpegvideo", "mjpeg")
_ONE_KEY_FRAME = ("gif", "apng")  # later frames lean on the header, whatever they are flagged


@dataclass(frozen=True)
class Segment:
    """Packets whose timestamps run without a restart, from the first key frame among them."""

    key: int
    shift: int
    """From a timestamp to the timeline."""
    delay: int
    """From decoding a picture to showing it."""
    byte: int


class PacketIndex:
    """The picture's packets are numbered in the order of the file, to a little past `end_s`."""

    def __init__(self, file: InputFile, end_s: Fraction | None) -> None:
        self.file = file
        self.times: list[int] = []
        self.hidden: set[int] = set()
        """Packets that show no picture: those before a first key frame, or outside an edit."""
        self.damaged: set[int] = set()
        """The number after the last is among them if the file is cut off."""
        self.keys: list[int] = []
        self.segments: list[Segment] = []
        self.last_duration = 0
        self._in_turn: list[int] = []
        self._key_numbers: dict[tuple[int, int], int | None] = {}
        self._key_places: list[int] = []
        self._last_dts: int | None = None
        self._awaits_key, self._byte = True, 0
        with logged(av.logging.ERROR) as complaints, open_container(file.path) as container:
            stream = picture_stream(container, file.path)
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.kind, self._stream_index = container.format.name, stream.index
            self.tick_s = stream.time_base or Fraction(1, 1000)
            self.claimed_fps = [r for r in (stream.guessed_rate, stream.average_rate) if r]
            self.step = max(1, round(1 / ((self.claimed_fps or [Fraction(25)])[0] * self.tick_s)))
            self.in_turn = self.kind in ("avi", "mpeg")
            """Whether `times` are those of the pictures in turn, and not each packet's own."""
            self._second = round(1 / self.tick_s)
            losses = Losses(container, stream, complaints)
            try:
                cut_off = self._read(container, losses, end_s) and losses.is_cut_off(file.path)
            except av.FFmpegError:
                cut_off = True
        self.damaged |= losses.places(self._in_turn, [segment.key for segment in self.segments])
        if cut_off:
            self.damaged.add(len(self.times))
        if not self.keys:
            raise BadInput(f"'{file.path}' has no whole frame; give a complete video.")
        self.times = self._in_turn if self.in_turn else self.times

    def _read(self, container: InputContainer, losses: Losses, end_s: Fraction | None) -> bool:
        """Whether it went on to the file's last packet."""
        stop, past = None, 0
        for packet in _packets_of(container):
            losses.observe(packet, is_picture := self._is_picture(packet))
            if not is_picture:
                continue
            self._add(packet)
            if end_s is not None and len(self.times) - 1 not in self.hidden:
                stop = self.times[-1] + int(end_s / self.tick_s) if stop is None else stop
                past += self.times[-1] > stop
                if past > REORDERING:
                    return False
        return True

    def _add(self, packet: av.Packet) -> None:
        number, self._byte = len(self.times), packet.pos or self._byte
        if packet.dts is not None and self._restarts(packet.dts):
            self._awaits_key = True
            self.damaged -= {number - 2, number - 1}  # a join breaks the stream's counters
        is_key = number == 0 if self.kind in _ONE_KEY_FRAME else packet.is_keyframe
        is_key &= self._awaits_key or packet.size > _PLACEHOLDER_BYTES
        if self._awaits_key and not is_key:
            self.hidden.add(number)
            for times in (self.times, self._in_turn):
                times.append(times[-1] if times else 0)
            return
        if packet.is_corrupt and not self._awaits_key:
            self.damaged.add(number)
        if packet.is_discard:
            self.hidden.add(number)
        self._add_times(packet, opens_segment=self._awaits_key)
        self._awaits_key = False
        if is_key:
            identity = _identity(packet)
            self._key_numbers[identity] = None if identity in self._key_numbers else number
            self.keys.append(number)
            self._key_places.append(self._byte if self.kind in _SOUGHT_BY_BYTE else _stamp(packet))

    def _add_times(self, packet: av.Packet, opens_segment: bool) -> None:
        """A packet is due one duration after the last, and a new segment is shifted to be so."""
        pts, dts, stamp = packet.pts, packet.dts, _stamp(packet)
        due = self._in_turn[-1] + (self.last_duration or self.step) if self.segments else stamp
        if opens_segment:
            due = max(due, max(self.times[-REORDERING:]) + self.step) if self.segments else due
            delay = 0 if dts is None else stamp - dts
            self.segments.append(Segment(len(self.times), due - stamp, delay, self._byte))
        segment = self.segments[-1]
        stamped = due if dts is None else dts + segment.delay + segment.shift
        guessed = self.kind == "mpeg" and abs(stamped - due) <= _GUESSED_FRAMES * self.step
        self._in_turn.append(due if guessed else stamped)
        self.times.append(self._in_turn[-1] if pts is None else pts + segment.shift)
        self.in_turn |= pts is None
        self.last_duration = packet.duration or 0

    def _restarts(self, dts: int) -> bool:
        jump = 0 if self._last_dts is None else dts - self._last_dts
        self._last_dts = dts
        if self.kind in _BROADCAST:
            back = _GUESSED_FRAMES * self.step if self.kind == "mpeg" else 0
            return not -back <= jump <= LONGEST_PAUSE_S * self._second
        return jump < -self._second - REORDERING * self.step

    def _is_picture(self, packet: av.Packet) -> bool:
        """An empty packet with a time is Theora's way to repeat a frame; without, it is the end."""
        ours = packet.stream_index == self._stream_index
        return ours and (bool(packet.size) or packet.pts is not None)

    def key_before(self, time: int | Fraction) -> int:
        """The last key frame that is shown at or before a time, or else the first."""
        return self.keys[max(bisect_right(self.keys, time, key=self.times.__getitem__) - 1, 0)]

    def key_after(self, number: int) -> int | None:
        place = bisect_right(self.keys, number)
        return self.keys[place] if place < len(self.keys) else None

    def packets(self, key: int) -> Iterator[tuple[int | None, av.Packet]]:
        """Every track's packets from a key frame on, with the number of each of the picture's.

        A demuxer that cannot seek there is read from the start, which still costs far less than
        decoding. They end where the demuxer fails, which the index has noted.
        """
        sought = False
        if key != self.keys[0]:
            for item in self._demuxed(key, seek=True):
                sought = True
                yield item
        if not sought:
            yield from self._demuxed(key, seek=False)

    def _demuxed(self, key: int, seek: bool) -> Iterator[tuple[int | None, av.Packet]]:
        self.file.check_unchanged()
        with open_container(self.file.path) as container, suppress(av.FFmpegError):
            numbers, reached = None if seek else count(), key == self.keys[0]
            if seek:
                place, by_byte = bisect_left(self.keys, key), self.kind in _SOUGHT_BY_BYTE
                stream = None if by_byte else container.streams[self._stream_index]
                container.seek(
                    self._key_places[place], stream=stream, unsupported_byte_offset=by_byte
                )
            for packet in _packets_of(container):
                number = None
                if self._is_picture(packet):
                    known = None if numbers else self._key_numbers.get(_identity(packet))
                    if known is not None and known > key:
                        return
                    numbers = numbers if known is None else count(known)
                    if numbers is not None:
                        reached |= (number := next(numbers)) >= key
                if reached:
                    self.file.check_unchanged()
                    yield number, packet


def _packets_of(container: InputContainer) -> Iterator[av.Packet]:
    with suppress(IndexError):  # PyAV's, after the last packet, if a track turned up on the way
        yield from container.demux()


def _stamp(packet: av.Packet) -> int:
    return (packet.dts if packet.pts is None else packet.pts) or 0


def _identity(packet: av.Packet) -> tuple[int, int]:
    """Not its timestamps, which a demuxer may work out otherwise after a seek."""
    return packet.size, packet.pos or -zlib.crc32(packet)  # type: ignore[arg-type]
