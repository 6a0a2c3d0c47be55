"""The camera's own motion, as a similarity transform for each frame."""

import cv2
import numpy as np

from slowframe.video.warp import flow_for, pixel_grid

_GRID, _CORNERS_PER_CELL = 6, 4  # about 150 corners, which is plenty for four unknowns
_LEAST_POINTS = 10  # fewer may agree on a wrong motion by chance
_TOLERANCE_PX = 0.6  # a corner that strays further from the camera's motion moves by itself
_STILL_PX = 0.25  # what tracking finds in a camera on a tripod


class CameraTracker:
    """Follows corners from a key frame, so errors add up only when the view has changed.

    Corners are spread evenly, so the backdrop outvotes a richly textured subject.
    """

    def __init__(self) -> None:
        self._path: list[np.ndarray] = []
        self._key: np.ndarray | None = None
        self._points = np.zeros((0, 2), np.float32)
        self._key_pose, self._since_key = np.eye(3), np.eye(3)
        self._last = np.zeros((0, 0), np.uint8)

    def observe(self, gray: np.ndarray) -> None:
        if self._key is None:
            self._rekey(gray)
        elif not self._track(gray):
            self._rekey(self._last)
            self._track(gray)
        self._path.append(self._since_key @ self._key_pose)
        self._last = gray

    def _rekey(self, gray: np.ndarray) -> None:
        self._key, self._key_pose = gray, self._since_key @ self._key_pose
        self._since_key = np.eye(3)
        corners = cv2.goodFeaturesToTrack(gray, 1500, 0.001, 4)
        corners = np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]
        cells = (corners * _GRID // gray.shape[::-1]) @ (1, _GRID)
        kept = [np.flatnonzero(cells == cell)[:_CORNERS_PER_CELL] for cell in range(_GRID**2)]
        self._points = corners[np.concatenate(kept)]

    def _track(self, gray: np.ndarray) -> bool:
        if len(self._points) < _LEAST_POINTS:
            return False
        height, width = gray.shape
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        steadied = cv2.warpAffine(
            gray, self._since_key[:2], (width, height), None, flags, cv2.BORDER_REPLICATE
        )
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self._key, steadied, self._points, None, winSize=(13, 13)
        )
        found = found[:, 0] > 0
        if found.sum() < _LEAST_POINTS:
            return False
        change, agree = cv2.estimateAffinePartial2D(
            self._points[found], moved[found], ransacReprojThreshold=_TOLERANCE_PX
        )
        if change is None or agree.sum() < max(_LEAST_POINTS, 0.4 * len(self._points)):
            return False
        self._since_key = self._since_key @ np.vstack([change, (0, 0, 1)])
        return True

    def path(self) -> np.ndarray | None:
        """(N, 2, 3): from the most typical view to each frame, or None if the camera is still.

        Coordinates are in units of the picture's width and height.
        """
        path = np.array(self._path)
        height, width = self._last.shape
        corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        places = (path @ corners)[:, :2].reshape(len(path), -1)
        away = np.abs(places - np.median(places, axis=0)).mean(axis=1)
        if np.percentile(away, 90) < _STILL_PX:
            return None
        to_pixels = _unit_to_pixels((width, height))
        poses = np.linalg.inv(to_pixels) @ path @ np.linalg.inv(path[away.argmin()]) @ to_pixels
        return poses[:, :2]


def _unit_to_pixels(size: tuple[int, ...]) -> np.ndarray:
    return np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])


def steady(
    picture: np.ndarray,
    pose: np.ndarray,
    interpolation: int = cv2.INTER_LINEAR,
    flow: np.ndarray | None = None,
) -> np.ndarray:
    """A picture of any size as the typical view would have shown it, and then warped by `flow`."""
    size = picture.shape[1::-1]
    to_pixels = _unit_to_pixels(size)
    matrix = (to_pixels @ np.vstack([pose, (0, 0, 1)]) @ np.linalg.inv(to_pixels))[:2]
    if flow is None:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, size, None, flags, cv2.BORDER_REPLICATE)
    places = cv2.transform(pixel_grid(*size[::-1]) + flow_for(flow, picture.shape), matrix)
    return cv2.remap(picture, places, None, interpolation, None, cv2.BORDER_REPLICATE)
