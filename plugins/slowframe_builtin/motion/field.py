"""What is measured once for each frame and each pair of frames, and shared by all that need it.

Motion lives on a grid half the size of the working picture, in units of the grid's cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from math import ceil
from typing import Annotated, Any, TypeVar, cast

import cv2
import numpy as np
from pydantic import Field as Constraint

from slowframe.bounds import Flag, real, whole
from slowframe.parallel import SharedCache
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.exposure import dimming
from slowframe_builtin.motion.grid import blurred, gray, inside, length, unweighted

F = TypeVar("F", bound=Callable[..., Any])
_LEAST_SIDE = 64
_WORTH_SHRINKING = 1.7  # a picture a little over the working size is best left as it is
_HD_PIXELS = 1280 * 720  # beyond this, the working size grows with the root of the frame's
_HUE = np.array([[1.5, 0, -1.5, 0, 128]], np.float32)
_AGREEMENT_CELLS = 0.15
_RESULTS_A_FRAME = 256  # more than are ever asked for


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
    the neighbouring gaps' motion goes on."""
    movers: Flag = False
    """Whether to match the small, fast things that flow loses."""
    second_scale: Annotated[float, real(1, 4)] | None = None
    """If given, each frame is made again at this many times the working size, and the two are
    merged. Their mistakes are largely independent."""


@dataclass(frozen=True)
class Pictures:
    """A frame at the working size and on the grid: uint8 RGB, padded to four channels for speed."""

    fine: np.ndarray
    coarse: np.ndarray
    results: SharedCache = field(default_factory=lambda: SharedCache(_RESULTS_A_FRAME))


def once(compute: F) -> F:
    """Keep `compute(frames, position, ...)` for as long as the frame at that position is loaded."""

    @wraps(compute)
    def kept(frames: "Neighbourhood", position: int, *rest: Any) -> Any:
        results = frames.pictures[position].results
        return results.get((compute, *rest), lambda: compute(frames, position, *rest))

    return cast(F, kept)


class Field:
    """The motion of one shot, computed on demand and safely from several threads.

    Only `load` touches the clip. At `level` 1 the working picture is half its usual size.
    """

    def __init__(self, shot: Clip, effort: Effort, level: int = 0, scale: float = 1) -> None:
        self.shot, self.effort, self.level = shot, effort, level
        pixels = shot.size[0] * shot.size[1]
        wanted = effort.pixels * max(1, pixels / _HD_PIXELS) ** 0.5
        wanted = wanted if pixels > _WORTH_SHRINKING * wanted else pixels
        sides = fitted_size(shot.size, wanted, _LEAST_SIDE)
        width, height = (ceil(scale * side / 2 ** (level + 1)) for side in sides)
        self.size, self.grid_size = (2 * width, 2 * height), (width, height)
        self.cell_px = shot.size[0] / width
        self._loaded: dict[int, Pictures] = {}

    def load(self, positions: Sequence[int], keep_earlier: bool = False) -> "Neighbourhood":
        """The frames at those of the rising `positions` that the shot has."""
        if not keep_earlier:
            self._loaded = {p: kept for p, kept in self._loaded.items() if p >= positions[0]}
        present = [position for position in positions if 0 <= position < len(self.shot)]
        self._loaded |= {p: self._pictures(p) for p in present if p not in self._loaded}
        return Neighbourhood(self, {p: self._loaded[p] for p in present})

    def _pictures(self, position: int) -> Pictures:
        rgb = self.shot.picture(self.shot[position], self.size)
        fine = cv2.cvtColor(cv2.convertScaleAbs(np.maximum(rgb, 0), alpha=255), cv2.COLOR_RGB2RGBA)
        return Pictures(fine, resized(fine, self.grid_size))


@dataclass(frozen=True)
class Neighbourhood:
    """Some frames of a shot by position. Motion that would need another is None."""

    field: Field
    pictures: dict[int, Pictures]

    def seconds(self, first: int, second: int) -> float:
        return float(self.field.shot.times_s[second] - self.field.shot.times_s[first])

    def pair(self, first: int, second: int) -> tuple[Pictures, Pictures]:
        """Two frames at one exposure."""
        if first > second:
            return self.pair(second, first)[::-1]
        return self._matched(first, second) or (self.pictures[first], self.pictures[second])

    def flow(self, first: int, second: int, search: int = 0) -> np.ndarray:
        return self._flow(first, second, search, self.exposure_changes(first, second))

    def exposure_changes(self, first: int, second: int) -> bool:
        return self._matched(min(first, second), max(first, second)) is not None

    @once
    def _matched(self, first: int, second: int) -> tuple[Pictures, Pictures] | None:
        pair = [self.pictures[first], self.pictures[second]]
        found = dimming(pair[0].coarse, pair[1].coarse, self._flow(first, second, 0, False))
        if found is None:
            return None
        which, table = found
        pair[which] = Pictures(cv2.LUT(pair[which].fine, table), cv2.LUT(pair[which].coarse, table))
        return pair[0], pair[1]

    @once
    def _flow(self, first: int, second: int, number: int, matched: bool) -> np.ndarray:
        search = self.field.effort.searches[number]
        pair = self.pair(first, second) if matched else [self.pictures[p] for p in (first, second)]
        sized = [p.coarse if search.half and not self.field.level else p.fine for p in pair]
        grays = [cv2.transform(p, _HUE) if search.hue else gray(p) for p in sized]
        return flow_for(search.flow(*grays), self.field.grid_size[::-1])

    def acceleration(self, position: int, step: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Cells a second squared at a frame: locally, and so broadly that it is the camera's."""
        known = {position - step, position, position + step} <= self.pictures.keys()
        return self._acceleration(position, step) if known else None

    @once
    def _acceleration(self, position: int, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the flows to both neighbours, smoothed where they cannot be trusted."""
        total, mismatch, seen = np.float32(0), np.float32(0), np.float32(1)
        for other in (position - step, position + step):
            flow = self.flow(position, other)
            total = total + flow / np.float32(abs(self.seconds(position, other)))
            mismatch = mismatch + length(flow + warped(self.flow(other, position), flow))
            seen = seen * inside(flow)
        trust = seen / (1 + mismatch / _AGREEMENT_CELLS) ** 2 + 1e-6
        scale = 2 / self.seconds(position - step, position + step)
        weighted = cv2.merge([*(part * trust * scale for part in cv2.split(total)), trust])
        broad = blurred(weighted, 15)
        return unweighted(blurred(weighted, 3) + 0.1 * broad, 1e-3), unweighted(broad, 1e-3)
