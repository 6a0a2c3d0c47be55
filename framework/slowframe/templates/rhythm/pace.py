"""Following a rhythm through a change of pace, by stretching time until the pace is even."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from slowframe.templates.rhythm.phase import Track, pooling_factor
from slowframe.templates.signals.filters import (
    band_passed,
    local_correlation,
    pooled,
    resampled,
    runs,
    smoothed,
)

_WIDEST_CHANGE = 2.3  # as a factor either way; beyond it, this is another motion
_TRACKED_CHANGE = 1.2  # tracking follows so much by itself
_NEARLY_AS_HIGH = 0.9  # the first peak with this share of the highest is the period
_CLEAR = 0.6  # a window that correlates less than this has no pace to tell


def at_its_own_pace(
    signal: np.ndarray,
    present: np.ndarray,
    period: float,
    find: Callable[[np.ndarray, np.ndarray, float], Track | None],
) -> Track | None:
    """What `find` makes of the signal in stretched time, or None if the pace is even anyway."""
    periods = _local_periods(signal, period)
    if periods is None or periods.max() < _TRACKED_CHANGE * periods.min():
        return None
    longest, samples = float(periods.max()), np.arange(len(signal))
    times = np.cumsum(longest / periods) - longest / periods[0]
    places = np.interp(np.arange(int(times[-1]) + 1), times, samples)
    track = find(resampled(signal, places), present[np.rint(places).astype(int)], longest)
    if track is None:
        return None
    phase_rad = np.full(len(signal), np.nan)
    for part in runs(np.isfinite(track.phase_rad)):
        inside = slice(*np.searchsorted(times, [part.start, part.stop]))
        phase_rad[inside] = np.interp(samples[inside], places[part], track.phase_rad[part])
    regular = track.regular[times.astype(int)] & np.isfinite(phase_rad)
    return replace(track, phase_rad=phase_rad, regular=regular)


def _local_periods(signal: np.ndarray, period: float) -> np.ndarray | None:
    """For each sample, from the autocorrelation in a window of two cycles."""
    factor = pooling_factor(period)
    usual = period / factor
    coarse = band_passed(smoothed(pooled(signal, factor), usual / 12), usual)
    lags = int(min(_WIDEST_CHANGE * usual, len(coarse) / 3)) + 1
    at = np.arange(0, len(coarse), max(2, round(usual / 3)))
    curves = local_correlation(coarse, lags + 1, round(2 * max(usual, 8)), at)
    inner = curves[:, 1:-1]
    tops = (inner > curves[:, :-2]) & (inner >= curves[:, 2:])
    tops &= (np.minimum.accumulate(inner, axis=1) < 0.1) & (np.arange(1, lags + 1) > 3)
    heights = np.where(tops, inner, 0)
    found = 1 + (heights >= _NEARLY_AS_HIGH * heights.max(axis=1, keepdims=True)).argmax(axis=1)
    clear = (heights.max(axis=1) > _CLEAR) & (found >= usual / _WIDEST_CHANGE)
    if clear.sum() < max(6, len(clear) / 2) or usual < 6:
        return None
    steady = median_filter(found[clear], 7, mode="mirror")
    return factor * np.interp(np.arange(len(signal)) / factor, at[clear], steady)
