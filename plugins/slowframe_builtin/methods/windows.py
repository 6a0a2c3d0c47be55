"""What both kinds of DeepLLE share: a clip as windows, each with a network of its own."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Annotated, Any

import numpy as np
from lightning import Callback, Trainer

from slowframe.bounds import Flag, whole
from slowframe.contracts import DecoderFactory, EncoderFactory, Renderer
from slowframe.fitting.options import Fitting
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame

_TIMED_STEPS = (2, 5)  # the first steps also set torch's kernels up, so they are left out
_MINUTE_S, _HOUR_S = 60, 3600


@dataclass
class Windowed:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    references: Annotated[int, whole(2, 1000)]
    windows: Annotated[int, whole(1, 1000)]
    lle: Flag

    extrapolates = True

    def fit_count(self, shots: Sequence[Clip]) -> int:
        return sum(-(-(len(shot) - 1) // self.gaps_per_fit) for shot in shots)

    @property
    def gaps_per_fit(self) -> int:
        return (self.references - 1) * self.windows

    def span(self, gap: int, length: int) -> range:
        """The frames fitted together for a gap. A shot's last fit reaches back to be full."""
        first = max(0, min(gap - gap % self.gaps_per_fit, length - 1 - self.gaps_per_fit))
        return range(first, min(first + self.gaps_per_fit + 1, length))

    def nodes(self, count: int) -> list[int]:
        return sorted({*range(0, count, self.references - 1 if self.lle else 1), count - 1})


class LazyFits:
    """Fits a window only when its frames are asked for, and keeps just the latest."""

    def __init__(self, method: Windowed, fitted: Callable[[Clip], Renderer]) -> None:
        self._method, self._fitted = method, fitted
        self._latest: tuple[Clip, range, Clip, Renderer] | None = None

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for span, group in groupby(
            times_s, lambda t: self._method.span(shot.locate(t)[0], len(shot))
        ):
            if self._latest is None or self._latest[:2] != (shot, span):
                self._latest = None  # free one network before making the next
                frames = shot.select(span)
                self._latest = shot, span, frames, self._fitted(frames)
            yield from self._latest[3].render(self._latest[2], list(group))


class Forecast(Callback):
    """Says once, after a few steps, how long the whole run will take."""

    def __init__(self, run: Run, fits: int) -> None:
        self._run, self._fits = run, fits
        self._times_s: list[float] = []

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        first, last = _TIMED_STEPS
        if trainer.global_step != len(self._times_s) + 1 or trainer.global_step > last:
            return
        self._times_s.append(time.perf_counter())
        if trainer.global_step < last:
            return
        step_s = (self._times_s[last - 1] - self._times_s[first - 1]) / (last - first)
        total_s = step_s * trainer.max_steps * self._fits * self._run.clips
        if total_s >= _HOUR_S:
            length = f"{total_s / _HOUR_S:.1f} hours"
        elif total_s >= _MINUTE_S:
            length = f"{total_s / _MINUTE_S:.1f} minutes"
        else:
            length = f"{total_s:.0f} seconds"
        advice = " The default, method=guided, takes seconds to fit." if total_s >= _HOUR_S else ""
        self._run.note(f"At {step_s:.2g} s a step, this run will take about {length}.{advice}")


def window_name(frames: Clip) -> str:
    """A digest of all that a window's fit depends on: its pixels, and its frames' spacing."""
    first_s, last_s = frames.times_s[0], frames.times_s[-1]
    spacing = [str((time_s - first_s) / (last_s - first_s)) for time_s in frames.times_s]
    return digest([p for frame in frames for p in frame.planes], f"{frames.size} {spacing}")


def digest(planes: Sequence[np.ndarray], label: str = "") -> str:
    return hashlib.sha256(label.encode() + b"".join(p.tobytes() for p in planes)).hexdigest()[:16]
