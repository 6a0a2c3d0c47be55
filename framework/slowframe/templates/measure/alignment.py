"""Lining up two pictures of one thing, taken from a little elsewhere and in other light."""

from collections.abc import Iterator
from contextlib import suppress

import cv2
import numpy as np

from slowframe.errors import BadInput
from slowframe.templates.measure.motion import near
from slowframe.video.frame import resized

_LEAST_CORRELATION = 0.5
_LEAST_MATCHES = 6
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-5)


def aligned(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (2, 3) affine map from a place in the first grey picture to the same in the second."""
    a, b = _evenly_lit(first), _evenly_lit(second)
    found = []
    for start in _guesses(a, b):
        with suppress(cv2.error):  # it did not converge
            found.append(
                cv2.findTransformECC(
                    a, b, start.astype(np.float32), cv2.MOTION_AFFINE, _CRITERIA, None, 3
                )
            )
    correlation, matrix = max(found, key=lambda one: one[0], default=(0, np.eye(2, 3)))
    if correlation < _LEAST_CORRELATION:
        raise BadInput(
            "The reference cannot be lined up with this recording; give one of the same thing, "
            "filmed from about the same place."
        )
    return matrix.astype(float)


def _evenly_lit(picture: np.ndarray) -> np.ndarray:
    detail = picture - near(picture, 12)
    power = near(np.square(detail), 12)
    return detail / np.sqrt(power + 0.3 * power.mean() + 1e-12)


def _guesses(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """The same view; a shift; and what features say, which also finds a turn or a zoom."""
    zoom = np.diag(np.divide(second.shape, first.shape)[::-1])
    for shift in ((0, 0), cv2.phaseCorrelate(first, resized(second, first.shape[::-1]))[0]):
        yield zoom @ np.column_stack([np.eye(2), shift])
    greys = [
        cv2.convertScaleAbs(picture.clip(-2.5, 2.5), None, 50, 128) for picture in (first, second)
    ]
    (ours, own), (theirs, other) = (cv2.SIFT_create(500).detectAndCompute(g, None) for g in greys)
    if min(len(ours), len(theirs)) >= _LEAST_MATCHES:
        matches = cv2.BFMatcher(crossCheck=True).match(own, other)
        ends = np.array([(ours[m.queryIdx].pt, theirs[m.trainIdx].pt) for m in matches], np.float32)
        if len(matches) >= _LEAST_MATCHES:
            matrix, _ = cv2.estimateAffinePartial2D(ends[:, 0].copy(), ends[:, 1].copy())
            if matrix is not None:
                yield matrix
