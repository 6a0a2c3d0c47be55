"""Matching each cell's colours in another frame, however far they have moved.

This is PatchMatch (Barnes et al., 2009) from coarse to fine (Hu et al., 2016), with a cost for
differing from neighbours. Unlike a search that follows gradients, it keeps the edges of motion
sharp, and finds things that move further than their own size.

A cell is 2×2 pixels, and its patch the 4×4 pixels around it. Matches are in whole pixels. A cost is
a sum of absolute differences over a patch's 48 values.
"""

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe_builtin.motion.compiled import compiled, f32, helper, i32, i64, unsigned

PATCH_VALUES = 48
_COARSEST_CELLS = 8  # on the shorter side
_SWEEPS = 2
_SMOOTHNESS, _JUMP_PX = 20, 6  # the cost of each pixel of difference from a neighbour, up to a jump
_NOISE_COST = 2 * PATCH_VALUES  # a match is good under this plus a share of its patch's contrast
_COLOUR_BITS, _FAR_TRIES, _FARTHEST_PX = 3, 6, 100


def matches(first: np.ndarray, second: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Int16 (2, h, w, 2): from each cell of one RGBA picture to the other, and back, in pixels.

    The pictures are (2h, 2w, 4). `hints` is an estimate of the result, in cells.
    """
    pyramid = [(first, second)]
    while min(pyramid[-1][0].shape[:2]) >= 4 * _COARSEST_CELLS:
        size = tuple(2 * -(-side // 4) for side in pyramid[-1][0].shape[1::-1])
        pyramid.append((resized(pyramid[-1][0], size), resized(pyramid[-1][1], size)))
    found = np.zeros((2, 1, 1, 2), np.int16)
    for pair in reversed(pyramid):
        patches = tuple(
            _patches(cv2.copyMakeBorder(p, 1, 2, 1, 3, cv2.BORDER_REPLICATE)) for p in pair
        )
        found = _search(patches, found, hints)
    return found


@compiled
def _patches(padded: np.ndarray) -> np.ndarray:
    """(H, W, 48): the patch around each pixel, in one row of memory."""
    height, width = padded.shape[0] - 3, padded.shape[1] - 4
    columns = np.empty((width + 3, 3), np.uint32)  # four rows of each colour, packed
    patches = np.empty((height, width, PATCH_VALUES // 4), np.uint32)
    flat = columns.ravel()
    pixels = padded.reshape(len(padded), -1).view(np.uint32)
    for y in range(height):
        for x in range(width + 3):
            a, b, c, d = pixels[y, x], pixels[y + 1, x], pixels[y + 2, x], pixels[y + 3, x]
            columns[x, 0] = (a & 0xFFFFFF) | (d << 24)
            columns[x, 1] = (b & 0xFFFFFF) | (d >> 8 << 24)
            columns[x, 2] = (c & 0xFFFFFF) | (d >> 16 << 24)
        for x in range(width):
            for k in range(PATCH_VALUES // 4):
                patches[y, x, k] = flat[unsigned(3 * x + k)]
    return patches.view(np.uint8)


@helper
def _cost(own: np.ndarray, y: int, x: int, other: np.ndarray, v: int, u: int) -> int:
    """In 32-bit arithmetic, which the compiler turns into a few vector instructions."""
    total, a, b, c, d = i32(0), unsigned(y), unsigned(x), unsigned(v), unsigned(u)
    for k in range(PATCH_VALUES):
        step = i32(i32(own[a, b, k]) - i32(other[c, d, k]))
        total = i32(total + i32(abs(step)))
    return total


@compiled
def _search(patches: tuple[np.ndarray, ...], coarser: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """One level of the pyramid, in both directions."""
    rows, columns = patches[0].shape[0] // 2, patches[0].shape[1] // 2
    flows = np.empty((2, rows, columns, 2), np.int16)
    costs, good = np.empty((2, rows, columns), np.int32), np.empty((2, rows, columns), np.int32)
    for s in range(2):
        _start(patches[s], patches[1 - s], coarser[s], hints[s], flows[s], costs[s], good[s])
    for sweep in range(_SWEEPS + 1):
        for s in range(2):
            own, other = patches[s], patches[1 - s]
            if sweep == 1:
                lost = _unmatched_by_colour(other, costs[1 - s], good[1 - s])
                _far_matches(own, other, flows[s], costs[s], good[s], *lost)
            if sweep:
                _turned_round(own, other, flows[1 - s], costs[1 - s], flows[s], costs[s], good[s])
            _sweep(own, other, flows[s], costs[s], good[s], 1 - 2 * (sweep % 2))
    return flows


@helper
def _start(
    own: np.ndarray,
    other: np.ndarray,
    coarser: np.ndarray,
    hint: np.ndarray,
    flow: np.ndarray,
    cost: np.ndarray,
    good: np.ndarray,
) -> None:
    """Begin at the coarser level's match, or at the hint where that is clearly better."""
    rows, columns = cost.shape
    height, width = own.shape[:2]
    grow_y, grow_x = f32(rows / len(coarser)), f32(columns / coarser.shape[1])
    hint_y, hint_x = f32(rows / len(hint)), f32(columns / hint.shape[1])
    for i in range(rows):
        p, m = int((i + 0.5) / grow_y), int((i + 0.5) / hint_y)
        for j in range(columns):
            q, n = int((j + 0.5) / grow_x), int((j + 0.5) / hint_x)
            # What a shift of one pixel along each axis costs; half a pixel cannot be matched.
            contrast = _cost(own, 2 * i, 2 * j, own, 2 * i, 2 * j + 1)
            contrast += _cost(own, 2 * i, 2 * j, own, 2 * i + 1, 2 * j)
            good[i, j] = _NOISE_COST + contrast // 2
            dx, dy = round(grow_x * coarser[p, q, 0]), round(grow_y * coarser[p, q, 1])
            best = _cost_at(own, other, i, j, dx, dy, good[i, j])
            u, v = round(2 * hint_x * hint[m, n, 0]), round(2 * hint_y * hint[m, n, 1])
            if (u != dx or v != dy) and abs(u) < width and abs(v) < height:
                hinted = _cost_at(own, other, i, j, u, v, good[i, j])
                if hinted + 2 * _roughness(u - dx, v - dy) < best:
                    dx, dy, best = u, v, hinted
            flow[i, j, 0], flow[i, j, 1], cost[i, j] = dx, dy, best


@helper
def _cost_at(
    own: np.ndarray, other: np.ndarray, i: int, j: int, dx: int, dy: int, outside: int
) -> int:
    x, y = 2 * j + dx, 2 * i + dy
    if 0 <= x < own.shape[1] and 0 <= y < own.shape[0]:
        return _cost(own, 2 * i, 2 * j, other, y, x)
    return outside


@helper
def _roughness(dx: int, dy: int) -> int:
    return _SMOOTHNESS * min(abs(dx) + abs(dy), _JUMP_PX)


@helper
def _sweep(
    own: np.ndarray,
    other: np.ndarray,
    flow: np.ndarray,
    cost: np.ndarray,
    good: np.ndarray,
    way: int,
) -> None:
    """Try the neighbours' matches, and steps of a pixel, from one corner to the opposite one.

    The two neighbours that were just visited count double. So where two matches are equally good,
    as in a repeating pattern, the one that also holds at the pattern's edge sweeps across it.
    """
    rows, columns = cost.shape
    for row in range(rows):
        i = row if way > 0 else rows - 1 - row
        above, below = min(max(i - way, 0), rows - 1), min(max(i + way, 0), rows - 1)
        for column in range(columns):
            j = column if way > 0 else columns - 1 - column
            left, right = min(max(j - way, 0), columns - 1), min(max(j + way, 0), columns - 1)
            xs = flow[i, left, 0], flow[above, j, 0], flow[i, right, 0], flow[below, j, 0]
            ys = flow[i, left, 1], flow[above, j, 1], flow[i, right, 1], flow[below, j, 1]
            dx, dy = i64(flow[i, j, 0]), i64(flow[i, j, 1])
            rough = _against(xs, ys, dx, dy)
            if rough == 0 and 2 * cost[i, j] < good[i, j]:
                continue
            best = cost[i, j] + rough
            for trial in range(7):
                if trial < 2:
                    u, v = i64(xs[trial]), i64(ys[trial])
                elif 2 * cost[i, j] < good[i, j]:
                    break
                elif trial == 2:
                    u, v = 0, 0
                else:
                    u, v = dx + (trial == 3) - (trial == 4), dy + (trial == 5) - (trial == 6)
                rough = _against(xs, ys, u, v)
                if (u != dx or v != dy) and rough < best:
                    found = _cost_at(own, other, i, j, u, v, good[i, j])
                    if found + rough < best:
                        dx, dy, best, cost[i, j] = u, v, found + rough, found
            flow[i, j, 0], flow[i, j, 1] = dx, dy


@helper
def _against(xs: tuple[int, ...], ys: tuple[int, ...], dx: int, dy: int) -> int:
    visited = _roughness(xs[0] - dx, ys[0] - dy) + _roughness(xs[1] - dx, ys[1] - dy)
    return visited + (_roughness(xs[2] - dx, ys[2] - dy) + _roughness(xs[3] - dx, ys[3] - dy)) // 2


@helper
def _offer(
    own: np.ndarray,
    other: np.ndarray,
    flow: np.ndarray,
    cost: np.ndarray,
    i: int,
    j: int,
    dx: int,
    dy: int,
) -> None:
    """Take a match that no neighbour suggests, if it pays for the jump."""
    found = _cost_at(own, other, i, j, dx, dy, cost[i, j])
    if found + found // 4 + 3 * _SMOOTHNESS * _JUMP_PX < cost[i, j]:
        flow[i, j, 0], flow[i, j, 1], cost[i, j] = dx, dy, found


@helper
def _turned_round(
    own: np.ndarray,
    other: np.ndarray,
    back: np.ndarray,
    back_cost: np.ndarray,
    flow: np.ndarray,
    cost: np.ndarray,
    good: np.ndarray,
) -> None:
    """Offer each match of the other direction to the cell that it leads to."""
    rows, columns = cost.shape
    for p in range(rows):
        for q in range(columns):
            dx, dy = -i64(back[p, q, 0]), -i64(back[p, q, 1])
            i, j = (2 * p - dy + 1) >> 1, (2 * q - dx + 1) >> 1
            within = 0 <= i < rows and 0 <= j < columns
            if within and cost[i, j] > max(good[i, j], back_cost[p, q]):
                _offer(own, other, flow, cost, i, j, dx, dy)


@helper
def _colour_bin(patches: np.ndarray, i: int, j: int) -> int:
    """Of the cell's first pixel."""
    number = 0
    for channel in range(16, 19):
        number = number << _COLOUR_BITS | patches[2 * i, 2 * j, channel] >> (8 - _COLOUR_BITS)
    return number


@compiled
def _unmatched_by_colour(
    patches: np.ndarray, cost: np.ndarray, good: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each bin of colour starts, in a list of the cells that have no good match."""
    starts = np.zeros(8**_COLOUR_BITS + 2, np.int32)
    cells = np.empty((cost.size, 2), np.int32)
    for listing in range(2):
        for i in range(cost.shape[0]):
            for j in range(cost.shape[1]):
                if cost[i, j] > good[i, j]:
                    number = _colour_bin(patches, i, j)
                    if listing:
                        cells[starts[number + 1], 0], cells[starts[number + 1], 1] = i, j
                    starts[number + 2 - listing] += 1
        for number in range(1, len(starts) * (1 - listing)):
            starts[number] += starts[number - 1]
    return starts, cells


@helper
def _far_matches(
    own: np.ndarray,
    other: np.ndarray,
    flow: np.ndarray,
    cost: np.ndarray,
    good: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
) -> None:
    """What has no match tries what has none in the other frame, and is of its colour."""
    for i in range(cost.shape[0]):
        for j in range(cost.shape[1]):
            if cost[i, j] <= good[i, j]:
                continue
            number = _colour_bin(own, i, j)
            count, tries = starts[number + 1] - starts[number], 0
            for draw in range(min(count, 3 * _FAR_TRIES)):
                at = starts[number] + (31 * i + 17 * j + 7919 * draw) % count  # as good as random
                dx, dy = 2 * (cells[at, 1] - j), 2 * (cells[at, 0] - i)
                if (
                    tries < _FAR_TRIES
                    and abs(dx - flow[i, j, 0]) + abs(dy - flow[i, j, 1]) < _FARTHEST_PX
                ):
                    _offer(own, other, flow, cost, i, j, dx, dy)
                    tries += 1
