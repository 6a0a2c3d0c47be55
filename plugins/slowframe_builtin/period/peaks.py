"""The peaks of an autocorrelation that is known at whole lags, and McLeod's choice among them."""

import numpy as np

_NEARLY_AS_HIGH = 0.88  # McLeod's k: the first peak with this share of the highest is the period


def peaks(curve: np.ndarray) -> list[tuple[float, float]]:
    """(lag, height) of each maximum that follows a dip, read between the samples.

    Whole lags miss a fractional period and may hit its multiple, so the top of each peak has to be
    inferred. Every peak has the shape of the one at lag 0: round for smooth motion, a tent or a
    cusp for something thin and fast.
    """
    lowest = np.minimum.accumulate(curve)
    tops = (curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]) & (curve[1:-1] > 0)
    lags = np.flatnonzero(tops & (lowest[1:-1] < 0.1)) + 1
    if not len(lags):
        return []
    level = max(curve[lags].max(), curve[1] + 1e-3)  # lag 0 without its noise
    bend = (level - curve[2]) / (level - curve[1])
    sinusoid = max(2 + 2 * curve[1] / level, 2.2)
    floor = lowest[lags[-1]] - 0.1 * level
    before, top, after = (curve[lags + step] for step in (-1, 0, 1))
    round_miss = (after - before) / (2 * (2 * top - before - after))
    tent_miss = (after - before) / (2 * (top - np.minimum(before, after)))
    low, high = np.sort(np.maximum([before - floor, after - floor], 0.05 * level), axis=0)
    heights = [
        floor + (top - floor) * np.sqrt(high / low),
        top + np.abs(after - before) / 2,
        top + round_miss * (after - before) / 4,
    ]
    shares = [np.interp(bend, [1.4, 2, sinusoid], row) for row in np.eye(3)]
    misses = np.dot(shares, [tent_miss, tent_miss, round_miss])
    return list(zip((lags + misses).tolist(), np.minimum(np.dot(shares, heights), 1).tolist()))


def first_strong_peak(curve: np.ndarray, longest: float) -> tuple[float, float] | None:
    """McLeod's choice: the first peak that is nearly as high as the highest."""
    found = [peak for peak in peaks(curve) if peak[0] <= longest]
    highest = max((height for _, height in found), default=0)
    return next((peak for peak in found if peak[1] >= _NEARLY_AS_HIGH * highest), None)
