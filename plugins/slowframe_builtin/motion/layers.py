"""From weighted candidates to a few layers in each cell, and from layers to full-size planes.

A mean of the colours along several near paths is a blur. So near paths are first merged into one,
by mean shift, and only paths that truly differ are mixed as colours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slowframe.video.frame import Frame
from slowframe_builtin.motion.compiled import compiled, f32
from slowframe_builtin.motion.kernel import warp_and_sum
from slowframe_builtin.motion.paths import COVER

_MOST_PATHS = 3
_NEAR_CELLS = 1.5  # paths are near if their samples, on both sides together, are this far apart
_NEGLIGIBLE = 0.04  # of a cell's weight


@dataclass(frozen=True)
class Layers:
    """A frame as a weighted sum of warped frames, each layer from the frame at its position."""

    positions: Sequence[int]
    layers: np.ndarray
    """(h, w, len(positions), 3): the weight, and the offset to the sample in cells."""

    @classmethod
    def merged(
        cls, paths: np.ndarray, weights: np.ndarray, steps: np.ndarray, sides: list[int]
    ) -> "Layers":
        """From (K, h, w, 5) candidates and the (K, h, w, 2) weights of their two sides.

        The first two layers are each cell's heaviest path. `steps` is a moment's.
        """
        return cls(sides * _MOST_PATHS, _merged(paths, weights, steps))

    def summed(self, frames: Mapping[int, Frame], exact: bool = False) -> list[np.ndarray]:
        """Float planes."""
        used, sources = np.unique(self.positions, return_inverse=True)
        return warp_and_sum([frames[p].planes for p in used], sources, self.layers, exact)


@compiled
def _merged(paths: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The heaviest path takes in those near it, then the heaviest of the rest, and so on."""
    count, rows, columns, _ = paths.shape
    layers = np.zeros((rows, columns, 2 * _MOST_PATHS, 3), np.float32)
    left, centre, mean = (
        np.empty(count, np.float32),
        np.empty(COVER, np.float32),
        np.empty(COVER, np.float32),
    )
    for i in range(rows):
        for j in range(columns):
            for k in range(count):
                left[k] = weights[k, i, j, 0] + weights[k, i, j, 1]
            kept = f32(0)
            for path in range(_MOST_PATHS):
                heaviest = 0
                for k in range(count):
                    heaviest = k if left[k] > left[heaviest] else heaviest
                if path and left[heaviest] < _NEGLIGIBLE:
                    break
                for c in range(COVER):
                    centre[c] = paths[heaviest, i, j, c]
                before = after = f32(0)
                for last in (False, True):
                    total = f32(1e-12)
                    for c in range(COVER):
                        mean[c] = 0
                    for k in range(count):
                        if left[k] < 1e-3:
                            continue
                        apart = (paths[k, i, j, 0] - centre[0]) ** 2 + (
                            paths[k, i, j, 1] - centre[1]
                        ) ** 2
                        if apart < _NEAR_CELLS**2 or k == heaviest:
                            total += left[k]
                            for c in range(COVER):
                                mean[c] += left[k] * paths[k, i, j, c]
                            if last:
                                before, after = (
                                    before + weights[k, i, j, 0],
                                    after + weights[k, i, j, 1],
                                )
                                left[k] = 0
                    for c in range(COVER):
                        centre[c] = mean[c] / total
                for side in range(2):
                    layer = 2 * path + side
                    layers[i, j, layer, 0] = after if side else before
                    layers[i, j, layer, 1] = steps[side, 0] * centre[0] + steps[side, 1] * centre[2]
                    layers[i, j, layer, 2] = steps[side, 0] * centre[1] + steps[side, 1] * centre[3]
                kept += before + after
            for layer in range(2 * _MOST_PATHS):
                layers[i, j, layer, 0] /= kept
    return layers
