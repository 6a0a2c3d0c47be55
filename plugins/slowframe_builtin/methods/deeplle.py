"""DeepLLE as published: an autoencoder fitted to a few frames, with a line through its codes."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Annotated, Any

import numpy as np
from lightning import Callback, Trainer

from slowframe.bounds import Flag, whole
from slowframe.contracts import DecoderFactory, EncoderFactory
from slowframe.errors import BadInput, FitFailed
from slowframe.fitting.callbacks import EveryFewSteps, WatchHeldOut
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe.fitting.trainer import fit
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.methods.deeplle_module import LatentLine

_TIMED_STEPS = (2, 5)  # the first steps also set torch's kernels up, so they are left out
_HOUR_S = 3600
_SATURATED = 1e-3  # this near to black or white, tanh passes next to no gradient
_BLANK_SHARE = 0.99  # of a channel's pixels; a few may stay free even after a collapse
_LEAST_KEPT = 0.1  # of what is neither black nor white, so that true night footage is no collapse
_COLLAPSE_CHECK_STEPS = 100  # a check costs a third of a step
_CENTRED_SWING = 0.45  # a second fit keeps its colours this near to mid-grey, clear of tanh's ends


@dataclass
class DeepLLE:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    references: Annotated[int, whole(2, 1000)]
    windows: Annotated[int, whole(1, 1000)]
    lle: Flag

    extrapolates = True

    def fit(self, shots: Sequence[Clip], run: Run) -> "_LazyFits":
        """Nothing is fitted until frames are asked for, since each window has its own network."""
        if self.lle and (self.references == 2 or any(len(shot) == 2 for shot in shots)):
            run.note(
                'With two references DeepLLE has no point between them to fit: its "no LLE" case.'
            )
        fits = sum(-(-(len(shot) - 1) // self.gaps_per_fit) for shot in shots)
        return _LazyFits(self, run, fits)

    @property
    def gaps_per_fit(self) -> int:
        return (self.references - 1) * self.windows

    def span(self, gap: int, length: int) -> range:
        """The frames fitted together for a gap. A shot's last fit reaches back to be full."""
        first = max(0, min(gap - gap % self.gaps_per_fit, length - 1 - self.gaps_per_fit))
        return range(first, min(first + self.gaps_per_fit + 1, length))

    def nodes(self, count: int) -> list[int]:
        return sorted({*range(0, count, self.references - 1 if self.lle else 1), count - 1})


@dataclass(frozen=True)
class _Window:
    """One network and its frames. It sees colours as `gain · rgb + offset`."""

    module: LatentLine
    gain: float
    offset: float

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for time_s, picture in zip(times_s, self.module.pictures(times_s)):
            if not np.isfinite(picture).all():
                raise FitFailed("The fit diverged: its frames are no numbers; lower lr=.")
            position, share = shot.locate(time_s)
            nearest = shot[position + (share > 0.5)]  # lends its format and any alpha
            yield nearest.with_rgb((picture - self.offset) / self.gain).at(time_s)


class _Collapsed(Exception):
    """The output is stuck at an end of tanh, where no gradient leads back."""


class _CollapseCheck(EveryFewSteps):
    def __init__(self, module: LatentLine, references: np.ndarray, frames: Clip) -> None:
        super().__init__(_COLLAPSE_CHECK_STEPS)
        self._module, self._references, self._times_s = module, references, frames.times_s

    def look(self, step: int) -> None:
        self.checked_pictures()

    def checked_pictures(self) -> np.ndarray:
        made = np.stack(list(self._module.pictures(self._times_s)))
        if _is_blank(made, self._references):
            raise _Collapsed
        return made


class _Forecast(Callback):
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
        length = (
            f"{total_s / 60:.1f} minutes" if total_s < _HOUR_S else f"{total_s / _HOUR_S:.1f} hours"
        )
        advice = " The default, method=guided, takes seconds to fit." if total_s >= _HOUR_S else ""
        self._run.note(f"At {step_s:.2g} s a step, this run will take about {length}.{advice}")


