"""From matches in whole pixels to smooth flow that is true to a small part of one.

Each cell's patch gives a Lucas-Kanade equation, and neighbours that move alike are tied together
(Bruhn et al., 2005). Cells across a jump in motion are not, so edges stay sharp.
"""

from collections.abc import Sequence

import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, helper, i32, i64, unsigned

_PATCH_PX = 4
_NOISE_LEVELS = 1.5
_BRIGHTNESS_CHANGE = 0.8  # the share of a patch's mean difference that is taken for light
_SMOOTHNESS = 25.0
_JUMP_CELLS = 0.6  # neighbours whose motion differs by this much are tied half as strongly
_ROUNDS, _OVERSHOOT = 6, 1.5  # of successive over-relaxation
_MOST_STEP_PX = 1.0  # further than this, the gradient says nothing
XX, XY, YY, X, Y = range(5)
"""An equation is A·v = b, with a symmetric A. These are its channels."""


def refined(
    flow: np.ndarray, trust: np.ndarray, own: Sequence[np.ndarray], other: Sequence[np.ndarray]
) -> np.ndarray:
    """Flow in cells, after a step on each pair of uint8 lumas in turn, at 2 or 4 pixels a cell."""
    for level in (0, len(own) - 1):
        flow = smoothed(flow, _equations(flow, trust, own[level], other[level]), flow)
    return flow


