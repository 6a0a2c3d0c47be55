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
from slowframe_builtin.motion.grid import inside, mean_near, ramp, scaled, share_near, warping_error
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
_MATCH, _FAR_MATCH = (0.1, 0.4), (0.3, 0.6)  # the matched share at which trust begins, and is whole
_WHOLE = (0.5, 0.8)  # the same for the share of a thing that fits: a speck of one is chance
_SMOOTH_CELLS, _LEAST_CELLS = 2, 3
Ends = tuple[int, int]


@dataclass
class StrayPath:
    """The foreground of frame `own` on its way to frame `other`. Arrays are on the grid.

    It is kept with its frame, so it must not hold other frames, or none would ever be freed.
    """

    own: int
    other: int
    mask: np.ndarray
    flow: np.ndarray
    lost: np.ndarray
    """The part of the mask that has no path."""
    sure: np.ndarray
    """From 0 to 1: the part is known to last through the gap."""

    def take(self, flow: np.ndarray, part: np.ndarray, sure: bool = False) -> None:
        """Send `part` of the mask along `flow`, and with it what lies close by."""
        share = np.minimum(2 * share_near(part, self.mask, 1.5), 1)
        self.flow = self.flow + scaled(flow - self.flow, share)
        self.lost = self.lost * (1 - share)
        if sure:
            self.sure = np.maximum(self.sure, share)


@once
def stray_paths(frames: Neighbourhood, first: int, second: int) -> list[StrayPath]:
    """Those of the first frame and of the second."""
    paths = [copy(path) for path in _matched_paths(frames, first, second)]
    onward = [_continued(frames, path) for path in paths]
    roots = []
    for path, (flow, trust) in zip(paths, onward):
        path.take(flow, path.lost * trust * (1 - inside(flow)), sure=True)
        movers = plain_movers(frames, path.own, path.other)
        roots.append(np.maximum(path.lost, _MATCHED_ROOT * movers))
    for path, root, (flow, trust) in zip(paths, roots[::-1], onward):
        _to_root(frames, path, root)
        path.take(flow, path.lost * trust)
        lost = path.lost
        path.take(backdrop_flow(frames, path.own, path.other), lost)
        path.lost = lost
    return paths


@once
def _matched_paths(frames: Neighbourhood, first: int, second: int) -> tuple[StrayPath, StrayPath]:
    """As far as the other frame shows the same things."""
    paths = _explained(frames, first, second), _explained(frames, second, first)
    _to_likeness(frames, *paths)
    _to_likeness(frames, *paths[::-1])
    return paths


def _explained(frames: Neighbourhood, own: int, other: int) -> StrayPath:
    ends = own, other
    mask, searched = foreground(frames, *ends), frames.flow(*ends)
    carried = matched_movers(frames, *sorted(ends))[own > other].flow
    errors = [_error(frames, ends, flow, mask) for flow in (searched, carried)]
    better = 1 / (1 + ((errors[1] + 1) / (errors[0] + 1)) ** 6)
    flow = searched + scaled(carried - searched, better)
    lost = mask * _misfit(frames, ends, np.minimum(*errors), mask)
    return StrayPath(own, other, mask, flow, lost, sure=np.zeros_like(mask))


def _to_likeness(frames: Neighbourhood, path: StrayPath, back: StrayPath) -> None:
    ends, lost = (path.own, path.other), path.lost
    targets = np.maximum(back.lost, resting(frames, *ends[::-1]))
    if (points := _points(frames, ends, lost, targets)) is None:
        return
    backdrop = backdrop_flow(frames, *ends)
    there, here = matched([(*points, sigma) for sigma in _FAR_SIGMAS_PX], backdrop)
    flow = there.flow(backdrop, _SMOOTH_CELLS)
    misfit = _misfit(frames, ends, _error(frames, ends, flow, lost), lost)
    fits = ramp(there.share(lost.shape), *_FAR_MATCH) * (1 - misfit)
    found = lost * ramp(mean_near(fits, lost, 3), *_WHOLE)
    if not found.any():
        return
    path.take(flow, found, sure=True)
    flow = here.flow(-flow, _SMOOTH_CELLS)
    found = targets * ramp(here.share(lost.shape), *_MATCH) * warped(cv2.dilate(found, None), flow)
    back.mask = np.maximum(back.mask, found)
    back.take(flow, found, sure=True)


def _continued(frames: Neighbourhood, path: StrayPath) -> tuple[np.ndarray, np.ndarray]:
    """The flow across the gap of what goes on as it moved in the gap beyond, and trust in it."""
    own, beyond = path.own, 2 * path.own - path.other
    if beyond not in frames.pictures or not _enough(path.lost):
        return path.flow, np.zeros_like(path.mask)
    known = _matched_paths(frames, *sorted((own, beyond)))[own > beyond]
    found = known.mask - known.lost
    flow = cv2.merge([mean_near(part, found, _SMOOTH_CELLS) for part in cv2.split(known.flow)])
    pace = frames.seconds(own, path.other) / frames.seconds(own, beyond)
    return pace * flow, ramp(share_near(found, known.mask, _SMOOTH_CELLS), *_MATCH)


def _to_root(frames: Neighbourhood, path: StrayPath, roots: np.ndarray) -> None:
    ends = path.own, path.other
    if (points := _points(frames, ends, path.lost, roots)) is None:
        return
    changed = sum(resting(frames, *e) + plain_movers(frames, *e) for e in (ends, ends[::-1]))
    bodies = cv2.connectedComponents(cv2.dilate(np.uint8(changed > 0), None))[1]
    for each in points:
        each[:, FEATURES:] *= _NEAR_COLOUR
    sources, targets = (np.c_[p, np.float32(_APART * bodies[cells(p)])] for p in points)
    targets[:, MASS] *= _NEAR_ROOM
    backdrop = backdrop_flow(frames, *ends)
    there, _ = matched([(sources, targets, sigma) for sigma in _NEAR_SIGMAS_PX], backdrop)
    found = path.lost * ramp(there.share(roots.shape), *_MATCH)
    path.take(there.flow(backdrop, _SMOOTH_CELLS), found)


def _error(frames: Neighbourhood, ends: Ends, flow: np.ndarray, mask: np.ndarray) -> np.ndarray:
    own, other = frames.pair(*ends)
    return mean_near(warping_error(own.fine, other.fine, flow), mask, 1)


def _misfit(frames: Neighbourhood, ends: Ends, error: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return ramp(error / (mean_near(change(frames, *ends), mask, 1) + _CONTRAST_FLOOR), *_LOST)


def _points(
    frames: Neighbourhood, ends: Ends, sources: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    if not (_enough(sources) and _enough(targets)):
        return None
    size = frames.field.size
    masks = [cv2.resize(m, size, interpolation=cv2.INTER_NEAREST) for m in (sources, targets)]
    block, pictures = 2 * least_block(masks), frames.pair(*ends)
    own, other = (pooled(mask, p.fine, {block})[block] for mask, p in zip(masks, pictures))
    return own, other


def _enough(mask: np.ndarray) -> bool:
    return np.count_nonzero(mask > LEAST_MASS) >= _LEAST_CELLS
