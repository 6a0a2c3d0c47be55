"""Footage as signals: small pictures, steadied or not, and a coarse field of motion."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.run import Run
from slowframe.templates.camera import CameraTracker, steady
from slowframe.templates.signals import smoothed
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


@dataclass(frozen=True)
class Footage:
    thumbnails: np.ndarray
    """(N, h, w, 3) on [0, 1]."""
    motion: np.ndarray
    """(N, cells, cells, 2): mean flow into the next frame, less the camera's."""
    camera: np.ndarray | None

    @classmethod
    def of(cls, clip: Clip, run: Run) -> "Footage":
        pixels = np.clip(_ALL_THUMBNAILS_PX / len(clip), _LEAST_THUMBNAIL_PX, _THUMBNAIL_PX)
        tracked, small = fitted_size(clip.size, _TRACKED_PX, 32), fitted_size(clip.size, pixels)
        flow_size = fitted_size(clip.size, _FLOW_PX, 48)
        thumbnails = np.empty((len(clip), small[1], small[0], 3), np.float32)
        motion = np.zeros((len(clip), _MOTION_CELLS, _MOTION_CELLS, 2), np.float32)
        tracker, flow = CameraTracker(), cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(1)
        last = None
        with run.stage("analyse", len(clip)) as advance:
            for index, frame in enumerate(clip):
                picture = clip.picture(frame, tracked)
                thumbnails[index] = cv2.GaussianBlur(resized(picture, small), (0, 0), 0.7)
                gray = to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
                tracker.observe(gray)
                gray = resized(gray, flow_size)
                if last is not None:
                    motion[index - 1] = _own_motion(flow.calc(last, gray, None), last, gray)
                last = gray
                advance()
        motion[-1] = motion[-2]
        return cls(thumbnails, motion, tracker.path())

    def steadied(self) -> np.ndarray:
        if self.camera is None:
            return self.thumbnails
        return np.stack(
            [steady(picture, pose) for picture, pose in zip(self.thumbnails, self.camera)]
        )

    def views(self) -> Iterator[list[View]]:
        """Groups of views, to try in turn: the whole picture, its motion, then its parts."""
        whole = [View("picture", _flat(self.thumbnails), 0, STILL_LEVEL)]
        pictures = self.steadied()
        if self.camera is not None:
            whole.append(View("steadied picture", _flat(pictures), 0, STILL_LEVEL))
        yield whole
        yield [View("motion", _flat(self.motion), 0.05, 0.02)]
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


def paper_features(clip: Clip, level: int, run: Run) -> np.ndarray:
    """(N, h, w, 3): each frame at one level of its Gaussian pyramid."""
    pictures = []
    with run.stage("analyse", len(clip)) as advance:
        for frame in clip:
            picture = clip.picture(frame)
            for _ in range(level):
                picture = cv2.pyrDown(picture)
            pictures.append(picture)
            advance()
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
