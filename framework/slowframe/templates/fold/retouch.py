"""What is done to a finished cycle: other rhythms are shown still, and motion is magnified."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from slowframe.contracts import Cycles
from slowframe.templates.measure.motion import CyclicMotion, near
from slowframe.templates.signals.fourier import TURN, wrapped
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, resized
from slowframe.video.warp import flow_for, pixel_grid, warped

_STILL_FRAMES = 5  # of one pose, whose median has little noise
_IN_FRONT = 30  # how much more a place that moves counts than the backdrop which it covers
# An error of the motion is magnified too, so the further things go, the smoother it is made.
_SMOOTHING, _MOST_SMOOTHING_PX = 0.4, 10
Retouch = Callable[[int, Frame], Frame]


def retouched(cycle: Clip, steps: Sequence[Retouch]) -> Clip:
    def read(number: int) -> Frame:
        frame = cycle.read(number)
        for step in steps:
            frame = step(number, frame)
        return frame

    return replace(cycle, read=read)


def stilling(cycles: Cycles, other_phase_rad: np.ndarray, share: np.ndarray) -> Retouch:
    """Where the small map `share` is 1, every frame shows the first pose of another rhythm."""
    usable = np.flatnonzero(np.isfinite(cycles.phase_rad + other_phase_rad))
    if not len(usable):
        return lambda number, frame: frame
    nearest = usable[np.argsort(np.abs(wrapped(other_phase_rad[usable])))[:_STILL_FRAMES]]
    pose = [np.median(planes, axis=0) for planes in zip(*(cycles.clip[i].planes for i in nearest))]
    shares = [resized(share, plane.shape[::-1]) for plane in pose]

    def still(number: int, frame: Frame) -> Frame:
        return frame.with_planes([p + s * (q - p) for p, q, s in zip(frame.planes, pose, shares)])

    return still


def magnifying(motion: CyclicMotion, factor: float, count: int) -> Retouch:
    """Each frame is warped, so its noise is moved but never multiplied."""
    grid, (height, width) = pixel_grid(*motion.picture.shape), motion.picture.shape
    reach_px = (
        abs(factor - 1) * np.percentile(motion.travel[motion.followed], 90) / 2
        if motion.followed.any()
        else 0
    )
    motion = motion.smoothed(float(np.clip(_SMOOTHING * reach_px, 1, _MOST_SMOOTHING_PX)))
    weights = 1 + _IN_FRONT * np.tanh(abs(factor - 1) * motion.travel / 8) ** 2

    def magnified(number: int, frame: Frame) -> Frame:
        offsets = motion.offsets(np.array([TURN * number / count]))[0]
        more = (factor - 1) * (offsets - motion.series[0])
        # Each place is sent to where it will be seen, with the way back to where it is now.
        x, y = cv2.split(np.rint(grid + offsets + more).astype(np.int32))
        cells = (y.clip(0, height - 1) * width + x.clip(0, width - 1)).ravel()
        sent = [
            np.bincount(cells, (weights * v).ravel(), height * width)
            for v in (*cv2.split(-more), 1)
        ]
        arrived = cv2.merge([part.reshape(height, width) for part in sent])
        arrived = near(arrived, 1) + 1e-3 * near(arrived, 6)  # the second fills what is uncovered
        back = arrived[..., :2] / (arrived[..., 2:] + 1e-9)
        return frame.with_planes(
            [warped(p, flow_for(back, p.shape), cv2.INTER_LANCZOS4) for p in frame.planes]
        )

    return magnified
