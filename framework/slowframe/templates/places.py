"""Where in the picture each of a recording's rhythms lies."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.contracts import Phases
from slowframe.templates.rhythm.cause import Footprint

_VISIBLE = 6 / 255


@dataclass(frozen=True)
class Found:
    phases: Phases
    variance: np.ndarray
    """(h, w): of the change that keeps to it."""

    @classmethod
    def of(cls, phases: Phases, pictures: np.ndarray) -> "Found":
        return cls(phases, Footprint.of(pictures, phases.phase_rad).variance)

    def box(self) -> np.ndarray:
        """Left, top, right and bottom of what moves with it, as shares of the picture."""
        x, y, width, height = cv2.boundingRect(
            (self.variance >= self.variance.max() / 10).astype(np.uint8)
        )
        return np.array([x, y, x + width, y + height]) / np.tile(self.variance.shape[::-1], 2)

    def share_against(self, other: "Found") -> np.ndarray | None:
        """From 0 to 1: where it visibly moves and the other does not. None if that is nowhere."""
        if self.variance.max() < _VISIBLE**2:
            return None
        own = (self.variance > self.variance.max() / 200) & (self.variance > 4 * other.variance)
        return cv2.blur(cv2.dilate(own.astype(np.float32), np.ones((5, 5))), (3, 3)) * (
            other.variance < other.variance.max() / 20
        )
