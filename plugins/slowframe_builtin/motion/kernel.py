"""The compiled sum of warped planes. `torch_kernel.py` is its twin in torch."""

from collections.abc import Sequence

import cv2
import numba
import numpy as np

from slowframe_builtin.motion.compiled import compiled
from slowframe_builtin.motion.lanczos import LONGEST_RUN, PHASES, TAPS, add_run, lanczos_table

_TABLE = lanczos_table().ravel()
_MERGE_CELLS, _RUN_SLACK_CELLS = 0.12, 0.1
_NEGLIGIBLE_SHARE, _NEGLIGIBLE = 0.08, 0.01  # of its source frame's weight, and of all
_STILL_PX = 0.1  # the two sides' errors from taking less for none are opposite, and cancel
_MARGIN = LONGEST_RUN + TAPS
# `_nrt=False` below turns off the counting of references to arrays, a third of the time.


def warp_and_sum(
    frames: Sequence[Sequence[np.ndarray]],
    sources: np.ndarray,
    layers: np.ndarray,
    exact: bool = False,
) -> list[np.ndarray]:
    """For each plane, in float32: the sum over layers of weight(x) · frames[source](x + offset(x)).

    `layers` is (h, w, L, 3), holding the weight and the offset in cells on a grid over the picture;
    both are interpolated bilinearly. Unless `exact`, layers that nearly coincide are sampled once,
    negligible ones not at all, and still ones are copied. Neighbouring pixels that move alike then
    share one offset.
    """
    shapes = np.array([plane.shape for plane in frames[0]], np.intp)
    sizes = (shapes + 2 * _MARGIN).prod(axis=1)
    starts = sizes.cumsum() - sizes
    pixels = np.empty((len(frames), sizes.sum()), frames[0][0].dtype)
    out = np.zeros(sizes.sum(), np.float32)

    def padded(flat: np.ndarray) -> list[np.ndarray]:
        return [
            part.reshape(shape + 2 * _MARGIN)
            for part, shape in zip(np.split(flat, starts[1:]), shapes)
        ]

    for planes, flat in zip(frames, pixels):
        for plane, target in zip(planes, padded(flat)):
            cv2.copyMakeBorder(plane, *[_MARGIN] * 4, cv2.BORDER_REPLICATE, target)
    _accumulate(pixels, shapes, starts, sources, layers, not exact, _TABLE, out)
    return [plane[:height, :width] for plane, (height, width) in zip(padded(out), shapes)]


@numba.njit(fastmath=True, error_model="numpy", _nrt=False)
def _gather(
    layers: np.ndarray,
    sources: np.ndarray,
    row: int,
    merge: float,
    kept: np.ndarray,
    kept_sources: np.ndarray,
    used: np.ndarray,
    totals: np.ndarray,
) -> None:
    """For each cell below a row of the grid, keep the corners of the layers that matter.

    Each source frame keeps its weight, or a fade would lose its pace.
    """
    rows, columns, count, _ = layers.shape
    ys = max(row, 0), min(row + 1, rows - 1)
    share = min(_NEGLIGIBLE_SHARE, 1.5 / count)  # so that each source keeps some layer
    for cell in range(columns + 1):
        xs, new = (max(cell - 1, 0), min(cell, columns - 1)), 0
        for source in range(len(totals)):
            for corner in range(4):
                totals[source, corner, 0] = 0
                totals[source, corner, 1] = 0
        for layer in range(count):
            for corner in range(4):
                weight = layers[ys[corner >> 1], xs[corner & 1], layer, 0]
                totals[sources[layer], corner, 0] += weight
        for layer in range(count):
            matters = merge == 0
            for corner in range(4):
                least = max(share * abs(totals[sources[layer], corner, 0]), _NEGLIGIBLE)
                matters |= abs(layers[ys[corner >> 1], xs[corner & 1], layer, 0]) > least
            if not matters:
                continue
            for corner in range(4):
                for part in range(3):
                    kept[cell, new, corner, part] = layers[
                        ys[corner >> 1], xs[corner & 1], layer, part
                    ]
            kept_sources[cell, new] = sources[layer]
            for old in range(new):
                if kept_sources[cell, old] == sources[layer] and _merged(
                    kept, cell, old, new, merge
                ):
                    break
            else:
                new += 1
        used[cell] = new
        for corner in range(4):  # what was dropped goes to the rest
            total = np.float32(0)
            for layer in range(new):
                totals[kept_sources[cell, layer], corner, 1] += kept[cell, layer, corner, 0]
            for layer in range(new):
                source = kept_sources[cell, layer]
                left = totals[source, corner, 1]
                if abs(left) > _NEGLIGIBLE:
                    kept[cell, layer, corner, 0] *= totals[source, corner, 0] / left
                total += kept[cell, layer, corner, 0]
            for layer in range(new):
                kept[cell, layer, corner, 0] /= total


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _merged(kept: np.ndarray, cell: int, old: int, new: int, merge: float) -> bool:
    """Fold the new layer into the old one, if their offsets are within `merge` at every corner."""
    apart = np.float32(0)
    for corner in range(4):
        for part in range(1, 3):
            apart = max(apart, abs(kept[cell, old, corner, part] - kept[cell, new, corner, part]))
    if apart >= merge:
        return False
    for corner in range(4):
        weight = kept[cell, new, corner, 0]
        share = abs(weight) / (abs(weight) + abs(kept[cell, old, corner, 0]) + np.float32(1e-12))
        kept[cell, old, corner, 0] += weight
        for part in range(1, 3):
            change = kept[cell, new, corner, part] - kept[cell, old, corner, part]
            kept[cell, old, corner, part] += share * change
    return True


