"""The candidates for each cell's path, each kind from a file of its own."""

import numpy as np

from slowframe_builtin.motion.acceleration import along_tracks
from slowframe_builtin.motion.candidates.background import background, still
from slowframe_builtin.motion.candidates.continued import continued
from slowframe_builtin.motion.candidates.estimated import estimated, unless_refuted
from slowframe_builtin.motion.candidates.matched import behind, in_front, nearness
from slowframe_builtin.motion.candidates.unmatched import unmatched
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.paths import Moment

KINDS = (
    "matched_from_before",
    "matched_from_after",
    "behind",
    "continued_from_before",
    "continued_from_after",
    "unmatched",
    "estimated",
    "background",
    "still",
)
"""The candidates of an effort with matching, in order. The prior depends on it."""


def prepare(frames: Neighbourhood, first: int, second: int) -> None:
    """Find the costly things that the candidates need of a gap, whatever the time within it."""
    along_tracks(frames, first, second)
    nearness(frames, first, second)
    nearness(frames, second, first)


def candidates(moment: Moment) -> np.ndarray:
    """(candidates, h, w, 5). Without matching: the first estimate from each side, and stillness."""
    smooth = [estimated(moment, side) for side in (0, 1)]
    mean = (smooth[0] + smooth[1]) / 2
    if not moment.frames.field.effort.matching:
        return np.array([*smooth, still(mean)])
    ground = background(moment)
    fronts = [in_front(moment, side, mean) for side in (0, 1)]
    smooth = [unless_refuted(each, fronts) for each in smooth]
    mean = (smooth[0] + smooth[1]) / 2
    onward = [continued(moment, side, smooth[side]) for side in (0, 1)]
    rear = behind(moment, ground)
    return np.array([*fronts, rear, *onward, unmatched(moment, mean), mean, ground, still(ground)])
