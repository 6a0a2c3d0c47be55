"""What the networks are shown of each candidate, in the cells where candidates disagree."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32, helper, i32, i64, unsigned
from slowframe_builtin.motion.evidence import Evidence, cell_colours
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred
from slowframe_builtin.motion.paths import ACCELERATION, COVER, VELOCITY
from slowframe_builtin.motion.tracks import mover_contrast, track, track_error

_OF_A_SIDE = (
    "flow_mismatch",  # between the path and the track of the cell that it samples
    "onward_mismatch",  # the same into the gap beyond
    "outer_error",  # the sample against the frame beyond, along the path
    "off_blend",  # the sample against the mean of all samples, by their shares
    "outside",
    "mover",  # the sampled cell's contrast as a mover
    "matched",  # whether it has a mutual match across the gap
    "matched_onward",  # and in the gap beyond; 0 where there is none
    "track_error",
)
FEATURES = (
    "divergence",  # of the velocity: negative where something is being covered
    "share",  # of the weight, without a network
    "error",  # between the two sides' samples
    "near_error",
    "wide_error",
    "blend_error",  # the mean error of all candidates, by their shares
    "texture",
    "off_likeliest",  # the velocity's distance from the mean of all candidates
    "off_backdrop",  # and from that mean far around
    "speed",
    "bend",
    "arrived",  # the path's cover
    "time",
    "exposure",  # whether it changes across the gap
    *(f"{side}_{name}" for side in ("before", "after") for name in _OF_A_SIDE),
)
"""The channels, in order, each of about unit size. The prior and saved fits depend on it."""
_COUNT, _FIRST_OF_A_SIDE, _PER_SIDE = (
    len(FEATURES),
    FEATURES.index("before_flow_mismatch"),
    len(_OF_A_SIDE),
)
_ALIKE_LEVELS, _ALIKE_TEXTURE = 4.5, 0.4  # colours agree within this plus a share of the gradient
_SURROUND_CELLS = 12
LEAST_SHARE = 0.003
"""Added to a share before its logarithm is taken, so that a network can raise any candidate."""


@dataclass(frozen=True)
class Described:
    """The N cells in which there is something to decide."""

    shape: tuple[int, ...]
    """Of the grid."""
    cells: np.ndarray
    """(N,) rising indices into the flattened grid."""
    features: np.ndarray
    """(N, candidates, len(FEATURES))."""
    logits: np.ndarray
    """(N, candidates, 2): the logarithms of the weights without a network."""
    t: float

    def weights_on_grid(self, weights: np.ndarray) -> np.ndarray:
        """(K, h, w, 2) from the (N, K, 2) weights of these cells.

        Where all candidates agree, the first two are taken, since they are the most exact.
        """
        grid = np.zeros((weights.shape[1], *self.shape, 2), np.float32)
        grid[:2] = np.tile([(1 - self.t) / 2, self.t / 2], (self.shape[1], 1))
        pairs = np.ascontiguousarray(weights).view(np.complex64)[..., 0]  # each moves as one item
        grid.view(np.complex64).reshape(len(grid), -1)[:, self.cells] = pairs.T
        return grid


def describe(evidence: Evidence) -> Described:
    moment = evidence.moment
    frames, positions = moment.frames, moment.positions
    means = _means(
        evidence.paths, evidence.colours, evidence.errors, evidence.shares, f32(moment.t)
    )
    texture = _texture(cv2.transform(means, np.array([[0, 0, 0, 1, 1, 1]]) / 3))
    contested = _contested(evidence.paths, evidence.colours, evidence.errors, texture)
    cells = np.flatnonzero(cv2.dilate(contested, None))
    surround = blurred(means[..., :2].copy(), _SURROUND_CELLS)
    features, weights = _features(
        cells,
        evidence.paths,
        moment.steps,
        evidence.colours,
        evidence.seen,
        (evidence.shares, evidence.errors, evidence.near_errors, evidence.wide_errors),
        (means, texture, surround),
        tuple(_of_frame(frames, own, other) for own, other, _ in moment.sides),
        tuple(cell_colours(frames.pictures[position]) for position in positions),
        f32(frames.exposure_changes(moment.first, moment.second)),
    )
    return Described(texture.shape, cells, features, np.log(weights, out=weights), moment.t)


@once
def _of_frame(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """(h, w, 8): the flows across the gap and beyond it, and the last four features of a side."""
    across, beyond = track(frames, own, other), frames.beyond(own, other)
    onward = None if beyond is None else track(frames, own, beyond)
    return cv2.merge(
        [
            across.flow,
            0 * across.flow if onward is None else onward.flow,
            np.log1p(mover_contrast(frames, own, other) / 6),
            2 * across.trust - 1,
            0 * across.trust if onward is None else 2 * onward.trust - 1,
            np.log((track_error(frames, own, other) + 1) / 4),
        ]
    )


def _texture(luma: np.ndarray) -> np.ndarray:
    """The gradient, in levels a cell."""
    return (np.abs(cv2.Sobel(luma, -1, 1, 0)) + np.abs(cv2.Sobel(luma, -1, 0, 1))) / 8


@compiled
def _means(
    paths: np.ndarray, colours: np.ndarray, errors: np.ndarray, shares: np.ndarray, t: float
) -> np.ndarray:
    """(h, w, 6): velocity, error and RGB, each averaged over the candidates by their shares."""
    count, rows, columns = shares.shape
    means = np.zeros((rows, columns, 6), np.float32)
    for i in range(rows):
        for k in range(count):
            for j in range(columns):
                share = shares[k, i, j]
                means[i, j, 0] += share * paths[k, i, j, VELOCITY]
                means[i, j, 1] += share * paths[k, i, j, VELOCITY + 1]
                means[i, j, 2] += share * errors[k, i, j]
                for c in range(3):
                    before, after = (
                        _channel(colours[k, i, j, 0], c),
                        _channel(colours[k, i, j, 1], c),
                    )
                    means[i, j, 3 + c] += share * (before + t * (after - before))
    return means


@compiled
def _contested(
    paths: np.ndarray, colours: np.ndarray, errors: np.ndarray, texture: np.ndarray
) -> np.ndarray:
    """Uint8 (h, w): 1 where a matched candidate errs, or another with a claim paints otherwise.

    A candidate has a claim if something arrives by it, or if it errs no more than the first.
    """
    count, rows, columns = errors.shape
    found = np.zeros((rows, columns), np.uint8)
    for i in range(rows):
        for j in range(columns):
            alike = _ALIKE_LEVELS + _ALIKE_TEXTURE * texture[i, j]
            contested = max(errors[0, i, j], errors[1, i, j]) > alike
            for k in range(1, count):
                if contested:
                    break
                if paths[k, i, j, COVER] > 0.2 or errors[k, i, j] <= errors[0, i, j]:
                    for side in range(2):
                        contested |= (
                            _distance(colours[k, i, j, side], colours[0, i, j, side]) > 2 * alike
                        )
            found[i, j] = contested
    return found


@compiled
def _features(
    cells: np.ndarray,
    paths: np.ndarray,
    steps: np.ndarray,
    colours: np.ndarray,
    seen: np.ndarray,
    of_candidates: tuple[np.ndarray, ...],
    of_cells: tuple[np.ndarray, ...],
    of_frames: tuple[np.ndarray, ...],
    pictures: tuple[np.ndarray, ...],
    exposure: float,
) -> tuple[np.ndarray, np.ndarray]:
    """In the order of `FEATURES`; and the weights of the sides, with the least share added."""
    count, rows, columns, _ = paths.shape
    features = np.empty((len(cells), count, _COUNT), np.float32)
    weights = np.empty((len(cells), count, 2), np.float32)
    shares, errors, near_errors, wide_errors = of_candidates
    means, texture, surround = of_cells
    t, one, two, unseen = -steps[0, 0], f32(1), f32(2), f32(1e-3)
    for n in range(len(cells)):
        i, j = unsigned(cells[n] // columns), unsigned(cells[n] % columns)
        above, below = unsigned(max(i64(i) - 1, 0)), unsigned(min(i64(i) + 1, rows - 1))
        left, right = unsigned(max(i64(j) - 1, 0)), unsigned(min(i64(j) + 1, columns - 1))
        for k in range(count):
            vx, vy = paths[k, i, j, VELOCITY], paths[k, i, j, VELOCITY + 1]
            spread = paths[k, i, right, VELOCITY] - paths[k, i, left, VELOCITY]
            spread += paths[k, below, j, VELOCITY + 1] - paths[k, above, j, VELOCITY + 1]
            features[n, k, 0] = two * spread / (abs(spread) + f32(0.5))
            features[n, k, 1] = _log(shares[k, i, j] + f32(LEAST_SHARE)) / two + one
            features[n, k, 2] = _levels(errors[k, i, j])
            features[n, k, 3] = _levels(near_errors[k, i, j])
            features[n, k, 4] = _levels(wide_errors[k, i, j])
            features[n, k, 5] = _levels(means[i, j, 2])
            features[n, k, 6] = _levels(f32(texture[i, j]))
            features[n, k, 7] = _cells(vx - means[i, j, 0], vy - means[i, j, 1])
            features[n, k, 8] = _cells(vx - surround[i, j, 0], vy - surround[i, j, 1])
            features[n, k, 9] = _cells(vx / f32(4), vy / f32(4))
            ax, ay = paths[k, i, j, ACCELERATION], paths[k, i, j, ACCELERATION + 1]
            features[n, k, 10] = _cells(steps[0, 1] * ax, steps[0, 1] * ay)
            features[n, k, 11] = min(paths[k, i, j, COVER], f32(3))
            features[n, k, 12], features[n, k, 13] = f32(4) * t - two, exposure
            for_sides = paths, steps, colours, seen, means
            _sides(features[n, k], (k, i, j), for_sides, of_frames, pictures)
            before, after = (one - t) * (seen[k, i, j, 0] + unseen), t * (seen[k, i, j, 1] + unseen)
            share = (shares[k, i, j] + f32(LEAST_SHARE)) / (before + after)
            weights[n, k, 0], weights[n, k, 1] = share * before, share * after
    return features, weights


@helper
def _sides(
    features: np.ndarray,
    cell: tuple[int, int, int],
    given: tuple[np.ndarray, ...],
    of_frames: tuple[np.ndarray, ...],
    pictures: tuple[np.ndarray, ...],
) -> None:
    """Fill in one candidate's features of both sides, in the order of `_OF_A_SIDE`."""
    (k, i, j), (paths, steps, colours, seen, means), two = cell, given, f32(2)
    for side in range(2):
        own, of_frame = features[_FIRST_OF_A_SIDE + side * _PER_SIDE :], of_frames[side]
        x, y = _place(paths, cell, steps, side)
        across_x, across_y = _place(paths, cell, steps, 1 - side)
        onward_x, onward_y = _place(paths, cell, steps, 2 + side)
        p, q = _nearest(of_frame, x, y)
        own[0] = _cells(across_x - x - of_frame[p, q, 0], across_y - y - of_frame[p, q, 1])
        own[1] = _cells(onward_x - x - of_frame[p, q, 2], onward_y - y - of_frame[p, q, 3])
        picture, beyond = pictures[side], pictures[2 + side]
        here = picture[_nearest(picture, two * x, two * y)]
        own[2] = _levels(_distance(here, beyond[_nearest(beyond, two * onward_x, two * onward_y)]))
        off_blend = f32(0)
        for c in range(3):
            off_blend += abs(_channel(colours[k, i, j, side], c) - means[i, j, 3 + c])
        own[3], own[4] = _levels(off_blend / f32(3)), two - two * seen[k, i, j, side]
        for c in range(4):
            own[5 + c] = of_frame[p, q, 4 + c]


