"""Signs that a file has lost pictures, which demuxers pass over with at most a line in the log."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import av
import numpy as np
from av.container import InputContainer

Complaints = list[tuple[int, str, str]]
_CHECKED = ("matroska,webm", "ogg")  # their demuxers complain only of damage
_PACKED = ("flv", "asf", "mxf", "nut", "rm")  # their packets follow one another with no filling
_JUMP, _HOLE, _LEAST_HOLE_BYTES = 1.5, 1.5, 1024  # times the usual step, and the largest usual hole
_WRAPPED = 1.03  # a packet's size in the file over its own, at most
_NEAR_PACKETS = 2
_ZEROED = re.compile(rb"\0\0\0[^\0\1]")  # in H.264 and HEVC, three zeros can only begin a unit
_HEAD_BYTES = _TAIL_BYTES = 65536  # an Ogg page is no longer
_ASF_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le


class Losses:
    """Show it every packet in turn. Pictures are known by their numbers.

    A jump in time is no loss by itself, since cameras drop frames. It is one where the demuxer
    also complained, or skipped more bytes than it does anywhere else.
    """

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, complaints: Complaints
    ) -> None:
        """`complaints` holds what FFmpeg logged as it opened the file, and goes on growing."""
        self._container, self._stream, self._complaints = container, stream, complaints
        self._kind = kind = container.format.name
        self._chunks = [e.pos for e in stream.index_entries if e.size] if kind == "avi" else []
        self._chunk, self._byte, self._ends_short = 0, 0, False
        self._reach, self._places = 0.0, set[int]()
        self._ends: dict[int, int] = {}
        self._holes: list[float] = [0]
        self._lost: set[int] = set()
        # The first packets were read ahead, so these complaints have no place.
        self._unplaced = self._complained() and kind in ("ogg", "asf")

    def observe(self, packet: av.Packet, is_picture: bool) -> None:
        number = len(self._holes) - 1
        complained = self._complained()
        if complained and self._kind in _CHECKED:
            self._lost.add(number)
        if complained or packet.is_corrupt:
            self._holes[-1] = np.inf
        if packet.pts is not None:
            self._ends[packet.stream_index] = packet.pts + (packet.duration or 0)
        if packet.size and packet.pos:
            if self._byte and self._kind in _PACKED:
                self._holes[-1] = max(self._holes[-1], packet.pos - self._reach)
            self._reach = max(self._reach, packet.pos + _WRAPPED * packet.size)
            if self._kind == "asf":
                self._places.add(packet.pos)
            self._byte = max(self._byte, packet.pos + packet.size)
            self._ends_short = packet.is_corrupt
        if not is_picture:
            return
        self._holes.append(0)
        if self._chunks and (reached := bisect_right(self._chunks, packet.pos or 0)):
            if reached > self._chunk + 1:  # the demuxer skipped a chunk that the file lists
                self._lost.add(number)
            self._chunk = reached
        if self._kind in ("h264", "hevc") and _ZEROED.search(packet):  # type: ignore[call-overload]
            self._lost.add(number)

    def places(self, times: Sequence[int], joins: Sequence[int]) -> set[int]:
        """The pictures before which something is lost. `times` are theirs, as they are decoded."""
        if len(times) < 3:
            return self._lost
        steps = np.diff(times, prepend=times[0])
        jumps = np.setdiff1d(np.flatnonzero(steps > _JUMP * np.median(steps)), joins).tolist()
        near = [slice(max(jump - _NEAR_PACKETS, 0), jump + _NEAR_PACKETS + 1) for jump in jumps]
        usual = np.nan_to_num(self._holes, posinf=0)
        for around in near:
            usual[around] = 0
        # In ASF a place is that of a block, and a packet may begin anywhere in its own.
        block = min(np.diff(sorted(self._places)), default=0)
        least = max(_HOLE * usual.max(), 2 * block, _LEAST_HOLE_BYTES)
        found = [jump for jump, around in zip(jumps, near) if max(self._holes[around]) > least]
        return self._lost | {*found, *(jumps[:1] if self._unplaced else [])}

    def is_cut_off(self, path: Path) -> bool:
        """Once every packet is seen: whether the file ends before it should."""
        container, kind, size = self._container, self._kind, path.stat().st_size
        if (
            self._chunk < len(self._chunks)
            or (self._ends_short and kind in ("ivf", *_PACKED))
            or any(entry.pos + entry.size > size for entry in self._stream.index_entries)
        ):
            return True
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            file.seek(self._byte)
            unread = file.read(8)
            file.seek(max(size - _TAIL_BYTES, 0))
            tail = file.read()
        match kind.partition(",")[0]:
            case "matroska" | "flv" | "mxf":
                ends_s = [e * (container.streams[i].time_base or 0) for i, e in self._ends.items()]
                return max(ends_s, default=0) < Fraction(container.duration or 0, av.time_base) - 1
            case "avi":
                return size < int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
            case "asf":
                return size < int.from_bytes(head.partition(_ASF_PROPERTIES)[2][24:32], "little")
            case "gif":
                return b"\x00;" not in tail[-64:]
            case "ogg":
                return _is_short(tail[tail.rfind(b"OggS\0") :])
            case "mov":  # after the last fragment, only a box of another kind may come
                odd = not unread[4:].isalpha() and size - self._byte > _LEAST_HOLE_BYTES
                return b"mvex" in head and (self._ends_short or odd or unread[4:] == b"moof")
            case "yuv4mpegpipe":
                return len(unread) > len(b"FRAME\n")
        return False

    def _complained(self) -> bool:
        found = any(name == self._kind for _, name, _ in self._complaints)
        self._complaints.clear()
        return found


def _is_short(page: bytes) -> bool:
    """Byte 26 of an Ogg page counts the lengths that follow it."""
    count = sum(page[26:27])
    return len(page) < 27 + count + sum(page[27 : 27 + count])
