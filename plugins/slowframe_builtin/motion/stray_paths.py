"""A path for every part of the foreground, whether or not the other frame shows it.

Each part takes the first of these that fits it:

1. The search's flow or the movers' transport, if it explains the part.
2. The way to its likeness, however far off and even if it has come to rest there.
3. Its motion in the gap beyond, if that takes it out of the picture.
4. The way to the nearest mover that it is joined to, so that a limb folds into its root.
5. Its motion in the gap beyond.

What none of them fits stays lost, and goes with the backdrop.
"""

from copy import copy
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import inside, mean_near, ramp, scaled, warping_error
from slowframe_builtin.motion.movers import backdrop_flow, change, foreground, plain_movers, resting
from slowframe_builtin.motion.points import LEAST_MASS, cells, least_block, matched, pooled
from slowframe_builtin.motion.sinkhorn import FEATURES, MASS
from slowframe_builtin.motion.transport import matched_movers

_LOST = (0.3, 0.6)  # a flow's error over the part's contrast: where it fits, and where it does not
_CONTRAST_FLOOR = 10  # levels
_FAR_SIGMAS_PX, _NEAR_SIGMAS_PX = (50, 15, 5, 3), (20, 10, 5)
_NEAR_COLOUR, _NEAR_ROOM = 0.35, 30  # colour counts for less, and a root takes any amount of limb
_MATCHED_ROOT = 0.3  # the mass as a root of a mover that has a path already
_APART = 10  # a feature that no link can bridge
_LEAST_CELLS = 3


@dataclass
class StrayPath:
    """The foreground of frame `own` on its way to frame `other`. Arrays are on the grid."""

    frames: Neighbourhood
    own: int
    other: int

    def __post_init__(self) -> None:
        frames, ends = self.frames, (self.own, self.other)
        self.mask = foreground(frames, *ends)
        self.sure = np.zeros_like(self.mask)
        """From 0 to 1: the part is known to last through the gap."""
        searched = frames.flow(*ends)
        carried = matched_movers(frames, *sorted(ends))[self.own > self.other].flow
        errors = [self.error(flow, self.mask) for flow in (searched, carried)]
        better = 1 / (1 + ((errors[1] + 1) / (errors[0] + 1)) ** 6)
        self.flow = searched + scaled(carried - searched, better)
        self.lost = self.mask * self.misfit(np.minimum(*errors), self.mask)
        """The part of the mask that has no path."""

    def error(self, flow: np.ndarray, mask: np.ndarray) -> np.ndarray:
        own, other = (pictures.fine for pictures in self.frames.pair(self.own, self.other))
        return mean_near(warping_error(own, other, flow), mask, 1)

    def misfit(self, error: np.ndarray, mask: np.ndarray) -> np.ndarray:
        contrast = mean_near(change(self.frames, self.own, self.other), mask, 1)
        return ramp(error / (contrast + _CONTRAST_FLOOR), *_LOST)

    def take(self, flow: np.ndarray, part: np.ndarray, sure: bool = False) -> None:
        """Send `part` of the mask along `flow`, and with it what lies close by."""
        share = np.minimum(2 * mean_near(part / (self.mask + 1e-6), self.mask, 1.5), 1)
        self.flow = self.flow + scaled(flow - self.flow, share)
        self.lost = self.lost * (1 - share)
        if sure:
            self.sure = np.maximum(self.sure, share)


@once
def _matched_paths(frames: Neighbourhood, first: int, second: int) -> tuple[StrayPath, StrayPath]:
    """As far as the other frame shows the same things."""
    paths = StrayPath(frames, first, second), StrayPath(frames, second, first)
    _to_likeness(*paths)
    _to_likeness(*paths[::-1])
    return paths


