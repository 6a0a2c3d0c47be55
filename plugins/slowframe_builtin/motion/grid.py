"""Small operations on pictures and on fields of vectors, which the rest of this package shares."""

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import pixel_grid, warped

_MEAN_RGB = np.array([[1, 1, 1, 0]], np.float32) / 3


def blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; wide ones are done on a smaller picture."""
    if sigma <= 3:
        return cv2.GaussianBlur(picture, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    size = picture.shape[1::-1]
    small = resized(picture, tuple(max(2, round(side * 2 / sigma)) for side in size))
    return cv2.resize(cv2.GaussianBlur(small, (11, 11), 2), size)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high` on."""
    return ((values - low) / (high - low)).clip(0, 1)


def length(vectors: np.ndarray) -> np.ndarray:
    """Not by `cv2.magnitude`, whose last bit depends on where the arrays lie in memory."""
    x, y = cv2.split(vectors * vectors)
    return np.sqrt(x + y)


def inside(offsets: np.ndarray) -> np.ndarray:
    """1 where the offset leads to a place within the picture, falling to 0 over a pixel beyond."""
    height, width = offsets.shape[:2]
    x, y = cv2.split(pixel_grid(height, width) + offsets)
    margin = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
    return np.clip(2 * margin + 1.5, 0, 1, out=margin)


def unweighted(weighted: np.ndarray, floor: float) -> np.ndarray:
    """Vectors from the channels (w·x, w·y, w). They fade to zero where w is under `floor`."""
    x, y, weight = cv2.split(weighted)
    weight += floor
    return cv2.merge([x / weight, y / weight])


def scaled(vectors: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each vector times its own factor. Broadcasting over an axis of two is far slower."""
    return vectors * cv2.merge([factors, factors])


def gray(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY)


def mean_of_colours(picture: np.ndarray) -> np.ndarray:
    return cv2.transform(np.float32(picture), _MEAN_RGB)


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean absolute difference of two RGBA pictures, in levels."""
    return mean_of_colours(cv2.absdiff(first, second))


def carried(flow: np.ndarray, gone: float) -> np.ndarray:
    """The flow of whatever has come `gone` of its way to each place, by two fixed-point steps."""
    return warped(flow, -gone * warped(flow, -gone * flow))
