"""Going with the background, and standing still."""

import numpy as np

from slowframe_builtin.motion.acceleration import acceleration_at, along_tracks
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import length, scaled
from slowframe_builtin.motion.paths import ACCELERATION, COVER, Moment, candidate
from slowframe_builtin.motion.tracks import background_flow, without_small_things


def background(moment: Moment) -> np.ndarray:
    frames, first, second = moment.frames, moment.first, moment.second
    velocity = (background_flow(frames, first, second) - background_flow(frames, second, first)) / 2
    return candidate(velocity, acceleration_at(_curves(frames, first, second), moment.t))


@once
def _curves(frames: Neighbourhood, first: int, second: int) -> list[np.ndarray]:
    return [without_small_things(own) for own, _ in along_tracks(frames, first, second)]


def still(scene: np.ndarray) -> np.ndarray:
    """What stands still before a moving scene, as lettering does, has no part in its shake."""
    velocity, curve = scene[..., :ACCELERATION].copy(), scene[..., ACCELERATION:COVER].copy()
    return candidate(np.zeros_like(velocity), scaled(curve, np.exp(-length(velocity))))
