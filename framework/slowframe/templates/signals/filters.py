"""Operations on (N, D) signals, each linear in N."""

import cv2
import numpy as np
from scipy.linalg import solveh_banded

_BLOCK = 256  # samples whose products are taken in one matrix product
_WIDEST_KERNEL = 16  # a standard deviation, in samples, up to which direct smoothing is quicker


def smoothed(signal: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian smoothing along time, mirrored at the ends."""
    if sigma > _WIDEST_KERNEL and len(signal) >= 2 * (factor := int(sigma / 4)):
        # On pooled samples, or the cost would grow with the width.
        coarse = smoothed(pooled(signal.reshape(len(signal), -1), factor), sigma / factor)
        places = ((np.arange(len(signal)) + 0.5) / factor - 0.5).clip(0, len(coarse) - 1)
        return resampled(coarse, places).reshape(signal.shape)
    kernel = cv2.getGaussianKernel(2 * int(3 * sigma + 1) + 1, sigma)
    flat = np.ascontiguousarray(signal, np.float32).reshape(len(signal), -1)
    return cv2.sepFilter2D(flat, -1, np.ones(1), kernel, borderType=cv2.BORDER_REFLECT).reshape(
        signal.shape
    )


def resampled(signal: np.ndarray, places: np.ndarray) -> np.ndarray:
    """At fractional positions, by linear interpolation."""
    before = np.clip(places.astype(int), 0, len(signal) - 2)
    share = (places - before).astype(np.float32)[:, None]
    return signal[before] + share * (signal[before + 1] - signal[before])


def period_means(signal: np.ndarray, period: float) -> np.ndarray:
    """The mean over one period around each sample, which holds nothing of that period's cycle."""
    reach = int(np.ceil((period - 1) / 2))
    # A box of a fractional width is a blend of the two odd widths around it.
    flat, wide = np.ascontiguousarray(signal, np.float32), 2 * reach + 1
    share = (period - wide + 2) / 2 * wide / period
    boxes = [cv2.blur(flat, (1, width)) for width in (wide, max(wide - 2, 1))]
    means = cv2.addWeighted(boxes[0], share, boxes[1], 1 - share, 0)
    last = max(len(signal) - 1 - reach, min(reach, len(signal) - 1))
    means[:reach], means[last:] = means[min(reach, last)], means[last]
    return means


def pooled(signal: np.ndarray, factor: int) -> np.ndarray:
    """Means of `factor` samples; sample i stands for the time `factor · i + (factor − 1) / 2`."""
    if factor == 1:
        return signal
    count = len(signal) // factor
    return signal[: count * factor].reshape(count, factor, -1).mean(axis=1)


def band_passed(signal: np.ndarray, sigma: float) -> np.ndarray:
    """Without drift slower than about 5σ, and with each channel's outliers tamed."""
    return _tamed(signal - smoothed(signal, sigma))


def without_drift(signal: np.ndarray, period: float) -> np.ndarray:
    """As `band_passed`, where the period is known, and right up to the ends.

    Means over a whole period hold nothing of the cycle, so the first and last are left unbent.
    """
    span = min(period * np.ceil(4 / period), len(signal) - 1.0)
    sigma, reach = max(1.5, 0.35 * period), int(np.ceil((span - 1) / 2))
    inner, margin = period_means(signal, span)[reach : len(signal) - reach], int(3 * sigma)
    carried_on = np.pad(inner, ((reach + margin,) * 2, (0, 0)), "reflect", reflect_type="odd")
    return _tamed(signal - smoothed(carried_on, sigma)[margin:-margin])


def _tamed(fast: np.ndarray) -> np.ndarray:
    """Channels are weighed by the root of their spread, so one bright edge cannot outvote all."""
    spread = np.sqrt(np.einsum("nd,nd->d", fast, fast) / len(fast))
    spread += 0.05 * spread.max() + 1e-12
    return np.tanh(fast / (2.5 * spread)) * np.sqrt(spread)


def lagged_products(signal: np.ndarray, lags: int) -> np.ndarray:
    """`[t, lag]` is the dot product of samples t and t + lag, or 0 past the end: a Gram band."""
    band = np.zeros((len(signal), lags + 1), np.float32)
    for start in range(0, len(signal), _BLOCK):
        gram = signal[start : start + _BLOCK] @ signal[start : start + _BLOCK + lags].T
        for lag in range(min(lags + 1, gram.shape[1])):
            diagonal = gram.diagonal(lag)
            band[start : start + len(diagonal), lag] = diagonal
    return band


def principal_components(signal: np.ndarray, count: int) -> np.ndarray:
    """The signal on its `count` leading axes, by subspace iteration."""
    if signal.shape[1] <= count:
        return signal
    axes = np.random.default_rng(0).standard_normal((signal.shape[1], count), np.float32)
    for _ in range(2):
        tall = (signal.T @ np.linalg.qr(signal @ axes)[0]).astype(float)
        gram = tall.T @ tall  # Cholesky's way to orthonormalise is far quicker than QR here
        lower = np.linalg.cholesky(gram + (1e-13 * gram.trace() + 1e-200) * np.eye(len(gram)))
        axes = (tall @ np.linalg.inv(lower).T).astype(signal.dtype)
    return signal @ axes


def on_even_grid(signal: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signal at 0, 1, 2, … by linear interpolation, and which of those have a sample near."""
    grid = np.arange(int(times[-1] + 0.5) + 1)
    if len(grid) == len(times) and np.allclose(grid, times):
        return signal, np.ones(len(grid), bool)
    places = np.interp(grid, times, np.arange(len(times)))
    return resampled(signal, places), np.abs(grid - times[np.rint(places).astype(int)]) < 0.6


def whittaker(values: np.ndarray, weights: np.ndarray, cutoff: float) -> np.ndarray:
    """Weighted smoothing that keeps parabolas and halves a wave of period `cutoff`."""
    count = len(values)
    trend = np.linspace(values[0], values[-1], count)
    if count < 4:
        return trend
    cutoff = min(max(cutoff, 2), 400)  # beyond that, the equations are singular in float64
    stencil = np.array([-1, 3, -3, 1]) / (2 * np.sin(np.pi / cutoff)) ** 3
    bands = np.zeros((4, count))
    for first in range(4):
        for offset in range(4 - first):
            bands[offset, first : first + count - 3] += stencil[first] * stencil[first + offset]
    weights = weights / max(weights.mean(), 1e-12) + 1e-3
    bands[0] += weights
    return trend + solveh_banded(bands, weights * (values - trend), lower=True)


def runs(chosen: np.ndarray) -> list[slice]:
    """The stretches in which a boolean array is true."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], chosen.astype(int), [0]])))
    return [slice(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]


def local_correlation(signal: np.ndarray, lags: int, window: int, at: np.ndarray) -> np.ndarray:
    """`[i, lag]`: the correlation of the `window` pairs `lag` apart that are centred on `at[i]`.

    Windows far quieter than the loudest are damped, so that silence does not correlate.
    """
    band = lagged_products(signal, lags)
    sums = np.vstack([np.zeros(lags + 1), np.cumsum(band, axis=0, dtype=float)])
    lag = np.arange(lags + 1)
    pairs = np.maximum(len(signal) - lag, 0)
    first = np.clip(at[:, None] - (window + lag) // 2, 0, np.maximum(pairs - window, 0))
    last = np.minimum(first + window, pairs)
    early = sums[last, 0] - sums[first, 0]
    late = (
        sums[np.minimum(last + lag, len(signal)), 0] - sums[np.minimum(first + lag, len(signal)), 0]
    )
    energy = (np.sqrt(early * late) * 3 + (early + late) / 2) / 4
    return (sums[last, lag] - sums[first, lag]) / (energy + 0.004 * energy.max(axis=0) + 1e-30)
