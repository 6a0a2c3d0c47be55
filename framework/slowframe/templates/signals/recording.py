"""Footage or a signal as a `Recording`: what every recipe starts from."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.templates.signals.camera import CameraTracker, steady
from slowframe.templates.signals.separation import separated
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized, to_bytes

_TRACKED_PIXELS = 240 * 180  # enough for corners to be found, and for a thin string to show
_THUMBNAIL_PIXELS, _LEAST_THUMBNAIL_PIXELS = 56 * 56, 16 * 16
_ALL_THUMBNAIL_PIXELS = 4_000_000  # longer clips get smaller thumbnails, to keep them to 50 MB
_SAME_POSE = 0.5  # of the step with which a held pose is left
_BLUR_PX = 0.7  # against aliasing, which would make smooth motion flicker


def record_clip(
    clip: Clip,
    times: np.ndarray,
    run: Run,
    rough_rate: float | None = None,
    track_camera: bool = True,
) -> Recording:
    """Read the clip once, for its thumbnails, its cells' shift and light, and the camera's path."""
    pixels = np.clip(_ALL_THUMBNAIL_PIXELS / len(clip), _LEAST_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS)
    small, tracker = fitted_size(clip.size, pixels), CameraTracker()
    thumbnails = np.empty((len(clip), small[1], small[0], 3), np.float32)

    def observed() -> Iterator[np.ndarray]:
        for index, picture in enumerate(small_pictures(clip)):
            thumbnails[index] = cv2.GaussianBlur(resized(picture, small), (0, 0), _BLUR_PX)
            if track_camera:
                tracker.observe(to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)))
            advance()
            yield picture

    with run.stage("analyse", len(clip)) as advance:
        cells = separated(observed())
    camera = tracker.path() if track_camera else None
    signal = thumbnails.reshape(len(clip), -1)
    return Recording(signal, times, rough_rate, clip, thumbnails, camera, cells=cells)


def without_repeats(
    recording: Recording,
    clip: Clip,
    kept: np.ndarray,
    times: np.ndarray,
    key_frames: np.ndarray | None,
) -> Recording:
    """The recording of a clip's `kept` frames alone."""
    thumbnails, camera, cells = (
        each if each is None or len(kept) == len(each) else each[kept]
        for each in (recording.thumbnails, recording.camera, recording.cells)
    )
    assert thumbnails is not None
    signal = thumbnails.reshape(len(kept), -1)
    return Recording(
        signal, times, recording.rough_rate, clip, thumbnails, camera, key_frames, cells=cells
    )


def are_rests(thumbnails: np.ndarray, repeats: Sequence[int]) -> bool:
    """Whether frames that repeat the one before show a thing at rest, as a shuttle at each end.

    A rest comes back to a pose that was held just before. A camera or a rate conversion repeats
    whatever pose it happens on.
    """
    ends = np.setdiff1d(repeats, [*np.subtract(repeats, 1), len(thumbnails) - 1]).astype(int)
    if len(ends) < 3:
        return False

    def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.array([cv2.norm(thumbnails[a], thumbnails[b]) for a, b in zip(first, second)])

    returns = np.minimum(distances(ends[2:], ends[1:]), distances(ends[2:], ends))
    return bool(np.mean(returns < _SAME_POSE * distances(ends[2:], ends[2:] + 1)) > 0.5)


def record_signal(
    values: np.ndarray, times: np.ndarray, rough_rate: float | None = None
) -> Recording:
    centred = values - values.mean(axis=0)
    return Recording((centred / (np.abs(centred).max() or 1)).astype(np.float32), times, rough_rate)


def small_pictures(clip: Clip) -> Iterator[np.ndarray]:
    size = fitted_size(clip.size, _TRACKED_PIXELS, least=32)
    return ordered_map(lambda frame: clip.picture(frame, size), clip)


def steadied(thumbnails: np.ndarray, camera: np.ndarray | None) -> np.ndarray:
    """What a frame does not show is taken from the mean of those that do."""
    if camera is None:
        return thumbnails
    moved = np.stack([steady(picture, pose) for picture, pose in zip(thumbnails, camera)])
    inner = np.zeros(thumbnails.shape[1:3], np.float32)
    inner[1:-1, 1:-1] = 1
    seen = np.stack([steady(inner, pose) for pose in camera])
    seen = seen.reshape(*seen.shape, *[1] * (moved.ndim - 3))
    mean = ((seen + 1e-6) * moved).sum(axis=0) / (seen + 1e-6).sum(axis=0)
    return mean + seen * (moved - mean)
