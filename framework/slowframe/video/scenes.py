"""Scenes that the project renders, whose every instant and phase is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slowframe.errors import BadInput
from slowframe.video.frame import to_bytes

SYNTHETIC_PREFIX = "synthetic:"
Colour = tuple[float, float, float]
_RED, _YELLOW, _BLUE, _WHITE = (
    (0.9, 0.3, 0.25),
    (0.98, 0.8, 0.25),
    (0.3, 0.6, 0.95),
    (0.95, 0.95, 0.9),
)
STUDY_SIDE_PX = 300  # shake and occluder sizes are given as on a picture this high


class _Canvas:
    """Smooth-edged, textured shapes. The picture's height spans -1 to 1, and y points down."""

    def __init__(self, backdrop: np.ndarray, grain: np.ndarray) -> None:
        self.rgb, self._grain = backdrop.copy(), grain
        height, width = backdrop.shape[:2]
        self._unit, self._centre = height / 2, np.array([width - 1, height - 1]) / 2

    def bar(
        self, x: float, y: float, angle: float, length: float, radius: float, colour: Colour
    ) -> None:
        """A round-ended bar from (x, y); of no length, it is a ball turned by `angle`."""
        cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
        ends = np.array([[x, y], [x + length * cos, y + length * sin]]) * self._unit + self._centre
        margin = radius * self._unit + 2
        left, top = np.maximum(ends.min(axis=0) - margin, 0).astype(int)
        right, bottom = np.maximum(ends.max(axis=0) + margin + 1, 0).astype(int)
        part = self.rgb[top:bottom, left:right]
        if not part.size:
            return
        rows, columns = np.indices(part.shape[:2], np.float32)
        dx, dy = columns + np.float32(left - ends[0, 0]), rows + np.float32(top - ends[0, 1])
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        distance = np.hypot(along - np.clip(along, 0, np.float32(length * self._unit)), across)
        cover = np.clip(radius * self._unit - distance + 0.5, 0, 1)[..., None]
        shade = cv2.remap(self._grain, along, across, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        part += cover * (shade[..., None] * np.array(colour, np.float32) - part)


def _demo(canvas: _Canvas, angle: float) -> None:
    for blade in range(3):
        turned = angle + 2 * np.pi * blade / 3
        canvas.bar(-0.75, -0.05, turned, 0.55, 0.13, (_RED, _YELLOW, _BLUE)[blade])
    canvas.bar(-0.75, -0.05, angle, 0, 0.17, _WHITE)
    canvas.bar(0.85 + 0.4 * np.sin(angle), 0.25 * np.cos(2 * angle), np.sin(angle), 0, 0.3, _YELLOW)


def _fan(canvas: _Canvas, angle: float) -> None:
    canvas.bar(0, 0, angle, 0.62, 0.2, _YELLOW)
    canvas.bar(0, 0, angle + np.pi, 0.2, 0.26, _RED)
    canvas.bar(0, 0, angle, 0, 0.12, _WHITE)


def _simple(canvas: _Canvas, angle: float) -> None:
    """A pendulum: it passes each pose twice, so single frames do not tell the phase."""
    swing = np.pi / 2 + 0.55 * np.sin(angle)
    canvas.bar(0, -0.8, swing, 1.2, 0.05, _WHITE)
    canvas.bar(1.2 * np.cos(swing), 1.2 * np.sin(swing) - 0.8, swing, 0, 0.3, _RED)


def _harmonic(canvas: _Canvas, angle: float) -> None:
    """A figure that hops twice for each wave of its arms."""
    hop = 0.18 * np.cos(2 * angle)
    for side in (-1, 1):
        canvas.bar(0, hop - 0.2, np.pi / 2 + side * (1.5 + 0.9 * np.cos(angle)), 0.6, 0.09, _YELLOW)
    canvas.bar(0, hop - 0.25, np.pi / 2, 0.7, 0.2, _BLUE)
    canvas.bar(0, hop - 0.6, 0, 0, 0.17, _WHITE)


def _crowd(canvas: _Canvas, angle: float) -> None:
    """Nine small pendulums, out of step with one another."""
    for index in range(9):
        swing = np.pi / 2 + 0.8 * np.sin(angle + 2.4 * index)
        x, y = 0.62 * (index % 3 - 1), 0.62 * (index // 3 - 1) - 0.18
        canvas.bar(x, y, swing, 0.32, 0.09, (_RED, _YELLOW, _BLUE, _WHITE)[index % 4])


# name: painter, frames, cycles, width over height
_SCENES: dict[str, tuple[Callable[[_Canvas, float], None], int, float, float]] = {
    "demo": (_demo, 30, 1, 16 / 9),
    "fan": (_fan, 150, 20.6, 1),
    "simple": (_simple, 600, 20, 1),
    "harmonic": (_harmonic, 600, 20, 1),
    "crowd": (_crowd, 600, 20, 1),
}


@dataclass(frozen=True)
class Scene:
    name: str
    frames: int
    cycles: float
    height: int = 240
    noise: float = 0
    """The standard deviation of Gaussian noise on [0, 1], added before rounding to 8 bits."""
    shake_px: float = 0
    """The width of a random motion blur, new for each frame."""
    occluder_px: float = 0
    """The side of a square on a random walk, whose colour drifts."""
    seed: int = 0

    @classmethod
    def named(cls, name: str) -> "Scene":
        """A scene at its own length."""
        if name not in _SCENES:
            raise BadInput(f"There is no scene named {name!r}; choose from {', '.join(_SCENES)}.")
        return cls(name, *_SCENES[name][1:3])

    @property
    def turns(self) -> np.ndarray:
        """Each frame's true position in its cycles."""
        return np.arange(self.frames) * self.cycles / self.frames

    def clean(self, turn: float) -> np.ndarray:
        """Float RGB at a position in the cycle, with no disturbance."""
        canvas = _Canvas(*self._textures)
        _SCENES[self.name][0](canvas, 2 * np.pi * turn)
        return canvas.rgb

    def frame(self, index: int) -> np.ndarray:
        rgb = self.clean(index * self.cycles / self.frames)
        rng, scale = np.random.default_rng([self.seed, index]), self.height / STUDY_SIDE_PX
        if side := round(self.occluder_px * scale):
            place, colour = self._walk[index, :2], self._walk[index, 2:]
            top, left = (place * (np.array(rgb.shape[:2]) - side)).astype(int)
            rgb[top : top + side, left : left + side] = colour
        if (width := round(self.shake_px * scale)) > 1:
            path = np.cumsum(np.cumsum(rng.normal(size=(64, 2)), axis=0), axis=0)
            path = (path - path.min(axis=0)) / np.ptp(path, axis=0).max() * (width - 1)
            kernel = np.zeros((width, width), np.float32)
            np.add.at(kernel, tuple(path.round().astype(int).T), 1 / len(path))
            rgb = cv2.filter2D(rgb, -1, kernel)
        if self.noise:
            rgb = rgb + self.noise * rng.standard_normal(rgb.shape, np.float32)
        return to_bytes(rgb)

    @cached_property
    def _walk(self) -> np.ndarray:
        """For each frame the occluder's place and colour, all on [0, 1]."""
        rng = np.random.default_rng([self.seed, self.frames, 1])
        walk = rng.random(5) + np.cumsum(rng.normal(0, 0.03, (self.frames, 5)), axis=0)
        return np.abs((walk + 1) % 2 - 1)

    @cached_property
    def _textures(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        size = 2 * round(self.height * _SCENES[self.name][3] / 2), self.height

        def mottle(cells: int, shape: tuple[int, int]) -> np.ndarray:
            coarse = rng.standard_normal((cells, round(cells * shape[0] / shape[1])), np.float32)
            return cv2.resize(coarse, shape, interpolation=cv2.INTER_CUBIC)

        shade = 1 + 0.16 * mottle(6, size) + 0.09 * mottle(24, size) + 0.05 * mottle(70, size)
        grain = 0.88 + 0.1 * mottle(36, (self.height, self.height))
        return shade[..., None] * np.array((0.16, 0.24, 0.3), np.float32), grain
