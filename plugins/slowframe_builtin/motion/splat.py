"""Forward warping on the grid: each cell's mass goes to where its offset leads."""

import numpy as np

from slowframe_builtin.motion.compiled import compiled
from slowframe_builtin.motion.grid import blurred, unweighted

_LEAST_MASS = 0.005


@compiled
def splatted(masses: np.ndarray, offsets: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(h, w, 3): the sums of m·x, m·y and m over all layers, shared out bilinearly.

    `masses` is (layers, h, w), and the others (layers, h, w, 2). What leaves the grid is lost.
    """
    layers, height, width = masses.shape
    sums = np.zeros((height + 2, width + 2, 3), np.float32)
    for layer in range(layers):
        for row in range(height):
            for column in range(width):
                mass = masses[layer, row, column]
                x = column + 1 + offsets[layer, row, column, 0]
                y = row + 1 + offsets[layer, row, column, 1]
                if mass > _LEAST_MASS and 0 < x < width + 1 and 0 < y < height + 1:
                    for top in (int(y), int(y) + 1):
                        for left in (int(x), int(x) + 1):
                            part = mass * (1 - abs(y - top)) * (1 - abs(x - left))
                            sums[top, left, 0] += part * vectors[layer, row, column, 0]
                            sums[top, left, 1] += part * vectors[layer, row, column, 1]
                            sums[top, left, 2] += part
    return sums[1:-1, 1:-1].copy()


def arriving(
    masses: np.ndarray, offsets: np.ndarray, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the vectors that arrive at each cell or near it, and the mass that arrives."""
    sums = blurred(splatted(masses, offsets, vectors), 0.6)
    return unweighted(sums + 0.01 * blurred(sums, 2.5), 1e-7), sums[..., 2].copy()
