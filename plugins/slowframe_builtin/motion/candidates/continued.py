"""Going on as in the gap beyond. This follows what leaves the picture or goes behind something."""

import cv2
import numpy as np

from slowframe_builtin.motion.acceleration import along_tracks
from slowframe_builtin.motion.candidates.matched import nearness
from slowframe_builtin.motion.paths import Moment
from slowframe_builtin.motion.splat import splatted
from slowframe_builtin.motion.tracks import track


def continued(moment: Moment, side: int, otherwise: np.ndarray) -> np.ndarray:
    frames, (own, other, _) = moment.frames, moment.sides[side]
    if (beyond := frames.beyond(own, other)) is None:
        return otherwise
    flow, trust = track(frames, own, beyond)
    curve = along_tracks(frames, moment.first, moment.second)[side][0]
    time, bend = moment.steps[2 + side] - moment.steps[side]
    velocity = cv2.addWeighted(flow, 1 / time, curve, -bend / time, 0)
    paths = cv2.merge([velocity, curve, 0.3 + 0.7 * trust])
    return splatted(
        paths[None], nearness(frames, own, beyond)[None], moment.steps[[side]], otherwise
    )
