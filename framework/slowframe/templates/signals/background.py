"""The camera's path without the subject's own motion, which its tracker may have followed."""

from collections.abc import Sequence

import numpy as np

from slowframe.contracts import Recording
from slowframe.templates.signals.fourier import basis, fit_series, harmonics_for
from slowframe.templates.signals.recording import steadied
from slowframe.templates.signals.views import keeping_to

_HARMONICS, _ROUNDS = 3, 8
_CORNER = 0.1  # of the width and of the height
_AGREEMENT = 0.7  # the least cosine between each corner's shift and their common one


def background_path(
    recording: Recording, phase_rad: np.ndarray, flicker_rad: Sequence[np.ndarray]
) -> np.ndarray | None:
    """(N, 2, 3) poses that hold the background still, or None if the camera does not move.

    A path that mostly keeps to the phase is a thing that fills the picture, such as a wheel. Under
    a hand-held camera, a large subject may outvote the background instead. Then the corners of the
    steadied picture all move with the phase, and that motion is the tracker's error.
    """
    if (camera := recording.camera) is None or recording.thumbnails is None:
        return None
    for lamp_rad in flicker_rad:  # rolling bands pass for a motion of the camera
        camera = camera - keeping_to(camera.reshape(-1, 6), lamp_rad).reshape(camera.shape)
    known = np.isfinite(phase_rad)
    harmonics = harmonics_for(phase_rad[known], _HARMONICS)
    waves = basis(np.nan_to_num(phase_rad), harmonics) * known[:, None]
    path = camera[known].reshape(known.sum(), -1).astype(np.float32)
    path -= path.mean(axis=0)
    rest = path - waves[known] @ fit_series(path, phase_rad[known], harmonics)
    if np.square(rest).sum() < 0.5 * np.square(path).sum():
        return None
    grey, camera = recording.thumbnails[known].mean(axis=3), camera.copy()
    for round_ in range(_ROUNDS):
        shifts = _corner_shifts(steadied(grey, camera[known]), phase_rad[known], harmonics)
        common = np.median(shifts, axis=0)
        sizes = np.linalg.norm(shifts, axis=(1, 2)) * np.linalg.norm(common)
        if not round_ and ((shifts * common).sum(axis=(1, 2)) > _AGREEMENT * sizes).sum() < 4:
            break
        camera[:, :, 2] += waves[:, 1:] @ common / grey.shape[:0:-1]
    return camera


def _corner_shifts(pictures: np.ndarray, phase_rad: np.ndarray, harmonics: int) -> np.ndarray:
    """(4, terms, 2): each corner's shift in pixels as a series of the phase (Lucas–Kanade)."""
    rows, columns = (max(3, round(_CORNER * side)) for side in pictures.shape[1:])
    shifts = []
    for down in (slice(rows), slice(-rows, None)):
        for across in (slice(columns), slice(-columns, None)):
            corner = pictures[:, down, across]
            series = fit_series(corner.reshape(len(corner), -1), phase_rad, harmonics)
            mean = series[0].reshape(corner.shape[1:])
            slopes = np.column_stack([*(-g.ravel() for g in np.gradient(mean)[::-1]), mean.ravel()])
            shifts.append(np.linalg.lstsq(slopes, series[1:].T, rcond=1e-3)[0][:2].T)
    return np.array(shifts)
