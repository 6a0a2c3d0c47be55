"""The light on the whole scene, which flickers and fades whatever the subject does."""

import numpy as np

BLACK = 4 / 255  # added before a ratio is taken, so that noise in the dark has no say
_PLACES = 400  # a median over more of the picture is no steadier


def log_gains(pictures: np.ndarray, view_changes: bool = True) -> np.ndarray:
    """(N,): the logarithm of how bright each of (N, h, w, 3) is lit, over the usual light.

    It is a median over the picture, so that whatever covers less than half of it has no say. Where
    the view changes, it is summed from frame to frame, and only its fast part can be trusted.
    """
    step = max(1, round((pictures[0, ..., 0].size / _PLACES) ** 0.5))
    grey = pictures[:, ::step, ::step].mean(axis=3).reshape(len(pictures), -1)
    logs = np.log(np.maximum(grey, 0) + BLACK)
    lit = np.median(grey, axis=0) > BLACK  # black bars show no light, and would outvote the rest
    logs = logs[:, lit] if lit.mean() > 0.2 else logs
    if not view_changes:
        return np.median(logs - np.median(logs, axis=0), axis=1)
    gains = np.concatenate([[0], np.median(np.diff(logs, axis=0), axis=1).cumsum()])
    return gains - np.median(gains)