@once
def stray_paths(frames: Neighbourhood, first: int, second: int) -> tuple[StrayPath, StrayPath]:
    """Those of the first frame and of the second."""
    before, after = (copy(path) for path in _matched_paths(frames, first, second))
    paths, onward = (before, after), [_continued(frames, path) for path in (before, after)]
    for path, (flow, trust) in zip(paths, onward):
        path.take(flow, path.lost * trust * (1 - inside(flow)), sure=True)
    roots = [
        np.maximum(p.lost, _MATCHED_ROOT * plain_movers(frames, p.own, p.other)) for p in paths
    ]
    for path, root, (flow, trust) in zip(paths, roots[::-1], onward):
        _to_root(path, root)
        path.take(flow, path.lost * trust)
        lost = path.lost
        path.take(backdrop_flow(frames, path.own, path.other), lost)
        path.lost = lost
    return paths


def _continued(frames: Neighbourhood, path: StrayPath) -> tuple[np.ndarray, np.ndarray]:
    """The flow across the gap of what goes on as it moved in the gap beyond, and trust in it."""
    own, beyond = path.own, 2 * path.own - path.other
    if beyond not in frames.pictures or not _enough(path.lost):
        return path.flow, np.zeros_like(path.mask)
    known = _matched_paths(frames, *sorted((own, beyond)))[own > beyond]
    found, pace = (
        known.mask - known.lost,
        frames.seconds(own, path.other) / frames.seconds(own, beyond),
    )
    flow = cv2.merge([mean_near(part, found, 2) for part in cv2.split(known.flow)])
    return pace * flow, ramp(mean_near(found / (known.mask + 1e-6), known.mask, 2), 0.2, 0.4)


def _to_likeness(path: StrayPath, back: StrayPath) -> None:
    frames, lost = path.frames, path.lost
    targets = np.maximum(back.lost, resting(frames, back.own, back.other))
    if (points := _points(path, lost, targets)) is None:
        return
    backdrop = backdrop_flow(frames, path.own, path.other)
    there, here = matched([(*points, sigma) for sigma in _FAR_SIGMAS_PX], backdrop)
    flow = there.flow(backdrop, 2)
    fits = ramp(there.share(lost.shape), 0.3, 0.6) * (1 - path.misfit(path.error(flow, lost), lost))
    found = lost * ramp(mean_near(fits, lost, 3), 0.5, 0.8)  # a whole thing, not a speck of one
    if not found.any():
        return
    path.take(flow, found, sure=True)
    flow = here.flow(-flow, 2)
    found = targets * ramp(here.share(lost.shape), 0.1, 0.4) * warped(cv2.dilate(found, None), flow)
    back.mask = np.maximum(back.mask, found)
    back.take(flow, found, sure=True)


def _to_root(path: StrayPath, roots: np.ndarray) -> None:
    frames, ends = path.frames, (path.own, path.other)
    if (points := _points(path, path.lost, roots)) is None:
        return
    changed = np.maximum(
        *(resting(frames, *e) + plain_movers(frames, *e) for e in (ends, ends[::-1]))
    )
    bodies = cv2.connectedComponents(cv2.dilate(np.uint8(changed > 0), None))[1]
    sources, targets = (
        np.column_stack(
            [p[:, :FEATURES], _NEAR_COLOUR * p[:, FEATURES:], _APART * bodies[cells(p)]]
        ).astype(np.float32)
        for p in points
    )
    targets[:, MASS] *= _NEAR_ROOM
    backdrop = backdrop_flow(frames, *ends)
    there, _ = matched([(sources, targets, sigma) for sigma in _NEAR_SIGMAS_PX], backdrop)
    path.take(there.flow(backdrop, 2), path.lost * ramp(there.share(roots.shape), 0.1, 0.3))


def _points(
    path: StrayPath, sources: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    if not (_enough(sources) and _enough(targets)):
        return None
    size = path.frames.field.size
    masks = [cv2.resize(m, size, interpolation=cv2.INTER_NEAREST) for m in (sources, targets)]
    block, pictures = 2 * least_block(masks), path.frames.pair(path.own, path.other)
    own, other = (pooled(mask, p.fine, {block})[block] for mask, p in zip(masks, pictures))
    return own, other


def _enough(mask: np.ndarray) -> bool:
    return np.count_nonzero(mask > LEAST_MASS) >= _LEAST_CELLS
