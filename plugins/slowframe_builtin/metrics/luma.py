"""What the metrics that judge a whole grey picture share."""

import numpy as np

LEAST_SIDE = 41  # the least at which VIF's four scales fit


def luma_of(rgb: np.ndarray) -> np.ndarray:
    """BT.601's."""
    return rgb @ np.array([0.299, 0.587, 0.114])


class LumaMetric:
    """Scores BT.601 luma. With a mask it scores the box around it, and no error outside it."""

    def compare(self, made: np.ndarray, truth: np.ndarray) -> float:
        raise NotImplementedError

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        if min(truth.shape[:2]) < LEAST_SIDE:
            return np.nan
        made, truth = luma_of(made), luma_of(truth)
        if mask is not None:
            box = _around(mask.any(axis=1)), _around(mask.any(axis=0))
            made, truth = np.where(mask, made, truth)[box], truth[box]
        return self.compare(made, truth)


def _around(chosen: np.ndarray) -> slice:
    first, last = np.flatnonzero(chosen)[[0, -1]]
    length = max(last + 1 - first, LEAST_SIDE)
    start = min(max((first + last + 1 - length) // 2, 0), len(chosen) - length)
    return slice(start, start + length)
