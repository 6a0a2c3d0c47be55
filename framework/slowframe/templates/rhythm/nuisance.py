"""Rhythms that belong to the camera and not to the subject: a codec's cadence, and mains light."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from slowframe.contracts import Recording
from slowframe.templates.signals.filters import principal_components
from slowframe.templates.signals.fourier import TURN, fit_series
from slowframe.templates.signals.light import BLACK

_LONGEST_CADENCE, _LONGEST_KNOWN_CADENCE = 5, 8
"""Frames in a pattern of picture types. Long ones are assumed only in a coded file."""
_CADENCE_DRIFT = 0.008  # a key frame restarts the pattern, which shifts its rate this much
_MOST_CADENCE = 2 / 255  # a codec changes a thumbnail by less
_LONGEST_FLICKER = 12.5  # frames: 100 Hz at 1,250 frames a second
_SURE_FLICKER = 6.5  # frames: what 100 or 120 Hz look like at up to 600 frames a second
_BLINK = 0.4  # of the brightness: a lamp that varies more than this is being switched
# Light varies smoothly over a thumbnail, so this share of it outlasts a blur. Motion does not.
_SMOOTH_PX, _SMOOTH_SHARE = 2.5, 0.8
_IN_STEP = 0.85  # a rotor reaches about 0.65
_FAINTEST_FLICKER = 0.003  # of the brightness


@dataclass(frozen=True)
class Nuisance:
    period: float
    description: str
    might_be_the_subject: bool = False


def nuisance_at(period: float, signal: np.ndarray, recording: Recording) -> Nuisance | None:
    """What makes a rhythm that was found in `signal`, if that is the codec or the light."""
    if recording.thumbnails is None or recording.rough_rate or period > _LONGEST_FLICKER:
        return None
    period, pictures = _exact_period(signal, period), recording.thumbnails
    grey = pictures.mean(axis=3)
    flat, mean = grey.reshape(len(grey), -1), grey.mean(axis=0)
    waves = fit_series(flat - mean.ravel(), TURN * recording.times / period, 1)[1:]
    waves = np.ascontiguousarray(waves.T).reshape(*mean.shape, 2)
    longest = _LONGEST_CADENCE if recording.key_frames is None else _LONGEST_KNOWN_CADENCE
    frames = min(max(round(period), 2), longest)
    locked = abs(frames / period - 1) <= max(_CADENCE_DRIFT, 0.6 * frames / len(signal))
    if locked and np.abs(waves).max() < _MOST_CADENCE:
        return Nuisance(frames, f"a trace every {frames} frames, as a codec leaves")
    relative = waves / (np.maximum(mean, 0) + BLACK)[..., None]
    smooth = np.linalg.norm(cv2.GaussianBlur(relative, (0, 0), _SMOOTH_PX), axis=2)
    depth = np.linalg.norm(relative, axis=2)
    lit = (smooth > _SMOOTH_SHARE * depth) & (smooth > max(_FAINTEST_FLICKER, 0.2 * smooth.max()))
    # A rolling shutter draws bands, but along a band the light keeps in step. A rotor does not.
    in_step = max(np.linalg.norm(relative.mean(axis=axis), axis=1).mean() for axis in (0, 1))
    if lit[mean >= min(BLACK, np.median(mean))].mean() > 0.5 and in_step > _IN_STEP * depth.mean():
        plausible = period > _SURE_FLICKER or float(np.median(depth)) > _BLINK
        return Nuisance(period, f"light that flickers every {period:.1f} frames", plausible)
    return None


def _exact_period(signal: np.ndarray, period: float) -> float:
    """The peak of the spectrum within a tenth of `period`."""
    steps, length = principal_components(np.diff(signal, axis=0), 8), 8 * len(signal)
    power = np.square(np.abs(fft.rfft(steps - steps.mean(axis=0), length, axis=0))).sum(axis=1)
    first = min(int(0.9 * length / period), len(power) - 1)
    return length / (first + int(power[first : int(1.1 * length / period) + 1].argmax()))
