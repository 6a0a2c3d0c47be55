"""A change of exposure between two frames, which a search for motion would take for motion."""

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.grid import gray, inside

_QUANTILES = np.linspace(0.05, 0.95, 19)
_LEAST_CHANGE_LEVELS = 2.5  # below this, noise and occlusion shift the quantiles as much


def dimming(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray
) -> tuple[int, np.ndarray] | None:
    """Which of two RGBA pictures has more contrast, and a table that dims it to the other.

    Only what both show is compared, so something bright that comes into view is no change.
    Dimming amplifies no noise, and also works against a black frame.
    """
    seen = (inside(flow) > 0.5).astype(np.uint8)
    if not seen.any():
        return None
    levels = [_quantiles(gray(picture), seen) for picture in (first, warped(second, flow))]
    if np.median(np.abs(levels[0] - levels[1])) < _LEAST_CHANGE_LEVELS:
        return None
    brighter = int(levels[1].std() > levels[0].std())
    source, target = levels[brighter], levels[1 - brighter]
    gain = (target.std() + 1e-3) / (source.std() + 1e-3)
    table = target.mean() + gain * (np.arange(256) - source.mean())
    return brighter, table.round().clip(0, 255).astype(np.uint8)


def _quantiles(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([picture], [0], mask, [256], [0, 256]).cumsum()
    return np.interp(_QUANTILES * counts[-1], counts, np.arange(256) + 0.5)
