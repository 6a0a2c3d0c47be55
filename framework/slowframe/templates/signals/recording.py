"""Footage or a signal as a `Recording`: what every recipe starts from."""

from collections.abc import Iterator

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.templates.signals.camera import CameraTracker, steady
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized, to_bytes

_TRACKED_PIXELS = 240 * 180  # enough for corners to be found, and for a thin string to show
_THUMBNAIL_PIXELS, _LEAST_THUMBNAIL_PIXELS = 56 * 56, 16 * 16
_ALL_THUMBNAIL_PIXELS = 4_000_000  # longer clips get smaller thumbnails, to keep them to 50 MB
_BLUR_PX = 0.7  # against aliasing, which would make smooth motion flicker


def record_clip(
    clip: Clip,
    times: np.ndarray,
    run: Run,
    rough_rate: float | None = None,
    key_frames: np.ndarray | None = None,
    track_camera: bool = True,
) -> Recording:
    """Read the clip once, for its thumbnails and the camera's motion."""
    pixels = np.clip(_ALL_THUMBNAIL_PIXELS / len(clip), _LEAST_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS)
    small, tracker = fitted_size(clip.size, pixels), CameraTracker()
    thumbnails = np.empty((len(clip), small[1], small[0], 3), np.float32)
    with run.stage("analyse", len(clip)) as advance:
        for index, picture in enumerate(small_pictures(clip)):
            thumbnails[index] = cv2.GaussianBlur(resized(picture, small), (0, 0), _BLUR_PX)
            if track_camera:
                tracker.observe(to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)))
            advance()
    camera = tracker.path() if track_camera else None
    signal = thumbnails.reshape(len(clip), -1)
    return Recording(signal, times, rough_rate, clip, thumbnails, camera, key_frames)


def record_signal(
    values: np.ndarray, times: np.ndarray, rough_rate: float | None = None
) -> Recording:
    centred = values - values.mean(axis=0)
    return Recording((centred / (np.abs(centred).max() or 1)).astype(np.float32), times, rough_rate)


def small_pictures(clip: Clip) -> Iterator[np.ndarray]:
    size = fitted_size(clip.size, _TRACKED_PIXELS, least=32)
    return ordered_map(lambda frame: clip.picture(frame, size), clip)


def steadied(thumbnails: np.ndarray, camera: np.ndarray | None) -> np.ndarray:
    if camera is None:
        return thumbnails
    return np.stack([steady(picture, pose) for picture, pose in zip(thumbnails, camera)])
