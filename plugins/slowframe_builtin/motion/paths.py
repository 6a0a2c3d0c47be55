"""A moment within a gap, and the paths that pass through each cell at that moment.

A *path* has five channels: its velocity across the gap in x and y, in cells a gap; its
acceleration; and its *cover*, how much of the cell is reached by things known to follow it.
A *candidate* is one (h, w, 5) map of paths.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe_builtin.motion.field import Neighbourhood

VELOCITY, ACCELERATION, COVER, CHANNELS = 0, 2, 4, 5


@dataclass(frozen=True)
class Moment:
    """The time `t`, from 0 to 1, of the way from frame `first` to frame `second`."""

    frames: Neighbourhood
    first: int
    second: int
    t: float

    @property
    def sides(self) -> tuple[tuple[int, int, float], tuple[int, int, float]]:
        """For the frame on each side: its position, the other's, and how much of the gap away."""
        return (self.first, self.second, self.t), (self.second, self.first, 1 - self.t)

    @property
    def positions(self) -> list[int]:
        """Of the two sides, and of the frames beyond them. A side stands in where there is none."""
        beyond = [self.frames.beyond(own, other) for own, other, _ in self.sides]
        ends = [self.first, self.second]
        return ends + [end if far is None else far for end, far in zip(ends, beyond)]

    @property
    def steps(self) -> np.ndarray:
        """(4, 2): the factors on velocity and acceleration that give the offset to each frame."""
        gap_s = self.frames.seconds(self.first, self.second)
        times = np.array([self.frames.seconds(self.first, p) / gap_s for p in self.positions])
        bends = (times * (times - 1) - self.t * (self.t - 1)) / 2
        return np.column_stack([times - self.t, bends]).astype(np.float32)


def candidate(velocity: np.ndarray, acceleration: np.ndarray) -> np.ndarray:
    """From two (h, w, 2) fields, with no cover."""
    return cv2.merge([velocity, acceleration, np.zeros(velocity.shape[:2], np.float32)])
