"""Lettering, logos and hot pixels: what stands still before a moving scene, at full size.

Their strokes are finer than the grid on which motion is found. So they are lifted off the source
frames, which are filled in from their neighbours, and are laid back over each new frame.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_, or_

import cv2
import numpy as np

from slowframe.video.frame import Frame, despeckled, resized
from slowframe_builtin.motion.candidates.background import background
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.grid import length
from slowframe_builtin.motion.paths import ACCELERATION, Moment
from slowframe_builtin.motion.tracks import background_flow

_STILL_GAPS = 4  # texture seldom shows one value this many times running by chance
_LEAST_SPEED_PX, _LEAST_MOVING_SHARE = 1.5, 0.1  # less than that is a subject, not the scene
_CONTRASTS = (40, 6), (16, 2)  # strict and loose: the least in levels, and in times the change
_PATCH_PX, _LEAST_UNEXPLAINED = 15, 0.4  # of the still edges in a patch
_LEAST_POINTS = 12  # fewer in a patch are chance
_STANDING_CELLS = 0.5
_HOT_LEVELS = 40  # unless they are white, and this much brighter than their neighbours
Points = tuple[np.ndarray, ...]
"""Rows and columns."""


@dataclass(frozen=True)
class Overlay:
    points: Sequence[Points]
    """For each plane."""
    lifted: dict[int, Frame]
    """Frames without it, by position; the gap's two are among them."""
    lettered: np.ndarray | None = None
    """On the grid: the cells at and beside lettering."""

    def laid_over(self, planes: Sequence[np.ndarray], ends: Sequence[Frame], t: float) -> None:
        for plane, at, before, after in zip(planes, self.points, *(end.planes for end in ends)):
            plane[at] = (1 - t) * before[at] + t * after[at]


def find_overlay(around: Neighbourhood, frames: Mapping[int, Frame], first: int) -> Overlay | None:
    """In the gap after `first`. `frames` are at full size, and in a row."""
    hot = _hot_pixels(frames, first)
    lettering = _lettering(around, {**frames, **hot.lifted} if hot else frames, first)
    if not (hot and lettering):
        return hot or lettering
    points = [tuple(np.hstack(pair)) for pair in zip(hot.points, lettering.points)]
    return Overlay(points, hot.lifted | lettering.lifted, lettering.lettered)


def beneath(paths: np.ndarray, lettered: np.ndarray, moment: Moment) -> np.ndarray:
    """The candidates, with the background's path wherever they stand still with the lettering."""
    stands = lettered & (np.abs(paths[..., :ACCELERATION]).sum(axis=3) < _STANDING_CELLS)
    return np.where(stands[..., None], background(moment), paths)


def _hot_pixels(frames: Mapping[int, Frame], first: int) -> Overlay | None:
    """In 16-bit data, where one is so bright that any filter would spread it far."""
    if frames[first].format.bits < 16:
        return None
    ends = [frames[first], frames[first + 1]]
    planes = zip(*(frame.planes for end in ends for frame in (end, despeckled(end))))
    points = [np.nonzero((a != clean_a) & (b != clean_b)) for a, clean_a, b, clean_b in planes]
    if not any(len(rows) for rows, _ in points):
        return None
    return Overlay(points, {p: despeckled(f) for p, f in frames.items() if -1 <= p - first <= 2})


def _lettering(around: Neighbourhood, frames: Mapping[int, Frame], first: int) -> Overlay | None:
    flow, size = (
        background_flow(around, first, first + 1) * around.field.cell_px,
        frames[first].size,
    )
    if len(frames) < 3 or (strokes := _strokes(around, frames, first, flow)) is None:
        return None
    mask = cv2.dilate(strokes, None)  # with their soft rims
    masks = [cv2.resize(mask, plane.shape[::-1]) for plane in frames[first].planes]
    points = [_points(each) for each in masks]

    def lifted(own: int) -> Frame:
        planes = [plane.copy() for plane in frames[own].planes]
        for other in sorted(frames.keys() - {own}, key=lambda p: -abs(p - own)):  # the nearest wins
            for plane, source, hidden, at in zip(planes, frames[other].planes, masks, points):
                led = _led(at, flow * ((other - own) * plane.shape[1] / size[0]), plane.shape)
                plane[at] = np.where(hidden[led], plane[at], source[led])
        return replace(frames[own], planes=tuple(planes))

    lettered = (
        cv2.dilate(resized(mask.astype(np.float32), around.field.grid_size), np.ones((5, 5))) > 0
    )
    return Overlay(points, {own: lifted(own) for own in (first, first + 1)}, lettered)


