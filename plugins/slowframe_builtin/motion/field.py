"""What is measured once for each frame and each pair of frames, and shared by all that need it.

Motion lives on a grid half the size of the working picture, in units of the grid's cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import cv2
import numpy as np
from pydantic import Field as Constraint

from slowframe.bounds import Flag, whole
from slowframe.parallel import WORKERS, SharedCache
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized
from slowframe.video.warp import flow_for, pixel_grid, warped

T = TypeVar("T")
_LEAST_SIDE = 64
_WORTH_SHRINKING = 1.7  # a picture a little over the working size is best left as it is
_HUE = np.array([[1.5, 0, -1.5, 0, 128]], np.float32)
_AGREEMENT_CELLS = 0.15


@dataclass(frozen=True)
class Search:
    """One way to find flow: on brightness or on hue, at the working size or on the grid."""

    flow: Callable[[np.ndarray, np.ndarray], np.ndarray]
    half: Flag = False
    hue: Flag = False


@dataclass(frozen=True)
class Effort:
    """How hard to look. The first search also gives the acceleration."""

    pixels: Annotated[int, whole(1, 10**8)]
    searches: Annotated[list[Search], Constraint(min_length=1)]
    thorough: Flag
    """Whether to compare guesses at the working size, not on the grid, and to guess as well that
    the neighbouring gaps' motion goes on, and that nothing moves."""


class Field:
    """The motion of one shot, computed on demand and safely from several threads.

    Only `load` touches the clip. At `level` 1 the working picture is half its usual size.
    """

    def __init__(self, shot: Clip, effort: Effort, level: int = 0) -> None:
        self.shot, self.effort, self._level = shot, effort, level
        pixels = shot.size[0] * shot.size[1]
        wanted = effort.pixels if pixels > _WORTH_SHRINKING * effort.pixels else pixels
        sides = fitted_size(shot.size, wanted, _LEAST_SIDE)
        width, height = (-(-side // 2 ** (level + 1)) for side in sides)
        self.size, self.grid_size = (2 * width, 2 * height), (width, height)
        self._cache = SharedCache((16 + WORKERS) * (6 + 2 * len(effort.searches)))

    def load(self, positions: Sequence[int]) -> "Neighbourhood":
        """The frames at those of `positions` that the shot has."""
        present = [position for position in positions if 0 <= position < len(self.shot)]
        frames = {p: self.once(("frame", p), lambda p=p: self._loaded(p)) for p in present}  # type: ignore[misc]
        return Neighbourhood(self, frames)

    def once(self, key: tuple[object, ...], compute: Callable[[], T]) -> T:
        return self._cache.get(key, compute)

    def _loaded(self, position: int) -> "Pictures":
        rgb = self.shot.picture(self.shot[position], self.size)
        fine = cv2.cvtColor(cv2.convertScaleAbs(np.maximum(rgb, 0), alpha=255), cv2.COLOR_RGB2RGBA)
        return Pictures(fine, resized(fine, self.grid_size))

    def estimate(self, search: Search, first: "Pictures", second: "Pictures") -> np.ndarray:
        pair = [p.coarse if search.half and not self._level else p.fine for p in (first, second)]
        grays = [
            cv2.transform(p, _HUE) if search.hue else cv2.cvtColor(p, cv2.COLOR_RGBA2GRAY)
            for p in pair
        ]
        return flow_for(search.flow(*grays), self.grid_size[::-1])


@dataclass(frozen=True)
class Pictures:
    """A frame at the working size and on the grid: uint8 RGB, padded to four channels for speed."""

    fine: np.ndarray
    coarse: np.ndarray


@dataclass(frozen=True)
class Neighbourhood:
    """Some frames of a shot by position. Motion that would need another is None."""

    field: Field
    pictures: dict[int, Pictures]

    def seconds(self, first: int, second: int) -> float:
        return float(self.field.shot.times_s[second] - self.field.shot.times_s[first])

    def flow(self, first: int, second: int, search: int = 0) -> np.ndarray:
        field, pair = self.field, (self.pictures[first], self.pictures[second])
        return field.once(
            ("flow", first, second, search),
            lambda: field.estimate(field.effort.searches[search], *pair),
        )

    def acceleration(self, position: int, step: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Cells a second squared at a frame: locally, and so broadly that it is the camera's.

        It is the sum of the flows to both neighbours, smoothed where those flows cannot be trusted.
        """
        if not {position - step, position, position + step} <= self.pictures.keys():
            return None

        def compute() -> tuple[np.ndarray, np.ndarray]:
            total, doubt, seen = np.float32(0), np.float32(0), np.float32(1)
            for other in (position - step, position + step):
                flow = self.flow(position, other)
                total = total + flow / np.float32(abs(self.seconds(position, other)))
                doubt = doubt + length(flow + warped(self.flow(other, position), flow))
                seen = seen * inside(flow)
            trust = seen / (1 + doubt / _AGREEMENT_CELLS) ** 2 + 1e-6
            scale = 2 / self.seconds(position - step, position + step)
            weighted = cv2.merge([*(part * trust * scale for part in cv2.split(total)), trust])
            broad = blurred(weighted, 15)
            return _unweighted(blurred(weighted, 3) + 0.1 * broad), _unweighted(broad)

        return self.field.once(("acceleration", position, step), compute)


def _unweighted(weighted: np.ndarray) -> np.ndarray:
    x, y, weight = cv2.split(weighted)
    weight += 1e-3
    return cv2.merge([x / weight, y / weight])


def blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; wide ones are done on a smaller picture."""
    if sigma <= 3:
        return cv2.GaussianBlur(picture, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    size = picture.shape[1::-1]
    small = resized(picture, tuple(max(2, round(side * 2 / sigma)) for side in size))
    return cv2.resize(cv2.GaussianBlur(small, (11, 11), 2), size)


def length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))


def inside(offsets: np.ndarray) -> np.ndarray:
    """1 where the offset leads to a place within the picture, falling to 0 over a pixel beyond."""
    height, width = offsets.shape[:2]
    x, y = cv2.split(pixel_grid(height, width) + offsets)
    margin = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
    return np.clip(2 * margin + 1.5, 0, 1, out=margin)
