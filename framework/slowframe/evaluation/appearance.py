"""What PSNR does not see: blur, and a pulse between source frames and new ones."""

from collections.abc import Iterable

import cv2
import numpy as np

LOOKS = ("sharpness", "grain", "brightness")
_GRAIN_PX = 0.7  # a blur this narrow removes only what changes from one pixel to the next


def sharpness(picture: np.ndarray) -> float:
    """The mean absolute difference of neighbouring pixels, down plus across."""
    return float(sum(np.abs(np.diff(picture, axis=axis)).mean() for axis in (0, 1)))


def grain(picture: np.ndarray) -> float:
    """The median of the finest detail, which edges are too few to move."""
    return float(np.median(np.abs(picture - cv2.GaussianBlur(picture, (5, 5), _GRAIN_PX))))


def pulse(pictures: Iterable[np.ndarray], slow: int) -> dict[str, float]:
    """Each of LOOKS in the new frames over the source frames', where it is furthest from 1.

    Every `slow`-th of the float pictures is a source frame. Ratios are of sums over all gaps.
    """
    values = np.array([(sharpness(p), grain(p), p.mean()) for p in pictures])
    gaps = (len(values) - 1) // slow
    sources, shares = values[: gaps * slow + 1 : slow], np.arange(slow)[:, None] / slow
    expected = (1 - shares) * sources[:-1].sum(axis=0) + shares * sources[1:].sum(axis=0)
    found = values[: gaps * slow].reshape(gaps, slow, -1).sum(axis=0)
    ratios = (found + 1e-9) / (expected + 1e-9)
    worst = np.abs(ratios - 1).argmax(axis=0)
    return {look: float(ratios[worst[column], column]) for column, look in enumerate(LOOKS)}
