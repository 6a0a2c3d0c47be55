"""When each cycle really came, against its phase, and so how sure the mean period is."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.signals.filters import principal_components, runs
from slowframe.templates.signals.fourier import TURN, basis, fit_series, harmonics_for

_HARMONICS, _COMPONENTS = 12, 32
_ENOUGH_CHANNELS = 6000
_MOST_OFFSET_RAD = 0.6  # beyond this, the slope of the cycle says nothing
_LEAST_ERROR_RAD = 0.004  # what rounding and aliasing leave in the timing of a clean cycle


@dataclass(frozen=True)
class Timing:
    offsets_rad: np.ndarray
    """For each sample: what to add to a uniform phase for it to follow the cycles as they came."""
    period_sd_frames: float
    """The standard error of the mean period."""

    @classmethod
    def of(cls, signal: np.ndarray, phase_rad: np.ndarray, times: np.ndarray) -> "Timing":
        """From an (N, D) signal without a trend, and its phase, with NaN where it rests.

        A uniform phase is a line through all cycles, and its slope has the error of a regression.
        A tracked phase has the errors of its two ends, and of a mean over cycles that differ.
        """
        known = np.isfinite(phase_rad)
        shift, weight = np.zeros((2, len(signal)))
        shift[known], weight[known] = _shifts(signal[known], phase_rad[known])
        offsets, variance, turns = np.zeros(len(signal)), 0.0, 0.0
        for part in (part for part in runs(known) if part.stop - part.start > 2):
            phase, when = phase_rad[part], times[part]
            centres, found = _by_cycle(phase, shift[part], weight[part])
            span_rad, count = phase[-1] - phase[0], len(found)
            scatter = max(np.sqrt(np.square(found).sum() / max(count - 2, 1)), _LEAST_ERROR_RAD)
            # Few cycles may agree by luck, but never better than the samples' own noise allows.
            noise = np.sqrt(np.square(shift[part]).sum() * count) / (weight[part].sum() + 1e-30)
            scatter = max(scatter, noise)
            bends = phase - np.polyval(np.polyfit(when, phase, 1), when)
            if np.abs(bends).max() < _LEAST_ERROR_RAD:
                offsets[part] = np.interp(phase, centres, found)
                variance += 12 * scatter**2 / count
            else:
                edges = np.linspace(phase[0], phase[-1], max(2, round(span_rad / TURN)) + 1)
                durations = np.diff(np.interp(edges, phase, when))
                variance += 2 * scatter**2 + (
                    span_rad * durations.std(ddof=1) / durations.mean()
                ) ** 2 / len(durations)
            turns += span_rad / TURN
        frames = np.diff(times)[known[1:] & known[:-1]].sum()
        return cls(offsets, float(frames * np.sqrt(variance) / TURN / max(turns, 1e-9) ** 2))


def _shifts(signal: np.ndarray, phase_rad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the numerator and the denominator of a Gauss-Newton step of its phase."""
    signal = signal[:, :: signal.shape[1] // _ENOUGH_CHANNELS * 3 + 1]  # of every colour in turn
    compact = principal_components(signal - signal.mean(axis=0), _COMPONENTS)
    harmonics = harmonics_for(phase_rad, _HARMONICS)
    series = fit_series(compact, phase_rad, harmonics)
    error = compact - basis(phase_rad, harmonics) @ series
    # Terms that are mostly noise would steepen the slope, and so shrink every step.
    powers = np.square(series[1:]).sum(axis=1).reshape(-1, 2).sum(axis=1)
    chance = 4 * np.square(error).sum() / len(error) ** 2
    kept = (1 - 2 * chance / (powers + 1e-30)).clip(0)
    kept[powers.argmax()] = 1
    series[1:] *= np.repeat(kept, 2)[:, None]
    slope = basis(phase_rad, harmonics, slope=True) @ series
    return (error * slope).sum(axis=1), np.square(slope).sum(axis=1)


def _by_cycle(
    phase_rad: np.ndarray, shift: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The middle phase of each whole cycle of a stretch, and its offset."""
    count = int(np.clip(round(np.ptp(phase_rad) / TURN), 1, max(1, len(phase_rad) // 3)))
    edges = np.linspace(phase_rad[0], phase_rad[-1] + 1e-9, count + 1)
    cycles = (np.searchsorted(edges, phase_rad, "right") - 1).clip(0, count - 1)
    shifts, weights = (np.bincount(cycles, values, count) for values in (shift, weight))
    offsets = shifts / (weights + 0.01 * weights.mean() + 1e-30)
    return (edges[1:] + edges[:-1]) / 2, offsets.clip(-_MOST_OFFSET_RAD, _MOST_OFFSET_RAD)
