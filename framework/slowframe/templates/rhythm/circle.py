"""Tralie and Berger's phase: sliding windows, a scale from persistence, the Laplacian."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from slowframe.contracts import PersistenceBackend

_EIGENVECTORS, _SIMILAR_CROSSINGS = 10, 0.2  # both are the paper's


@dataclass(frozen=True)
class Circle:
    """A phase for each window, unwrapped and rising on the whole, and how it was found."""

    phase_rad: np.ndarray
    diagram: np.ndarray
    sigma: float
    eigenvectors: np.ndarray


@dataclass(frozen=True)
class CircleFinder:
    persistence: PersistenceBackend
    alpha: float = 0.5
    weighted: bool = True
    landmarks: int = 200

    def __call__(
        self,
        signal: np.ndarray,
        window: int,
        period: float | None = None,
        like: Circle | None = None,
    ) -> Circle | None:
        """None where the windows form no loop. `like` lends its scale, to save a second diagram.

        Without `period` this is the paper. With it, the Laplacian is normalised, and the pair of
        eigenvectors is the one that turns at that period.
        """
        distances = window_distances(signal, window)
        if like is None:
            chosen = farthest_points(distances, self.landmarks)
            diagram = self.persistence(distances[np.ix_(chosen, chosen)])
            if not len(diagram):
                return None
            birth, death = diagram[np.argmax(diagram[:, 1] - diagram[:, 0])]
            sigma = float(self.alpha * birth + (1 - self.alpha) * death)
        else:
            diagram, sigma = like.diagram, like.sigma
        _, vectors = laplacian_eigenmap(
            adjacency(distances, sigma, self.weighted), period is not None
        )
        pair = pair_by_crossings(vectors) if period is None else pair_by_rate(vectors, period)
        return Circle(circular_phase(pair), diagram, sigma, pair)


def window_distances(signal: np.ndarray, window: int) -> np.ndarray:
    """Distances between windows of `window` samples, each centred and scaled to unit length.

    They are sums along the diagonals of the Gram matrix, so no window is ever built.
    """
    centred = signal - signal.mean(axis=0)
    gram = (centred @ centred.T).astype(float)
    count = len(signal) - window + 1
    products = sum(
        (gram[i : i + count, i : i + count] for i in range(1, window)), gram[:count, :count]
    )
    if window > 1:  # take off each window's own mean frame
        sums = np.pad(gram.cumsum(axis=0).cumsum(axis=1), (1, 0))
        boxes = sums[window:, window:] - sums[:count, window:] - sums[window:, :count]
        products = products - (boxes + sums[:count, :count]) / window
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-20))
    distances = np.sqrt(np.maximum(2 - 2 * products / np.outer(lengths, lengths), 0))
    np.fill_diagonal(distances, 0)
    return (distances + distances.T) / 2


def farthest_points(distances: np.ndarray, count: int) -> list[int]:
    """Landmarks that cover the cloud evenly. Exact repeats of a point are never both taken."""
    chosen, gap = [0], distances[0].copy()
    while len(chosen) < count and gap.max() > 1e-3:
        chosen.append(int(gap.argmax()))
        gap = np.minimum(gap, distances[chosen[-1]])
    return chosen


def adjacency(distances: np.ndarray, sigma: float, weighted: bool) -> np.ndarray:
    """exp(−d² / 2σ²), or else 1 within σ; no point is its own neighbour."""
    near = np.exp(-(distances**2) / (2 * sigma**2)) if weighted else 1.0 * (distances <= sigma)
    np.fill_diagonal(near, 0)
    return near


def laplacian_eigenmap(near: np.ndarray, normalized: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The smallest eigenvalues of L = D − A after the first, and their vectors as columns."""
    degree = near.sum(axis=1)
    mass = np.diag(degree + 1e-9) if normalized else None
    return eigh(
        np.diag(degree) - near, mass, subset_by_index=(1, min(_EIGENVECTORS, len(near) - 1))
    )


def pair_by_crossings(vectors: np.ndarray) -> np.ndarray:
    """Of neighbours whose zero crossings agree within 20%, the pair with the fewest."""
    crossings = (np.diff(np.signbit(vectors), axis=0)).sum(axis=0)
    more = np.maximum(crossings[:-1], crossings[1:])
    fewer = np.minimum(crossings[:-1], crossings[1:])
    similar = (more - fewer <= _SIMILAR_CROSSINGS * more) & (fewer > 0)
    first = int(np.argmin(np.where(similar, more + fewer, np.inf)))
    return vectors[:, first : first + 2]


def pair_by_rate(vectors: np.ndarray, period: float) -> np.ndarray:
    """The pair that turns most steadily at about one turn a period."""
    best, pair = -np.inf, vectors[:, :2]
    for second in range(1, vectors.shape[1]):
        for first in range(second):
            point = vectors[:, first] + 1j * vectors[:, second]
            step = np.vdot(point[:-1], point[1:]) / np.vdot(point, point)
            speed = abs(np.angle(step)) * period / (2 * np.pi)
            fit = abs(step.imag) / np.sin(2 * np.pi / max(period, 4)) / max(speed, 1e-3)
            if (score := min(fit, 1) - abs(np.log(max(speed, 1e-3))) - 0.01 * second) > best:
                best, pair = score, vectors[:, [first, second]]
    return pair


def circular_phase(pair: np.ndarray) -> np.ndarray:
    phase = np.unwrap(np.arctan2(pair[:, 1], pair[:, 0]))
    return phase if phase[-1] >= phase[0] else -phase
