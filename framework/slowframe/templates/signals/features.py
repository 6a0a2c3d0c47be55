"""Footage as signals: small pictures, steadied or not, and a coarse field of motion."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.run import Run
from slowframe.templates.signals.camera import CameraTracker, steady
from slowframe.templates.signals.filters import smoothed
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized, to_bytes

_TRACKED_PX, _THUMBNAIL_PX, _LEAST_THUMBNAIL_PX = 240 * 180, 56 * 56, 16 * 16
_ALL_THUMBNAILS_PX = 12_000_000
_FLOW_PX, _MOTION_CELLS = 128 * 96, 8
_PARTS = 3
STILL_LEVEL = 0.35 / 255  # above what a codec's key frames do to a still scene


@dataclass(frozen=True)
class View:
    """One way to see the footage. `doubt` is added to the clarity that it must reach."""

    name: str
    signal: np.ndarray
    doubt: float = 0.0
    faintest: float = 0.0
    """The least change that counts as motion."""


def record_clip(
    clip: Clip, times: np.ndarray, rough_rate: float | None, track_camera: bool, run: Run
) -> Recording:
    """Read the clip once, for its thumbnails and the camera's motion."""
    pixels = np.clip(_ALL_THUMBNAILS_PX / len(clip), _LEAST_THUMBNAIL_PX, _THUMBNAIL_PX)
    tracked, small = fitted_size(clip.size, _TRACKED_PX, 32), fitted_size(clip.size, pixels)
    thumbnails, tracker = np.empty((len(clip), small[1], small[0], 3), np.float32), CameraTracker()
    with run.stage("analyse", len(clip)) as advance:
        for index, frame in enumerate(clip):
            picture = clip.picture(frame, tracked)
            thumbnails[index] = cv2.GaussianBlur(resized(picture, small), (0, 0), 0.7)
            if track_camera:
                tracker.observe(to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)))
            advance()
    camera = tracker.path() if track_camera else None
    return Recording(_flat(thumbnails), times, rough_rate, clip, thumbnails, camera)


def record_signal(values: np.ndarray, times: np.ndarray, rough_rate: float | None) -> Recording:
    centred = values - values.mean(axis=0)
    return Recording((centred / (np.abs(centred).max() or 1)).astype(np.float32), times, rough_rate)


def steadied(thumbnails: np.ndarray, camera: np.ndarray | None) -> np.ndarray:
    if camera is None:
        return thumbnails
    return np.stack([steady(picture, pose) for picture, pose in zip(thumbnails, camera)])


def _motion(clip: Clip) -> np.ndarray:
    """(N, cells, cells, 2): mean flow into the next frame, less the camera's."""
    size, flow = fitted_size(clip.size, _FLOW_PX, 48), cv2.DISOpticalFlow_create(1)
    flow.setFinestScale(1)
    grays = (to_bytes(cv2.cvtColor(clip.picture(f, size), cv2.COLOR_RGB2GRAY)) for f in clip)
    motion = [_own_motion(flow.calc(a, b, None), a, b) for a, b in pairwise(grays)]
    return np.stack([*motion, motion[-1]])


def views(recording: Recording) -> Iterator[list[View]]:
    """Groups of views, to try in turn: the whole picture, its motion, then its parts."""
    if recording.thumbnails is None or recording.clip is None:
        yield [View("signal", recording.signal, faintest=1e-5)]
    else:
        whole = [View("picture", recording.signal, 0, STILL_LEVEL)]
        pictures = steadied(recording.thumbnails, recording.camera)
        if recording.camera is not None:
            whole.append(View("steadied picture", _flat(pictures), 0, STILL_LEVEL))
        yield whole
        yield [View("motion", _flat(_motion(recording.clip)), 0.05, 0.02)]
        height, width = pictures.shape[1:3]
        if min(height, width) >= 4 * _PARTS:
            rows, columns = (
                np.linspace(0, side, 2 * _PARTS + 1).astype(int) for side in (height, width)
            )
            yield [
                View(
                    "part of the picture",
                    _flat(pictures[:, top:bottom, left:right]),
                    0.3,
                    2 * STILL_LEVEL,
                )
                for top, bottom in zip(rows, rows[2:])
                for left, right in zip(columns, columns[2:])
            ]


def pyramid_level_of(clip: Clip, level: int) -> np.ndarray:
    """(N, D): each frame at one level of its Gaussian pyramid."""
    pictures = []
    for frame in clip:
        picture = clip.picture(frame)
        for _ in range(level):
            picture = cv2.pyrDown(picture)
        pictures.append(picture.ravel())
    return np.stack(pictures)


def amplitude(signal: np.ndarray, period: float) -> float:
    """How much the liveliest channels change within a period."""
    spread = (signal - smoothed(signal, max(2.0, period / 2))).std(axis=0)
    return float(np.sort(spread)[-max(1, len(spread) // 1000) :].mean())


def _flat(pictures: np.ndarray) -> np.ndarray:
    return pictures.reshape(len(pictures), -1)


def _own_motion(flow: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Flow counts where the picture changed, since elsewhere it is guesswork."""
    height, width = first.shape
    y, x = np.mgrid[:height, :width].astype(np.float32)
    grid = np.dstack([x, y])
    sparse = grid[4::8, 4::8].reshape(-1, 2)
    camera, _ = cv2.estimateAffinePartial2D(
        sparse, sparse + flow[4::8, 4::8].reshape(-1, 2), method=cv2.LMEDS
    )
    camera = np.eye(2, 3) if camera is None else camera
    carried = cv2.transform(grid, camera)
    change = cv2.absdiff(
        first, cv2.remap(second, carried, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    )
    trust = np.minimum(cv2.blur(change, (5, 5)) / np.float32(12), 1)[..., None]
    cells = resized((grid + flow - carried) * trust, (_MOTION_CELLS, _MOTION_CELLS))
    return cv2.GaussianBlur(cells, (0, 0), 1)
