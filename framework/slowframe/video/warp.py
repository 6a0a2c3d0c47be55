"""Moving pictures by fields of displacement, in pixels of x and y."""

from functools import lru_cache

import cv2
import numpy as np


@lru_cache(8)
def pixel_grid(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def warped(
    picture: np.ndarray, flow: np.ndarray, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """At each pixel x, the picture's value at x + flow(x). Its edge goes on outside."""
    places = pixel_grid(*flow.shape[:2]) + flow
    return cv2.remap(picture, places, None, interpolation, None, cv2.BORDER_REPLICATE)


def flow_for(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same motion for a picture of another (height, width)."""
    if flow.shape[:2] == shape[:2]:
        return flow
    scale = np.diag(np.array([shape[1] / flow.shape[1], shape[0] / flow.shape[0]], np.float32))
    return cv2.resize(cv2.transform(flow, scale), shape[1::-1], interpolation=cv2.INTER_LINEAR)
