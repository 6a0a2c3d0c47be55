"""Forward warping on the grid, with a depth test: cells go to where their paths lead."""

import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, unsigned
from slowframe_builtin.motion.paths import ACCELERATION, CHANNELS, COVER, VELOCITY

_SAME_SURFACE_CELLS = 0.75  # paths whose velocities differ by less are averaged
_LEAST_OVERLAP = 0.08


@compiled
def splatted(
    paths: np.ndarray, nearness: np.ndarray, steps: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """The candidate that has, in each cell, the mean path of the nearest surface to arrive there.

    Args:
        paths: (n, h, w, 5), of the cells of n frames. Those without cover stay behind.
        nearness: (n, h, w). The greater hides the lesser.
        steps: (n, 2), the rows of `Moment.steps` for those frames.
        otherwise: the candidate for cells at which nothing arrives. Its cover is dropped.
    """
    count, rows, columns, _ = paths.shape
    front = np.full((rows + 2, columns + 2, 3), -1e9, np.float32)  # nearness, and velocity
    sums = np.zeros((rows + 2, columns + 2, CHANNELS), np.float32)
    one = f32(1)
    for adding in (False, True):
        for n in range(count):
            for i in range(rows):
                for j in range(columns):
                    cover = paths[n, i, j, COVER]
                    if cover <= 0:
                        continue
                    vx, vy = paths[n, i, j, VELOCITY], paths[n, i, j, VELOCITY + 1]
                    ax, ay = paths[n, i, j, ACCELERATION], paths[n, i, j, ACCELERATION + 1]
                    x = f32(j + 1) - steps[n, 0] * vx - steps[n, 1] * ax
                    y = f32(i + 1) - steps[n, 0] * vy - steps[n, 1] * ay
                    if not (0 < x < columns + 1 and 0 < y < rows + 1):
                        continue
                    for corner in range(4):
                        p, q = unsigned(int(y) + (corner >> 1)), unsigned(int(x) + (corner & 1))
                        part = (one - abs(y - f32(p))) * (one - abs(x - f32(q)))
                        if not adding:
                            if part > _LEAST_OVERLAP and nearness[n, i, j] + part > front[p, q, 0]:
                                front[p, q, 0] = nearness[n, i, j] + part
                                front[p, q, 1], front[p, q, 2] = vx, vy
                        elif (
                            abs(vx - front[p, q, 1]) + abs(vy - front[p, q, 2])
                            < _SAME_SURFACE_CELLS
                        ):
                            part *= cover
                            sums[p, q, 0] += part * vx
                            sums[p, q, 1] += part * vy
                            sums[p, q, 2] += part * ax
                            sums[p, q, 3] += part * ay
                            sums[p, q, COVER] += part
    made = np.empty((rows, columns, CHANNELS), np.float32)
    for i in range(rows):
        for j in range(columns):
            made[i, j, COVER] = cover = sums[i + 1, j + 1, COVER]
            for c in range(COVER):
                made[i, j, c] = sums[i + 1, j + 1, c] / cover if cover > 0 else otherwise[i, j, c]
    return made
