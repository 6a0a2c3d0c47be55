"""The registered flow's estimate. It is smooth, so where it errs it bends and does not tear."""

from collections.abc import Sequence

import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.acceleration import acceleration_at, along_tracks
from slowframe_builtin.motion.grid import carried, length
from slowframe_builtin.motion.paths import ACCELERATION, COVER, Moment, candidate

_FULL_COVER, _AGREED_CELLS, _FAR_CELLS = 0.8, 0.5, 2


def estimated(moment: Moment, side: int) -> np.ndarray:
    own, other, gone = moment.sides[side]
    flow = carried(moment.frames.flow(own, other), gone)
    curve = acceleration_at(along_tracks(moment.frames, moment.first, moment.second)[side], gone)
    return candidate(-flow if side else flow, warped(curve, -gone * flow))


def unless_refuted(estimate: np.ndarray, matched: Sequence[np.ndarray]) -> np.ndarray:
    """With the matches' path, where those of both frames agree on one that is far from it.

    In a repeating pattern the estimate slips by a whole period, and no error shows that.
    """
    before, after, own = (each[..., :ACCELERATION] for each in (*matched, estimate))
    sure = np.minimum(matched[0][..., COVER], matched[1][..., COVER]) > _FULL_COVER
    sure &= length(before - after) < _AGREED_CELLS
    refuted, made = sure & (length(own - before) > _FAR_CELLS), estimate.copy()
    made[refuted, :COVER] = matched[0][refuted, :COVER]
    return made
