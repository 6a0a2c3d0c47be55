"""Strays: movers that the blend of guesses leaves out, laid back over it from their own frame.

A guess needs a mover in both frames. A ball that leaves the picture, or an arm that folds, has
none that fits, and the backdrop would win.
"""

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.grid import length, mean_near, ramp, share_near
from slowframe_builtin.motion.movers import backdrop_flow, foreground
from slowframe_builtin.motion.splat import arriving, splatted
from slowframe_builtin.motion.stray_paths import StrayPath, stray_paths
from slowframe_builtin.motion.synthesis import Layers

_MOVING_CELLS = 1  # a guess nearer than this to the backdrop's motion shows a mover standing still
_GHOST_LEVELS = 130  # and one whose samples differ by this shows it half over the backdrop
_SHOWN = (0.08, 0.35)  # the weight that a mover has in the blend: as a stray, and as none
_LEAST_CELLS = 1
_SOLID, _MOST_THICKENING = 1.3, 2  # make up for soft edges; and limit what crowding adds to them
_ERASED = 0.98  # the rest keeps a place from having no weight at all


def with_strays(frames: Neighbourhood, evidence: Evidence, layers: Layers) -> Layers:
    """`layers` begin with each guess's two sides. Their ghosts of the strays are taken out."""
    sides = evidence.guesses.sides
    ends = [side.position for side in sides]
    masks = foreground(frames, *ends), foreground(frames, *ends[::-1])
    if sum(mask.sum() for mask in masks) < _LEAST_CELLS:
        return layers
    weights = layers.weights.copy()
    blend = weights[: 2 * len(evidence.weights)].reshape(evidence.weights.shape)
    total = blend.sum(axis=(0, 1))
    shown = _shown(evidence, blend.sum(axis=1) / total, backdrop_flow(frames, *ends))
    if sum(_left_out(*pair).sum() for pair in zip(masks, shown)) < _LEAST_CELLS:
        return layers
    drawn = []
    for s, path in enumerate(stray_paths(frames, *ends)):
        stray = _left_out(path.mask, shown[s])
        ghost = _ERASED * cv2.dilate(stray, None)
        blend[:, s] *= [1 - warped(ghost, offset) for offset in evidence.offsets[:, s]]
        drawn.append(_drawn(stray, path, abs(sides[s].lag)))
    blend *= total / blend.sum(axis=(0, 1))
    covers, offsets = map(np.array, zip(*drawn))
    shares = np.array([(1 - abs(side.lag)) * cover for side, cover in zip(sides, covers)])
    shares *= np.minimum(covers.sum(axis=0), 1) / (shares.sum(axis=0) + 1e-9)
    return Layers(layers.positions, weights, layers.offsets).under(Layers(ends, shares, offsets))


def _shown(evidence: Evidence, shares: np.ndarray, backdrop: np.ndarray) -> list[np.ndarray]:
    """For each cell of the two frames: the weight with which the blend shows it in motion.

    More is asked of the nearer frame, into which the blend must turn.
    """
    speeds = np.array([length(velocity - backdrop) for velocity in evidence.guesses.velocities])
    moving = shares * (1 - np.exp(-np.square(speeds / _MOVING_CELLS)))
    moving *= np.exp(-np.square(evidence.errors / _GHOST_LEVELS))

    def of_side(s: int) -> np.ndarray:
        offsets = np.ascontiguousarray(evidence.offsets[:, s])
        asked = max(1, 2 - 2 * abs(evidence.guesses.sides[s].lag))
        return np.minimum(splatted(moving, offsets, offsets)[..., 2], 1) / asked

    return [of_side(0), of_side(1)]


def _left_out(mask: np.ndarray, shown: np.ndarray) -> np.ndarray:
    return mask * (1 - ramp(mean_near(shown, mask, 1.5), *_SHOWN))


def _drawn(stray: np.ndarray, path: StrayPath, gone: float) -> tuple[np.ndarray, np.ndarray]:
    """How much it covers of each place after `gone` of the gap, and the offset to its own frame.

    It is whole through its own half of the gap, and then fades unless its path is sure. With no
    path at all it fades from the start, or it would seem to stand still.
    """
    stray, way = stray * (1 + path.sure), gone * path.flow[None]
    offset, mass = arriving(stray[None], way, -way)
    cover = np.minimum(_SOLID * mass, _MOST_THICKENING * warped(stray, offset)).clip(0, 1)
    pathless = share_near(path.lost, path.mask, 1.5)
    opacity = np.maximum(path.sure, np.minimum((2 - pathless) * (1 - gone), 1))
    return cover * warped(opacity, offset), offset
