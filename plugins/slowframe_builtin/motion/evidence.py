"""How well each candidate explains the frames, and the weights that follow without a network."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, helper, i64, unsigned
from slowframe_builtin.motion.field import Pictures
from slowframe_builtin.motion.grid import blurred
from slowframe_builtin.motion.paths import ACCELERATION, VELOCITY, Moment

_FLOOR_LEVELS = 2.0
# Where a sample lies outside its frame, the error is assumed, in levels: a fixed part, a part for
# each cell of distance from the first two candidates, and a part if both samples lie outside.
_EDGE_ERROR, _EDGE_ERROR_PER_CELL, _UNSEEN_ERROR = 6, 1.4, 30


@dataclass(frozen=True)
class Evidence:
    """Arrays are on the grid, with a leading axis of candidates. Errors are in levels."""

    moment: Moment
    paths: np.ndarray
    colours: np.ndarray
    """(K, h, w, 2) packed RGBA: the mean colour of a cell's size at each side's sample."""
    seen: np.ndarray
    """(K, h, w, 2): 1 where a side's sample lies within its frame, and 0 beyond."""
    errors: np.ndarray
    """(K, h, w): between the two sides' samples."""
    near_errors: np.ndarray
    wide_errors: np.ndarray
    shares: np.ndarray
    """(K, h, w): of the weight, summing to 1 over the candidates."""

    def weights(self) -> np.ndarray:
        """(K, h, w, 2): each share, split between the sides by their nearness in time."""
        return _by_side(self.shares, self.seen, f32(self.moment.t))


def weigh(moment: Moment, paths: np.ndarray) -> Evidence:
    """A candidate's share goes as (the blurred difference of its two samples + 2)^−2."""
    pair = moment.frames.pair(moment.first, moment.second)
    lumas, colours = tuple(p.lumas[0] for p in pair), tuple(map(cell_colours, pair))
    sampled, seen, errors = _compared(paths, moment.steps, lumas, colours)
    near, wide = (np.array([blurred(error, sigma) for error in errors]) for sigma in (1.1, 3.1))
    shares = np.reciprocal(np.square(0.8 * near + 0.2 * wide + _FLOOR_LEVELS))
    return Evidence(moment, paths, sampled, seen, errors, near, wide, shares / shares.sum(axis=0))


def cell_colours(pictures: Pictures) -> np.ndarray:
    """(H, W) packed RGBA: the mean of the 2×2 working pixels that begin at each pixel."""

    def means() -> np.ndarray:
        blur = cv2.blur(pictures.fine, (2, 2), None, (0, 0), cv2.BORDER_REPLICATE)
        return blur.view(np.uint32)[..., 0]

    return pictures.results.get(cell_colours, means)


@compiled
def _compared(
    paths: np.ndarray,
    steps: np.ndarray,
    lumas: tuple[np.ndarray, ...],
    colours: tuple[np.ndarray, ...],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The error is that of the cell's four lumas, plus that of its mean chroma."""
    count, rows, columns, _ = paths.shape
    sampled, seen = (
        np.empty((count, rows, columns, 2), np.uint32),
        np.empty((count, rows, columns, 2), np.float32),
    )
    errors = np.empty((count, rows, columns), np.float32)
    for k in range(count):
        for i in range(rows):
            for j in range(columns):
                x0, y0, seen0 = _place(paths, k, i, j, steps, 0)
                x1, y1, seen1 = _place(paths, k, i, j, steps, 1)
                half = f32(0.5)
                first = colours[0][unsigned(y0 + half), unsigned(x0 + half)]
                second = colours[1][unsigned(y1 + half), unsigned(x1 + half)]
                a, b = _cell(lumas[0], x0, y0), _cell(lumas[1], x1, y1)
                error = (
                    abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]) + abs(a[3] - b[3])
                ) * f32(0.25)
                error += _chroma_difference(i64(first), i64(second))
                both = seen0 * seen1
                if both < 1:
                    dx = (
                        paths[k, i, j, VELOCITY]
                        - (paths[0, i, j, VELOCITY] + paths[1, i, j, VELOCITY]) / 2
                    )
                    dy = (
                        paths[k, i, j, VELOCITY + 1]
                        - (paths[0, i, j, VELOCITY + 1] + paths[1, i, j, VELOCITY + 1]) / 2
                    )
                    assumed = _EDGE_ERROR + _EDGE_ERROR_PER_CELL * np.hypot(dx, dy)
                    assumed += _UNSEEN_ERROR * (1 - max(seen0, seen1))
                    error = assumed + both * (error - assumed)
                errors[k, i, j] = error
                sampled[k, i, j, 0], sampled[k, i, j, 1] = first, second
                seen[k, i, j, 0], seen[k, i, j, 1] = seen0, seen1
    return sampled, seen, errors


@helper
def _place(
    paths: np.ndarray, k: int, i: int, j: int, steps: np.ndarray, side: int
) -> tuple[float, float, float]:
    """The working pixel at which the cell's sample begins, kept within the picture, and `seen`."""
    x = (
        f32(j)
        + steps[side, 0] * paths[k, i, j, VELOCITY]
        + steps[side, 1] * paths[k, i, j, ACCELERATION]
    )
    y = (
        f32(i)
        + steps[side, 0] * paths[k, i, j, VELOCITY + 1]
        + steps[side, 1] * paths[k, i, j, ACCELERATION + 1]
    )
    right, bottom = f32(paths.shape[2] - 1), f32(paths.shape[1] - 1)
    zero, one, two, inset = f32(0), f32(1), f32(2), f32(0.002)
    margin = min(x, y, right - x, bottom - y)
    seen = min(max(two * margin + f32(1.5), zero), one)
    return two * min(max(x, zero), right - inset), two * min(max(y, zero), bottom - inset), seen


@helper
def _cell(luma: np.ndarray, x: float, y: float) -> tuple[float, float, float, float]:
    """The 2×2 pixels from (x, y), bilinearly."""
    u, v = unsigned(x), unsigned(y)
    across, down = x - f32(u), y - f32(v)
    a, b = _row(luma, v, u, across)
    c, d = _row(luma, v + unsigned(1), u, across)
    e, f = _row(luma, v + unsigned(2), u, across)
    return a + down * (c - a), b + down * (d - b), c + down * (e - c), d + down * (f - d)


@helper
def _row(luma: np.ndarray, v: int, u: int, across: float) -> tuple[float, float]:
    a, b = f32(luma[v, u]), f32(luma[v, u + unsigned(1)])
    return a + across * (b - a), b + across * (f32(luma[v, u + unsigned(2)]) - b)


@helper
def _chroma_difference(first: int, second: int) -> float:
    """Of two packed colours, by how red and blue differ from green."""
    red = i64(first & 255) - i64(second & 255)
    green = i64(first >> 8 & 255) - i64(second >> 8 & 255)
    blue = i64(first >> 16 & 255) - i64(second >> 16 & 255)
    return f32(abs(red - green) + abs(blue - green)) * f32(0.25)


@compiled
def _by_side(shares: np.ndarray, seen: np.ndarray, t: float) -> np.ndarray:
    weights, unseen = np.empty_like(seen), f32(1e-3)
    flat, sides, made = shares.ravel(), seen.reshape(-1, 2), weights.reshape(-1, 2)
    for n in range(len(flat)):
        before, after = (f32(1) - t) * (sides[n, 0] + unseen), t * (sides[n, 1] + unseen)
        made[n, 0], made[n, 1] = (
            flat[n] * before / (before + after),
            flat[n] * after / (before + after),
        )
    return weights
