"""A stretch of a video file as frames: progressive, upright and timed as a player shows them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, islice
from math import ceil
from typing import Literal, NamedTuple

import av

from slowframe.limits import check_size
from slowframe.video.carried import Header
from slowframe.video.decode import Damage, Decoder
from slowframe.video.fields import (
    FRAMES_TO_JUDGE,
    LEAD_IN,
    NTSC_FPS,
    Fields,
    judged_fields,
    whole_pictures,
)
from slowframe.video.frame import Frame
from slowframe.video.index import PacketIndex
from slowframe.video.input_file import InputFile
from slowframe.video.layout import Layout
from slowframe.video.reading import Reading

_NTSC_HEIGHTS = 480, 486


@dataclass
class Break(Exception):
    """A stretch cannot be read past `until_s`, and may go on from `resume_s`."""

    cause: Literal["picture", "sound", "size"]
    until_s: Fraction
    resume_s: Fraction | None


class Picture(NamedTuple):
    time_s: Fraction
    decoded: av.VideoFrame


class VideoFile:
    """Times count from the file's first picture. Call `prepare` before reading frames."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self.index = index = PacketIndex(file, reading.end_s)
        self.decoder, self.header = Decoder(index), Header.of(file.path)
        self._reading = reading
        self.fields: Fields = "progressive"
        self.slack_s = min(index.tick_s / 2, Fraction(1, 1000))
        """A picture this little before a given time counts as at it."""
        first = index.times[index.keys[0]]
        with suppress(Damage, StopIteration):
            first = next(self.decoder.pictures(first)).pts or 0
        self.origin_s = first * index.tick_s
        """The first picture's time on the index's timeline."""

    def extent(self) -> tuple[int, Fraction]:
        """About how many frames the stretch has, and how long it lasts. Nothing is decoded."""
        index, reading = self.index, self._reading
        low = ceil(self._ticks(reading.start_s - self.slack_s))
        high = (
            float("inf")
            if reading.end_s is None
            else ceil(self._ticks(reading.end_s - self.slack_s))
        )
        times = [t for n, t in enumerate(index.times) if low <= t < high and n not in index.hidden]
        return len(times), (max(times, default=0) - min(times, default=0)) * index.tick_s

    def prepare(self, length_s: Fraction) -> Picture | None:
        """Learn the layout from the stretch's first picture, which is returned, and the fields."""
        reading, rates = self._reading, self.index.claimed_fps
        if (first := next(self.pictures(reading.start_s), None)) is None:
            return None
        self.size = first.decoded.width, first.decoded.height
        check_size(*self.size)
        self.layout = Layout.of(first.decoded, self.header.aspect)
        ntsc = any(abs(rate - NTSC_FPS) < 0.05 for rate in rates)
        flagged = first.decoded.interlaced_frame
        if reading.deinterlace:
            self.fields = "interlaced"
        elif reading.deinterlace is None and (flagged or (ntsc and self.size[1] in _NTSC_HEIGHTS)):
            # From the middle, since a film opens with black.
            sample = self._sample(reading.start_s + max(length_s / 2 - 1, Fraction(0)))
            self.fields = judged_fields(sample or self._sample(reading.start_s), flagged, ntsc)
        return first

    @property
    def pictures_per_frame(self) -> int:
        return 2 if self.fields == "interlaced" and self._reading.split_fields else 1

    @property
    def claimed_fps(self) -> list[Fraction]:
        if self.fields == "telecined":
            return [NTSC_FPS * Fraction(4, 5)]
        rates = self.index.claimed_fps
        return [*(rate * self.pictures_per_frame for rate in rates), *rates]

    def pictures(self, start_s: Fraction) -> Iterator[Picture]:
        """From `start_s` to the end, or to a `Break`."""
        index, damage = self.index, None
        origin, lead_in = int(self._ticks(Fraction(0))), LEAD_IN[self.fields]

        def decoded() -> Iterator[av.VideoFrame]:
            nonlocal damage
            try:
                for picture in self.decoder.pictures(self._ticks(start_s + self.slack_s), lead_in):
                    picture.pts = (picture.pts or 0) - origin
                    yield picture
            except Damage as found:
                damage = found  # raised once the filters have given up what they hold

        for _, group in groupby(decoded(), lambda p: (p.width, p.height, p.format.name)):
            for picture in whole_pictures(group, self.fields, self._reading.split_fields):
                time_s = (picture.pts or 0) * (picture.time_base or index.tick_s)
                if time_s + self.slack_s >= start_s:
                    yield Picture(time_s, picture)
        if damage:
            key = damage.next_key
            resume_s = None if key is None else self._seconds(index.times[key])
            raise Break("picture", self._seconds(damage.until), resume_s)

    def frame(self, picture: Picture) -> Frame:
        if (picture.decoded.width, picture.decoded.height) != self.size:
            raise Break("size", picture.time_s, picture.time_s)
        return self._reading.framed(self.layout.upright(picture.decoded, picture.time_s))

    def key_time_s(self, time_s: Fraction) -> Fraction:
        """Where decoding has to begin for the picture at a time."""
        key = self.index.key_before(self._ticks(time_s + self.slack_s))
        return self._seconds(self.index.times[key])

    def _sample(self, start_s: Fraction) -> list[av.VideoFrame]:
        sample = []
        with suppress(Break):
            for _, picture in islice(self.pictures(start_s), FRAMES_TO_JUDGE):
                if (picture.width, picture.height) == self.size:
                    sample.append(picture)
        return sample

    def _ticks(self, time_s: Fraction) -> Fraction:
        return (time_s + self.origin_s) / self.index.tick_s

    def _seconds(self, ticks: int) -> Fraction:
        return ticks * self.index.tick_s - self.origin_s