@compiled
def _equations(
    flow: np.ndarray, trust: np.ndarray, own: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """(h, w, 5). A patch counts less the more of its difference no shift explains."""
    rows, columns = trust.shape
    height, width = own.shape
    cell_px = width // columns
    equations = np.zeros((rows, columns, 5), np.float32)
    for i in range(rows):
        top = min(max(cell_px * i + (cell_px - _PATCH_PX) // 2, 1), height - _PATCH_PX - 1)
        for j in range(columns):
            left = min(max(cell_px * j + (cell_px - _PATCH_PX) // 2, 1), width - _PATCH_PX - 1)
            x, y = left + cell_px * flow[i, j, 0], top + cell_px * flow[i, j, 1]
            if not (trust[i, j] and 0 <= x < width - _PATCH_PX and 0 <= y < height - _PATCH_PX):
                continue
            xx, xy, yy, xt, yt, tt = _moments(own, other, left, top, x, y)
            damping = f32(0.05) * (xx + yy) + f32(1)
            determinant = (xx + damping) * (yy + damping) - xy * xy
            dx = ((yy + damping) * xt - xy * yt) / determinant
            dy = ((xx + damping) * yt - xy * xt) / determinant
            unexplained = max(tt - dx * xt - dy * yt, 0) / _PATCH_PX**2
            weight = trust[i, j] / (_NOISE_LEVELS**2 + unexplained)
            reach = _MOST_STEP_PX / max(abs(dx), abs(dy), _MOST_STEP_PX) / cell_px
            u, v, equation = flow[i, j, 0], flow[i, j, 1], equations[i, j]
            equation[XX], equation[XY], equation[YY] = weight * xx, weight * xy, weight * yy
            equation[X] = weight * (xx * u + xy * v + reach * xt)
            equation[Y] = weight * (xy * u + yy * v + reach * yt)
    return equations


@helper
def _moments(
    own: np.ndarray, other: np.ndarray, left: int, top: int, x: float, y: float
) -> tuple[float, ...]:
    """Sums of products of a patch's gradients and its difference from the patch at (x, y)."""
    u, v, one = unsigned(x), unsigned(y), unsigned(1)
    across, down = i32((x - u) * 64), i32((y - v) * 64)
    xx = xy = yy = xt = yt = tt = sum_x = sum_y = sum_t = 0
    for row in range(_PATCH_PX):
        p, r = unsigned(top + row), v + unsigned(row)
        before = (64 - down) * i64(other[r, u]) + down * i64(other[r + one, u])
        for column in range(_PATCH_PX):
            q, s = unsigned(left + column), u + unsigned(column + 1)
            after = (64 - down) * i64(other[r, s]) + down * i64(other[r + one, s])
            t = 4096 * i64(own[p, q]) - (64 - across) * before - across * after
            gx = i64(own[p, q + one]) - i64(own[p, q - one])
            gy = i64(own[p + one, q]) - i64(own[p - one, q])
            xx, xy, yy, before = xx + gx * gx, xy + gx * gy, yy + gy * gy, after
            xt, yt, tt = xt + gx * t, yt + gy * t, tt + t * t
            sum_x, sum_y, sum_t = sum_x + gx, sum_y + gy, sum_t + t
    share = _BRIGHTNESS_CHANGE / _PATCH_PX**2
    return (
        f32((xx - share * sum_x * sum_x) / 4),
        f32((xy - share * sum_x * sum_y) / 4),
        f32((yy - share * sum_y * sum_y) / 4),
        f32((xt - share * sum_x * sum_t) / 8192),
        f32((yt - share * sum_y * sum_t) / 8192),
        f32((tt - share * sum_t * sum_t) / 4096**2),
    )


@compiled
def smoothed(start: np.ndarray, equations: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Vectors near `start` that balance each cell's equation against its neighbours' vectors.

    Neighbours are tied less across a jump in `flow`. A lone cell with no equation stays as it is.
    """
    rows, columns, _ = start.shape
    ties = np.zeros((2, rows + 1, columns + 1), np.float32)  # to the left, and upwards
    scale = f32(_JUMP_CELLS**-2)
    for i in range(rows):
        for j in range(columns):
            for axis, (p, q) in enumerate(((i, j - 1), (i - 1, j))):
                if p >= 0 and q >= 0:
                    jump = (flow[i, j, 0] - flow[p, q, 0]) ** 2 + (
                        flow[i, j, 1] - flow[p, q, 1]
                    ) ** 2
                    ties[axis, i, j] = f32(_SMOOTHNESS) / (f32(1) + scale * jump) ** 2
    # Each cell's solution is its `solved` matrix times the pull of its neighbours, plus a constant.
    solved = np.empty((5, rows, columns), np.float32)
    us, vs = np.zeros((2, rows + 2, columns + 2), np.float32)
    for i in range(rows):
        for j in range(columns):
            stay = f32(0.01 * _SMOOTHNESS)
            total = stay + ties[0, i, j] + ties[0, i, j + 1] + ties[1, i, j] + ties[1, i + 1, j]
            xx, xy, yy = (
                equations[i, j, XX] + total,
                equations[i, j, XY],
                equations[i, j, YY] + total,
            )
            factor = f32(_OVERSHOOT) / (xx * yy - xy * xy)
            xx, xy, yy = yy * factor, -xy * factor, xx * factor
            x = equations[i, j, X] + stay * start[i, j, 0]
            y = equations[i, j, Y] + stay * start[i, j, 1]
            solved[XX, i, j], solved[XY, i, j], solved[YY, i, j] = xx, xy, yy
            solved[X, i, j], solved[Y, i, j] = xx * x + xy * y, xy * x + yy * y
            us[i + 1, j + 1], vs[i + 1, j + 1] = start[i, j, 0], start[i, j, 1]
    for half in range(2 * _ROUNDS):  # the black cells of a chessboard, and then the white
        _relax(us, vs, ties, solved, half % 2)
    return np.stack((us[1:-1, 1:-1], vs[1:-1, 1:-1]), axis=2)


@helper
def _relax(
    us: np.ndarray, vs: np.ndarray, ties: np.ndarray, solved: np.ndarray, parity: int
) -> None:
    kept, one, two = f32(1 - _OVERSHOOT), unsigned(1), unsigned(2)
    for i in range(solved.shape[1]):
        for column in range((i + parity) % 2, solved.shape[2], 2):
            j = unsigned(column)
            a, b, c, d = ties[0, i, j], ties[0, i, j + one], ties[1, i, j], ties[1, i + 1, j]
            x = (
                a * us[i + 1, j]
                + b * us[i + 1, j + two]
                + c * us[i, j + one]
                + d * us[i + 2, j + one]
            )
            y = (
                a * vs[i + 1, j]
                + b * vs[i + 1, j + two]
                + c * vs[i, j + one]
                + d * vs[i + 2, j + one]
            )
            u = solved[XX, i, j] * x + solved[XY, i, j] * y + solved[X, i, j]
            v = solved[XY, i, j] * x + solved[YY, i, j] * y + solved[Y, i, j]
            us[i + 1, j + one] = kept * us[i + 1, j + one] + u
            vs[i + 1, j + one] = kept * vs[i + 1, j + one] + v
