"""Following the small, fast things that flow loses, by matching their mass from frame to frame.

A guess is judged by how well its two samples agree, and backdrop agrees with backdrop, so nothing
else charges a guess for leaving a ball or an arm unexplained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, difference, gray, scaled, unweighted
from slowframe_builtin.motion.movers import mover_mask
from slowframe_builtin.motion.sinkhorn import MASS, X, Y, transported

_SIGMAS_PX = (20, 10, 5, 3, 2)  # each round looks this far from where the last one led
_MOST_POINTS = 2500  # more movers than this are pooled into blocks
_BLOCKS_A_SIGMA = 6  # and a wide round needs no finer blocks than this
_LEAST_MASS, _LEAST_POINTS = 0.1, 3
_COLOUR_BLURS_PX, _COLOUR_LEVELS = (1.5, 3), 25 * 3**0.5  # that far apart in all, a link costs 1
_REFINEMENTS = 3
_WELL_MATCHED = 0.7  # of a mover's mass
_TRUSTED_GAIN = (0.9, 1.7)  # flow's error over ours, at which trust begins and is whole


@dataclass(frozen=True)
class Movers:
    """One frame's movers on the grid, and their way to another frame."""

    mask: np.ndarray
    flow: np.ndarray
    mass: np.ndarray
    """The part of the mask that was matched, and that `flow` explains better than the search."""


@once
def matched_movers(frames: Neighbourhood, first: int, second: int) -> tuple[Movers, Movers]:
    """Those of the first frame and of the second."""
    ends, size = ((first, second), (second, first)), frames.field.grid_size
    masks, flows = [mover_mask(frames, *e) for e in ends], [frames.flow(*e) for e in ends]
    counts = [np.count_nonzero(mask > _LEAST_MASS) for mask in masks]
    if min(counts) < _LEAST_POINTS:
        none = np.zeros(size[::-1], np.float32)
        return Movers(none, flows[0], none), Movers(none, flows[1], none)
    pictures = [p.fine for p in frames.pair(first, second)]
    least = int(np.ceil((max(counts) / _MOST_POINTS) ** 0.5))
    blocks = [max(least, round(sigma / _BLOCKS_A_SIGMA)) for sigma in _SIGMAS_PX]
    pooled = [_points(mask, picture, set(blocks)) for mask, picture in zip(masks, pictures)]
    flow = flows[0]
    for sigma, block in zip(_SIGMAS_PX, blocks):
        points = pooled[0][block], pooled[1][block]
        matches = transported(*points, 2 * flow[_cells(points[0])], float(max(sigma, block)))
        flow = _smooth_flow(points[0], matches[0], flows[0], sigma=2.5)

    def side(own: int) -> Movers:
        pair, mask = (pictures[own], pictures[1 - own]), resized(masks[own], size)
        flow = _refined(_smooth_flow(points[own], matches[own], flows[own], sigma=1.5), *pair)
        masses = np.column_stack([matches[own][:, MASS], points[own][:, MASS]])
        matched, whole = cv2.split(blurred(_scattered(points[own], masses, size), 1))
        trust = (matched / (_WELL_MATCHED * whole + 1e-6)).clip(0, 1)
        return Movers(mask, flow, mask * trust * _trust(flow, flows[own], mask, *pair))

    return side(0), side(1)


def splatted(
    movers: tuple[Movers, Movers], bends: Sequence[np.ndarray], share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The velocity, bend and mass of the movers that are at each place after `share` of the gap.

    `bends` says how far each frame's movers then are from their straight path, turned round.
    """
    size, places, values = bends[0].shape[1::-1], [], []
    for side, bend, gone, sign in zip(movers, bends, (share, 1 - share), (1, -1)):
        ys, xs = np.nonzero(side.mass > 0.02)
        flow, bend, mass = side.flow[ys, xs], bend[ys, xs], (1 - gone) * side.mass[ys, xs, None]
        place = (np.column_stack([xs, ys]) + gone * flow - bend).clip(0, np.array(size) - 1.001)
        for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
            places.append(np.floor(place) + corner)
            across, down = (1 - np.abs(place - places[-1])).T
            weight = mass * (across * down)[:, None]
            values.append(np.hstack([sign * flow * weight, weight, bend * weight, weight]))
    where, sums = 2 * np.vstack(places), np.hsplit(np.vstack(values), 2)
    arrived = [blurred(_scattered(where, part, size), 0.6) for part in sums]
    velocity, bend = (unweighted(part + 0.01 * blurred(part, 2.5), 1e-7) for part in arrived)
    return velocity, bend, cv2.extractChannel(arrived[0], MASS)


def _points(mask: np.ndarray, picture: np.ndarray, blocks: set[int]) -> dict[int, np.ndarray]:
    """For each size of block, the movers pooled into points, whose features are their colours."""
    ys, xs = np.nonzero(mask > _LEAST_MASS)
    versions = [picture, *(blurred(picture, sigma) for sigma in _COLOUR_BLURS_PX)]
    colours = [version[ys, xs, :3].T / np.float32(_COLOUR_LEVELS) for version in versions]
    weighted = np.vstack([xs, ys, np.ones(len(xs)), *colours]) * mask[ys, xs]

    def pooled(block: int) -> np.ndarray:
        index = np.unique(ys // block * mask.shape[1] + xs // block, return_inverse=True)[1]
        sums = np.array([np.bincount(index, row) for row in weighted])
        points = sums / sums[MASS]
        points[MASS] = sums[MASS] / block**2
        return np.ascontiguousarray(points.T[np.argsort(points[Y])], np.float32)

    return {block: pooled(block) for block in blocks}


def _cells(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column on the grid of points in the working picture."""
    return points[:, Y].astype(int) // 2, points[:, X].astype(int) // 2


def _scattered(points: np.ndarray, values: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The sum of the points' values in each cell of the grid."""
    cells = np.ravel_multi_index(_cells(points), size[::-1])
    sums = [np.float32(np.bincount(cells, column, size[0] * size[1])) for column in values.T]
    return cv2.merge([part.reshape(size[::-1]) for part in sums])


def _smooth_flow(
    points: np.ndarray, matches: np.ndarray, otherwise: np.ndarray, sigma: float
) -> np.ndarray:
    """Matches as flow on the grid, which turns into `otherwise` far from all of them."""
    near = blurred(_scattered(points, matches, otherwise.shape[1::-1]), sigma)
    near += 0.02 * blurred(near, 3 * sigma)
    floor = 1e-6
    unmatched = floor / (cv2.extractChannel(near, MASS) + floor)
    return unweighted(near, floor) / 2 + scaled(otherwise, unmatched)


def _refined(flow: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    refinement = cv2.VariationalRefinement_create()
    refinement.setFixedPointIterations(_REFINEMENTS)
    return flow_for(refinement.calc(gray(own), gray(other), flow_for(flow, own.shape)), flow.shape)


def _trust(
    flow: np.ndarray, rival: np.ndarray, mask: np.ndarray, own: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """From 0 to 1: how clearly `flow` explains the movers better than `rival` does."""
    size = mask.shape[::-1]
    errors = (difference(own, warped(other, flow_for(f, own.shape)), size) for f in (flow, rival))
    ours, theirs = (blurred((error + 1) * mask, 1.5) + 1e-3 for error in errors)
    low, high = _TRUSTED_GAIN
    return ((theirs / ours - low) / (high - low)).clip(0, 1)
