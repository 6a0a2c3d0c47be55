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

from slowframe.bounds import Flag, whole
from slowframe.parallel import SharedCache
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized
from slowframe.video.warp import flow_for
from slowframe_builtin.motion.exposure import dimming
from slowframe_builtin.motion.grid import gray

F = TypeVar("F", bound=Callable[..., Any])
_LEAST_SIDE = 64
_WORTH_SHRINKING = 1.7  # a picture a little over the working size is best left as it is
_HD_PIXELS = 1280 * 720  # beyond this, the working size grows with the root of the frame's
_LEAST_CELL_TO_DOUBLE_PX = 3  # smaller cells leave no detail beyond the working size
_RESULTS_A_FRAME = 256  # more than are ever asked for


@dataclass(frozen=True)
class Effort:
    """How hard to look for motion."""

    pixels: Annotated[int, whole(1, 10**8)]
    """About the size of the working picture."""
    flow: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """The first estimate, which is made on the grid."""
    matching: Flag = False
    """Whether to match patches too, which follows edges, limbs and small, fast things."""


@dataclass(frozen=True)
class Pictures:
    """A frame as it is analysed. Colours are uint8 RGB, padded to four channels for speed."""

    fine: np.ndarray
    """At the working size."""
    coarse: np.ndarray
    """On the grid."""
    lumas: tuple[np.ndarray, ...]
    """Uint8, at the working size and, if matches are refined there, at twice that."""
    results: SharedCache = field(default_factory=lambda: SharedCache(_RESULTS_A_FRAME))

    def mapped(self, table: np.ndarray) -> "Pictures":
        """With each level looked up in the table."""
        fine, coarse, *lumas = (cv2.LUT(p, table) for p in (self.fine, self.coarse, *self.lumas))
        return Pictures(fine, coarse, tuple(lumas))


def once(compute: F) -> F:
    """Keep `compute(frames, position, ...)` for as long as the frame at that position is loaded."""

    @wraps(compute)
    def kept(frames: "Neighbourhood", position: int, *rest: Any) -> Any:
        results = frames.pictures[position].results
        return results.get((compute, *rest), lambda: compute(frames, position, *rest))

    return cast(F, kept)


class Field:
    """The motion of one shot, computed on demand and safely from several threads.

    Only `load` touches the clip. With a `scale`, the working picture is that many times as wide.
    """

    def __init__(self, shot: Clip, effort: Effort, scale: float = 1) -> None:
        self.shot, self.effort = shot, effort
        pixels = shot.size[0] * shot.size[1]
        wanted = effort.pixels * max(1, pixels / _HD_PIXELS) ** 0.5
        wanted = wanted if pixels > _WORTH_SHRINKING * wanted else pixels
        sides = fitted_size(shot.size, wanted, _LEAST_SIDE)
        width, height = (ceil(scale * side / 2) for side in sides)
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
        frame = self.shot[position]
        rgb = self.shot.picture(frame, self.size)
        fine = cv2.cvtColor(cv2.convertScaleAbs(np.maximum(rgb, 0), alpha=255), cv2.COLOR_RGB2RGBA)
        lumas = [gray(fine)]
        if self.effort.matching and self.cell_px >= _LEAST_CELL_TO_DOUBLE_PX:
            lumas.append(self.shot.luma(frame, (2 * self.size[0], 2 * self.size[1])))
        return Pictures(fine, resized(fine, self.grid_size), tuple(lumas))


@dataclass(frozen=True)
class Neighbourhood:
    """Some frames of a shot, by position."""

    field: Field
    pictures: dict[int, Pictures]

    def seconds(self, first: int, second: int) -> float:
        return float(self.field.shot.times_s[second] - self.field.shot.times_s[first])

    def beyond(self, own: int, other: int) -> int | None:
        """The neighbour of frame `own` on the side away from `other`, if it has one."""
        return 2 * own - other if 2 * own - other in self.pictures else None

    def pair(self, first: int, second: int) -> tuple[Pictures, Pictures]:
        """Two frames at one exposure."""
        if first > second:
            return self.pair(second, first)[::-1]
        return self._equalised(first, second) or (self.pictures[first], self.pictures[second])

    def flow(self, first: int, second: int) -> np.ndarray:
        """(h, w, 2): the first estimate of how far each cell moves from one frame to the other."""
        return self._flow(first, second, self.exposure_changes(first, second))

    def exposure_changes(self, first: int, second: int) -> bool:
        return self._equalised(min(first, second), max(first, second)) is not None

    @once
    def _equalised(self, first: int, second: int) -> tuple[Pictures, Pictures] | None:
        pair = [self.pictures[first], self.pictures[second]]
        found = dimming(pair[0].coarse, pair[1].coarse, self._flow(first, second, False))
        if found is None:
            return None
        which, table = found
        pair[which] = pair[which].mapped(table)
        return pair[0], pair[1]

    @once
    def _flow(self, first: int, second: int, equalised: bool) -> np.ndarray:
        pair = (
            self.pair(first, second) if equalised else (self.pictures[p] for p in (first, second))
        )
        small = min(self.field.grid_size) < _LEAST_SIDE // 2  # estimators need 32 pixels a side
        grays = [p.lumas[0] if small else gray(p.coarse) for p in pair]
        return flow_for(self.field.effort.flow(*grays), self.field.grid_size[::-1])
