"""Doubt: where optical flow fails to explain a gap, new frames are least likely to be true.

It is measured on the source alone, so it is the same for every method and for a resumed run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np

from slowframe.bounds import Region
from slowframe.interpolation.plan import Plan
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, despeckled, fitted_size, resized
from slowframe.video.reading import Source
from slowframe.video.warp import pixel_grid, quick_flow, warped

HIGH_DOUBT = 0.12
"""Above this, limbs and lettering in real footage were visibly torn."""
_PIXELS, _LEAST_SIDE_PX, _BLOCK_PX = 320 * 180, 32, 8
_WORST_SHARE = 0.02  # of the blocks: about the size of a subject
_UNSEEN_WEIGHT = 0.3  # for what leaves the picture, which one frame can still supply
_BOX_PX = (400, 300)


class Gap(NamedTuple):
    error: float
    centre: tuple[float, float]
    """Of the worst place, as shares of the width and the height."""


class GapErrors:
    """Show it each frame in turn. `gaps[i]` then lies between frames i and i + 1."""

    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self._last: np.ndarray | None = None

    def observe(self, frame: Frame) -> None:
        size = fitted_size(frame.size, _PIXELS, _LEAST_SIDE_PX)
        picture = cv2.cvtColor(despeckled(frame).rgb(size), cv2.COLOR_RGB2GRAY)
        if self._last is not None:
            self.gaps.append(_measured(self._last, picture))
        self._last = picture


def _measured(first: np.ndarray, second: np.ndarray) -> Gap:
    """The root mean square of the warping error in the worst blocks."""
    second = second + np.float32(cv2.mean(first)[0] - cv2.mean(second)[0])  # a fade is no error
    pair = cv2.normalize(np.vstack([first, second]), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    flow = quick_flow(pair[: len(first)], pair[len(first) :], cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    squares = np.square(first - warped(second, flow))
    unseen = cv2.inRange(pixel_grid(*first.shape) + flow, (0, 0), first.shape[::-1]) == 0
    squares[unseen] *= _UNSEEN_WEIGHT
    blocks = resized(squares, tuple(side // _BLOCK_PX for side in first.shape[::-1]))
    worst = np.sort(blocks, axis=None)[-max(1, round(_WORST_SHARE * blocks.size)) :]
    x, y = cv2.minMaxLoc(cv2.GaussianBlur(blocks, (5, 5), 1))[3]
    return Gap(float(worst.mean()) ** 0.5, ((x + 0.5) / blocks.shape[1], (y + 0.5) / len(blocks)))


@dataclass(frozen=True)
class FrameRecord:
    """An output frame. Its doubt is on the scale of [0, 1] pictures, and 0 unless it was made."""

    frame: int
    source_time_s: Fraction
    origin: Literal["source", "made", "held"]
    doubt: float = 0.0
    box: Region | None = None


@dataclass(frozen=True)
class FrameLog:
    """A record of every output frame, worked out when it is asked for."""

    source: Source
    shots: Sequence[Clip]
    plan: Plan
    gaps: Sequence[Gap]

    def __iter__(self) -> Iterator[FrameRecord]:
        return map(self.record, range(self.plan.count))

    def record(self, number: int) -> FrameRecord:
        step = self.plan.step(number)
        shot, time_s = self.shots[step.shot], self.source.input_time(step.time_s)
        if step.copy is not None:
            own = shot.times_s[step.copy] == step.time_s
            return FrameRecord(number, time_s, "source" if own else "held")
        position, share = shot.locate(step.time_s)
        gap, (low, high) = self._gap(shot, position), shot.levels
        doubt = gap.error / (high - low) * 2 * abs(share * (1 - share)) ** 0.5
        return FrameRecord(number, time_s, "made", round(doubt, 5), _box(gap.centre, shot.size))

    def most_doubtful(self, count: int) -> list[FrameRecord]:
        """Made frames from the worst gaps, the worst first, and no two from neighbouring gaps."""
        gaps = [
            (self._gap(shot, position).error, (before_s + after_s) / 2, after_s - before_s)
            for shot in self.shots
            for position, (before_s, after_s) in enumerate(pairwise(shot.times_s))
        ]
        found: dict[Fraction, FrameRecord] = {}
        for _, middle_s, length_s in sorted(gaps, key=lambda gap: -gap[0]):
            number = round(self.plan.time_map.output_time(middle_s) * self.plan.rate_fps)
            apart = all(abs(middle_s - other_s) > 2 * length_s for other_s in found)
            if apart and number < self.plan.count and (record := self.record(number)).doubt:
                found[middle_s] = record
            if len(found) == count:
                break
        return sorted(found.values(), key=lambda record: -record.doubt)

    def _gap(self, shot: Clip, position: int) -> Gap:
        """The worst source gap from this frame of the shot to its next, across any repeats."""
        first, last = (
            shot.indices[p] - self.source.clip.indices[0] for p in (position, position + 1)
        )
        return max(self.gaps[first:last])


def _box(centre: tuple[float, float], size: tuple[int, int]) -> Region:
    width, height = (min(most, -(-side // 2)) for most, side in zip(_BOX_PX, size))
    x, y = (
        min(max(round(share * side - length / 2), 0), side - length)
        for share, side, length in zip(centre, size, (width, height))
    )
    return x, y, width, height