@compiled
def _accumulate(
    pixels: np.ndarray,
    shapes: np.ndarray,
    starts: np.ndarray,
    sources: np.ndarray,
    layers: np.ndarray,
    quick: bool,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    rows, columns, count, _ = layers.shape
    merge, slack = np.float32(quick * _MERGE_CELLS), np.float32(quick * _RUN_SLACK_CELLS)
    kept = np.empty((columns + 1, count, 4, 3), np.float32)
    kept_sources, used = np.empty((columns + 1, count), np.intp), np.empty(columns + 1, np.intp)
    totals = np.empty((len(pixels), 4, 2), np.float32)  # by source and corner: all, and the kept
    for row in range(-1, rows):
        _gather(layers, sources, row, merge, kept, kept_sources, used, totals)
        for plane in range(len(shapes)):
            _paint(
                pixels,
                shapes[plane],
                starts[plane],
                row,
                rows,
                kept,
                kept_sources,
                used,
                slack,
                table,
                out,
            )


@numba.njit(fastmath=True, error_model="numpy", _nrt=False)
def _paint(
    pixels: np.ndarray,
    shape: np.ndarray,
    start: int,
    row: int,
    rows: int,
    kept: np.ndarray,
    kept_sources: np.ndarray,
    used: np.ndarray,
    slack: float,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """One plane's pixels between two rows of the grid."""
    height, width, columns, half = shape[0], shape[1], len(used) - 1, np.float32(0.5)
    step_y, step_x = np.float32(rows / height), np.float32(columns / width)
    fine_y, fine_x = np.float32(PHASES) / step_y, np.float32(PHASES) / step_x
    stride, corner = width + 2 * _MARGIN, _MARGIN - TAPS // 2 + 1
    top, bottom, right = _first_pixel(row, rows, height), _first_pixel(row + 1, rows, height), 0
    for cell in range(columns + 1):
        left, right = right, _first_pixel(cell, columns, width)
        for layer in range(used[cell]):
            base = kept_sources[cell, layer] * pixels.shape[1] + start + corner * (stride + 1)
            weights, xs, ys = (
                _corners(kept, cell, layer, 0),
                _corners(kept, cell, layer, 1),
                _corners(kept, cell, layer, 2),
            )
            if slack and _largest(xs) < _STILL_PX * step_x and _largest(ys) < _STILL_PX * step_y:
                source = kept_sources[cell, layer]
                first = (np.float32(left) + half) * step_x - half - np.float32(cell - 1)
                for y in range(top, bottom):
                    down = (np.float32(y) + half) * step_y - half - np.float32(row)
                    weight, slope = _between(weights, down, first)
                    at = np.uintp(start + y * stride + left)
                    own = at + np.uintp(_MARGIN * (stride + 1))
                    for i in range(np.uintp(right - left)):
                        out[at + i] += weight * pixels[source, own + i]
                        weight += slope * step_x
                continue
            stretch = max(
                abs(xs[1] - xs[0]), abs(xs[3] - xs[2]), abs(ys[1] - ys[0]), abs(ys[3] - ys[2])
            )
            longest = int(min(1 + slack / step_x / (stretch + np.float32(1e-6)), LONGEST_RUN))
            x = left
            while x < right:
                count = min(longest, right - x)
                first = (np.float32(x) + half) * step_x - half - np.float32(cell - 1)
                middle = first + half * np.float32(count - 1) * step_x
                for y in range(top, bottom):
                    down = (np.float32(y) + half) * step_y - half - np.float32(row)
                    at_x = x * PHASES + np.intp(np.rint(_between(xs, down, middle)[0] * fine_x))
                    at_y = y * PHASES + np.intp(np.rint(_between(ys, down, middle)[0] * fine_y))
                    at_x = min(max(at_x, (1 - count) * PHASES), (width - 1) * PHASES)
                    at_y = min(max(at_y, 0), (height - 1) * PHASES)
                    window = base + at_y // PHASES * stride + at_x // PHASES, stride
                    weight, slope = _between(weights, down, first)
                    phases, run = (at_x % PHASES, at_y % PHASES), (start + y * stride + x, count)
                    add_run(pixels, window, table, phases, out, run, (weight, slope * step_x))
                x += count


@numba.njit(inline="always")
def _first_pixel(point: int, points: int, side: int) -> int:
    """The first pixel at or past a grid point."""
    return min(max(int(np.ceil((point + 0.5) * side / points - 0.5)), 0), side)


@numba.njit(inline="always")
def _corners(kept: np.ndarray, cell: int, layer: int, part: int) -> tuple[float, ...]:
    return (
        kept[cell, layer, 0, part],
        kept[cell, layer, 1, part],
        kept[cell, layer, 2, part],
        kept[cell, layer, 3, part],
    )


@numba.njit(inline="always", fastmath=True)
def _largest(corners: tuple[float, ...]) -> float:
    return max(abs(corners[0]), abs(corners[1]), abs(corners[2]), abs(corners[3]))


@numba.njit(inline="always", fastmath=True)
def _between(corners: tuple[float, ...], down: float, across: float) -> tuple[float, float]:
    """The bilinear value within a cell, and its change from the cell's left to its right."""
    left = corners[0] + down * (corners[2] - corners[0])
    right = corners[1] + down * (corners[3] - corners[1])
    return left + across * (right - left), right - left
