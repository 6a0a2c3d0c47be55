"""Moving pictures by fields of displacement, in pixels of x and y."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

_EDGE = cv2.BORDER_REPLICATE
_TILE_PX = 96  # smaller tiles save less than their calls cost
_STILL_PX = 1 / 64  # OpenCV rounds a smaller shift to none


@lru_cache(8)
def pixel_grid(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def warped(
    picture: np.ndarray, flow: np.ndarray, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """At each pixel x, the picture's value at x + flow(x). Its edge goes on outside."""
    places = pixel_grid(*flow.shape[:2]) + flow
    return cv2.remap(picture, places, None, interpolation, None, _EDGE)


def quick_flow(
    first: np.ndarray, second: np.ndarray, preset: int = cv2.DISOPTICAL_FLOW_PRESET_FAST
) -> np.ndarray:
    """Between two small uint8 grey pictures."""
    search = cv2.DISOpticalFlow_create(preset)
    search.setFinestScale(1)
    return search.calc(first, second, None)


def flow_for(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same motion for a picture of another (height, width)."""
    if flow.shape[:2] == shape[:2]:
        return flow
    scale = np.diag(np.array([shape[1] / flow.shape[1], shape[0] / flow.shape[0]], np.float32))
    return cv2.resize(cv2.transform(flow, scale), shape[1::-1], interpolation=cv2.INTER_LINEAR)


def warped_planes(planes: Sequence[np.ndarray], flow: np.ndarray) -> list[np.ndarray]:
    """Planes of any size by one small flow, with cubic interpolation. Still tiles are copied."""
    scale, tiles = planes[0].shape[1] / flow.shape[1], -(-np.array(planes[0].shape) // _TILE_PX)
    moves = cv2.dilate(np.uint8(cv2.magnitude(*cv2.split(flow)) * scale > _STILL_PX), None)
    busy = cv2.resize(np.float32(moves), tiles[::-1], interpolation=cv2.INTER_AREA) > 0
    flows = {shape: flow_for(flow, shape) for shape in {plane.shape for plane in planes}}
    made = [plane.copy() for plane in planes]
    for plane, result in zip(planes, made):
        rows, columns = (np.arange(n + 1) * side // n for n, side in zip(tiles, plane.shape))
        for row, flags in enumerate(busy):
            for first, last in np.flatnonzero(np.diff(flags, prepend=0, append=0)).reshape(-1, 2):
                box = np.s_[rows[row] : rows[row + 1], columns[first] : columns[last]]
                places = cv2.add(pixel_grid(*plane.shape)[box], flows[plane.shape][box])
                result[box] = cv2.remap(plane, places, None, cv2.INTER_CUBIC, None, _EDGE)
    return made
