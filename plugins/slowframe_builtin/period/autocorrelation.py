"""Where, and at what period, a signal resembles itself: autocorrelation of all channels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowframe.templates.signals.filters import band_passed, local_correlation, pooled, smoothed
from slowframe_builtin.period.comb import lone_line, simplest_period

_NEARLY_AS_HIGH = 0.88  # McLeod's k: the first peak with this share of the highest is the period
_CHANCE = 0.2  # the peak that noise reaches in one window, which earns no vote
_SAME_PERIOD = 0.2  # as a logarithm; a person's pace wanders this much
_HOP = 8  # samples between windows, a sixth of their length
_DIVISORS = range(2, 6)
_SHORTEST_DIVIDED = 8  # samples; shorter periods are told from their multiples by a comb
_FINE_SAMPLES = 96  # a period; enough to see a narrow spike in a fifth of it


class _Scale(NamedTuple):
    """One look at the signal. All but `factor` count pooled samples."""

    factor: int
    sigma: float
    shortest: float
    longest: int
    window: int


@dataclass(frozen=True)
class Candidate:
    period: float
    clarity: float
    """The autocorrelation at the period, where the signal repeats."""


def peaks(curve: np.ndarray) -> list[tuple[float, float]]:
    """(lag, height) of each maximum that follows a dip, read between the samples.

    Whole lags miss a fractional period and may hit its multiple, so the top of each peak has to be
    inferred. Every peak has the shape of the one at lag 0: round for smooth motion, a tent or a
    cusp for something thin and fast.
    """
    lowest = np.minimum.accumulate(curve)
    tops = (curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]) & (curve[1:-1] > 0)
    lags = np.flatnonzero(tops & (lowest[1:-1] < 0.1)) + 1
    if not len(lags):
        return []
    level = max(curve[lags].max(), curve[1] + 1e-3)  # lag 0 without its noise
    bend = (level - curve[2]) / (level - curve[1])
    sinusoid = max(2 + 2 * curve[1] / level, 2.2)
    floor = lowest[lags[-1]] - 0.1 * level
    before, top, after = (curve[lags + step] for step in (-1, 0, 1))
    round_miss = (after - before) / (2 * (2 * top - before - after))
    tent_miss = (after - before) / (2 * (top - np.minimum(before, after)))
    low, high = np.sort(np.maximum([before - floor, after - floor], 0.05 * level), axis=0)
    heights = [
        floor + (top - floor) * np.sqrt(high / low),
        top + np.abs(after - before) / 2,
        top + round_miss * (after - before) / 4,
    ]
    shares = [np.interp(bend, [1.4, 2, sinusoid], row) for row in np.eye(3)]
    misses = np.dot(shares, [tent_miss, tent_miss, round_miss])
    return list(zip((lags + misses).tolist(), np.minimum(np.dot(shares, heights), 1).tolist()))


def first_strong_peak(curve: np.ndarray, longest: float) -> tuple[float, float] | None:
    """McLeod's choice: the first peak that is nearly as high as the highest."""
    found = [peak for peak in peaks(curve) if peak[0] <= longest]
    highest = max((height for _, height in found), default=0)
    return next((peak for peak in found if peak[1] >= _NEARLY_AS_HIGH * highest), None)


class _Votes(NamedTuple):
    """For each window at each scale: its period, peak and time, and what its scale can see."""

    period: np.ndarray
    height: np.ndarray
    time: np.ndarray
    factor: np.ndarray
    longest: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        return np.maximum(self.height - _CHANCE, 0) ** 2 * self.factor

    def median(self, values: np.ndarray, group: np.ndarray) -> float:
        order = np.argsort(values[group])
        weights = np.cumsum(self.weight[group][order])
        return float(values[group][order][np.searchsorted(weights, weights[-1] / 2)])

    def support(self, group: np.ndarray) -> float:
        """At the group's best scale, since most periods are within reach of two."""
        scales = np.unique(self.longest[group])
        return max((self.weight[group & (self.longest == s)].sum() for s in scales), default=0.0)

    def fundamental(self, group: np.ndarray) -> np.ndarray:
        """A fine scale sees a strong harmonic alone. One that sees a multiple overrules it."""
        found, height = self.median(self.period, group), self.median(self.height, group)
        during = (self.time >= self.time[group].min()) & (self.time <= self.time[group].max())
        for multiple in (2, 3, 4):
            able = self.longest[self.longest > 1.08 * multiple * found]
            judges = during & (self.longest == able.min(initial=np.inf))
            longer = judges & _near(self.period, multiple * found, 1.5 * _SAME_PERIOD / multiple)
            outvoted = self.support(longer) > self.support(judges & _near(self.period, found))
            if outvoted and self.median(self.height, longer) > 0.7 * height:
                return self.fundamental(longer)
        return group


