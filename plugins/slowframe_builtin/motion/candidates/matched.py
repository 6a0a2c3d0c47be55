"""Matched cells, sent forward along their tracks: the nearest to arrive, and the farthest."""

import cv2
import numpy as np

from slowframe_builtin.motion.acceleration import acceleration_at, along_tracks
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, difference, length
from slowframe_builtin.motion.paths import Moment
from slowframe_builtin.motion.splat import splatted
from slowframe_builtin.motion.tracks import background_flow, mover_contrast, track

_MATCHED_NEARNESS, _NEARNESS_LEVELS, _SURROUND_CELLS = 2, 8, 8


def in_front(moment: Moment, side: int, otherwise: np.ndarray) -> np.ndarray:
    near = nearness(moment.frames, *moment.sides[side][:2])
    return splatted(_paths(moment, side)[None], near[None], moment.steps[[side]], otherwise)


def behind(moment: Moment, otherwise: np.ndarray) -> np.ndarray:
    """What is being covered or uncovered shows in one frame only, so both are sent."""
    near = np.array([nearness(moment.frames, own, other) for own, other, _ in moment.sides])
    paths = np.array([_paths(moment, side) for side in (0, 1)])
    return splatted(paths, -near, moment.steps[:2], otherwise)


@once
def nearness(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """The likely order in depth: what is not covered, moves by itself and stands out is near."""
    flow, trust = track(frames, own, other)
    colours = frames.pictures[own].coarse
    contrast = mover_contrast(frames, own, other)
    contrast = contrast + 0.3 * difference(colours, blurred(colours, _SURROUND_CELLS))
    own_speed = np.minimum(length(flow - background_flow(frames, own, other)), 2)
    return trust * (_MATCHED_NEARNESS + own_speed) + contrast / _NEARNESS_LEVELS


def _paths(moment: Moment, side: int) -> np.ndarray:
    own, other, gone = moment.sides[side]
    flow, trust = track(moment.frames, own, other)
    curve = acceleration_at(along_tracks(moment.frames, moment.first, moment.second)[side], gone)
    return cv2.merge([-flow if side else flow, curve, 0.3 + 0.7 * trust])
