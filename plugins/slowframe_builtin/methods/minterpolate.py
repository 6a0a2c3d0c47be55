"""FFmpeg's motion-compensating filter, as a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import av
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.filters import filtered
from slowframe.video.frame import Frame, usual_matrix

_GAP_TICKS = 1024  # the filter places frames to this share of a gap
_LEAST_SIDE = 32  # two of the filter's blocks


@dataclass(frozen=True)
class Minterpolate:
    """The filter works in 8-bit YUV, at a fixed rate, and drops the last frames of a stream.

    So each time gets a short stream of its own, stamped to put one output frame at that time.
    """

    options: str

    def fit(self, shots: Sequence[Clip], run: Run) -> Self:
        if any(shot.format.bits > 8 for shot in shots):
            run.note("minterpolate makes its frames in 8 bits.")
        return self

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        def gaps() -> Iterator[tuple[Frame, Frame, float, Fraction]]:
            for time_s in times_s:
                position, share = shot.locate(time_s)
                yield shot[position], shot[position + 1], share, time_s

        return ordered_map(lambda gap: self._between(*gap[:3]).at(gap[3]), gaps())

    def _between(self, before: Frame, after: Frame, share: float) -> Frame:
        working = replace(before.format, model="yuv", bits=8)
        if before.format.model != "yuv":
            working = replace(working, matrix=usual_matrix(before.size), full_range=False)
        first, second = (frame.convert(working) for frame in (before, after))
        tick = min(max(round(share * _GAP_TICKS), 1), _GAP_TICKS - 1)
        # At 1 frame a second, outputs fall on tick 0, which is `first`, and on the wanted tick.
        stamped = [(first, 0), (second, _GAP_TICKS), (second, 2 * _GAP_TICKS)]
        pictures = [_stamped(frame, pts, Fraction(1, tick)) for frame, pts in stamped]
        made = filtered(pictures, ("minterpolate", f"fps=1:{self.options}"))
        next(made)
        planes = Frame.from_av(next(made), working).planes
        cropped = [
            p[: like.shape[0], : like.shape[1]].copy() for p, like in zip(planes, first.planes)
        ]
        return first.with_planes(cropped).convert(before.format)


def _stamped(frame: Frame, pts: int, time_base: Fraction) -> av.VideoFrame:
    """Padded where it is smaller than the filter's two blocks a side."""
    padded = []
    for index, plane in enumerate(frame.planes):
        steps = frame.format.subsampling[::-1] if index in (1, 2) else (1, 1)
        lack = [(0, max(0, _LEAST_SIDE // step - side)) for step, side in zip(steps, plane.shape)]
        padded.append(np.pad(plane, lack, "edge"))
    picture = frame.with_planes(padded).to_av()
    picture.pts, picture.time_base = pts, time_base
    return picture
