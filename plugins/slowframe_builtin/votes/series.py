"""Each pixel as a Fourier series of the phase. It takes every frame, so it keeps faint change."""

from itertools import islice

import cv2
import numpy as np
from scipy.linalg.blas import sgemm

from slowframe.contracts import Cycles
from slowframe.parallel import ordered_map
from slowframe.templates.signals.fourier import basis, harmonics_for
from slowframe.video.frame import Frame
from slowframe_builtin.votes.plain import level_of, median_of, noise_of

_HARMONICS = 4  # faint change is smooth, and each further term only adds noise
_BACKDROP_FRAMES = 15  # from all over the clip, so that a passer-by is in few of them
_OUTLIER_LEVELS, _OUTLIER_NOISES = 12, 4  # further than both together from the backdrop
_OUTLIER_RIM = np.ones((5, 5), np.uint8)  # a passer-by's soft edge goes out with it
_BATCH = 8  # frames in one matrix product
_BANDS = 5  # of detail; a pulse lives in the coarse ones, and a vibration in the fine
_AGREEMENT_PX = 9  # the window in which two halves of the clip are compared


class Series:
    """Right where little changes. Larger change is left out of the fit, as a passer-by is."""

    def __init__(self, cycles: Cycles) -> None:
        clip, voters = cycles.clip, np.flatnonzero(np.isfinite(cycles.phase_rad))
        # The golden ratio's multiples fall evenly over time and over any cycle's phases.
        picks = voters[(np.arange(_BACKDROP_FRAMES) * 0.618034 % 1 * len(voters)).astype(int)]
        samples = list(zip(*(clip[index].planes for index in picks)))
        self._backdrop = [median_of(planes) for planes in samples]
        level = level_of(clip)
        self._reach = [
            _OUTLIER_LEVELS * level + _OUTLIER_NOISES * noise_of(planes, median)
            for planes, median in zip(samples, self._backdrop)
        ]
        self._harmonics = harmonics_for(cycles.phase_rad[voters], _HARMONICS)
        design = basis(cycles.phase_rad[voters], self._harmonics).astype(float)
        solution = np.linalg.pinv(design).astype(np.float32)
        halves = [
            self._fitted(cycles, voters[half], solution[:, half])
            for half in np.array_split(np.arange(len(voters)), 2)
        ]
        self._terms = []
        for backdrop, first, second in zip(self._backdrop, *halves):
            first[0] += backdrop + second[0]
            pairs = [(first[n : n + 2], second[n : n + 2]) for n in range(1, len(first), 2)]
            agreed = ordered_map(lambda pair: _agreed(*map(cv2.merge, pair)), pairs)
            for (terms, _), kept in zip(pairs, agreed):
                terms[:] = np.moveaxis(kept, 2, 0)
            self._terms.append(first)

    def at(self, phase_rad: float) -> list[np.ndarray]:
        waves = basis(np.array([phase_rad]), self._harmonics)[0]
        return [np.tensordot(waves, terms, 1) for terms in self._terms]

    def _fitted(self, cycles: Cycles, voters: np.ndarray, solution: np.ndarray) -> list[np.ndarray]:
        """These frames' part of each plane's terms."""
        terms = [np.zeros((len(solution), *plane.shape), np.float32) for plane in self._backdrop]
        changes = ordered_map(self._change, (cycles.clip[index] for index in voters))
        for start in range(0, len(voters), _BATCH):
            for total, planes in zip(terms, zip(*islice(changes, _BATCH))):
                batch = np.array(planes, np.float32).reshape(len(planes), -1)
                weights = solution[:, start : start + _BATCH]
                flat = total.reshape(len(total), -1)
                sgemm(1, batch.T, weights.T, 1, flat.T, overwrite_c=True)
        return terms

    def _change(self, frame: Frame) -> list[np.ndarray]:
        changes = []
        for plane, backdrop, reach in zip(frame.planes, self._backdrop, self._reach):
            far = cv2.dilate((cv2.absdiff(plane, backdrop) > reach).view(np.uint8), _OUTLIER_RIM)
            changes.append(cv2.subtract(plane, backdrop, mask=1 - far, dtype=cv2.CV_32F))
        return changes


def _agreed(first: np.ndarray, second: np.ndarray, bands: int = _BANDS) -> np.ndarray:
    """The sum of two halves' (h, w, 2) terms, less what they do not agree on, which is noise.

    This is a Wiener filter in each band of a Laplacian pyramid.
    """
    coarse: np.ndarray | float = 0.0
    if bands > 1 and min(first.shape[:2]) > _AGREEMENT_PX:
        size, small = first.shape[1::-1], (cv2.pyrDown(first), cv2.pyrDown(second))
        first, second = (h - cv2.pyrUp(s, dstsize=size) for h, s in zip((first, second), small))
        coarse = cv2.pyrUp(_agreed(*small, bands - 1), dstsize=size)
    both, window = first + second, (_AGREEMENT_PX, _AGREEMENT_PX)
    total, noise = (cv2.blur(cv2.add(*cv2.split(v * v)), window) for v in (both, first - second))
    return coarse + both * (1 - noise / (total + 1e-12)).clip(0, 1)[..., None]
