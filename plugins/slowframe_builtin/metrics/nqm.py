"""The noise quality measure of Damera-Venkata, Kite, Geisler, Evans and Bovik (2000)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from slowframe.bounds import real
from slowframe_builtin.metrics.luma import LumaMetric
from slowframe_builtin.metrics.pixelwise import IDENTICAL_DB

_BANDS = range(1, 6)  # octaves from 2 to 32 cycles a picture, as in the paper


@dataclass
class Nqm(LumaMetric):
    """The signal-to-noise ratio in dB of the two pictures as Peli's contrast pyramid sees them.

    In each octave band, an error that the true contrast masks is forgiven, and contrast under the
    eye's threshold is dropped.
    """

    viewing_angle_deg: Annotated[float, real(0.1, 180)] = 4

    def compare(self, made: np.ndarray, truth: np.ndarray) -> float:
        frequencies = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in truth.shape), indexing="ij")
        cycles = np.hypot(*frequencies)
        spectra = np.fft.fft2([truth, made])
        background = np.fft.ifft2(spectra * _cosine_log(cycles + 2, 1)).real
        seen = np.zeros_like(background)
        for band in _BANDS:
            detail = np.fft.ifft2(spectra * _cosine_log(cycles, band)).real
            contrast = detail / np.maximum(background, 1e-6)
            background = background + detail
            threshold = _contrast_threshold(2**band / self.viewing_angle_deg)
            masking = threshold * (0.86 * (np.abs(contrast[0]) / threshold - 1) + 0.3)
            masked = np.abs(contrast[1] - contrast[0]) < masking
            detail[np.abs(contrast) < threshold] = 0
            detail[1][masked] = detail[0][masked]
            seen += detail
        signal, noise = np.square(seen[0]).sum(), np.square(seen[0] - seen[1]).sum()
        if not signal:
            return np.nan
        return min(IDENTICAL_DB, float(10 * np.log10(signal / max(noise, 1e-20))))


def _cosine_log(cycles: np.ndarray, band: int) -> np.ndarray:
    """A filter two octaves wide around 2^band cycles a picture. Neighbouring ones sum to 1."""
    octaves = np.log2(np.maximum(cycles, 1e-9)) - band
    return np.where(np.abs(octaves) < 1, (1 + np.cos(np.pi * octaves)) / 2, 0)


def _contrast_threshold(cycles_per_deg: float) -> float:
    """From Mannos and Sakrison's contrast sensitivity, scaled to a peak of 200."""
    scaled = 0.114 * cycles_per_deg
    return 1 / (200 * 2.6 * (0.0192 + scaled) * np.exp(-(scaled**1.1)))
