"""Time stretched so that a rhythm which changes its pace keeps an even one."""

import numpy as np

from slowframe.templates.rhythm.phase import Track, find_phases
from slowframe.templates.rhythm.recipe import CircleRecipe
from slowframe.templates.signals.filters import (
    principal_components,
    resampled,
    runs,
    smoothed,
    without_drift,
)
from slowframe.templates.signals.views import View

_WIDEST_CHANGE = 2.4  # as a factor; beyond it, this is another motion
_FAR_LESS = 0.6  # stretching must leave under this share of what did not repeat
_TRACKED_CHANGE = 1.3  # tracking follows so much by itself


def at_its_own_pace(
    view: View, present: np.ndarray, period: float, parts: CircleRecipe, steady: bool
) -> Track | None:
    """Tracked in the clip's own time, or in stretched time if the cycles are far more alike so."""
    how = parts.find_circle, parts.window
    track = find_phases(view.signal, present, period, *how)
    if steady or (places := _even_places(view.compact, period)) is None:
        return track
    slowest = parts.period(resampled(view.compact, places))
    if not slowest or not 1 / _WIDEST_CHANGE < slowest / period < _WIDEST_CHANGE:
        return track
    even = find_phases(resampled(view.signal, places), present[places.astype(int)], slowest, *how)
    left = 1 - (track.repeating_share if track else 0)
    better = even is not None and 1 - even.repeating_share < _FAR_LESS * left
    return _in_true_time(even, places, len(present)) if even and better else track


def _even_places(signal: np.ndarray, period: float) -> np.ndarray | None:
    """Where to sample the signal for an even pace, or None if the pace is even already.

    The pace is the mean frequency: the size of the signal's changes over the size of its swings.
    """
    swings = principal_components(without_drift(smoothed(signal, period / 24), period), 2)
    change, size = (
        smoothed(np.square(part).sum(axis=1), period / 2)
        for part in (np.gradient(swings, axis=0), swings)
    )
    pace = np.sqrt(change / (size + 1e-30))
    slow, fast = np.percentile(pace[size >= 0.25 * np.median(size)], [15, 85])
    if fast <= _TRACKED_CHANGE * slow:
        return None
    times = np.cumsum((pace / slow).clip(1, _WIDEST_CHANGE))
    return np.interp(np.arange(times[0], times[-1]), times, np.arange(len(signal)))


def _in_true_time(track: Track, places: np.ndarray, length: int) -> Track:
    """A track that was found at `places`, for each of so many samples."""
    phase_rad, samples = np.full(length, np.nan), np.arange(length)
    for part in runs(np.isfinite(track.phase_rad)):
        inside = (samples > places[part.start] - 0.5) & (samples < places[part.stop - 1] + 1)
        phase_rad[inside] = np.interp(samples[inside], places[part], track.phase_rad[part])
    regular = (np.interp(samples, places, track.regular) > 0.5) & np.isfinite(phase_rad)
    return Track(phase_rad, regular, track.confidence, track.circle)
