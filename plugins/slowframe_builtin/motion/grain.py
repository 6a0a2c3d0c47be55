"""Averaging two frames thins their grain, most of all halfway, and the video would pulse.

So the finest detail of a new frame is lifted, place by place, to the strength that it has in the
source frames. It is capped near that strength, so edges get no halo. Grain is finer than the
working picture, so no network sees it.
"""

import cv2
import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, helper, unsigned
from slowframe_builtin.motion.grid import blurred

_PATCH_PX = 8
_MOST_GAIN = 0.6
_ROUNDING_LEVELS = 0.35  # detail this faint is the steps of whole levels, which rounding restores
_CAP = 2  # times the usual size of the detail: what is larger is an edge


def grain_map(plane: np.ndarray) -> np.ndarray:
    """The mean size of the finest detail around each patch of a plane."""
    return blurred(_patch_strengths(plane), 2)


def regrained(plane: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A float plane whose `grain_map` is brought up towards `wanted`."""
    found = grain_map(plane)
    wanted = np.sqrt((np.square(wanted) - _ROUNDING_LEVELS**2).clip(0))
    gain = (wanted / (found + 1e-6) - 1).clip(0, _MOST_GAIN)
    size = plane.shape[1], len(found)
    return _lifted(plane, cv2.resize(gain, size), cv2.resize(_CAP * found, size))


@helper
def _detail(plane: np.ndarray, y: int, column_sums: np.ndarray, detail: np.ndarray) -> None:
    """Fill in `detail` with one row less its 3×3 binomial blur."""
    above, here, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, len(plane) - 1)]
    two, sums = f32(2), column_sums[1:]
    for x in range(len(detail)):
        sums[x] = f32(above[x]) + two * f32(here[x]) + f32(below[x])
    column_sums[0], column_sums[-1] = column_sums[1], column_sums[-2]
    right = column_sums[2:]
    for x in range(len(detail)):
        blur = (column_sums[x] + two * sums[x] + right[x]) * f32(1 / 16)
        detail[x] = f32(here[x]) - blur


@compiled
def _patch_strengths(plane: np.ndarray) -> np.ndarray:
    height, width = plane.shape
    sums, detail = np.empty(width + 2, np.float32), np.empty(width, np.float32)
    totals = np.zeros((-(-height // _PATCH_PX), width), np.float32)
    for y in range(0, height, 2):  # half of the rows say as much
        _detail(plane, y, sums, detail)
        total = totals[y // _PATCH_PX]
        for x in range(width):
            total[x] += abs(detail[x])
    strengths = np.empty((len(totals), -(-width // _PATCH_PX)), np.float32)
    for i in range(len(totals)):
        rows = (min(height - i * _PATCH_PX, _PATCH_PX) + 1) // 2
        for j in range(strengths.shape[1]):
            start, end, strength = j * _PATCH_PX, min((j + 1) * _PATCH_PX, width), f32(0)
            for x in range(start, end):
                strength += totals[i, unsigned(x)]
            strengths[i, j] = strength / (rows * (end - start))
    return strengths


@compiled
def _lifted(plane: np.ndarray, gains: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """`gains` and `caps` have a row for each row of patches, and the plane's width."""
    height, width = plane.shape
    sums, detail = np.empty(width + 2, np.float32), np.empty(width, np.float32)
    made = plane.copy()
    for y in range(height):
        _detail(plane, y, sums, detail)
        patch = max((y + 0.5) / _PATCH_PX - 0.5, 0)
        upper, lower, down = int(patch), min(int(patch) + 1, len(gains) - 1), f32(patch % 1)
        for x in range(width):
            cap = caps[upper, x] + down * (caps[lower, x] - caps[upper, x])
            own = detail[x] if detail[x] < cap else cap
            detail[x] = own if own > -cap else -cap
        row, above, below = made[y], gains[upper], gains[lower]
        for x in range(width):
            row[x] += (above[x] + down * (below[x] - above[x])) * detail[x]
    return made
