"""Optical flow estimators."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from slowframe.bounds import Flag, real, whole
from slowframe.errors import BadInput

_DESCENT_STEPS = 12  # as in OpenCV's "ultrafast" preset; more change next to nothing


@dataclass
class Dis:
    """Kroeger et al.'s dense inverse search, from OpenCV."""

    patch: Annotated[int, whole(4, 16)]
    stride: Annotated[int, whole(1, 15)]
    finest: Annotated[int, whole(0, 3)]
    """The finest level of the pyramid that is searched; 0 is full size."""
    refinement: Annotated[int, whole(0, 100)]
    smoothness: Annotated[float, real(0.01, 1000)]
    normalize: Flag

    def __post_init__(self) -> None:
        if self.stride >= self.patch:
            raise BadInput("Patches must overlap; give a flow.stride below flow.patch.")

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        search = cv2.DISOpticalFlow_create()
        search.setPatchSize(self.patch)
        search.setPatchStride(self.stride)
        # On a picture too small for its levels, OpenCV would swap in settings of its own.
        levels = int(np.log2(min(min(first.shape) / self.patch, max(first.shape) / self.patch / 4)))
        search.setFinestScale(max(0, min(self.finest, levels - 1)))
        search.setGradientDescentIterations(_DESCENT_STEPS)
        search.setVariationalRefinementIterations(self.refinement)
        search.setVariationalRefinementAlpha(self.smoothness)
        search.setUseMeanNormalization(self.normalize)
        return search.calc(first, second, None)


@dataclass
class Farneback:
    """Farnebäck's polynomial expansion, from OpenCV."""

    window: Annotated[int, whole(3, 99)]

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # The values that OpenCV's manual recommends, with five levels for large motion.
        usual = {"pyr_scale": 0.5, "levels": 5, "iterations": 3, "poly_n": 5, "poly_sigma": 1.1}
        return cv2.calcOpticalFlowFarneback(
            first, second, None, winsize=self.window, flags=0, **usual
        )
