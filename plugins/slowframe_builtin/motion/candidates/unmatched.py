"""Movers with no mutual match, sent to their nearest likeness. So a limb folds into its root."""

import cv2
import numpy as np

from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import ramp
from slowframe_builtin.motion.paths import COVER, Moment
from slowframe_builtin.motion.splat import splatted
from slowframe_builtin.motion.tracks import matched_px, mover_contrast, track

_MOVER_LEVELS = (4, 16)  # the contrast at which a cell begins to count as a mover, and counts fully


def unmatched(moment: Moment, otherwise: np.ndarray) -> np.ndarray:
    paths = _paths(moment.frames, moment.first, moment.second)
    return splatted(paths, 4 * paths[..., COVER], moment.steps[:2], otherwise)


@once
def _paths(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    def of(own: int, other: int, sign: int) -> np.ndarray:
        flow = cv2.medianBlur(np.float32(matched_px(frames, own, other)), 3) * (sign / 2)
        mover = ramp(mover_contrast(frames, own, other), *_MOVER_LEVELS)
        return cv2.merge([flow, 0 * flow, mover * (1 - track(frames, own, other).trust)])

    return np.array([of(first, second, 1), of(second, first, -1)])