def _strokes(
    around: Neighbourhood, frames: Mapping[int, Frame], first: int, flow: np.ndarray
) -> np.ndarray | None:
    """A mask of the still edges that the scene's motion does not explain, if there are any.

    An edge that runs along that motion is still too, but is explained.
    """
    if (moving := length(flow) > _LEAST_SPEED_PX).mean() < _LEAST_MOVING_SHARE:
        return None
    still, nearly_still = _still_edges(around, frames, first)
    still &= cv2.resize(moving.astype(np.uint8), frames[first].size, None, 0, 0, cv2.INTER_NEAREST)
    if not cv2.countNonZero(still):
        return None
    before, after = (around.field.shot.luma(frames[p]) for p in (first, first + 1))
    contrast = _contrast(before)

    def unexplained(mask: np.ndarray) -> np.ndarray:
        at, found = _points(mask), np.zeros_like(mask)
        ahead = np.abs(before[at].astype(int) - after[_led(at, flow, before.shape)])
        behind = np.abs(after[at].astype(int) - before[_led(at, -flow, before.shape)])
        found[at] = 2 * np.maximum(ahead, behind) > contrast[at]
        return found

    at, odd, patch = _points(still), unexplained(still), (_PATCH_PX, _PATCH_PX)
    odds, edges = (cv2.boxFilter(m, -1, patch, normalize=False)[at] for m in (odd, still))
    white = (np.minimum(before[at], after[at]) == 255) & (odd[at] > 0)
    hot = white & (cv2.medianBlur(before, 3)[at] < 255 - _HOT_LEVELS)
    still[at] = hot | ((odds > _LEAST_UNEXPLAINED * edges) & (odds >= _LEAST_POINTS))
    if not cv2.countNonZero(still):
        return None
    # Words run across, so a sure stroke vouches for more of its line.
    nearly_still &= cv2.dilate(still, np.ones((_PATCH_PX, 3 * _PATCH_PX)))
    return nearly_still & cv2.dilate(unexplained(nearly_still), np.ones((7, 7)))


def _contrast(luma: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, None)


def _still_edges(around: Neighbourhood, frames: Mapping[int, Frame], first: int) -> np.ndarray:
    """Pixels that keep their contrast and their value through a run of gaps that includes this one.

    There are two masks: a strict one, and a loose one for strokes that the scene shows through.
    """

    def through(gap: int) -> np.ndarray:
        pair = [around.field.shot.luma(frames[p]) for p in (gap, gap + 1)]
        contrast, change = cv2.min(*map(_contrast, pair)), cv2.absdiff(*pair)
        least = [cv2.max(cv2.multiply(change, ratio), floor) for floor, ratio in _CONTRASTS]
        return np.array([np.packbits(contrast > each) for each in least])

    gaps = sorted(frames)[:-1]
    still = [around.pictures[g].results.get(_still_edges, partial(through, g)) for g in gaps]
    count, own = min(_STILL_GAPS, len(gaps)), gaps.index(first)
    starts = range(max(own - count + 1, 0), min(own, len(gaps) - count) + 1)
    found = reduce(or_, (reduce(and_, still[s : s + count]) for s in starts))
    width, height = frames[first].size
    return np.unpackbits(found, axis=1, count=width * height).reshape(2, height, width)


def _points(mask: np.ndarray) -> Points:
    found = cv2.findNonZero(mask)
    columns, rows = np.zeros((2, 0), int) if found is None else found.reshape(-1, 2).T
    return rows, columns


def _led(at: Points, flow: np.ndarray, shape: tuple[int, ...]) -> Points:
    """The nearest pixels to which a flow on the grid, in pixels, leads."""
    dx, dy = flow[at[0] * len(flow) // shape[0], at[1] * flow.shape[1] // shape[1]].round().T
    rows, columns = (np.intp(p + d).clip(0, side - 1) for p, d, side in zip(at, (dy, dx), shape))
    return rows, columns
