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
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood, Search
from slowframe_builtin.motion.grid import blurred
from slowframe_builtin.motion.guesses import Guesses, Side, carried
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.motion.synthesis import Layers
from slowframe_builtin.motion.torch_kernel import warp_on

_BEND, _BEND_CELLS = 0.8, 3  # acceleration is noisy, so it is damped and blurred
# Decoded motion is smooth across the edge of a moving thing, so that from beside it is tried too.
_BESIDE_CELLS = ((6, 0), (-6, 0), (0, 6), (0, -6))
_NO_SEARCH = Search(lambda first, second: np.zeros((*first.shape, 2), np.float32))


@dataclass
class DeepLLEMotion(Windowed):
    pixels: Annotated[int, whole(1, 10**8)]
    smoothness: Annotated[float, real(0, 1000)]
    steadiness: Annotated[float, real(0, 1000)]

    def fit(self, shots: Sequence[Clip], run: Run) -> LazyFits:
        return LazyFits(self, partial(self._fitted, run, Forecast(run, self.fit_count(shots))))

    def _fitted(self, run: Run, forecast: Forecast, frames: Clip) -> "_Window":
        effort = Effort(self.pixels, [_NO_SEARCH], thorough=True)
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
        warp = warp_on(self.module.device, exact=True)  # the least motion that it decodes counts
        renderer = MotionRenderer(self.effort, warp=warp, guess=decoding.guesses, regrain=False)
        yield from renderer.render(shot, within)
        last = shot[len(shot) - 1]
        for time_s in times_s[len(within) :]:
            yield last.with_planes(decoding.onward(time_s).summed({0: last}, warp)).at(time_s)


@dataclass(frozen=True)
class _Decoding:
    """A fitted line's motion, on the grid of the frames that it will move."""

    module: MotionLine
    codes: torch.Tensor
    field: Field

    def guesses(self, frames: Neighbourhood, first: int, second: int, share: float) -> Guesses:
        """The motion that is decoded for that time, that of the two references, and none."""
        before_s, after_s = (self.field.shot.times_s[position] for position in (first, second))
        time_s = before_s + Fraction(share) * (after_s - before_s)
        before, now, after = self._motion([before_s, time_s, after_s], after_s - before_s)
        across = now[0] + (0.5 - share) * now[1]
        still = np.zeros_like(across)
        velocities = [
            across,
            carried(before[0] + before[1] / 2, share),
            -carried(after[1] / 2 - after[0], 1 - share),
            *(warped(across, still + np.array(shift, np.float32)) for shift in _BESIDE_CELLS),
        ]
        bend = _BEND * share * (1 - share) / 2 * blurred(now[1], _BEND_CELLS)
        sides = Side(first, -share, still, None, 1), Side(second, 1 - share, still, None, 1)
        return Guesses(sides, [*velocities, still], [*[bend] * len(velocities), still])

    def onward(self, time_s: Fraction) -> Layers:
        """The last reference, moving on as it did. Past its end, the line itself is not fitted."""
        last_s = self.field.shot.times_s[-1]
        ((velocity, acceleration),) = self._motion([last_s], self.module.gap_s)
        # The last gap's own velocity scored better than carrying its acceleration on.
        flow = float((time_s - last_s) / self.module.gap_s) * (velocity - acceleration / 2)
        offsets = -carried(flow, 1)[None]
        return Layers([0], np.ones(offsets.shape[:3], np.float32), offsets)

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
