"""Masks as coloured points in the working picture, and their matches as flow on the grid."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from slowframe_builtin.motion.grid import blurred, scaled, unweighted
from slowframe_builtin.motion.sinkhorn import MASS, X, Y, transported

LEAST_MASS = 0.1
_MOST_POINTS = 2500  # more than this are pooled into blocks
_COLOUR_BLURS_PX, _COLOUR_LEVELS = (1.5, 3), 25 * 3**0.5  # that far apart in all, a link costs 1
_ROUND_CELLS = 2.5  # how widely one round's matches are smoothed to lead the next


class Matches(NamedTuple):
    points: np.ndarray
    moved: np.ndarray
    """For each point, (m·dx, m·dy, m) of its matched mass m."""

    def flow(self, otherwise: np.ndarray, sigma: float) -> np.ndarray:
        """Smoothed over `sigma` cells. It turns into `otherwise` far from all matches."""
        near = blurred(_scattered(self.points, self.moved, otherwise.shape), sigma)
        near += 0.02 * blurred(near, 3 * sigma)
        floor = 1e-6
        unmatched = floor / (cv2.extractChannel(near, MASS) + floor)
        return unweighted(near, floor) / 2 + scaled(otherwise, unmatched)

    def share(self, shape: tuple[int, ...]) -> np.ndarray:
        """How much of the mass around each cell was matched."""
        masses = np.column_stack([self.moved[:, MASS], self.points[:, MASS]])
        matched, whole = cv2.split(blurred(_scattered(self.points, masses, shape), 1))
        return matched / (whole + 1e-6)


def matched(
    rounds: Iterable[tuple[np.ndarray, np.ndarray, float]], expected: np.ndarray
) -> tuple[Matches, Matches]:
    """Each round is (sources, targets, σ), and looks about σ pixels from where the last one led."""
    found = None
    for sources, targets, sigma in rounds:
        flow = found[0].flow(expected, _ROUND_CELLS) if found else expected
        onward, back = transported(sources, targets, 2 * flow[cells(sources)], float(sigma))
        found = Matches(sources, onward), Matches(targets, back)
    assert found
    return found


def least_block(masks: Iterable[np.ndarray]) -> int:
    """The side of the blocks that leave each mask few enough points."""
    most = max(np.count_nonzero(mask > LEAST_MASS) for mask in masks)
    return int(np.ceil((most / _MOST_POINTS) ** 0.5))


def pooled(mask: np.ndarray, picture: np.ndarray, blocks: set[int]) -> dict[int, np.ndarray]:
    """For each size of block, the mask pooled into points, whose features are their colours."""
    ys, xs = np.nonzero(mask > LEAST_MASS)
    versions = [picture, *(blurred(picture, sigma) for sigma in _COLOUR_BLURS_PX)]
    colours = [version[ys, xs, :3].T / np.float32(_COLOUR_LEVELS) for version in versions]
    weighted = np.vstack([xs, ys, np.ones(len(xs)), *colours]) * mask[ys, xs]

    def points_of(block: int) -> np.ndarray:
        index = np.unique(ys // block * mask.shape[1] + xs // block, return_inverse=True)[1]
        sums = np.array([np.bincount(index, row) for row in weighted])
        points = sums / sums[MASS]
        points[MASS] = sums[MASS] / block**2
        return np.ascontiguousarray(points.T[np.argsort(points[Y])], np.float32)

    return {block: points_of(block) for block in blocks}


def cells(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points' rows and columns on the grid."""
    return points[:, Y].astype(int) // 2, points[:, X].astype(int) // 2


def _scattered(points: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The sum of the points' values in each cell of the grid."""
    where = np.ravel_multi_index(cells(points), shape[:2])
    sums = [np.float32(np.bincount(where, column, shape[0] * shape[1])) for column in values.T]
    return cv2.merge([part.reshape(shape[:2]) for part in sums])
