"""Which multiple of a period is one cycle, decided by persistent homology.

A cycle traces one closed loop through the space of sliding windows. Take a few windows, spread
evenly over a supposed period. If it is too short, they form an open arc, which closes late or
never. If it is too long, they go round twice in wide steps, and the loop is born late. So the true
period gives the loop that persists longest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import toeplitz

from slowframe.contracts import PersistenceBackend
from slowframe.templates.rhythm.phase import Track
from slowframe.templates.signals.filters import without_drift
from slowframe.templates.signals.fourier import TURN

_WINDOWS, _LEAST_ALTERNATION = 16, 0.02
_ORDERS = np.arange(1, 13) / 2  # the harmonics of two periods
_SMOOTHING = 0.1  # of the period; it rounds a spike into a loop that a few windows can follow
_LEAST_CYCLES, _SHORTEST = 2, 2.5  # a rival takes so many cycles, of so many samples


def one_loop(
    signals: Sequence[np.ndarray],
    track: Track,
    lamps: Sequence[float],
    multiples: Sequence[float],
    persistence: PersistenceBackend,
) -> float:
    """The one of `multiples` of the track's period over which the first signal closes one loop.

    What is left of a lamp may close one too, so the others must show that alternate cycles differ.
    """
    least, most = _SHORTEST / track.period, track.cycles / _LEAST_CYCLES
    if len(rivals := sorted({1.0, *(m for m in multiples if least <= m <= most)})) == 1:
        return 1
    powers, *others = (_powers(signal, track, lamps) for signal in signals)
    powers[::2] *= all(other[::2].sum() > _LEAST_ALTERNATION * other.sum() for other in others)
    powers *= np.exp(-np.square(TURN * _SMOOTHING * _ORDERS))

    def lifetime(multiple: float) -> float:
        """Windows of the mean cycle are as far apart as its autocorrelation says."""
        turns = np.arange(_WINDOWS) * multiple / _WINDOWS
        squares = 2 * (1 - np.cos(TURN * np.outer(turns, _ORDERS))) @ powers
        diagram = persistence(toeplitz(np.sqrt(squares / (powers.sum() + 1e-30))))
        return float(np.max(diagram[:, 1] - diagram[:, 0], initial=0))

    return max(rivals, key=lambda multiple: (lifetime(multiple), multiple == 1))


def _powers(signal: np.ndarray, track: Track, lamps: Sequence[float]) -> np.ndarray:
    """At each of `_ORDERS` times the phase, less the power midway between, which is chance.

    What lies at the rate of a lamp of these periods is left out.
    """
    known = np.flatnonzero(track.regular)
    steady = without_drift(signal, 2 * track.period)[known] * np.hanning(len(known) + 2)[1:-1, None]
    orders = np.arange(1, 2 * len(_ORDERS) + 2) / 4
    waves = np.exp(1j * np.outer(orders, track.phase_rad[known]))
    powers = np.square(np.abs(waves @ steady)).sum(axis=1)
    lit = track.period * np.outer(1 / np.array(lamps), [1, 2]).reshape(-1, 1)
    powers[(np.abs(lit - orders) < 1.2 / track.cycles).any(axis=0) & (orders % 1 > 0)] = 0
    excess = powers[1::2] - powers[:-1:2] - powers[2::2]
    # With few cycles a whole harmonic spills between too, so only the halves are held to that.
    powers = np.where(_ORDERS % 1 > 0, excess.clip(0), powers[1::2])
    return powers * (max(track.period / 2, 1.1) > _ORDERS)  # higher ones are aliased
