"""The compiled sum of warped planes."""

from collections.abc import Sequence

import cv2
import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, helper, i64, unsigned
from slowframe_builtin.motion.lanczos import LONGEST_RUN, PHASES, TAPS, add_run, lanczos_table

_TABLE = lanczos_table().ravel()
_JOINED_CELLS = 0.45  # neighbouring cells' offsets that differ by less belong to one surface
_RUN_SLACK_CELLS = 0.1  # pixels in a row whose offsets differ by less share one
_STILL_PX = 0.1  # the two sides' errors from taking less for none are opposite, and cancel
_MARGIN = LONGEST_RUN + TAPS


def warp_and_sum(
    frames: Sequence[Sequence[np.ndarray]],
    sources: np.ndarray,
    layers: np.ndarray,
    exact: bool = False,
) -> list[np.ndarray]:
    """For each plane, in float32: the sum over layers of weight(x) · frames[source](x + offset(x)).

    `layers` is (h, w, L, 3), holding the weight and the offset in cells on a grid over the picture;
    both are interpolated bilinearly within a surface. Unless `exact`, still layers are copied, and
    neighbouring pixels that move alike share one offset.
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


@helper
def _gather(
    layers: np.ndarray,
    sources: np.ndarray,
    row: int,
    kept: np.ndarray,
    kept_sources: np.ndarray,
    used: np.ndarray,
) -> None:
    """For each square between four cells below a row of the grid, join the corners' layers.

    Layers of one source whose offsets are near become one, which is interpolated over the square.
    At a corner that lacks it, it has no weight. So across a jump in motion, colours are mixed and
    the picture is not stretched.
    """
    rows, columns, count, _ = layers.shape
    ys = max(row, 0), min(row + 1, rows - 1)
    for square in range(columns + 1):
        xs, joined = (max(square - 1, 0), min(square, columns - 1)), 0
        for corner in range(4):
            y, x = unsigned(ys[corner >> 1]), unsigned(xs[corner & 1])
            for layer in range(count):
                weight, dx, dy = (
                    layers[y, x, layer, 0],
                    layers[y, x, layer, 1],
                    layers[y, x, layer, 2],
                )
                if weight == 0:
                    continue
                nearest, least = joined, f32(_JOINED_CELLS)
                for old in range(joined):
                    if (
                        kept_sources[square, old] == sources[layer]
                        and kept[square, old, corner, 0] == 0
                    ):
                        apart = max(
                            abs(kept[square, old, corner, 1] - dx),
                            abs(kept[square, old, corner, 2] - dy),
                        )
                        if apart < least:
                            nearest, least = old, apart
                if nearest == joined:
                    kept_sources[square, joined] = sources[layer]
                    for each in range(4):
                        kept[square, joined, each, 0] = 0
                        kept[square, joined, each, 1], kept[square, joined, each, 2] = dx, dy
                    joined += 1
                kept[square, nearest, corner, 0] = weight
                kept[square, nearest, corner, 1], kept[square, nearest, corner, 2] = dx, dy
        used[square] = joined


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
    slack = f32(quick * _RUN_SLACK_CELLS)
    kept = np.empty((columns + 1, 4 * count, 4, 3), np.float32)
    kept_sources, used = np.empty((columns + 1, 4 * count), np.intp), np.empty(columns + 1, np.intp)
    for row in range(-1, rows):
        _gather(layers, sources, row, kept, kept_sources, used)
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


@helper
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
    height, width, columns, half = shape[0], shape[1], len(used) - 1, f32(0.5)
    step_y, step_x = f32(rows / height), f32(columns / width)
    fine_y, fine_x = f32(PHASES) / step_y, f32(PHASES) / step_x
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
                first = (f32(left) + half) * step_x - half - f32(cell - 1)
                for y in range(top, bottom):
                    down = (f32(y) + half) * step_y - half - f32(row)
                    weight, slope = _between(weights, down, first)
                    at = unsigned(start + y * stride + left)
                    own = at + unsigned(_MARGIN * (stride + 1))
                    for i in range(unsigned(right - left)):
                        out[at + i] += weight * pixels[source, own + i]
                        weight += slope * step_x
                continue
            stretch = max(
                abs(xs[1] - xs[0]), abs(xs[3] - xs[2]), abs(ys[1] - ys[0]), abs(ys[3] - ys[2])
            )
            longest = int(min(1 + slack / step_x / (stretch + f32(1e-6)), LONGEST_RUN))
            x = left
            while x < right:
                count = min(longest, right - x)
                first = (f32(x) + half) * step_x - half - f32(cell - 1)
                middle = first + half * f32(count - 1) * step_x
                for y in range(top, bottom):
                    down = (f32(y) + half) * step_y - half - f32(row)
                    at_x = x * PHASES + i64(np.rint(_between(xs, down, middle)[0] * fine_x))
                    at_y = y * PHASES + i64(np.rint(_between(ys, down, middle)[0] * fine_y))
                    at_x = min(max(at_x, (1 - count) * PHASES), (width - 1) * PHASES)
                    at_y = min(max(at_y, 0), (height - 1) * PHASES)
                    window = base + at_y // PHASES * stride + at_x // PHASES, stride
                    weight, slope = _between(weights, down, first)
                    phases, run = (at_x % PHASES, at_y % PHASES), (start + y * stride + x, count)
                    add_run(pixels, window, table, phases, out, run, (weight, slope * step_x))
                x += count


@helper
def _first_pixel(point: int, points: int, side: int) -> int:
    """The first pixel at or past a grid point."""
    return min(max(int(np.ceil((point + 0.5) * side / points - 0.5)), 0), side)


@helper
def _corners(kept: np.ndarray, cell: int, layer: int, part: int) -> tuple[float, ...]:
    return (
        kept[cell, layer, 0, part],
        kept[cell, layer, 1, part],
        kept[cell, layer, 2, part],
        kept[cell, layer, 3, part],
    )


@helper
def _largest(corners: tuple[float, ...]) -> float:
    return max(abs(corners[0]), abs(corners[1]), abs(corners[2]), abs(corners[3]))


@helper
def _between(corners: tuple[float, ...], down: float, across: float) -> tuple[float, float]:
    """The bilinear value within a cell, and its change from the cell's left to its right."""
    left = corners[0] + down * (corners[2] - corners[0])
    right = corners[1] + down * (corners[3] - corners[1])
    return left + across * (right - left), right - left
