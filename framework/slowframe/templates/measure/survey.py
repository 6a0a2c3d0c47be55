"""A recording's cycles as small grey frames, from which its motion is measured."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slowframe.contracts import Cycles
from slowframe.parallel import ordered_map
from slowframe.templates.measure.motion import CyclicMotion, cyclic_motion
from slowframe.video.frame import Frame, despeckled, fitted_size, resized

_PIXELS, _LEAST_SIDE_PX = 320 * 240, 32
_MOST_FRAMES, _ENOUGH_CYCLES = 600, 8


@dataclass(frozen=True)
class Survey:
    frames: np.ndarray
    """Float16 (N, h, w), on about [0, 1], in the order in which they were filmed."""
    phase_rad: np.ndarray
    size: tuple[int, int]
    """Of the recording's own frames."""

    @classmethod
    def of(cls, cycles: Cycles) -> "Survey":
        clip, chosen = cycles.clip, middle_frames(cycles, _MOST_FRAMES)
        small, (low, high) = fitted_size(clip.size, _PIXELS, _LEAST_SIDE_PX), clip.levels

        def shrunk(frame: Frame) -> np.ndarray:
            planes = tuple(resized(plane, small) for plane in despeckled(frame).grey_planes)
            return ((grey(planes, frame) - low) / (high - low)).astype(np.float16)

        frames = np.stack(list(ordered_map(shrunk, (clip[index] for index in chosen))))
        return cls(frames, cycles.phase_rad[chosen], clip.size)

    @cached_property
    def motion(self) -> CyclicMotion:
        return cyclic_motion(self.frames, self.phase_rad)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.frames.mean(axis=0, dtype=np.float32)

    @property
    def scale(self) -> np.ndarray:
        """The recording's pixels in one of these, across and down."""
        return np.array(self.size) / self.frames.shape[:0:-1]

    def to_pixels(self, places: np.ndarray) -> np.ndarray:
        return (places + 0.5) * self.scale - 0.5

    def from_pixels(self, places: np.ndarray) -> np.ndarray:
        return (places + 0.5) / self.scale - 0.5


def middle_frames(cycles: Cycles, most: int) -> np.ndarray:
    """Up to so many frames that have a phase: in a row, or thinned out if the cycles are long."""
    known = np.flatnonzero(np.isfinite(cycles.phase_rad))
    wanted = min(len(known), _ENOUGH_CYCLES * cycles.period_frames)
    known = known[:: int(np.ceil(wanted / most))]
    return known[max(len(known) - most, 0) // 2 :][:most]


def grey(planes: tuple[np.ndarray, ...], like: Frame) -> np.ndarray:
    """Float brightness on [0, 1], from a frame's `grey_planes` or parts of them."""
    format = like.format
    if len(planes) == 3:
        return cv2.cvtColor(cv2.merge(planes).astype(np.float32), cv2.COLOR_RGB2GRAY) / format.peak
    black, span = format.black_and_span
    return (planes[0].astype(np.float32) - black) / span
