"""Rhythms too faint to see: a pulse of under a grey level, or a vibration of under a pixel.

Means over the cells of a grid have far less noise than a pixel. Each cell gives its brightness, its
green against its red and blue, and how far its content has shifted.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from slowframe.templates.signals.camera import steady
from slowframe.templates.signals.filters import pooled, principal_components, smoothed
from slowframe.templates.signals.recording import small_pictures
from slowframe.video.clip import Clip

_CELLS = (12, 12)  # a forehead, a string or a chest fills a few
_COLOURS = np.array([[0, 1, 0], [-0.5, 1, -0.5]])  # blood absorbs green most
_MEMORY = 0.1  # the share of each frame in the running mean that gradients are taken from
_FLAT = (1 / 255) ** 2  # a squared gradient below which a cell's shift is mostly noise
_COMPONENTS = 3  # of each kind; one more or less hardly changes what is found
_SHORTEST_LAG, _LAGS = 4, (6, 13)  # the lags at each time scale span an octave
_ALIKE, _MOST_ALIKE = 0.5, 24  # the cells that follow a witness this well join it
_MOST_RHYTHMS = 8  # each is tracked, which is the costly step
_CODEC_LOOKS = 100  # codecs leave fast traces that half repeat, so more is asked of short periods
_STILL = 4 / 255  # a cell whose thumbnail varies more shows motion that the plain views have seen
_STILL_FRAMES = 16  # what is slower than this does not count against being still


@dataclass(frozen=True)
class FaintRhythm:
    signal: np.ndarray
    """(N, D): the cells that show it."""
    witness: np.ndarray
    """(N, 1): the one signal that found it."""
    one_of: float
    """How many signals the witness was chosen from."""
    strength: float
    """The share of all change of its kind that goes with the witness."""


def cell_signals(
    clip: Clip, camera: np.ndarray | None, flicker: np.ndarray, thumbnails: np.ndarray
) -> list[np.ndarray]:
    """(N, D) for each kind, in the still cells: green, its contrast with the rest, and shifts."""
    grey = thumbnails.mean(axis=3)
    still = _cells((grey - smoothed(grey, _STILL_FRAMES)).std(axis=0)) < _STILL
    if not still.any():
        return []
    colours, shifts, mean, last = [], [], None, None
    for index, picture in enumerate(small_pictures(clip)):
        picture = picture if camera is None else steady(picture, camera[index], cv2.INTER_CUBIC)
        picture = picture / flicker[index]
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        mean = grey.copy() if mean is None else cv2.accumulateWeighted(grey, mean, _MEMORY)
        # Lucas and Kanade's shift along each axis, scaled so that every cell has the same noise.
        slopes = cv2.merge([cv2.Sobel(mean, -1, 1, 0), cv2.Sobel(mean, -1, 0, 1)]) / 8
        change = grey - (grey if last is None else last)
        shifts.append(_cells(slopes * change[..., None]) / np.sqrt(_cells(slopes**2) + _FLAT))
        colours.append(cv2.transform(_cells(picture), _COLOURS))
        last = grey
    kinds = [*np.moveaxis(np.stack(colours), 3, 0)[..., None], np.cumsum(shifts, axis=0)]
    return [_with_broader_cells(kind * still[..., None]) for kind in kinds]


def likeliest_rhythms(kinds: list[np.ndarray]) -> list[FaintRhythm]:
    """A few candidates, the strongest first.

    They are single cells, and principal components, which join many weak cells. The first component
    is the plainest guess, so it counts as one of few.
    """
    found = []
    for cells in (cells for cells in kinds if cells.any()):
        factor = 1
        while len(cells) // factor > 3 * _LAGS[0]:
            steps = _steps(cells, factor)
            leading = principal_components(steps, 4 * _COMPONENTS)
            mixes = steps.T @ np.linalg.svd(leading, full_matrices=False)[0][:, :_COMPONENTS]
            ranks = np.arange(1, mixes.shape[1] + 1)
            for mix, one_of in ((None, np.full(cells.shape[1], cells.shape[1])), (mixes, ranks**2)):
                scores, lags = _best_repeats(steps if mix is None else steps @ mix, factor)
                scores -= 2 * np.log(one_of)
                for best in np.argsort(-scores)[: _COMPONENTS if mix is None else 1]:
                    witness = cells[:, best] if mix is None else cells @ mix[:, best]
                    looks = len(kinds) * float(one_of[best]) * (_CODEC_LOOKS if factor == 1 else 1)
                    rhythm = _joined(witness, cells, factor, looks)
                    found.append((scores[best], lags[best] * factor, mix is None, rhythm))
            factor *= 2
    kept: dict[tuple[int, bool], FaintRhythm] = {}
    for _, period, single, rhythm in sorted(found, key=lambda one: -one[0]):
        if len(kept) < _MOST_RHYTHMS:
            kept.setdefault((round(4 * np.log2(period)), single), rhythm)
    return sorted(kept.values(), key=lambda rhythm: -rhythm.strength)


def _steps(signal: np.ndarray, factor: int) -> np.ndarray:
    steps = np.diff(pooled(smoothed(signal, 0.6 * factor), factor), axis=0)
    return steps - steps.mean(axis=0)


def _best_repeats(steps: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's best lag and its score: a log likelihood, at two numbers a cycle."""
    length = fft.next_fast_len(len(steps) + _LAGS[1], real=True)
    products = fft.irfft(np.abs(fft.rfft(steps, length, axis=0)) ** 2, length, axis=0)
    lags = np.arange(_SHORTEST_LAG if factor == 1 else _LAGS[0], min(_LAGS[1], len(steps) // 2))
    curve = products[: lags[-1] + 1] / (products[0] + 1e-30)
    r = (curve - np.maximum(np.minimum.accumulate(curve), 0))[lags].clip(0, 0.999)
    scores = -np.log1p(-(r**2)) * (len(steps) / lags[:, None] - 1)
    return scores.max(axis=0), lags[scores.argmax(axis=0)]


def _joined(witness: np.ndarray, cells: np.ndarray, factor: int, one_of: float) -> FaintRhythm:
    """The witness with the cells that change as it does, each weighed by how well it does so."""
    signal = np.column_stack([witness, cells])
    steps = _steps(signal, factor)
    spread = steps.std(axis=0) + 1e-12
    likeness = np.abs(steps.T @ steps[:, 0]) / (len(steps) * spread * spread[0])
    strength = np.square(likeness * spread)[1:].sum() / np.square(spread[1:]).sum()
    chosen = np.argsort(-likeness)[: min(_MOST_ALIKE, max(1, (likeness > _ALIKE).sum()))]
    kept = (signal - signal.mean(axis=0))[:, chosen] * (likeness**2 / spread)[chosen]
    return FaintRhythm(smoothed(kept, factor / 3), witness[:, None], one_of, strength)


def _cells(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, _CELLS, interpolation=cv2.INTER_AREA)


def _with_broader_cells(cells: np.ndarray) -> np.ndarray:
    """(N, D): the cells, then their means over two by two and over four by four."""
    count, _, width, depth = cells.shape
    means = [cells.reshape(count, -1, n, width // n, n, depth).mean(axis=(2, 4)) for n in (1, 2, 4)]
    return np.hstack([mean.reshape(count, -1) for mean in means])
