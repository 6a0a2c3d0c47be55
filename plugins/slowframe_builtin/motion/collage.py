"""Animated collages of the clip's own pictures, in which the frame between two others is known.

Real triplets span twice the gap that will be filled, and their paths are so uncertain that they say
little about what hides what. Here pieces cut from the frames cross one another at the clip's
speeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.clip import Clip
from slowframe_builtin.motion.field import Effort, Field
from slowframe_builtin.motion.grid import blurred, length

_LARGEST_SIZE = (192, 144)
_GAPS_STUDIED, _PIECES, _RADIUS_PX = 6, 10, (6, 44)
_FASTEST_CAMERA_PX = 10  # more would leave too little of a small scene in view
_UNSEEN_SPEED_PX = 3  # flow misses the small, fast things that matter most
_ACCELERATION, _JERK, _SPIN = 0.15, 0.05, 0.25  # each as a share of a piece's speed
_NOISE_LEVELS = 1.0


@dataclass(frozen=True)
class Collage:
    """The clip's pictures in RGBA, and its velocities in their pixels a gap."""

    pictures: Sequence[np.ndarray]
    camera: np.ndarray
    """(N, 2): how whole pictures move."""
    relative: np.ndarray
    """(M, 2): how their moving parts move against that."""

    @classmethod
    def of(cls, shots: Sequence[Clip], effort: Effort, rng: np.random.Generator) -> "Collage":
        gaps = [(shot, position) for shot in shots for position in range(len(shot) - 1)]
        pictures, camera, relative = [], [], []
        for index in np.unique(np.linspace(0, len(gaps) - 1, _GAPS_STUDIED).round().astype(int)):
            shot, position = gaps[index]
            frames = Field(shot, effort).load([position, position + 1])
            flow = 2 * frames.flow(position, position + 1)
            own = flow - blurred(flow, 20)
            chance = length(own).ravel().astype(float) ** 1.5 + 1e-9
            pictures.append(frames.pictures[position].fine)
            camera.append(np.median(flow, axis=(0, 1)))
            relative.append(rng.choice(own.reshape(-1, 2), 50, p=chance / chance.sum()))
        return cls(pictures, np.array(camera), np.concatenate(relative))

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.pictures[0].shape[:2]
        return min(width, _LARGEST_SIZE[0]), min(height, _LARGEST_SIZE[1])

    def film(self, times: Sequence[float], rng: np.random.Generator) -> list[np.ndarray]:
        """A backdrop and some pieces before it, at `times` in gaps."""
        camera = rng.choice(self.camera) * rng.uniform(0.5, 1.2)
        camera *= min(1, _FASTEST_CAMERA_PX / (np.hypot(*camera) + 1e-6))
        size, whole = np.array(self.size), np.array(self.pictures[0].shape[1::-1])

        picture, spot = self._picture(rng), size / 2 + rng.random(2) * (whole - size)
        poses = _path(size / 2, camera, np.zeros(2), 100, times, rng)
        frames = [_placed(picture, spot, pose, self.size) for pose in poses]
        for _ in range(max(2, _PIECES * size.prod() // np.prod(_LARGEST_SIZE))):
            own = rng.choice(self.relative) * rng.uniform(0.4, 1.3)
            own += rng.normal(0, 0.3 * np.hypot(*own) + _UNSEEN_SPEED_PX, 2)
            radius = np.exp(rng.uniform(*np.log(_RADIUS_PX)))
            picture, spot = self._picture(rng), rng.uniform(0.15, 0.85, 2) * whole
            shape = _shape(radius, rng)
            poses = _path(rng.random(2) * size, camera, own, radius, times, rng)
            for frame, pose in zip(frames, poses):
                _paste(frame, picture, spot, shape, pose)
        noises = _NOISE_LEVELS * rng.standard_normal((len(times), *size[::-1]), np.float32)
        return [cv2.add(f, cv2.merge([n] * 4), dtype=cv2.CV_8U) for f, n in zip(frames, noises)]

    def _picture(self, rng: np.random.Generator) -> np.ndarray:
        return self.pictures[rng.integers(len(self.pictures))]


def _paste(
    frame: np.ndarray, picture: np.ndarray, spot: np.ndarray, shape: np.ndarray, pose: np.ndarray
) -> None:
    """Lay the piece of `picture` that `shape` cuts out around `spot` on the frame, at `pose`."""
    reach = np.abs(pose[:, :2]).sum(axis=1) * len(shape) / 2
    corner, end = np.clip(pose[:, 2] + [-reach, reach], 0, frame.shape[1::-1]).astype(int)
    if (end > corner).all():
        part = frame[corner[1] : end[1], corner[0] : end[0]]
        pose, size = np.column_stack([pose[:, :2], pose[:, 2] - corner]), part.shape[1::-1]
        cover = _placed(shape, np.full(2, len(shape) / 2), pose, size)
        part[:] = cv2.blendLinear(_placed(picture, spot, pose, size), part, cover, 1 - cover)


def _placed(
    picture: np.ndarray, spot: np.ndarray, pose: np.ndarray, size: tuple[int, ...]
) -> np.ndarray:
    """The picture with its `spot` at the pose's origin. A flat one is a shape, empty beyond."""
    matrix = np.column_stack([pose[:, :2], pose[:, 2] - pose[:, :2] @ spot])
    if picture.ndim == 2:
        return cv2.warpAffine(picture, matrix, size)
    return cv2.warpAffine(picture, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


def _path(
    place: np.ndarray,
    camera: np.ndarray,
    own: np.ndarray,
    radius: float,
    times: Sequence[float],
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """A 2×3 pose for each time: turning, growing and speeding up, and never quite predictably."""
    speed = np.hypot(*own)
    acceleration = rng.normal(0, _ACCELERATION * speed + 0.05, 2)
    spin, growth = rng.normal(0, (_SPIN * speed + 0.1 * np.hypot(*camera) + 0.1) / radius, 2)
    poses = []
    for time in times:
        pose = cv2.getRotationMatrix2D((0, 0), np.degrees(spin * time), np.exp(0.4 * growth * time))
        pose[:, 2] = place + (camera + own) * time + acceleration * time**2 / 2
        pose[:, 2] += rng.normal(0, _JERK * speed + 0.03, 2)
        poses.append(pose)
    return poses


def _shape(radius: float, rng: np.random.Generator) -> np.ndarray:
    """A soft-edged blob with limbs."""
    side = 4 * round(radius)
    shape, joint = np.zeros((side, side), np.float32), np.full(2, side / 2)
    for _ in range(rng.integers(1, 5)):
        end = np.clip(joint + rng.normal(0, 0.8 * radius, 2), 0.6 * radius, side - 0.6 * radius)
        width = max(2, round(radius * rng.uniform(0.1, 1.1)))
        cv2.line(shape, joint.astype(int), end.astype(int), 1, width)
        joint = end if rng.random() < 0.5 else joint
    return blurred(shape, rng.uniform(0.6, 1.3))
