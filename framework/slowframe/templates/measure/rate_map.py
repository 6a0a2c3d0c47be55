"""Each pixel's own strongest rate, for the report's map. The search does not use it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from slowframe.templates.signals.filters import on_even_grid, smoothed
from slowframe.templates.signals.views import STILL_LEVEL

_LEAST_CYCLES = 4
_PEAK_WIDTH = 0.04  # of a peak's rate, on either side of it
_PEAKED = 0.45  # a rhythm has this share of a pixel's power within its peak


@dataclass(frozen=True)
class Peaks:
    """Each pixel's strongest rate in cycles a frame, and the variance around that rate."""

    rate: np.ndarray
    power: np.ndarray
    clear: np.ndarray

    @classmethod
    def of(cls, signal: np.ndarray, times: np.ndarray) -> "Peaks":
        even = on_even_grid(signal, times)[0]
        even, count = even - smoothed(even, len(even) / _LEAST_CYCLES / 2), len(even)
        taper = np.hanning(count).astype(np.float32)[:, None]
        powers = np.square(np.abs(fft.rfft(even * taper, axis=0))) * (16 / 3 / count**2)
        powers[: min(_LEAST_CYCLES, len(powers)) - 1] = 0
        peaks, pixels = powers.argmax(axis=0), np.arange(powers.shape[1])
        reach = np.maximum(2, _PEAK_WIDTH * peaks).astype(int)
        low, high = (peaks - reach - 1).clip(0), (peaks + reach).clip(0, len(powers) - 1)
        sums = powers.cumsum(axis=0)
        moments = (powers * np.arange(len(powers), dtype=np.float32)[:, None]).cumsum(axis=0)
        power = sums[high, pixels] - sums[low, pixels]
        rate = (moments[high, pixels] - moments[low, pixels]) / (power + 1e-30) / count
        return cls(rate, power, (power > _PEAKED * sums[-1]) & (power > STILL_LEVEL**2))
