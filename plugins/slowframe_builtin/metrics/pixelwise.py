"""Metrics with a value at every pixel, so a mask simply chooses among those."""

import numpy as np
from skimage.metrics import structural_similarity

IDENTICAL_DB = 100.0
_SSIM_WINDOW = 11


class Psnr:
    """10·log₁₀(255² / mean squared error) over R, G and B, and at most 100."""

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        errors = np.square(made.astype(np.float64) - truth)
        error = (errors if mask is None else errors[mask]).mean()
        return min(IDENTICAL_DB, float(10 * np.log10(255**2 / max(error, 1e-12))))


class Ssim:
    """Wang et al.'s, from scikit-image: a Gaussian window of σ = 1.5, averaged over R, G and B."""

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        if min(truth.shape[:2]) < _SSIM_WINDOW:
            return np.nan
        mean, local = structural_similarity(
            made.astype(np.float64),
            truth.astype(np.float64),
            channel_axis=2,
            data_range=255,
            gaussian_weights=True,
            use_sample_covariance=False,
            full=True,
        )
        return float(mean if mask is None else local[mask].mean())
