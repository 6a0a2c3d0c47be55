"""Following one patch through the frames, to a hundredth of a pixel.

The frames are never interpolated, which would colour their noise and pull the result towards half
pixels. Their mean, which has next to no noise, is moved onto each instead.
"""

from dataclasses import dataclass

import cv2
import numpy as np

MARGIN_PX = 8
"""By which a cut-out is larger than its patch on each side: 4 to search, and 4 for the filter."""
_SEARCH_PX, _LOBES = 4, 4
_ROUNDS, _BLUR_PX = 6, 0.7
_ONE_WAY = 0.03  # along an edge or a string the gradient is under this share, and shows no motion
_LEAST_MATCH = 0.6
_SPOT_SHARE = 0.25  # of the patch's radius: the spot whose brightness is measured


@dataclass(frozen=True)
class Trace:
    shifts: np.ndarray | None
    """(N, 2): x and y from the cut-outs' corners. None if the patch cannot be followed."""
    brightness: np.ndarray
    match: float
    """From 0 to 1: the share of the patch's pattern that is the same in all frames."""


def cut_out(picture: np.ndarray, centre: np.ndarray, radius: int) -> np.ndarray:
    """Around a whole pixel, with its margin. The picture's edge goes on outside."""
    reach = np.arange(-radius - MARGIN_PX, radius + MARGIN_PX + 1)
    rows, columns = (
        (at + reach).clip(0, side - 1) for at, side in zip(centre[::-1], picture.shape)
    )
    return picture[rows[:, None], columns]


def followed(cut_outs: np.ndarray, guesses: np.ndarray, home: int, most_px: float) -> Trace:
    """The places of the patch that is at the middle of cut-out `home`.

    `guesses` are the places that were expected, and each was cut around the nearest whole pixel.
    A patch whose shifts spread by more than `most_px` counts as lost.
    """
    crops = np.stack([cv2.GaussianBlur(crop, (0, 0), _BLUR_PX) for crop in cut_outs])
    centres, side = np.rint(guesses), crops.shape[1] - 2 * MARGIN_PX
    span = np.linspace(-1, 1, side, dtype=np.float32)
    squared_radii = np.square(span) + np.square(span[:, None])
    window = np.exp(-1.5 * squared_radii)
    shifts = _searched(crops, home, guesses - centres - (guesses - centres)[home])
    weights = window
    for _ in range(_ROUNDS):
        whole = np.rint(shifts).astype(int).clip(-_SEARCH_PX, _SEARCH_PX)
        # Wide enough for the filter to move it back.
        mean = _moved(crops, shifts, side + 2 * _LOBES).mean(axis=0)
        model = _moved(mean[None], whole - shifts, side + 2)
        gy, gx = (part[:, 1:-1, 1:-1] for part in np.gradient(model, axis=(1, 2)))
        model, seen = model[:, 1:-1, 1:-1], _moved(crops, whole.astype(float), side)
        terms = np.stack([-gx, -gy, model, np.ones_like(model)], axis=1).reshape(len(seen), 4, -1)
        terms[:, 2] -= mean.mean()
        weighted = terms * weights.ravel()
        normal = weighted @ terms.transpose(0, 2, 1)
        strengths, axes = np.linalg.eigh(normal[:, :2, :2].mean(axis=0))
        directions = axes[:, strengths > _ONE_WAY * strengths[1]]
        damping = 1e-3 * strengths[1] + 1e-12
        error = (seen - model).reshape(len(seen), -1, 1)
        found = np.linalg.solve(normal + damping * np.eye(4), weighted @ error)
        shifts = (shifts + 0.85 * found[:, :2, 0].clip(-1, 1)).clip(-_SEARCH_PX, _SEARCH_PX)
        # Backdrop that passes behind the patch differs from frame to frame, and loses its say.
        rest = np.square(error - terms.transpose(0, 2, 1) @ found).mean(axis=0).reshape(side, side)
        rest = cv2.GaussianBlur(rest.astype(np.float32), (0, 0), 1)
        weights = window / (1 + rest / (2 * np.percentile(rest, 25) + 1e-12)) ** 2
    pattern = np.average(
        np.square(model[home] - np.average(model[home], weights=weights)), weights=weights
    )
    match = float(pattern / (pattern + np.average(rest, weights=weights) + 1e-12))
    spot = np.exp(-squared_radii / (2 * _SPOT_SHARE**2))
    escapes = (np.abs(shifts) >= _SEARCH_PX).any(axis=1).mean() > 0.15
    if match < _LEAST_MATCH or escapes or shifts.std(axis=0).max() > most_px:
        places, shifts = None, np.zeros_like(shifts)
    else:
        places = (centres + shifts) @ directions @ directions.T
    return Trace(places, np.tensordot(_moved(crops, shifts, side), spot / spot.sum()), match)


def _searched(crops: np.ndarray, home: int, guesses: np.ndarray) -> np.ndarray:
    """The best whole shift of each, or its guess where that is about as good."""
    inner, outer = (np.s_[k:-k, k:-k] for k in (MARGIN_PX, MARGIN_PX - _SEARCH_PX))
    shifts = guesses.copy()
    for shift, crop in zip(shifts, crops):
        scores = cv2.matchTemplate(crop[outer], crops[home][inner], cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(scores)
        if 1 - best < 0.5 * (1 - scores[_SEARCH_PX, _SEARCH_PX]) - 0.02:
            shift[:] = np.array(place) - _SEARCH_PX
    return shifts


def _moved(pictures: np.ndarray, shifts: np.ndarray, side: int) -> np.ndarray:
    """The middle `side` pixels of square pictures, each read `shifts` further on, by Lanczos."""
    length = pictures.shape[1]
    # One row of taps for each shift; the matrix's other rows are the same, moved along.
    taps = np.arange(1 - side, length, dtype=np.float32) - (length - side) / 2
    away = taps - shifts.astype(np.float32)[..., None]
    taps = np.sinc(away) * np.sinc(away / _LOBES) * (np.abs(away) < _LOBES)
    matrices = taps[..., np.arange(length) - np.arange(side)[:, None] + side - 1]
    matrices /= matrices.sum(axis=3, keepdims=True) + 1e-9
    return matrices[:, 1] @ pictures @ matrices[:, 0].transpose(0, 2, 1)
