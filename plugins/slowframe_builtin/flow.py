"""Optical flow estimators."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.config.settings import number, whole


@dataclass
class Dis:
    """Kroeger et al.'s dense inverse search, from OpenCV."""

    patch: int
    stride: int
    finest: int
    """The finest level of the pyramid that is searched; 0 is full size."""
    refinement: int
    smoothness: float
    normalize: bool

    def __post_init__(self) -> None:
        self.patch = whole("flow.patch", self.patch, 4, 16)
        self.stride = whole("flow.stride", self.stride, 1, self.patch - 1)
        self.finest = whole("flow.finest", self.finest, 0, 3)
        self.refinement = whole("flow.refinement", self.refinement, 0, 100)
        self.smoothness = float(number("flow.smoothness", self.smoothness, 0.01, 1000))

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        search = cv2.DISOpticalFlow_create()
        search.setPatchSize(self.patch)
        search.setPatchStride(self.stride)
        # On a picture too small for its levels, OpenCV would swap in settings of its own.
        levels = int(np.log2(min(min(first.shape) / self.patch, max(first.shape) / self.patch / 4)))
        search.setFinestScale(max(0, min(self.finest, levels - 1)))
        search.setGradientDescentIterations(16)
        search.setVariationalRefinementIterations(self.refinement)
        search.setVariationalRefinementAlpha(self.smoothness)
        search.setUseMeanNormalization(bool(self.normalize))
        return search.calc(first, second, None)


@dataclass
class Farneback:
    """Farnebäck's polynomial expansion, from OpenCV."""

    window: int

    def __post_init__(self) -> None:
        self.window = whole("flow.window", self.window, 3, 99)

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 5, self.window, 3, 5, 1.1, 0)
