"""What makes a rhythm of the picture: a subject, the lamps, or the codec."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import uniform_filter

from slowframe.templates.signals.fourier import basis, fit_series, harmonics_for
from slowframe.templates.signals.light import BLACK
from slowframe.templates.signals.views import LARGE_CHANGE

Cause = Literal["subject", "lamps", "codec"]
LONGEST_CADENCE = 8
"""Frames in a codec's pattern of picture types."""
_LONGEST_UNKNOWN_CADENCE = 5  # longer ones are assumed only in a file that is known to be coded
_CADENCE_DRIFT = 0.008  # a key frame restarts the pattern, which shifts its rate this much
_MOST_CADENCE = 1.5 / 255  # a codec changes a thumbnail by less, as an RMS
_HARMONICS = 8  # a lamp has its power in the first, and a bar that sweeps the picture in many
_LAMPS_SHARE, _LAMPS_AREA = 0.4, 0.7
_PULSE_TINT = 0.55  # blood absorbs green most: a face that fills the picture has 0.3, and lamps 1
_FAINTEST_LIT = 0.15  # of the gain of the well-lit places


@dataclass(frozen=True)
class Footprint:
    """How each place of the thumbnails changes with a rhythm. Arrays end in (h, w)."""

    waves: np.ndarray
    """Complex: the amplitude and the lag of each harmonic."""
    variance: np.ndarray
    """Of the change that keeps to the rhythm."""
    noise: np.ndarray
    """The variance of the other change from frame to frame."""
    mean: np.ndarray
    tint: float
    """The gain in red and blue, over that in green."""

    @classmethod
    def of(cls, pictures: np.ndarray, phase_rad: np.ndarray) -> "Footprint":
        """From (N, h, w, 3) pictures."""
        known, shape = np.isfinite(phase_rad), pictures.shape[1:3]
        grey = (pictures @ np.full(3, 1 / 3, np.float32))[known].reshape(known.sum(), -1)
        harmonics, mean = harmonics_for(phase_rad[known], _HARMONICS), grey.mean(axis=0)
        series = fit_series(grey - mean, phase_rad[known], harmonics, ridge=1)
        fitted = basis(phase_rad[known], harmonics) @ series
        maps = fitted.var(axis=0), np.diff(grey - fitted, axis=0).var(axis=0), mean
        waves = (series[1::2] + 1j * series[2::2]).reshape(-1, *shape)
        colours = pictures[known].reshape(known.sum(), -1, 3).mean(axis=1)
        gains = fit_series(colours / (colours.mean(axis=0) + BLACK), phase_rad[known], 1)[1:]
        tint = float(gains[:, ::2].mean(axis=1) @ gains[:, 1] / (gains[:, 1] @ gains[:, 1] + 1e-30))
        variance, noise, mean = (each.reshape(shape) for each in maps)
        return cls(waves, variance, noise, mean, tint)

    @property
    def is_slight(self) -> bool:
        return bool(self.variance.max() < LARGE_CHANGE**2)

    def cause(self, period: float, count: int, coded: bool) -> Cause:
        """Of a rhythm of this period, in so many frames."""
        frames = min(max(round(period), 2), LONGEST_CADENCE if coded else _LONGEST_UNKNOWN_CADENCE)
        locked = abs(frames / period - 1) <= max(_CADENCE_DRIFT, 0.6 * frames / count)
        if locked and self.variance.max() < _MOST_CADENCE**2:
            return "codec"
        fits = (self._as_lamps(axis) for axis in (0, 1))
        is_lamps = any(share > _LAMPS_SHARE and area > _LAMPS_AREA for share, area in fits)
        return "lamps" if is_lamps and self.tint > _PULSE_TINT else "subject"

    def _as_lamps(self, axis: int) -> tuple[float, float]:
        """How well one gain for each row, or for each column, fits the fundamental.

        That holds a lamp to one side, and the bands of a rolling shutter. The gain is a median, so
        what moves in less than half of a row has no say. The result is the share of all harmonics
        that it explains, in which a noisy place counts for less, and the share of the picture that
        brightens in step with it.
        """
        lit = self.mean >= min(BLACK, np.median(self.mean))  # black bars show no light
        gains = self.waves / (np.abs(self.mean) + BLACK)
        gains = uniform_filter(gains, (1, 3, 3))
        parts = (np.ma.array(part, mask=~lit) for part in (gains[0].real, gains[0].imag))
        real, imaginary = (np.ma.median(part, axis, keepdims=True).filled(0) for part in parts)
        usual = real + 1j * imaginary
        weights = lit * np.square(self.mean) / (self.noise + np.median(self.noise) + 1e-12)
        explained = weights * (np.abs(gains[0]) ** 2 - np.abs(gains[0] - usual) ** 2)
        in_step = uniform_filter((gains[0] * np.exp(-1j * np.angle(usual))).real, 3)[lit]
        area = np.mean(in_step > _FAINTEST_LIT * np.percentile(np.abs(in_step), 90))
        return float(explained.sum() / ((weights * np.abs(gains) ** 2).sum() + 1e-30)), float(area)
