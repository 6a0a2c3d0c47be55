"""The one test by which a recording counts as repeating.

The statistic is the correlation r between the signal's changes and its changes one period later.
The null hypothesis is that the true correlation is no more than `TOLERATED`, which holds for noise
of any colour, for drift and for motion that wanders. Under it, r·√(ν / (1 − r²)) follows Student's
t. The degrees of freedom ν come from the signal's own autocorrelation by Bartlett's formula, so a
rich picture needs fewer cycles than a smooth curve.

The periodicity score is −log₁₀ of the p-value after Bonferroni's correction for all the looks that
were taken. "One period later" is read in two ways, and the better counts: at a steady rate, or
along the tracked phase, which is charged for its freedom to bend.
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
TOLERATED = 0.15
"""Real footage is never quite random, and a long clip would make any trace significant."""
_NO_EVIDENCE = -9.0
_SAMPLES_PER_CYCLE = (4, 6, 12, 24, 48)  # coarse scales see through noise; fine ones see detail
_TEMPO = 0.1  # how far a stretch's own period may lie from the one that is tested
_DISTINCT_LAGS = 3  # within that range; more lags than this are too alike to count as looks
_STRETCH_CYCLES = 3  # the shortest stretch; each further length is three times the last
_LOOKS_PER_CYCLE = 10**0.5  # a tracked phase chooses among about three places for each cycle
_LOUD_PERCENTILE = 70  # larger changes are cut to this size, so that a few jolts cannot decide
_MOST_CUT = 5  # but by no more than this, or the quiet between spikes would count as much as they


def steady_score(signal: np.ndarray, period: float, views: float = 1) -> float:
    """For an evenly sampled (N, D) signal, one of so many views, in its best stretch."""
    factors = {max(1, round(period / samples)) for samples in _SAMPLES_PER_CYCLE}
    p_values = [p for f in factors for p in _by_stretch(pooled(signal, f), period / f)]
    periods_in_reach = max(1.0, np.log(len(signal) / 4) / (2 * _TEMPO))
    return _score(p_values, views * len(factors) * periods_in_reach)


def tracked_score(signal: np.ndarray, phase_rad: np.ndarray, views: float = 1) -> float:
    """For the same signal, resampled so that each cycle of its phase takes equally long."""
    known = np.flatnonzero(np.isfinite(phase_rad))
    turns = phase_rad[known] / TURN
    cycles, p_values = turns[-1] - turns[0], []
    period = len(known) / cycles
    for samples in (n for n in _SAMPLES_PER_CYCLE[1:-1] if n <= max(6, 1.5 * period)):
        places = np.interp(np.arange(turns[0], turns[-1], 1 / samples), turns, known)
        source = smoothed(signal, period / samples / 3) if period > samples else signal
        straight = resampled(source, places)
        if len(straight) > samples + 2:
            whole = np.array([0]), np.array([len(straight) - 1])
            p_values.append(_Products(straight, samples, np.array([samples])).p_value(*whole))
    # One channel cannot tell where it is in its cycle from how high it is, so it bends more freely.
    bends = cycles - (signal.shape[1] > 1)
    return _score(p_values, views) - bends * float(np.log10(_LOOKS_PER_CYCLE))


def _score(p_values: list[float], looks: float) -> float:
    return float(-np.log10(max(min(p_values), 1e-300) * looks)) if p_values else _NO_EVIDENCE


def _by_stretch(signal: np.ndarray, period: float) -> Iterator[float]:
    """The corrected p-value of the best stretch of each length."""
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
    for length in lengths:
        first = np.linspace(0, count - length, 2 * count // length - 1).astype(int)
        looks = len(first) * len(lengths) * min(len(lags), _DISTINCT_LAGS)
        yield looks * products.p_value(first, first + length)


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
        excess = np.tanh(np.arctanh(r) - np.arctanh(TOLERATED))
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