def rank_periods(signal: np.ndarray) -> list[Candidate]:
    """Up to four distinct periods, the best supported first; more cycles count as more support.

    Short windows at several time scales each vote for a period, so the motion may change its speed
    and need not fill the clip.
    """
    rows = [vote for scale in _scales(len(signal)) for vote in _votes(signal, scale)]
    votes = _Votes(*np.array(rows).reshape(-1, len(_Votes._fields)).T)
    ranked: list[Candidate] = []
    free = votes.weight > 0
    while free.any() and len(ranked) < 4:
        centres = np.exp(np.unique(np.round(np.log(votes.period[free]) * 20)) / 20)
        groups = [free & _near(votes.period, centre) for centre in centres]
        best = groups[np.argmax([votes.support(g) / c**0.35 for g, c in zip(groups, centres)])]
        group = votes.fundamental(best)
        free &= ~(best | group)
        period = votes.median(votes.period, group)
        if not ranked:
            centres = np.percentile(votes.time[group], [15, 50, 85], method="nearest")
            period = lone_line(signal) or simplest_period(
                signal, _shortest_repeat(signal, period), centres
            )
        if not any(_near(period, other.period) for other in ranked):
            ranked.append(Candidate(period, votes.median(votes.height, group)))
    return ranked


def _shortest_repeat(signal: np.ndarray, period: float) -> float:
    """A fraction of the period, if the signal repeats about as well after that.

    A coarse scale sees noise less and narrow spikes worse, so it may prefer two or three cycles.
    """
    if not (divisors := [n for n in _DIVISORS if period / n >= _SHORTEST_DIVIDED]):
        return period
    factor = max(1, int(period / _FINE_SAMPLES))
    lag = period / factor
    fine = band_passed(smoothed(pooled(signal, factor), 1.5 * lag / _FINE_SAMPLES), lag / 2)
    at = np.arange(0, len(fine), round(lag / 2))
    # Long windows see through noise, and short ones through a change of pace, if they are clear.
    for cycles, least in ((24, 0), (1, 0.7)):
        curves = local_correlation(fine, int(1.08 * lag) + 1, round(cycles * lag), at)
        curves -= np.minimum.accumulate(curves, axis=1).clip(0)
        whole, *parts = (
            curves[:, int(0.94 * lag / n) : int(1.06 * lag / n) + 2].max(axis=1)
            for n in (1, *divisors)
        )
        weights, best = whole.clip(0) ** 2, np.max(parts, axis=0)
        if whole.mean() > least and weights @ best > 0.85 * (weights @ whole):
            support = [weights @ (part >= _NEARLY_AS_HIGH * best) for part in parts]
            return period / max(n for n, s in zip(divisors, support) if s >= 0.7 * max(support))
    return period


def _scales(length: int) -> Iterator[_Scale]:
    yield _Scale(1, 2.5, 2.5, 14, 24)
    yield _Scale(1, 6, 2.5, 30, 48)
    factor = 2
    while length // factor >= 26:
        yield _Scale(factor, 6, 6, 30, 48)
        factor *= 2


def _votes(signal: np.ndarray, scale: _Scale) -> Iterator[tuple[float, float, float, int, int]]:
    coarse = band_passed(pooled(signal, scale.factor), scale.sigma)
    at = np.arange(min(_HOP // 2, len(coarse) // 2), len(coarse), _HOP)
    longest = min(scale.longest, 0.53 * len(coarse))
    for time, curve in zip(at, local_correlation(coarse, scale.longest + 1, scale.window, at)):
        if (peak := first_strong_peak(curve, longest)) and peak[0] >= scale.shortest:
            factor = scale.factor
            yield peak[0] * factor, peak[1], time * factor, factor, scale.longest * factor


def _near(periods: np.ndarray | float, period: float, within: float = _SAME_PERIOD) -> np.ndarray:
    return np.abs(np.log(periods / period)) < within
