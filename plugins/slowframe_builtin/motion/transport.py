"""Following the small, fast things that flow loses, by matching their mass from frame to frame.

A guess is judged by how well its two samples agree, and backdrop agrees with backdrop, so nothing
else charges a guess for leaving a ball or an arm unexplained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import flow_for
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, gray, ramp, warping_error
from slowframe_builtin.motion.movers import mover_mask
from slowframe_builtin.motion.points import LEAST_MASS, least_block, matched, pooled
from slowframe_builtin.motion.splat import arriving

_SIGMAS_PX = (20, 10, 5, 3, 2)
_BLOCKS_A_SIGMA = 6  # a wide round needs no finer blocks than this
_LEAST_POINTS = 3
_REFINEMENTS = 3
_WELL_MATCHED = 0.7  # of a mover's mass
_TRUSTED_GAIN = (0.9, 1.7)  # flow's error over ours, at which trust begins and is whole


@dataclass(frozen=True)
class Movers:
    """One frame's movers on the grid, and their way to another frame."""

    mask: np.ndarray
    flow: np.ndarray
    mass: np.ndarray
    """The part of the mask that was matched, and that `flow` explains better than the search."""


@once
def matched_movers(frames: Neighbourhood, first: int, second: int) -> tuple[Movers, Movers]:
    """Those of the first frame and of the second."""
    ends, size = ((first, second), (second, first)), frames.field.grid_size
    masks, flows = [mover_mask(frames, *e) for e in ends], [frames.flow(*e) for e in ends]
    if min(np.count_nonzero(mask > LEAST_MASS) for mask in masks) < _LEAST_POINTS:
        none = np.zeros(size[::-1], np.float32)
        return Movers(none, flows[0], none), Movers(none, flows[1], none)
    pictures, least = [p.fine for p in frames.pair(first, second)], least_block(masks)
    blocks = [max(least, round(sigma / _BLOCKS_A_SIGMA)) for sigma in _SIGMAS_PX]
    sources, targets = (pooled(mask, p, set(blocks)) for mask, p in zip(masks, pictures))
    rounds = [(sources[b], targets[b], max(sigma, b)) for sigma, b in zip(_SIGMAS_PX, blocks)]
    matches = matched(rounds, flows[0])

    def side(own: int) -> Movers:
        pair, mask = (pictures[own], pictures[1 - own]), resized(masks[own], size)
        flow = _refined(matches[own].flow(flows[own], sigma=1.5), *pair)
        trust = ramp(matches[own].share(mask.shape), 0, _WELL_MATCHED)
        return Movers(mask, flow, mask * trust * _trust(flow, flows[own], mask, *pair))

    return side(0), side(1)


def movers_at(
    movers: tuple[Movers, Movers], bends: Sequence[np.ndarray], share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The velocity, bend and mass of the movers that are at each place after `share` of the gap.

    `bends` says how far each frame's movers then are from their straight path, turned round.
    """
    before, after = movers
    masses = np.array([(1 - share) * before.mass, share * after.mass])
    offsets = np.array([share * before.flow - bends[0], (1 - share) * after.flow - bends[1]])
    velocity, mass = arriving(masses, offsets, np.array([before.flow, -after.flow]))
    return velocity, arriving(masses, offsets, np.array(bends))[0], mass


def _refined(flow: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    refinement = cv2.VariationalRefinement_create()
    refinement.setFixedPointIterations(_REFINEMENTS)
    return flow_for(refinement.calc(gray(own), gray(other), flow_for(flow, own.shape)), flow.shape)


def _trust(
    flow: np.ndarray, rival: np.ndarray, mask: np.ndarray, own: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """From 0 to 1: how clearly `flow` explains the movers better than `rival` does."""
    errors = (warping_error(own, other, f) for f in (flow, rival))
    ours, theirs = (blurred((error + 1) * mask, 1.5) + 1e-3 for error in errors)
    return ramp(theirs / ours, *_TRUSTED_GAIN)
