"""Strays: movers that the blend of guesses leaves out, laid back over it from their own frame.

A guess needs a mover in both frames. A ball that leaves the picture, or an arm that folds, has
none that fits, and the backdrop would win.
"""

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.grid import length, mean_near, ramp
from slowframe_builtin.motion.movers import backdrop_flow, foreground
from slowframe_builtin.motion.splat import arriving, splatted
from slowframe_builtin.motion.stray_paths import stray_paths
from slowframe_builtin.motion.synthesis import Layers

_MOVING_CELLS = 1  # a guess nearer than this to the backdrop's motion shows a mover standing still
_GHOST_LEVELS = 100  # and one whose samples differ by this shows it half over the backdrop
_SHOWN = (0.1, 0.45)  # the weight that a mover has in the blend: as a stray, and as none
_LEAST_CELLS = 1
_SOLID, _MOST_THICKENING = 1.3, 2  # make up for soft edges; and limit what crowding adds to them
_ERASED = 0.98  # the rest keeps a place from having no weight at all


def with_strays(frames: Neighbourhood, evidence: Evidence, layers: Layers) -> Layers:
    """`layers` begin with each guess's two sides. Their ghosts of the strays are taken out.

    A stray is whole through its own half of the gap. Unless its path is sure, it then fades.
    """
    guesses = evidence.guesses
    ends = [side.position for side in guesses.sides]
    masks = foreground(frames, *ends), foreground(frames, *ends[::-1])
    if sum(mask.sum() for mask in masks) < _LEAST_CELLS:
        return layers
    weights = layers.weights.copy()
    blend = weights[: 2 * len(guesses.velocities)].reshape(evidence.weights.shape)
    total = blend.sum(axis=(0, 1))
    backdrop = backdrop_flow(frames, *ends)
    speeds = np.array([length(velocity - backdrop) for velocity in guesses.velocities])
    moving = blend.sum(axis=1) / total * (1 - np.exp(-np.square(speeds / _MOVING_CELLS)))
    moving *= np.exp(-np.square(evidence.errors / _GHOST_LEVELS))
    sampled = [np.ascontiguousarray(evidence.offsets[:, s]) for s in (0, 1)]
    used = [np.minimum(splatted(moving, offsets, offsets)[..., 2], 1) for offsets in sampled]

    def left_out(s: int, mask: np.ndarray) -> np.ndarray:
        return 1 - ramp(mean_near(used[s], mask, 1.5), *_SHOWN)

    if sum((mask * left_out(s, mask)).sum() for s, mask in enumerate(masks)) < _LEAST_CELLS:
        return layers
    covers, offsets = [], []
    for s, (side, path) in enumerate(zip(guesses.sides, stray_paths(frames, *ends))):
        stray, gone = path.mask * left_out(s, path.mask), abs(side.lag)
        ghost = _ERASED * cv2.dilate(stray, None)
        blend[:, s] *= [1 - warped(ghost, offset) for offset in sampled[s]]
        stray *= np.maximum((1 + path.sure) * path.sure, min(1, 2 * (1 - gone)))
        way = gone * path.flow[None]
        offset, mass = arriving(stray[None], way, -way)
        covers.append(np.minimum(_SOLID * mass, _MOST_THICKENING * warped(stray, offset)))
        offsets.append(offset)
    blend *= total / blend.sum(axis=(0, 1))
    cover = np.minimum(covers, 1)
    strays = Layers(ends, cover / np.maximum(1, cover.sum(axis=0)), np.array(offsets))
    return Layers(layers.positions, weights, layers.offsets).under(strays)
