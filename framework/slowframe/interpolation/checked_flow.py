"""Optical flow that is safe to warp by, from any registered estimator."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.contracts import FlowEstimator
from slowframe.registry import broken_contract

_UNKNOWN_PX = 1e5  # no picture is this large; Middlebury's format marks unknown motion with 1e9


@dataclass(frozen=True)
class CheckedFlow:
    """Gives each pixel of unknown motion that of the nearest known one.

    Every blur would spread a single NaN further, until it had blackened the frame.
    """

    estimate: FlowEstimator

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        flow = np.ascontiguousarray(self.estimate(first, second), np.float32)
        if flow.shape != (*first.shape, 2):
            raise broken_contract(self.estimate, f"flow is (H, W, 2), and it gave {flow.shape}")
        if cv2.checkRange(flow, minVal=-_UNKNOWN_PX, maxVal=_UNKNOWN_PX)[0]:
            return flow
        from scipy.ndimage import distance_transform_edt  # slow to import, and seldom needed

        unknown = ~(np.abs(flow) < _UNKNOWN_PX).all(axis=2)
        if unknown.all():
            raise broken_contract(self.estimate, "none of its flow is a number")
        nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)
        return flow[tuple(nearest)]
