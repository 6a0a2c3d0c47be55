"""Applying motion and weights, found once on the grid, to every plane of the full-size frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import Frame
from slowframe_builtin.motion.evidence import Evidence

Warp = Callable[[Sequence[Sequence[np.ndarray]], np.ndarray, np.ndarray], list[np.ndarray]]
_CELLS_PX, _POWERS = (2, 6), (1, 1.7)


@dataclass(frozen=True)
class Layers:
    """A frame as a weighted sum of warped frames, each layer from the frame at its position."""

    positions: Sequence[int]
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, weights: np.ndarray, cell_px: float) -> "Layers":
        """Each guess's two sides, with the guesses' shares of `weights` raised to a power.

        The larger a cell is, the more a mean of near guesses blurs detail that the working picture
        never showed, so the more the best guess is preferred.
        """
        shares = weights.sum(axis=1, keepdims=True) + 1e-12
        weights = weights * shares ** np.float32(np.interp(cell_px, _CELLS_PX, _POWERS) - 1)
        weights /= weights.sum(axis=(0, 1))
        positions = [side.position for side in evidence.guesses.sides] * len(weights)
        grid = weights.shape[2:]
        return cls(positions, weights.reshape(-1, *grid), evidence.offsets.reshape(-1, *grid, 2))

    def under(self, others: "Layers") -> "Layers":
        """These layers, with the weight that `others` leave."""
        return Layers(
            [*self.positions, *others.positions],
            np.concatenate([self.weights * (1 - others.weights.sum(axis=0)), others.weights]),
            np.concatenate([self.offsets, others.offsets]),
        )

    def summed(self, frames: Mapping[int, Frame], warp: Warp) -> list[np.ndarray]:
        """Float planes."""
        used, sources = np.unique(self.positions, return_inverse=True)
        layers = cv2.merge([part for pair in zip(self.weights, self.offsets) for part in pair])
        planes = [frames[position].planes for position in used]
        return warp(planes, sources, layers.reshape(*layers.shape[:2], -1, 3))
