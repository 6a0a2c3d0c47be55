"""Unbalanced optimal transport between two sets of points, each linked only to those near it."""

import numba
import numpy as np

from slowframe_builtin.motion.compiled import compiled

X, Y, MASS, FEATURES = range(4)
"""The columns of a set of points. All from the fourth on are features."""
_ROUNDS = 12
_SLACK = 0.02  # the kernel's value for leaving a unit of mass unmatched
_REACH_SIGMAS, _MOST_COST = 2.8, 7.0  # beyond these, a link is far weaker than the slack
_MEAN_LINKS = 400  # bounds the memory; points are pooled so that they need fewer


@compiled
def transported(
    sources: np.ndarray, targets: np.ndarray, expected: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sinkhorn's iteration (Cuturi, 2013) on the kernel exp(−cost), with slack on both sides.

    A link costs |Δfeatures|² + |Δplace − expected|² / 2σ². `targets` must be sorted by y. For the
    sources and for the targets, each row returned is (m·dx, m·dy, m) of its matched mass m.
    """
    starts, ends, kernel = _links(sources, targets, expected, sigma)
    u, v = np.ones(len(sources), np.float32), targets[:, MASS].copy()
    for _ in range(_ROUNDS):
        arriving = np.full(len(targets), _SLACK, np.float32)
        for i in range(len(sources)):
            total = np.float32(_SLACK)
            for link in range(starts[i], starts[i + 1]):
                total += kernel[link] * v[ends[link]]
            u[i] = own = sources[i, MASS] / total
            for link in range(starts[i], starts[i + 1]):
                arriving[ends[link]] += kernel[link] * own
        v = targets[:, MASS] / arriving
    onward, back = np.zeros((len(u), 3), np.float32), np.zeros((len(v), 3), np.float32)
    for i in range(len(sources)):
        for link in range(starts[i], starts[i + 1]):
            j = ends[link]
            mass = u[i] * kernel[link] * v[j]
            for axis in (X, Y):
                moved = mass * (targets[j, axis] - sources[i, axis])
                onward[i, axis] += moved
                back[j, axis] -= moved
            onward[i, MASS] += mass
            back[j, MASS] += mass
    return onward, back


@numba.njit(fastmath=True, error_model="numpy")
def _links(
    sources: np.ndarray, targets: np.ndarray, expected: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sparse kernel by rows: where each source's links start, their targets and values."""
    starts, count = np.zeros(len(sources) + 1, np.uint32), 0
    ends = np.empty(len(sources) * _MEAN_LINKS, np.uint32)
    kernel = np.empty(len(ends), np.float32)
    reach, scale = np.float32(_REACH_SIGMAS * sigma), np.float32(0.5 / sigma**2)
    xs, ys = targets[:, X].copy(), targets[:, Y].copy()
    for i in range(len(sources)):
        x, y = sources[i, X] + expected[i, X], sources[i, Y] + expected[i, Y]
        for j in range(np.searchsorted(ys, y - reach), np.searchsorted(ys, y + reach)):
            if abs(xs[j] - x) > reach:
                continue
            cost = scale * ((xs[j] - x) ** 2 + (ys[j] - y) ** 2)
            for feature in range(FEATURES, sources.shape[1]):
                cost += (sources[i, feature] - targets[j, feature]) ** 2
            if cost < _MOST_COST and count < len(ends):
                ends[count], kernel[count] = j, np.exp(-cost)
                count += 1
        starts[i + 1] = count
    return starts, ends, kernel
