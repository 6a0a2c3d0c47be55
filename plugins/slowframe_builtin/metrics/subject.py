"""What the eye follows. A mean over the frame hides it, so these score only its worst blocks."""

import math

import numpy as np

from slowframe_builtin.metrics.pixelwise import decibels

_BLOCK_PX, _ONE_IN = 32, 50


class Worst:
    """The PSNR of the worst fiftieth of the 32-pixel blocks, which in practice is the subject."""

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        errors, worst = _worst_blocks(made, truth, mask)
        return decibels(errors[worst].mean()) if len(worst) else np.nan


class Sharp:
    """Green's mean gradient in `Worst`'s blocks, over the true frame's.

    Blur can raise `Worst`, and this shows when it has.
    """

    def __call__(
        self, made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None
    ) -> float:
        _, worst = _worst_blocks(made, truth, mask)
        ours, true = (
            _gradients(picture[..., 1].astype(float))[worst].sum() for picture in (made, truth)
        )
        return float(ours / true) if true else np.nan


def _worst_blocks(
    made: np.ndarray, truth: np.ndarray, mask: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's mean squared error, and which are the worst of those that a mask reaches."""
    squares = np.square(made - truth.astype(float)).mean(axis=2)[:-1, :-1]
    weights = np.ones_like(squares) if mask is None else mask[:-1, :-1]
    shares = _block_means(weights)
    errors = _block_means(squares * weights) / np.maximum(shares, 1e-9)
    scored = np.flatnonzero(shares)
    count = math.ceil(len(scored) / _ONE_IN)
    return errors, scored[np.argsort(errors[scored])][-count:]


def _gradients(plane: np.ndarray) -> np.ndarray:
    corner = plane[:-1, :-1]
    return _block_means(np.abs(plane[1:, :-1] - corner) + np.abs(plane[:-1, 1:] - corner))


def _block_means(plane: np.ndarray) -> np.ndarray:
    rows, columns = (side // _BLOCK_PX for side in plane.shape)
    whole = plane[: rows * _BLOCK_PX, : columns * _BLOCK_PX]
    return whole.reshape(rows, _BLOCK_PX, columns, _BLOCK_PX).mean(axis=(1, 3)).ravel()
