"""Averaging two frames thins their grain, most of all halfway, and the video would pulse.

So the finest detail of a new frame is lifted, place by place, to the strength that it has in the
source frames. It is capped near that strength, so edges get no halo.
"""

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe_builtin.motion.grid import blurred

_GRAIN_PX, _PATCH_PX = 0.8, 8
_MOST_GAIN = 0.6
_CAP = 2  # times the usual size of the detail: what is larger is an edge


def grain_map(plane: np.ndarray) -> np.ndarray:
    """The mean size of the finest detail around each patch of a plane."""
    return _strength(_detail(plane.astype(np.float32)))


def regrained(plane: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A float plane whose `grain_map` is brought up towards `wanted`."""
    detail = _detail(plane)
    found = _strength(detail)
    gain = (wanted / (found + 1e-6) - 1).clip(0, _MOST_GAIN)
    gain, cap = (cv2.resize(part, plane.shape[::-1]) for part in (gain, _CAP * found))
    lifted = cv2.multiply(cv2.max(cv2.min(detail, cap), -cap), gain)
    return cv2.add(plane, lifted)


def _detail(plane: np.ndarray) -> np.ndarray:
    return cv2.subtract(plane, cv2.GaussianBlur(plane, (5, 5), _GRAIN_PX))


def _strength(detail: np.ndarray) -> np.ndarray:
    size = tuple(-(-side // _PATCH_PX) for side in detail.shape[::-1])
    return blurred(resized(np.abs(detail), size), 2)
