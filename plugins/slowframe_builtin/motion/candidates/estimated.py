"""The registered flow's estimate. It is smooth, so where it errs it bends and does not tear."""

import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.acceleration import acceleration_at, along_tracks
from slowframe_builtin.motion.grid import carried
from slowframe_builtin.motion.paths import Moment, candidate


def estimated(moment: Moment, side: int) -> np.ndarray:
    own, other, gone = moment.sides[side]
    flow = carried(moment.frames.flow(own, other), gone)
    curve = acceleration_at(along_tracks(moment.frames, moment.first, moment.second)[side], gone)
    return candidate(-flow if side else flow, warped(curve, -gone * flow))
