"""A lazy sequence of frames that is cheap to read forwards."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import cv2
import numpy as np

from slowframe.video.frame import Frame, PixelFormat, despeckled, resized


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames of one size and format at rising times. Read it from one thread only."""

    read: Callable[[int], Frame]
    indices: Sequence[int]
    """Each frame's number in the source; `read` takes these."""
    times_s: Sequence[Fraction]
    size: tuple[int, int]
    format: PixelFormat
    levels: tuple[float, float] = (0.0, 1.0)
    """The part of [0, 1] that the pictures use, where that is narrow, as with 12 bits in 16."""
    counts: bool = False
    """Whether its values may be a sensor's counts, so that narrow `levels` mean no dark scene."""

    @classmethod
    def from_frames(cls, frames: Sequence[Frame]) -> Clip:
        times_s = [frame.time_s for frame in frames]
        return cls(
            frames.__getitem__, range(len(frames)), times_s, frames[0].size, frames[0].format
        )

    @classmethod
    def from_array(cls, frames: np.ndarray, rate_fps: Fraction = Fraction(1)) -> Clip:
        return cls.from_frames([Frame.from_array(f, i / rate_fps) for i, f in enumerate(frames)])

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> Frame:
        return self.read(self.indices[position]).convert(self.format).at(self.times_s[position])

    def __iter__(self) -> Iterator[Frame]:
        return (self[position] for position in range(len(self)))

    def select(self, positions: Iterable[int]) -> Clip:
        """A clip of some of these frames, which keep their times. The others are out of reach."""
        chosen = list(positions)
        indices, read = [self.indices[p] for p in chosen], self.read
        allowed = frozenset(indices)

        def read_chosen(index: int) -> Frame:
            if index not in allowed:
                raise IndexError(f"frame {index} is not in this selection")
            return read(index)

        times_s = [self.times_s[p] for p in chosen]
        return replace(self, read=read_chosen, indices=indices, times_s=times_s)

    def crop(self, x: int, y: int, width: int, height: int) -> Clip:
        """Part of every frame."""
        read, format = self.read, self.format

        def read_part(index: int) -> Frame:
            return read(index).convert(format).cropped(x, y, width, height)

        first = read_part(self.indices[0])
        return replace(self, read=read_part, size=first.size, format=first.format)

    def looped(self, again_s: Fraction) -> Clip:
        """With its first frame once more, at that time."""
        read, first, after = self.read, self.indices[0], self.indices[-1] + 1
        return replace(
            self,
            read=lambda index: read(first if index == after else index),
            indices=[*self.indices, after],
            times_s=[*self.times_s, again_s],
        )

    def locate(self, time_s: Fraction) -> tuple[int, float]:
        """The position of the frame before `time_s`, and the share of the gap that is gone."""
        position = min(max(bisect_right(self.times_s, time_s) - 1, 0), len(self) - 2)
        before, after = self.times_s[position], self.times_s[position + 1]
        return position, float((time_s - before) / (after - before))

    def picture(self, frame: Frame, size: tuple[int, int] | None = None) -> np.ndarray:
        """Float RGB of one of this clip's frames for analysis, its levels stretched to [0, 1]."""
        low, high = self.levels
        if (low, high) == (0, 1):
            return frame.rgb(size)
        return (despeckled(frame).rgb(size) - np.float32(low)) / np.float32(high - low)

    def luma(self, frame: Frame, size: tuple[int, int] | None = None) -> np.ndarray:
        """Uint8 luma, grey or green of one of this clip's frames, stretched as `picture` is."""
        plane, (low, high) = frame.planes[1 if frame.format.model == "rgb" else 0], self.levels
        if frame.format.bits > 8:
            gain = 255 / frame.format.peak / (high - low)
            plane = cv2.addWeighted(
                plane, gain, plane, 0, -255 * low / (high - low), dtype=cv2.CV_8U
            )
        return resized(plane, size or frame.size)
