"""The light on the whole scene, which flickers and fades whatever the subject does."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import median_filter

from slowframe.templates.signals.filters import smoothed
from slowframe.templates.signals.fourier import TURN, basis, fit_series, unaliased

BLACK = 4 / 255  # added before a ratio is taken, so that noise in the dark has no say
_LAMP_HARMONICS = 6
_BESIDE_CYCLES = (-2, -1, 1, 2)  # more or fewer than the lamp's, in the whole clip
_FLICKER_FRAMES = 16  # slower changes of light are drift, which every later step ignores anyway
_LEAST_FLICKER = 0.003  # less is a codec's doing, and dividing by it would spread it everywhere
_PLACES = 400  # a median over more of the picture is no steadier


def log_gains(pictures: np.ndarray, view_changes: bool = True) -> np.ndarray:
    """(N,): the logarithm of how bright each of (N, h, w, 3) is lit, over the usual light.

    It is a median over the picture, so that whatever covers less than half of it has no say. Where
    the view changes, it is summed from frame to frame, and only its fast part can be trusted.
    """
    step = max(1, round((pictures[0, ..., 0].size / _PLACES) ** 0.5))
    grey = pictures[:, ::step, ::step].mean(axis=3).reshape(len(pictures), -1)
    logs = np.log(np.maximum(grey, 0) + BLACK)
    lit = np.median(grey, axis=0) > BLACK  # black bars show no light, and would outvote the rest
    logs = logs[:, lit] if lit.mean() > 0.2 else logs
    if not view_changes:
        return np.median(logs - np.median(logs, axis=0), axis=1)
    gains = np.concatenate([[0], np.median(np.diff(logs, axis=0), axis=1).cumsum()])
    return gains - np.median(gains)


def evenly_lit(pictures: np.ndarray) -> np.ndarray:
    """(N, h, w, 3) pictures without fast changes of the light, whether or not they keep a rhythm.

    The gain is a median along each row, and then along each column, which holds the bands of a
    rolling shutter and a lamp to one side. A median across those too spares a string or an edge.
    """
    logs = np.log(np.maximum(pictures @ np.full(3, 1 / 3, np.float32), 0) + np.float32(BLACK))
    steps, gains = np.diff(logs, axis=0, prepend=logs[:1]), np.zeros_like(logs)
    for along, across in ((2, 1), (1, 2)):
        lines = np.median(
            np.take(steps, range(0, steps.shape[along], 3), along), along, keepdims=True
        )
        lines = median_filter(lines, logs.shape[across] // 6 | 1, mode="nearest", axes=across)
        steps, gains = steps - lines, gains + lines
    gains = gains.cumsum(axis=0).reshape(len(logs), -1)
    fast = (gains - smoothed(gains, _FLICKER_FRAMES)).reshape(*logs.shape, 1)
    if fast.std() < _LEAST_FLICKER:
        return pictures
    return (pictures + np.float32(BLACK)) / np.exp(fast) - np.float32(BLACK)


@dataclass(frozen=True)
class Lamp:
    """Light that flickers over the scene. Each place has its own depth and lag."""

    phase_rad: np.ndarray
    """(N,) of the flicker."""
    series: np.ndarray
    """(terms, h, w): the Fourier series of the logarithm of each place's gain, without its mean."""

    @classmethod
    def of(cls, pictures: np.ndarray, phase_rad: np.ndarray) -> "Lamp":
        """From (N, h, w, 3) pictures.

        A thing that moves lends its places a little at every rate, as the rates beside the lamp's
        show. So a place keeps only as much of its difference from its row as exceeds that chance.
        """
        logs = np.log(
            np.maximum(pictures @ np.full(3, 1 / 3, np.float32), 0) + np.float32(BLACK / 4)
        )
        flat, shape = logs.reshape(len(logs), -1), logs.shape[1:]
        harmonics = unaliased(phase_rad, _LAMP_HARMONICS)
        series = fit_series(flat - flat.mean(axis=0), phase_rad, harmonics, ridge=0.1)[1:]
        rest = flat - flat.mean(axis=0) - basis(phase_rad, harmonics)[:, 1:] @ series
        detuned = np.outer(_BESIDE_CYCLES, np.linspace(0, TURN, len(rest)))
        terms = []
        for order, pair in enumerate(series.reshape(-1, 2, *shape), 1):
            angles = order * phase_rad + detuned
            beside = np.array([np.cos(angles), np.sin(angles)], np.float32) @ rest * (2 / len(rest))
            chance = _near(np.square(beside).mean(axis=(0, 1)).reshape(shape)) + 1e-12
            for own in pair:
                row = _along_rows(own / chance) / _along_rows(1 / chance)
                kept = 1 - 3 * chance / (_near(np.square(own - row)) + 1e-12)
                terms.append(row + kept.clip(0) * (own - row))
        return cls(phase_rad, np.array(terms))

    def gains(self, samples: slice = slice(None)) -> np.ndarray:
        """(n, h, w): the factor by which it brightens each place."""
        waves = basis(self.phase_rad[samples], len(self.series) // 2)[:, 1:]
        return np.exp(np.tensordot(waves, self.series, 1))


def without_lamps(
    pictures: np.ndarray, flicker_rad: Iterable[np.ndarray]
) -> tuple[np.ndarray, list[Lamp]]:
    """(N, h, w, 3) pictures with the flicker of each of these phases divided out, and its lamps."""
    lamps = []
    for phase_rad in flicker_rad:
        lamps.append(Lamp.of(pictures, phase_rad))
        pictures = pictures / lamps[-1].gains()[..., None]
    return pictures, lamps


def _near(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), 1.5)


def _along_rows(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigmaX=values.shape[1] / 8, sigmaY=0.4)
