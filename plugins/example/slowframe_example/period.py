"""A period estimator in the manner of YIN."""

import numpy as np


class FirstReturn:
    """The first lag at which the signal comes far closer to itself than at the lags before."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def __call__(self, signal: np.ndarray) -> float | None:
        distances: list[float] = []
        for lag in range(1, len(signal) // 2 + 2):
            distances.append(float(np.square(signal[lag:] - signal[:-lag]).mean()))
            if lag > 2:
                before, low, after = distances[-3:]
                if before > low <= after and low < self.threshold * np.mean(distances):
                    return lag - 1 + (before - after) / (2 * (before - 2 * low + after))
        return None
