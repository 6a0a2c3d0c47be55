"""Applying motion and weights, found once on the grid, to every plane of the full-size frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import Frame
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import blurred
from slowframe_builtin.motion.kernel import warp_and_sum

SOFTENING_CELLS = (0.4, 1.25)
"""The widths of the two blurs that a fit may mix in, or take away."""
_GRAIN_GAIN, _GRAIN_LEVELS, _GRAIN_PX = 0.3, 1.0, 0.7
Warp = Callable[[Sequence[Sequence[np.ndarray]], np.ndarray, np.ndarray], list[np.ndarray]]


@dataclass(frozen=True)
class Recipe:
    """A frame as a weighted sum of warped frames, each layer from the frame at its position."""

    positions: Sequence[int]
    weights: np.ndarray
    offsets: np.ndarray
    softening: np.ndarray | None = None
    """(2, h, w): how much of each blur to mix in."""

    @classmethod
    def unfitted(cls, evidence: Evidence) -> "Recipe":
        positions = [side.position for side in evidence.guesses.sides] * len(evidence.weights)
        grid = evidence.weights.shape[2:]
        return cls(
            positions, evidence.weights.reshape(-1, *grid), evidence.offsets.reshape(-1, *grid, 2)
        )


def synthesize(
    recipe: Recipe, frames: dict[int, Frame], share: float, span: float, warp: Warp = warp_and_sum
) -> Frame:
    """`span` is the share of the format's range that the clip's levels use."""
    used, sources = np.unique(recipe.positions, return_inverse=True)
    layers = cv2.merge([part for w, o in zip(recipe.weights, recipe.offsets) for part in (w, o)])
    layers = layers.reshape(*layers.shape[:2], -1, 3)
    like = frames[used[0]]
    made = warp([frames[position].planes for position in used], sources, layers)
    for index in range(3 if like.format.model == "rgb" else 1):
        if recipe.softening is not None:
            made[index] = _softened(made[index], recipe.softening)
        made[index] = _regrained(
            made[index], 4 * share * (1 - share), span * like.format.peak / 255
        )
    return like.with_planes(made)


def _softened(plane: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    result, cell_px = plane.copy(), plane.shape[1] / amounts.shape[2]
    trusted = min(1, 2 / cell_px)  # the fit never saw detail finer than its working size
    for amount, sigma in zip(amounts, SOFTENING_CELLS):
        change = cv2.subtract(blurred(plane, max(sigma * cell_px, 0.3)), plane)
        cv2.accumulateProduct(change, cv2.resize(trusted * amount, plane.shape[::-1]), result)
    return result


def _regrained(plane: np.ndarray, strength: float, level: float) -> np.ndarray:
    """Averaging two frames thins their grain, most of all halfway, and the video would pulse.

    This lifts the faintest detail back. It is capped at a fraction of a level, so edges get no
    halo.
    """
    fine = cv2.subtract(plane, cv2.GaussianBlur(plane, (5, 5), _GRAIN_PX))
    cap = _GRAIN_LEVELS * level
    return cv2.scaleAdd(np.clip(fine, -cap, cap, out=fine), _GRAIN_GAIN * strength, plane)
