"""The two methods that any other should beat."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Self

import cv2

from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame


class Repeat:
    """Shows the frame before again."""

    def fit(self, shots: Sequence[Clip], run: Run) -> Self:
        return self

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for time_s in times_s:
            position, share = shot.locate(time_s)
            yield shot[position + (share >= 1)].at(time_s)


class Blend:
    """A linear cross-fade."""

    def fit(self, shots: Sequence[Clip], run: Run) -> Self:
        return self

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for time_s in times_s:
            position, share = shot.locate(time_s)
            before, after = shot[position], shot[position + 1]
            pairs = zip(before.planes, after.planes)
            mixed = [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b in pairs]
            yield before.with_planes(mixed).at(time_s)
