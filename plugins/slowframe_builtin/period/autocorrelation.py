"""At what periods a signal resembles itself, from its spectrum over time.

The *clarity* of a period is the autocorrelation at that lag, within a band of frequencies that
scales with the period: from half the fundamental to the fourth harmonic. In the spectrum that is a
comb, whose teeth lie on the harmonics and whose gaps count against, as in SWIPE (Camacho and
Harris, 2008). So a lag need not be whole, slow drift and fast noise have no say, and sharp edges do
not matter. Higher teeth count less, so a period is clearer than its multiples.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from slowframe.templates.signals.filters import pooled, smoothed

_LEAST_CYCLES, _LEAST_CYCLES_ALONE = 1.8, 3.5  # among many channels, one drifts like two cycles
_WINDOW_CYCLES = 6  # of an octave's longest period; a wandering pace stays one line for so long
_STEPS_AN_OCTAVE = 36
_BAND = [0.2, 0.75, 3.6, 4.75], [0, 1, 1, 0]  # the weight at each multiple of the fundamental
_TOOTH_DECAY = 0.35  # tooth h counts h to the minus this
_LEAST_FUNDAMENTAL = 0.06  # of the band's power; without it, the teeth may be unrelated rhythms
_LEAST_CLARITY, _MOST_PERIODS = 0.1, 3


class Clarity(NamedTuple):
    """For each of some falling periods."""

    periods: np.ndarray
    together: np.ndarray
    """Of all channels."""
    alone: np.ndarray
    """Of the channel that is clearest there."""


def rank_periods(signal: np.ndarray) -> list[tuple[float, float]]:
    """(period, clarity): the best of all channels together, and then those of single channels.

    Each is ranked by its clarity less what chance gives in so few cycles, and among so many
    channels.
    """
    if not (octaves := [_clarity(*octave) for octave in _octaves(signal)]):
        return []
    periods, together, alone = (np.concatenate(part[::-1]) for part in zip(*octaves))
    alone[periods > len(signal) / _LEAST_CYCLES_ALONE] = 0
    chance, ranked = np.sqrt(periods / len(signal)), list[tuple[float, float]]()
    for curve, luck in ((together, 0.7), (alone, 0.7 * np.sqrt(1 + np.log(signal.shape[1])))):
        merits = np.arctanh(curve.clip(-0.95, 0.95)) - luck * chance
        padded = np.pad(curve, 1, constant_values=-1)
        tops = np.flatnonzero(
            (curve > padded[:-2]) & (curve >= padded[2:]) & (curve > _LEAST_CLARITY)
        )
        for top in tops[np.argsort(-merits[tops])][:_MOST_PERIODS]:
            if all(abs(np.log(periods[top] / other)) > 0.05 for other, _ in ranked):
                ranked.append((float(periods[top]), float(min(curve[top], 1))))
    return ranked


def _octaves(signal: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """The signal, an octave of periods, and the factor by which the signal has been pooled."""
    longest, factor, shortest = len(signal) / _LEAST_CYCLES, 1, 2.0
    while shortest < longest:
        periods = shortest * 2 ** (np.arange(_STEPS_AN_OCTAVE)[::-1] / _STEPS_AN_OCTAVE)
        if shortest > 8 * factor:
            signal, factor = pooled(smoothed(signal, 0.7), 2), 2 * factor
        yield signal, periods[periods <= longest], factor
        shortest *= 2


def _clarity(signal: np.ndarray, periods: np.ndarray, factor: int) -> Clarity:
    lags = periods / factor
    length = min(len(signal), round(_WINDOW_CYCLES * max(2 * lags[-1], 8)))
    starts = np.linspace(0, len(signal) - length, 1 + -(-2 * (len(signal) - length) // length))
    windows = signal[starts.astype(int)[:, None] + np.arange(length)].astype(np.float32, copy=False)
    # The taper's own autocorrelation is divided out (Boersma, 1993). With few cycles it is slight.
    ramp = np.minimum(np.arange(length) + 0.5, np.arange(length)[::-1] + 0.5)
    taper = np.sin(np.pi / 2 * np.minimum(ramp / max(length / 2 - lags[-1] * 1.5, length / 16), 1))
    slope = np.linspace(-1, 1, length, dtype=np.float32)
    windows -= windows.mean(axis=1, keepdims=True)
    windows -= slope[:, None] * (slope @ windows / (slope @ slope))[:, None]
    windows *= taper[:, None].astype(np.float32)
    size = fft.next_fast_len(length + int(lags[0]) + 1, real=True)
    spectra = fft.rfft(windows, size, axis=1)
    power = np.square(spectra.real) + np.square(spectra.imag)
    orders = np.outer(lags, fft.rfftfreq(size))
    band = np.interp(orders, *_BAND)
    comb = band * np.cos(2 * np.pi * orders) * np.maximum(orders, 1) ** -_TOOTH_DECAY
    comb /= np.interp(
        lags, np.arange(length), np.correlate(taper, taper, "full")[length - 1 :] / (taper @ taper)
    )[:, None]
    sums = [np.float32(weights) @ power for weights in (comb, band, abs(orders - 1) < 0.25)]
    together = _over_time(*(each.sum(axis=2) for each in sums))
    return Clarity(periods, together, _over_time(*sums).max(axis=1))


def _over_time(comb: np.ndarray, band: np.ndarray, fundamental: np.ndarray) -> np.ndarray:
    """A window counts by its amplitude, so a short ring-down outweighs the silence around it."""
    weights = 1 / np.sqrt(band + 1e-30)
    total = (band * weights).sum(axis=0) + 1e-30
    present = np.minimum((fundamental * weights).sum(axis=0) / total / _LEAST_FUNDAMENTAL, 1)
    return (comb * weights).sum(axis=0) / total * present
