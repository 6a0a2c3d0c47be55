"""DeepLLE as published: an autoencoder fitted to a few frames, with a line through its codes."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

import numpy as np

from slowframe.config.settings import whole
from slowframe.contracts import DecoderFactory, EncoderFactory
from slowframe.errors import FitFailed
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe.fitting.trainer import fit
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.methods.deeplle_module import LatentLine

_TIMED_STEPS = (2, 5)
_HOUR_S = 3600
_SATURATED = 1e-3


@dataclass
class DeepLLE:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    references: int
    windows: int
    lle: bool

    extrapolates = True

    def __post_init__(self) -> None:
        self.references = whole("method.references", self.references, 2, 1000)
        self.windows = whole("method.windows", self.windows, 1, 1000)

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


class _LazyFits:
    def __init__(self, method: DeepLLE, run: Run, fits: int) -> None:
        self._method, self._run, self._fits = method, run, fits
        self._latest: tuple[Clip, range, _Window] | None = None
        self._timed_from: float | None = None
        self._forecast_made = False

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
        gain = 0.45 / max(float(np.abs(pictures - mean).max()), 1e-3)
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
        window = _Window(module, gain, offset)

        def check() -> np.ndarray:
            made = np.stack(list(module.pictures(frames.times_s)))
            if _is_blank(made, references):
                raise _Collapsed
            return made

        def after_step(step: int) -> None:
            self._forecast(step)
            if run.watch_every and step % run.watch_every == 0:
                run.watch(step, frames, window)
            if step % 100 == 0:
                check()

        name = hashlib.sha256(np.stack([f.planes[0] for f in frames]).tobytes()).hexdigest()[:16]
        fit(module, name + "-centred" * again, run, after_step)
        error = float(np.mean(((check() - references) / gain) ** 2))
        run.result.setdefault("reference_psnr", []).append(-10 * np.log10(max(error, 1e-10)))
        return window

    def _forecast(self, step: int) -> None:
        if step == _TIMED_STEPS[0]:
            self._timed_from = time.perf_counter()
        if step != _TIMED_STEPS[1] or self._timed_from is None or self._forecast_made:
            return
        self._forecast_made = True
        step_s = (time.perf_counter() - self._timed_from) / (_TIMED_STEPS[1] - _TIMED_STEPS[0])
        total_s = step_s * self._method.fitting.steps * self._fits * self._run.clips
        length = (
            f"{total_s / 60:.1f} minutes" if total_s < _HOUR_S else f"{total_s / _HOUR_S:.1f} hours"
        )
        advice = " The default, method=guided, takes seconds to fit." if total_s >= _HOUR_S else ""
        self._run.note(f"At {step_s:.2g} s a step, this run will take about {length}.{advice}")


def _is_blank(made: np.ndarray, references: np.ndarray) -> bool:
    """Whether a colour channel sits at black or white all over, though the references' does not."""

    def stuck(pictures: np.ndarray) -> np.ndarray:
        return (np.minimum(pictures, 1 - pictures) < _SATURATED).mean(axis=(0, 1, 2))

    return bool(((stuck(made) > 0.99) & (1 - stuck(made) < 0.1 * (1 - stuck(references)))).any())
