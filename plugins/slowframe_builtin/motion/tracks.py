"""What is known of each cell of a frame on its way to a neighbouring frame. All is on the grid."""

from typing import NamedTuple

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import difference, inside, length, mean_of_colours
from slowframe_builtin.motion.occlusion import filled, mutual
from slowframe_builtin.motion.patchmatch import matches
from slowframe_builtin.motion.refinement import refined

_AGREEMENT_CELLS = 0.15  # flows there and back that miss by this much are trusted a quarter
_UNMATCHED_TRUST = 0.1  # in refining the motion that a cell was given by its neighbours
_BACKGROUND_CELLS, _MEDIAN_ROUNDS = 4, 3  # together they remove what is under about 20 cells across


class Track(NamedTuple):
    flow: np.ndarray
    """(h, w, 2), in cells."""
    trust: np.ndarray
    """From 0 to 1: whether the other frame's flow leads back here."""


@once
def track(frames: Neighbourhood, own: int, other: int) -> Track:
    """The best flow that the effort allows."""
    if not frames.field.effort.matching:
        flow = frames.flow(own, other)
        missed = length(flow + warped(frames.flow(other, own), flow))
        return Track(flow, inside(flow) / np.square(1 + missed / _AGREEMENT_CELLS))
    found, beyond = matched_px(frames, own, other), frames.beyond(own, other)
    onward = np.zeros_like(found) if beyond is None else matched_px(frames, own, beyond)
    trust = mutual(found, matched_px(frames, other, own))
    flow = filled(found, trust, frames.pictures[own].coarse, onward) / 2
    lumas = (pictures.lumas for pictures in frames.pair(own, other))
    return Track(refined(flow, np.maximum(trust, _UNMATCHED_TRUST), *lumas), trust)


def matched_px(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """Each cell's most similar patch, mutual or not, in whole pixels of the working picture."""
    return _matches(frames, min(own, other), max(own, other))[int(own > other)]


@once
def _matches(frames: Neighbourhood, first: int, second: int) -> np.ndarray:
    hints = np.array([frames.flow(first, second), frames.flow(second, first)])
    before, after = frames.pair(first, second)
    return matches(before.fine, after.fine, hints)


@once
def background_flow(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """The motion of what is large, continued behind what is small."""
    return without_small_things(track(frames, own, other).flow)


def without_small_things(vectors: np.ndarray) -> np.ndarray:
    size = vectors.shape[1::-1]
    small = resized(vectors, tuple(max(4, round(side / _BACKGROUND_CELLS)) for side in size))
    for _ in range(_MEDIAN_ROUNDS):
        small = cv2.medianBlur(small, 5)
    return cv2.resize(small, size)


@once
def track_error(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """In levels: how unlike a cell is the place that its track leads to."""
    here, there = (pictures.coarse for pictures in frames.pair(own, other))
    return difference(here, warped(there, track(frames, own, other).flow))


@once
def mover_contrast(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """The levels that the background's motion explains in neither neighbouring frame.

    This marks a *mover*, such as a ball or a limb. Background that is only covered or uncovered is
    still explained on one side.
    """
    error, beyond = _unexplained(frames, own, other), frames.beyond(own, other)
    return error if beyond is None else np.minimum(error, _unexplained(frames, own, beyond))


@once
def _unexplained(frames: Neighbourhood, own: int, other: int) -> np.ndarray:
    """Levels by which each cell lies outside the range of the 3×3 cells where it would be."""
    flow = background_flow(frames, own, other)
    here, there = (pictures.coarse for pictures in frames.pair(own, other))
    seen = warped(there, flow)
    above, below = (
        cv2.subtract(here, cv2.dilate(seen, None)),
        cv2.subtract(cv2.erode(seen, None), here),
    )
    return mean_of_colours(cv2.max(above, below)) * inside(flow)
