"""For each output frame: its time in the source, and whether it is copied or rendered."""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from math import floor
from typing import NamedTuple

from slowframe.interpolation.timemap import TimeMap
from slowframe.limits import check_length


class Step(NamedTuple):
    time_s: Fraction
    shot: int
    copy: int | None
    """The position in the shot of the frame to copy, or None to render."""


class Plan:
    """A pure function of times. `shots` holds each shot's frame times, the first starting at 0.

    A shot's last frame is held until the next shot, or until `duration_s`. With `extrapolate`,
    what follows the clip's last frame is rendered instead.
    """

    def __init__(
        self,
        shots: Sequence[Sequence[Fraction]],
        duration_s: Fraction,
        time_map: TimeMap,
        rate_fps: Fraction,
        extrapolate: bool = False,
    ) -> None:
        self.time_map, self.rate_fps = time_map, rate_fps
        self._shots, self._extrapolate = shots, extrapolate and len(shots[-1]) > 1
        self._starts_s = [times[0] for times in shots]
        self.count = max(1, floor(time_map.output_time(duration_s) * rate_fps + Fraction(1, 2)))
        check_length(self.count)

    @property
    def duration_s(self) -> Fraction:
        return self.count / self.rate_fps

    def step(self, number: int) -> Step:
        time_s = self.time_map.source_time(number / self.rate_fps)
        shot = bisect_right(self._starts_s, time_s) - 1
        times_s = self._shots[shot]
        position = bisect_right(times_s, time_s) - 1
        held = position == len(times_s) - 1
        if self._extrapolate and shot == len(self._shots) - 1:
            held = False
        return Step(time_s, shot, position if held or times_s[position] == time_s else None)
