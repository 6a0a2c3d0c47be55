"""Metrics with a value at every pixel, so a mask simply chooses among those."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from skimage.metrics import structural_similarity

from slowframe.bounds import Flag, real, whole
from slowframe_builtin.metrics.luma import luma_of

IDENTICAL_DB = 100.0  # stands in for infinity, so that a mean over frames stays finite
_TRUNCATE_SIGMAS = 3.5  # where scikit-image cuts its Gaussian window off


def decibels(squared_error: float) -> float:
    return min(IDENTICAL_DB, float(10 * np.log10(255**2 / max(squared_error, 1e-12))))


@dataclass
class _Pixelwise:
    luma: Flag = False
    """Score BT.601 luma, not R, G and B."""
    border: Annotated[int, whole(0, 1000)] = 0
    """Pixels to leave out along each edge."""

    def compare(self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None) -> float:
        raise NotImplementedError

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        inner = (slice(self.border, -self.border or None),) * 2
        pair = [luma_of(p)[..., None] if self.luma else p.astype(float) for p in (made, truth)]
        mask = None if mask is None else mask[inner]
        if not pair[0][inner].size or (mask is not None and not mask.any()):
            return np.nan
        return self.compare(pair[0][inner], pair[1][inner], mask)


class Psnr(_Pixelwise):
    """10·log₁₀(255² / mean squared error), and at most 100."""

    def compare(self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None) -> float:
        errors = np.square(made - truth)
        return decibels((errors if mask is None else errors[mask]).mean())


@dataclass
class Ssim(_Pixelwise):
    """Wang et al.'s, from scikit-image, in a Gaussian window and averaged over the channels."""

    sigma: Annotated[float, real(0.2, 100)] = 1.5

    def compare(self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None) -> float:
        if min(truth.shape[:2]) <= 2 * int(_TRUNCATE_SIGMAS * self.sigma + 0.5):
            return np.nan
        mean, local = structural_similarity(
            made,
            truth,
            channel_axis=2,
            data_range=255,
            gaussian_weights=True,
            sigma=self.sigma,
            use_sample_covariance=False,
            full=True,
        )
        return float(mean if mask is None else local[mask].mean())
