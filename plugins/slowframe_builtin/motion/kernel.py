"""The compiled sum of warped planes. `device.py` is its twin in torch."""

from typing import Any

import cv2
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

TAPS, PHASES = 8, 64
_NEGLIGIBLE = 0.012


def lanczos_table() -> np.ndarray:
    """Row p weighs eight pixels for a place p / PHASES past the fourth."""
    distance = np.arange(TAPS) - (TAPS // 2 - 1) - np.arange(PHASES)[:, None] / PHASES
    weights = np.sinc(distance) * np.sinc(distance / (TAPS // 2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_TABLE = lanczos_table().ravel()


def warp_and_sum(
    planes: list[np.ndarray], sources: np.ndarray, layers: np.ndarray, merge_cells: float
) -> np.ndarray:
    """Float32: the sum over layers of weight(x) · planes[source](x + offset(x)).

    `layers` is (h, w, L, 3), holding the weight and the offset in cells on a grid over the picture;
    both are interpolated bilinearly. Layers of a plane whose offsets are within `merge_cells` are
    sampled once, at their mean, and negligible ones not at all.
    """
    height, width = planes[0].shape
    padded = np.empty((len(planes), height + TAPS, width + TAPS), planes[0].dtype)
    for plane, target in zip(planes, padded):
        cv2.copyMakeBorder(plane, 3, 5, 3, 5, cv2.BORDER_REPLICATE, target)
    out = np.zeros((height, width), np.float32)
    _accumulate(padded.ravel(), sources, layers, np.float32(merge_cells), _TABLE, out)
    return out


@intrinsic
def _sample(
    _: Any, pixels: Any, start: Any, stride: Any, table: Any, across: Any, down: Any
) -> Any:
    """An 8×8 separable filter as eight vector operations; LLVM misses them in plain loops."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels, start, stride, table, across, down = arguments
        pixel_data = context.make_array(signature.args[0])(context, builder, pixels).data
        weights = context.make_array(signature.args[3])(context, builder, table).data
        pixel = context.get_value_type(signature.args[0].dtype)
        floats, integers = ir.VectorType(ir.FloatType(), TAPS), ir.VectorType(ir.IntType(32), TAPS)

        def load(data: Any, index: Any, kind: Any) -> Any:
            return builder.load(
                builder.bitcast(builder.gep(data, [index]), kind.as_pointer()), align=1
            )

        def shuffle(vector: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, ir.Constant(integers, order))

        column, total = load(weights, down, floats), ir.Constant(floats, [0.0] * TAPS)
        for row in range(TAPS):
            values = load(pixel_data, start, ir.VectorType(pixel, TAPS))
            values = builder.sitofp(builder.zext(values, integers), floats)
            term = builder.fmul(values, shuffle(column, [row] * TAPS), flags=["fast"])
            total, start = builder.fadd(total, term, flags=["fast"]), builder.add(start, stride)
        total = builder.fmul(total, load(weights, across, floats))
        for half in (4, 2, 1):
            total = builder.fadd(total, shuffle(total, [lane ^ half for lane in range(TAPS)]))
        return builder.extract_element(total, ir.Constant(ir.IntType(32), 0))

    return numba.float32(pixels, numba.intp, numba.intp, table, numba.intp, numba.intp), generate


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _gather(
    layers: np.ndarray,
    sources: np.ndarray,
    row: int,
    column: int,
    merge: float,
    kept: np.ndarray,
    kept_sources: np.ndarray,
) -> int:
    """Put the layers that matter between four grid points into `kept`, and count them."""
    rows, columns, count, _ = layers.shape
    ys, xs = (max(row, 0), min(row + 1, rows - 1)), (max(column, 0), min(column + 1, columns - 1))
    used = 0
    for layer in range(count):
        heaviest = np.float32(0)
        for corner in range(4):
            for part in range(3):
                kept[used, corner, part] = layers[ys[corner >> 1], xs[corner & 1], layer, part]
            heaviest = max(heaviest, abs(kept[used, corner, 0]))
        if heaviest < _NEGLIGIBLE and merge > 0:
            continue
        for other in range(used):
            if kept_sources[other] != sources[layer]:
                continue
            apart = np.float32(0)
            for corner in range(4):
                for part in (1, 2):
                    apart = max(apart, abs(kept[other, corner, part] - kept[used, corner, part]))
            if apart < merge:
                for corner in range(4):
                    weight = kept[used, corner, 0]
                    share = abs(weight) / (
                        abs(weight) + abs(kept[other, corner, 0]) + np.float32(1e-12)
                    )
                    kept[other, corner, 0] += weight
                    for part in (1, 2):
                        kept[other, corner, part] += share * (
                            kept[used, corner, part] - kept[other, corner, part]
                        )
                break
        else:
            kept_sources[used] = sources[layer]
            used += 1
    for corner in range(4):  # what was dropped goes to the rest
        total = np.float32(0)
        for layer in range(used):
            total += kept[layer, corner, 0]
        for layer in range(used):
            kept[layer, corner, 0] /= total
    return used


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _accumulate(
    pixels: np.ndarray,
    sources: np.ndarray,
    layers: np.ndarray,
    merge: float,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    height, width = out.shape
    rows, columns, count, _ = layers.shape
    scale_y, scale_x, half = np.float32(height / rows), np.float32(width / columns), np.float32(0.5)
    step_y, step_x = np.float32(rows / height), np.float32(columns / width)
    fine_x, fine_y = scale_x * np.float32(PHASES), scale_y * np.float32(PHASES)
    stride, size = width + TAPS, (width + TAPS) * (height + TAPS)
    kept, kept_sources = np.empty((count, 4, 3), np.float32), np.empty(count, np.intp)
    # The first pixel at or past each grid point, and one more at each end.
    tops = np.clip(
        np.ceil((np.arange(-1, rows + 1) + 0.5) * (height / rows) - 0.5), 0, height
    ).astype(np.intp)
    lefts = np.clip(
        np.ceil((np.arange(-1, columns + 1) + 0.5) * (width / columns) - 0.5), 0, width
    ).astype(np.intp)
    for row in range(-1, rows):
        for column in range(-1, columns):
            left, right = lefts[column + 1], lefts[column + 2]
            first = (np.float32(left) + half) * step_x - half - np.float32(column)
            for layer in range(_gather(layers, sources, row, column, merge, kept, kept_sources)):
                base = kept_sources[layer] * size
                for y in range(tops[row + 1], tops[row + 2]):
                    down = (np.float32(y) + half) * step_y - half - np.float32(row)
                    weight, weight_step = _along(kept, layer, 0, down, first, step_x)
                    dx, dx_step = _along(kept, layer, 1, down, first, step_x)
                    dy, dy_step = _along(kept, layer, 2, down, first, step_x)
                    for x in range(left, right):
                        at_x = min(
                            max(x * PHASES + np.intp(np.rint(dx * fine_x)), 0), (width - 1) * PHASES
                        )
                        at_y = min(
                            max(y * PHASES + np.intp(np.rint(dy * fine_y)), 0),
                            (height - 1) * PHASES,
                        )
                        start = base + at_y // PHASES * stride + at_x // PHASES
                        value = _sample(
                            pixels, start, stride, table, at_x % PHASES * TAPS, at_y % PHASES * TAPS
                        )
                        out[np.uintp(y), np.uintp(x)] += weight * value
                        weight, dx, dy = weight + weight_step, dx + dx_step, dy + dy_step


@numba.njit(inline="always", fastmath=True)
def _along(
    kept: np.ndarray, layer: int, part: int, down: float, first: float, step: float
) -> tuple[float, float]:
    """A value at a row's first pixel, and its change with each pixel."""
    left = kept[layer, 0, part] + down * (kept[layer, 2, part] - kept[layer, 0, part])
    right = kept[layer, 1, part] + down * (kept[layer, 3, part] - kept[layer, 1, part])
    return left + first * (right - left), step * (right - left)