class _LazyFits:
    def __init__(self, method: DeepLLE, run: Run, fits: int) -> None:
        self._method, self._run, self._forecast = method, run, _Forecast(run, fits)
        self._latest: tuple[Clip, range, _Window] | None = None
        self._owners: dict[str, str] = {}

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for span, group in groupby(
            times_s, lambda t: self._method.span(shot.locate(t)[0], len(shot))
        ):
            if self._latest is None or self._latest[:2] != (shot, span):
                self._latest = None  # free one network before making the next
                self._latest = shot, span, self._fitted(shot.select(span))
            yield from self._latest[2].render(shot, list(group))

    def _fitted(self, frames: Clip) -> _Window:
        """As published if that works; if it collapses, again from and around mid-grey."""
        pictures = np.stack([frame.rgb() for frame in frames]).clip(0, 1)
        mean = float(pictures.mean())
        gain = _CENTRED_SWING / max(float(np.abs(pictures - mean).max()), 1e-3)
        for levels in ((1.0, 0.0), (gain, 0.5 - gain * mean)):
            try:
                return self._fit_once(frames, pictures, *levels)
            except _Collapsed:
                self._run.note(
                    "DeepLLE's output saturated, as it does on mostly black footage; "
                    "that fit is made again with its colours centred on mid-grey."
                )
        raise FitFailed(
            "DeepLLE collapsed to a blank picture twice; lower lr=, or use method=guided."
        )

    def _fit_once(self, frames: Clip, pictures: np.ndarray, gain: float, offset: float) -> _Window:
        method, run = self._method, self._run
        references = (gain * pictures + offset).astype(np.float32)
        with seeded(method.fitting.seed):
            network = EncoderDecoder(method.encoder, method.decoder, 3, 3, skips=False)
        if again := (gain, offset) != (1, 0):
            network.start_at_zero()
        module = LatentLine(
            network, method.fitting, references, frames.times_s, method.nodes(len(frames))
        )
        window, check = _Window(module, gain, offset), _CollapseCheck(module, references, frames)
        callbacks = [self._forecast, WatchHeldOut(run, [frames], window), check]
        fit(module, self._name(frames) + "-centred" * again, run, callbacks)
        error = float(np.mean(((check.checked_pictures() - references) / gain) ** 2))
        run.fit_summary.reference_psnr.append(-10 * np.log10(max(error, 1e-10)))
        return window

    def _name(self, frames: Clip) -> str:
        """A digest of all that a window's fit depends on: its pixels, and its frames' spacing."""
        first_s, last_s = frames.times_s[0], frames.times_s[-1]
        spacing = [str((time_s - first_s) / (last_s - first_s)) for time_s in frames.times_s]
        name = _digest([p for frame in frames for p in frame.planes], f"{frames.size} {spacing}")
        if self._run.fits.format_version > 1:
            return name
        by_first_plane = _digest([frame.planes[0] for frame in frames])
        if self._owners.setdefault(by_first_plane, name) != name:
            raise BadInput(
                "This saved fit, of format version 1, holds one network for several windows that "
                "differ only in green or blue; fit again without load_fit=."
            )
        return by_first_plane


def _digest(planes: Sequence[np.ndarray], label: str = "") -> str:
    return hashlib.sha256(label.encode() + b"".join(p.tobytes() for p in planes)).hexdigest()[:16]


def _is_blank(made: np.ndarray, references: np.ndarray) -> bool:
    """Whether a colour channel sits at black or white all over, though the references' does not."""

    def stuck(pictures: np.ndarray) -> np.ndarray:
        return (np.minimum(pictures, 1 - pictures) < _SATURATED).mean(axis=(0, 1, 2))

    all_stuck = stuck(made) > _BLANK_SHARE
    return bool((all_stuck & (1 - stuck(made) < _LEAST_KEPT * (1 - stuck(references)))).any())
