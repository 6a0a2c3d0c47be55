"""Movers: the pixels that the backdrop's motion explains in neither neighbouring frame.

What is only covered or uncovered is still explained on one side, so it is no mover.
"""

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import inside, mean_of_colours

_BACKDROP_CELLS, _MEDIAN_ROUNDS = 4, 3  # together they remove what is under about 20 cells across
_NOISE_LEVELS = 5  # a mismatch begins to count here, and counts fully at twice this


@once
def backdrop_flow(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    size = frames.field.grid_size
    small_size = tuple(max(4, round(side / _BACKDROP_CELLS)) for side in size)
    small = resized(frames.flow(first, second), small_size)
    for _ in range(_MEDIAN_ROUNDS):
        small = cv2.medianBlur(small, 5)
    return cv2.resize(small, size)


def mover_mask(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """From 0 to 1 at the working size. At a shot's end, the frame past `other` is the third."""
    thirds = [p for p in (2 * own - other, 2 * other - own) if p in frames.pictures]
    error = _unexplained(frames, own, other)
    if thirds:
        error = cv2.min(error, _unexplained(frames, own, thirds[0]))
    return (cv2.GaussianBlur(np.float32(error), (3, 3), 0.7) / _NOISE_LEVELS - 1).clip(0, 1)


@once
def _unexplained(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    """Levels by which each pixel lies outside the range of the 3×3 pixels that it is led to."""
    flow = backdrop_flow(frames, first, second)
    own, other = (pictures.fine for pictures in frames.pair(first, second))
    seen = warped(other, flow_for(flow, own.shape))
    above = cv2.subtract(own, cv2.dilate(seen, None))
    below = cv2.subtract(cv2.erode(seen, None), own)
    error = mean_of_colours(cv2.max(above, below))
    return cv2.convertScaleAbs(error * resized(inside(flow), frames.field.size))