@helper
def _place(
    paths: np.ndarray, cell: tuple[int, int, int], steps: np.ndarray, frame: int
) -> tuple[float, float]:
    """Where a cell's path is in one of the moment's four frames."""
    path, time, bend = paths[cell], steps[frame, 0], steps[frame, 1]
    return (
        f32(cell[2]) + time * path[VELOCITY] + bend * path[ACCELERATION],
        f32(cell[1]) + time * path[VELOCITY + 1] + bend * path[ACCELERATION + 1],
    )


@helper
def _nearest(picture: np.ndarray, x: float, y: float) -> tuple[int, int]:
    half = f32(0.5)
    row, column = i64(y + half), i64(x + half)
    return unsigned(min(max(row, 0), picture.shape[0] - 1)), unsigned(
        min(max(column, 0), picture.shape[1] - 1)
    )


@helper
def _channel(colour: int, channel: int) -> float:
    return f32(i32(colour >> 8 * channel & 255))


@helper
def _distance(first: int, second: int) -> float:
    """The mean absolute difference of two packed colours."""
    total = 0
    for shift in (0, 8, 16):
        total += abs(i64(first >> shift & 255) - i64(second >> shift & 255))
    return f32(total) * f32(1 / 3)


@helper
def _log(value: float) -> float:
    """Within 0.03 of the natural logarithm, from the float's own bits."""
    return f32(f32(value).view(np.int32)) * f32(np.log(2) / 2**23) - f32(88)


@helper
def _levels(error: float) -> float:
    return _log((error + f32(1)) * f32(0.25))


@helper
def _cells(x: float, y: float) -> float:
    return _log(f32(2) * np.sqrt(x * x + y * y) + f32(0.3))
