"""The one test by which a recording counts as repeating.

The statistic is the correlation r between the signal's changes and its changes one period later.
The null hypothesis is that the true correlation is no more than `TOLERATED`, which holds for noise
of any colour, for drift and for motion that wanders. Under it, r·√(ν / (1 − r²)) follows Student's
t. The degrees of freedom ν come from the signal's own autocorrelation by Bartlett's formula, so a
rich picture needs fewer cycles than a smooth curve.

The periodicity score is −log₁₀ of the least p-value, after Bonferroni's correction for every look
that could have been taken: at each signal, period, time scale and stretch, and by either clock. One
clock is steady. The other is a tracked phase, for which each cycle's length is a further look.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from slowframe.templates.signals.filters import (
    lagged_products,
    period_means,
    pooled,
    resampled,
    smoothed,
)
from slowframe.templates.signals.fourier import TURN

LEAST_SCORE = 2
"""A p-value of 1%. `slowframe benchmark suite=false_alarms` measures the real rate."""
SURE_SCORE = 5
"""Beyond this, a higher score only tells of a longer clip."""
TOLERATED = 0.15
"""Real footage is never quite random, and a long clip would make any trace significant."""
_NO_EVIDENCE, _CLOCKS = -9.0, 2
_SAMPLES_A_CYCLE = (5, 12, 32)  # coarse scales see through noise; fine ones see detail
_PERIODS_AN_OCTAVE = 3  # that a correlation tells apart, since its peaks are that wide
_TEMPO = 0.1  # how far a stretch's own period may lie from the one that is tested
_STRETCH_CYCLES = 3  # the shortest stretch; each further length is three times the last
_LOUD_PERCENTILE = 70  # larger changes are cut to this size, so that a few jolts cannot decide
_MOST_CUT = 5  # but by no more than this, or the quiet between spikes would count as much as they


def periodicity_score(
    signal: np.ndarray, period: float, signals: float, phase_rad: np.ndarray | None = None
) -> float:
    """For an evenly sampled (N, D) signal, one of so many, by the steady clock or by a phase."""
    if phase_rad is None:
        factors = {max(1, round(period / samples)) for samples in _SAMPLES_A_CYCLE}
        scales = [(pooled(signal, factor), period / factor) for factor in sorted(factors)]
        coarse, lag = scales[-1]
        if lag > 4:
            scales.append((coarse[1:] + coarse[:-1], lag))
        p_values = [min(_by_stretch(*scale), default=np.inf) for scale in scales]
    else:
        p_values = list(_along(signal, phase_rad))
    octaves = max(1.0, np.log2(len(signal) / 4))
    looks = signals * octaves * _CLOCKS * max(len(p_values), 1)
    return float(max(-np.log10(max(min(p_values, default=np.inf), 1e-300) * looks), _NO_EVIDENCE))


def _by_stretch(signal: np.ndarray, period: float) -> Iterator[float]:
    """For stretches of each length, the least p-value times its looks within an octave.

    The whole signal gets half of the chances, thirds of it a quarter, and so on.
    """
    near = np.arange(int(period * (1 - _TEMPO) + 0.5), int(period * (1 + _TEMPO) + 0.5) + 1)
    # A short period is often nearer to a whole lag at one of its multiples.
    multiples = period * np.arange(1, max(2, 16 // period + 1))
    nearest = multiples[np.abs(multiples - np.rint(multiples)).argmin()]
    lags, count = np.unique([*near, round(nearest)]).clip(2), len(signal) - 1
    if not len(lags := lags[lags <= 0.6 * count]):
        return
    products, lengths = _Products(signal, period, lags), [count]
    while lengths[-1] / 3 >= _STRETCH_CYCLES * max(period, 6):
        lengths.append(lengths[-1] // 3)
    shares = 0.5 ** np.arange(len(lengths))
    for length, share in zip(lengths, shares / shares.sum()):
        first = np.linspace(0, count - length, 2 * count // length - 1).astype(int)
        yield _PERIODS_AN_OCTAVE * len(first) / share * products.p_value(first, first + length)


def _along(signal: np.ndarray, phase_rad: np.ndarray) -> Iterator[float]:
    """The same at each time scale, with every cycle made equally long."""
    known = np.flatnonzero(np.isfinite(phase_rad))
    turns = phase_rad[known] / TURN
    cycles = turns[-1] - turns[0]
    period, looks = len(known) / cycles, float(_PERIODS_AN_OCTAVE) ** np.clip(cycles - 1, 1, 500)
    for samples in (n for n in _SAMPLES_A_CYCLE if n <= max(6, 1.5 * period)):
        places = np.interp(np.arange(turns[0], turns[-1], 1 / samples), turns, known)
        even = resampled(
            smoothed(signal, period / samples / 3) if period > samples else signal, places
        )
        if len(even) > samples + 2:
            whole = np.array([0]), np.array([len(even) - 1])
            yield looks * _Products(even, samples, np.array([samples])).p_value(*whole)


class _Products:
    """Running sums of the products of a signal's changes, so that any stretch is cheap to test."""

    def __init__(self, signal: np.ndarray, period: float, lags: np.ndarray) -> None:
        self._lags, block = lags, max(round(period), 2)
        band = lagged_products(_changes(signal, period), lags[-1]).astype(float)
        energies = np.zeros_like(band)  # what each product would be for equal changes
        for lag in range(1, band.shape[1]):
            energies[:-lag, lag] = (band[:-lag, 0] + band[lag:, 0]) / 2
        self._products, self._energies = _running(band), _running(energies)
        self._squares, self._energy_squares = _running(band**2), _running(energies**2)
        # Bartlett's variance of a sum of products, from sums over one period at the shorter lags.
        # The lags near the period are what is being tested, so they are no measure of chance.
        ends = np.minimum(np.arange(len(band)) + block, len(band))
        self._short = slice(1, round(0.75 * block) + 1)
        self._scatter, self._scale = (
            _running(np.square(sums[ends, self._short] - sums[:-1, self._short]).sum(axis=1))
            for sums in (self._products / block**0.5, self._energies / block)
        )

    def p_value(self, first: np.ndarray, last: np.ndarray) -> float:
        """The least among these stretches and the lags, without any correction."""

        def total(running: np.ndarray) -> np.ndarray:
            return running[last] - running[first] + 1e-30

        energies, squares = total(self._energies), total(self._energy_squares)
        curve = ((total(self._products) - 1e-30) / energies)[:, 1:]
        # Motion that merely goes on is like itself at every lag. A cycle is unlike itself first.
        floor = np.minimum.accumulate(curve, axis=1).clip(0, 1 - 1e-9)
        r = ((curve - floor) / (1 - floor))[:, self._lags - 1].clip(-1 + 1e-9, 1 - 1e-9)
        # Kish's count of the pairs that carry weight: a few spikes are few, whatever the gaps.
        pairs = (energies**2 / squares)[:, self._lags]
        directions = squares[:, self._short].sum(1) / total(self._squares)[:, self._short].sum(1)
        signs = pairs * directions[:, None]
        freedom = np.minimum(pairs * (total(self._scale) / total(self._scatter))[:, None], signs)
        excess = ((r - TOLERATED) / (1 - TOLERATED)).clip(0)
        p = stdtr(freedom, -excess * np.sqrt(freedom / (1 - excess**2)))
        # Changes of one size, such as a switch's, agree at least as often as tossed coins do.
        return float(np.nan_to_num(np.maximum(p, 0.5 ** signs.clip(0, 1000)), nan=1).min())


def _changes(signal: np.ndarray, period: float) -> np.ndarray:
    """From each sample to the next, less the trend over a period, and with the largest cut back."""
    steps = np.diff(signal, axis=0).astype(np.float32, copy=False)
    steps -= period_means(steps, min(period * np.ceil(8 / period), len(steps) - 1))
    sizes = np.sqrt(np.einsum("nd,nd->n", steps, steps))
    loud = max(np.percentile(sizes, _LOUD_PERCENTILE), sizes.max() / _MOST_CUT) + 1e-30
    return steps / np.maximum(sizes, loud)[:, None]


def _running(values: np.ndarray) -> np.ndarray:
    """Cumulative sums from a first row of zeros, so that any stretch's sum is one difference."""
    return np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
