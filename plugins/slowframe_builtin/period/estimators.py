"""Period estimators for (N, D) signals."""

from typing import Annotated

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import shortest_path

from slowframe.bounds import real
from slowframe.errors import BadInput
from slowframe.templates.signals.filters import principal_components
from slowframe_builtin.period.autocorrelation import rank_periods
from slowframe_builtin.period.peaks import first_strong_peak

_ISOMAP_NEIGHBOURS = 10  # the usual choice; the paper names none
_ISOMAP_MOST_SAMPLES = 1500  # a few seconds of shortest paths


class Autocorrelation:
    """In a band that scales with the period, of all channels together and of each alone."""

    def __call__(self, signal: np.ndarray) -> float | None:
        return next((period for period, _ in rank_periods(signal)), None)

    def candidates(self, signal: np.ndarray) -> list[tuple[float, float]]:
        """Each period that was considered, and the autocorrelation there."""
        return rank_periods(signal)


class McLeod:
    """The paper's: McLeod and Wyvill's pitch method on a one-dimensional ISOMAP of the signal.

    ISOMAP is quadratic, so it sees the first 1,500 samples.
    """

    def __call__(self, signal: np.ndarray) -> float | None:
        part = signal[:_ISOMAP_MOST_SAMPLES]
        line = part[:, 0] - part.mean() if part.shape[1] == 1 else isomap(part)
        peak = first_strong_peak(normalized_square_difference(line), 0.53 * len(line))
        return peak[0] if peak else None


class Spectral:
    """The strongest line in the channels' summed spectrum, or its weaker fundamental."""

    def __call__(self, signal: np.ndarray) -> float | None:
        count, length = len(signal), 16 * len(signal)
        trend = np.polynomial.polynomial.polyvander(np.linspace(-1, 1, count), 1)
        compact = principal_components(signal - signal.mean(axis=0), 32).astype(float)
        compact -= trend @ np.linalg.lstsq(trend, compact, rcond=None)[0]
        spectrum = np.fft.rfft(compact * np.hanning(count)[:, None], length, axis=0)
        power = np.square(np.abs(spectrum)).sum(axis=1)
        lines = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
        lines = lines[lines >= 1.8 * length / count]
        if not len(lines):
            return None
        # Drift's power falls with frequency, so a line is measured against that slope.
        best = lines[np.argmax(power[lines] * lines)]
        for order in (3, 2):
            below = lines[np.abs(lines * order - best) < 0.5 * order * length / count]
            floor = np.median(power[best // (2 * order) : best])
            if len(below) and power[below].max() > max(0.04 * power[best], 8 * floor):
                return float(order * length / best)
        return float(length / best)


class Given:
    exact = True

    def __init__(self, frames: Annotated[float, real(2, 1e9)] | None) -> None:
        if frames is None:
            raise BadInput("period=given needs the period; add period.frames=NUMBER.")
        self._frames = frames

    def __call__(self, signal: np.ndarray) -> float:
        return self._frames


def isomap(points: np.ndarray) -> np.ndarray:
    """The first coordinate of classical scaling on distances along the graph of near neighbours.

    Successive samples are linked too, so exact repeats cannot split it.
    """
    centred = points.astype(float) - points.mean(axis=0)
    gram = centred @ centred.T
    distances = np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0)) + 1e-9
    reach = np.sort(distances, axis=1)[:, min(_ISOMAP_NEIGHBOURS, len(points) - 1)]
    linked = (distances <= reach[:, None]) | np.eye(len(points), k=1, dtype=bool)
    graph = np.where(linked, np.maximum(distances, 1e-7), 0)
    squared = shortest_path(graph, "D", directed=False) ** 2
    squared -= squared.mean(axis=0)
    squared -= squared.mean(axis=1, keepdims=True)
    return eigh(-squared / 2, subset_by_index=[len(points) - 1] * 2)[1][:, 0]


def normalized_square_difference(line: np.ndarray) -> np.ndarray:
    """n(τ) = 2·Σ x(t)·x(t + τ) / Σ (x(t)² + x(t + τ)²), on [−1, 1]."""
    products = np.correlate(line, line, "full")[len(line) - 1 :]
    energy = np.cumsum(line**2)[::-1] + np.cumsum(line[::-1] ** 2)[::-1]
    return 2 * products / (energy + 1e-30)
