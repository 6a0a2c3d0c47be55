"""Phases at a nearly steady rate: of lamps, or of motion too fast to follow from frame to frame."""

import numpy as np

from slowframe.templates.rhythm.phase import Track
from slowframe.templates.rhythm.tracking import refine
from slowframe.templates.signals.filters import principal_components, without_drift
from slowframe.templates.signals.fourier import TURN, basis, fit_series, harmonics_for

_SEARCHED_COMPONENTS, _COMPONENTS = 16, 64  # to find the rate, and to refine the phase


def fold_at(signal: np.ndarray, present: np.ndarray, rough_rate: float) -> Track | None:
    """Fold as a stroboscope would, at the strongest rate near `rough_rate` cycles a sample.

    The rate may be above the camera's. It is sought within 10%, and within the nearest multiples
    of half the camera's rate, beyond which lies its mirror image.
    """
    centred = (signal - signal[present].mean(axis=0)) * present[:, None]
    compact = principal_components(centred, _SEARCHED_COMPONENTS)
    length = 16 * len(signal)
    tapered = compact * np.hanning(len(signal) + 2)[1:-1, None]
    power = np.square(np.abs(np.fft.fft(tapered, length, axis=0))).sum(axis=1)
    low = max(0.9 * rough_rate, np.floor(2 * rough_rate) / 2)
    high = min(1.1 * rough_rate, np.floor(2 * rough_rate) / 2 + 0.5)
    bins = np.arange(int(low * length), int(high * length) + 1)
    bins = bins[np.abs(bins / length - np.rint(bins / length)) * len(signal) >= 1]
    if not len(bins):
        return None
    rate = bins[np.argmax(power[bins % length])] / length
    apparent = abs(rate - round(rate))
    steady = TURN * rate * np.arange(len(signal))
    # Whole turns between samples cannot be seen, so the slow, apparent phase is what is refined.
    seeming, sign = TURN * apparent * np.arange(len(signal)), np.sign(rate - round(rate))
    wide = without_drift(signal, 1 / apparent)
    refined = refine(
        principal_components(wide, _COMPONENTS), seeming, present, max(1 / apparent, 16)
    )
    phase = np.maximum.accumulate(steady + sign * (refined - seeming))
    return Track(phase, np.ones(len(signal), bool), 1 - unexplained(wide, phase, present))


def unexplained(signal: np.ndarray, phase_rad: np.ndarray, present: np.ndarray) -> float:
    """The share of a signal without drift that does not keep to the phase."""
    signal, phase_rad = signal[present], phase_rad[present]
    harmonics = harmonics_for(phase_rad, 8)
    error = signal - basis(phase_rad, harmonics) @ fit_series(signal, phase_rad, harmonics)
    spare = max(len(signal) - 2 * harmonics - 1, 1) / len(signal)
    return float(np.square(error).sum() / spare / (np.square(signal).sum() + 1e-30))


def fold_near(signal: np.ndarray, present: np.ndarray, period: float) -> Track | None:
    """For an estimated period, which is never aliased."""
    return fold_at(signal, present, min(1 / period, 0.499))


def apparent_period(signal: np.ndarray, present: np.ndarray, rough_period: float) -> float:
    """The period that a roughly known one seems to have, which is longer if it is aliased."""
    track = fold_at(signal, present, 1 / rough_period)
    rate = 1 / (track.period if track else rough_period)
    return 1 / max(abs(rate - round(rate)), 1e-9)
