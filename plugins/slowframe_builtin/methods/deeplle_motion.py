"""DeepLLE with one change: its line of codes is decoded to motion, and not to colours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Annotated

import cv2
import numpy as np
import torch

from slowframe.bounds import real, whole
from slowframe.errors import FitFailed
from slowframe.fitting.callbacks import WatchHeldOut
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.trainer import fit
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.methods.deeplle_motion_module import OUTPUTS, REDUCTION, MotionLine
from slowframe_builtin.methods.windows import Forecast, LazyFits, Windowed, window_name
from slowframe_builtin.motion.field import Effort, Field
from slowframe_builtin.motion.grid import blurred, carried
from slowframe_builtin.motion.layers import Layers
from slowframe_builtin.motion.paths import Moment, candidate
from slowframe_builtin.motion.renderer import MotionRenderer

_BEND, _BEND_CELLS = 0.8, 3  # acceleration is noisy, so it is damped and blurred
# Decoded motion is smooth across the edge of a moving thing, so that from beside it is tried too.
_BESIDE_CELLS = ((6, 0), (-6, 0), (0, 6), (0, -6))


def _no_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.zeros((*first.shape, 2), np.float32)


@dataclass
class DeepLLEMotion(Windowed):
    pixels: Annotated[int, whole(1, 10**8)]
    smoothness: Annotated[float, real(0, 1000)]
    steadiness: Annotated[float, real(0, 1000)]

    def fit(self, shots: Sequence[Clip], run: Run) -> LazyFits:
        return LazyFits(self, partial(self._fitted, run, Forecast(run, self.fit_count(shots))))

    def _fitted(self, run: Run, forecast: Forecast, frames: Clip) -> "_Window":
        effort = Effort(self.pixels, _no_flow)
        width, height = (-(-side // REDUCTION) * REDUCTION for side in Field(frames, effort).size)
        pictures = [frames.picture(frame, (width, height)) for frame in frames]
        references = np.stack(pictures).clip(0, 1)
        with seeded(self.fitting.seed):
            network = EncoderDecoder(
                self.encoder, self.decoder, 3, OUTPUTS, skips=False, reduction=REDUCTION
            )
        module = MotionLine(
            network,
            self.fitting,
            references,
            frames.times_s,
            self.nodes(len(frames)),
            self.smoothness,
            self.steadiness,
        )
        window = _Window(module, effort)
        fit(module, window_name(frames), run, [forecast, WatchHeldOut(run, [frames], window)])
        return window


@dataclass(frozen=True)
class _Window:
    module: MotionLine
    effort: Effort

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        decoding = _Decoding(self.module, self.module.settled_codes(), Field(shot, self.effort))
        within = [time_s for time_s in times_s if time_s <= shot.times_s[-1]]
        renderer = MotionRenderer(self.effort, propose=decoding.candidates, exact=True)
        yield from renderer.render(shot, within)
        last = shot[len(shot) - 1]
        for time_s in times_s[len(within) :]:
            yield last.with_planes(decoding.onward(time_s).summed({0: last}, exact=True)).at(time_s)


@dataclass(frozen=True)
class _Decoding:
    """A fitted line's motion, on the grid of the frames that it will move."""

    module: MotionLine
    codes: torch.Tensor
    field: Field

    def candidates(self, moment: Moment) -> np.ndarray:
        """The motion that is decoded for that time, that of the two references, and none."""
        before_s, after_s = (self.field.shot.times_s[own] for own, _, _ in moment.sides)
        time_s = before_s + Fraction(moment.t) * (after_s - before_s)
        before, now, after = self._motion([before_s, time_s, after_s], after_s - before_s)
        across = now[0] + (0.5 - moment.t) * now[1]
        still = np.zeros_like(across)
        velocities = [
            across,
            carried(before[0] + before[1] / 2, moment.t),
            -carried(after[1] / 2 - after[0], 1 - moment.t),
            *(warped(across, still + np.array(shift, np.float32)) for shift in _BESIDE_CELLS),
        ]
        curve = _BEND * blurred(now[1], _BEND_CELLS)
        return np.array([*(candidate(v, curve) for v in velocities), candidate(still, still)])

    def onward(self, time_s: Fraction) -> Layers:
        """The last reference, moving on as it did. Past its end, the line itself is not fitted."""
        last_s = self.field.shot.times_s[-1]
        ((velocity, acceleration),) = self._motion([last_s], self.module.gap_s)
        # The last gap's own velocity scored better than carrying its acceleration on.
        flow = float((time_s - last_s) / self.module.gap_s) * (velocity - acceleration / 2)
        whole = np.ones(flow.shape[:2], np.float32)
        return Layers([0], cv2.merge([whole, -carried(flow, 1)])[:, :, None])

    def _motion(self, times_s: list[Fraction], unit_s: Fraction) -> list[list[np.ndarray]]:
        """Velocity and acceleration at each time, in cells and in that unit of time."""
        with torch.no_grad():
            fields = torch.stack(self.module.motion(self.codes, times_s), dim=1).cpu()
        if not fields.isfinite().all():
            raise FitFailed("The fit diverged: its motion is not a number; lower lr=.")
        gaps = float(unit_s / self.module.gap_s)
        cells = fields.numpy() * np.float32(fields.shape[-1] / self.module.references.shape[-1])
        return [
            [
                gaps**k * flow_for(cv2.merge(list(f)), self.field.grid_size[::-1])
                for k, f in enumerate(pair, 1)
            ]
            for pair in cells
        ]
