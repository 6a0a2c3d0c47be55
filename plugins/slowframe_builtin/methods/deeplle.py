"""DeepLLE as published: an autoencoder fitted to a few frames, with a line through its codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from slowframe.errors import BadInput, FitFailed
from slowframe.fitting.callbacks import EveryFewSteps, WatchHeldOut
from slowframe.fitting.module import seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.trainer import fit
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.methods.deeplle_module import ColourLine
from slowframe_builtin.methods.windows import Forecast, LazyFits, Windowed, digest, window_name

_SATURATED = 1e-3  # this near to black or white, tanh passes next to no gradient
_BLANK_SHARE = 0.99  # of a channel's pixels; a few may stay free even after a collapse
_LEAST_KEPT = 0.1  # of what is neither black nor white, so that true night footage is no collapse
_COLLAPSE_CHECK_STEPS = 100  # a check costs a third of a step
_CENTRED_SWING = 0.45  # a second fit keeps its colours this near to mid-grey, clear of tanh's ends


@dataclass
class DeepLLE(Windowed):
    def fit(self, shots: Sequence[Clip], run: Run) -> LazyFits:
        if self.lle and (self.references == 2 or any(len(shot) == 2 for shot in shots)):
            run.note(
                'With two references DeepLLE has no point between them to fit: its "no LLE" case.'
            )
        return LazyFits(self, _Fitter(self, run, self.fit_count(shots)).fitted)


@dataclass(frozen=True)
class _Window:
    """One network and its frames. It sees colours as `gain · rgb + offset`."""

    module: ColourLine
    gain: float
    offset: float

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for time_s, picture in zip(times_s, self.module.pictures(times_s)):
            if not np.isfinite(picture).all():
                raise FitFailed("The fit diverged: its frames are not numbers; lower lr=.")
            position, share = shot.locate(time_s)
            nearest = shot[position + (share > 0.5)]  # lends its format and any alpha
            yield nearest.with_rgb((picture - self.offset) / self.gain).at(time_s)


class _Collapsed(Exception):
    """The output is stuck at an end of tanh, where no gradient leads back."""


class _CollapseCheck(EveryFewSteps):
    def __init__(self, module: ColourLine, references: np.ndarray, frames: Clip) -> None:
        super().__init__(_COLLAPSE_CHECK_STEPS)
        self._module, self._references, self._times_s = module, references, frames.times_s

    def look(self, step: int) -> None:
        self.checked_pictures()

    def checked_pictures(self) -> np.ndarray:
        made = np.stack(list(self._module.pictures(self._times_s)))
        if _is_blank(made, self._references):
            raise _Collapsed
        return made


class _Fitter:
    def __init__(self, method: DeepLLE, run: Run, fits: int) -> None:
        self._method, self._run, self._forecast = method, run, Forecast(run, fits)
        self._owners: dict[str, str] = {}

    def fitted(self, frames: Clip) -> _Window:
        """As published if that works; if it collapses, again from and around mid-grey."""
        pictures = np.stack([frame.rgb() for frame in frames]).clip(0, 1)
        mean = float(pictures.mean())
        gain = _CENTRED_SWING / max(float(np.abs(pictures - mean).max()), 1e-3)
        for levels in ((1.0, 0.0), (gain, 0.5 - gain * mean)):
            try:
                return self._fit_once(frames, pictures, *levels)
            except _Collapsed:
                self._run.fit_summary.refitted += 1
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
        module = ColourLine(
            network, method.fitting, references, frames.times_s, method.nodes(len(frames))
        )
        window, check = _Window(module, gain, offset), _CollapseCheck(module, references, frames)
        callbacks = [self._forecast, WatchHeldOut(run, [frames], window), check]
        fit(module, self._name(frames) + "-centred" * again, run, callbacks)
        error = float(np.mean(((check.checked_pictures() - references) / gain) ** 2))
        run.fit_summary.reference_psnr.append(-10 * np.log10(max(error, 1e-10)))
        return window

    def _name(self, frames: Clip) -> str:
        name = window_name(frames)
        if self._run.fits.format_version > 1:
            return name
        by_first_plane = digest([frame.planes[0] for frame in frames])
        if self._owners.setdefault(by_first_plane, name) != name:
            raise BadInput(
                "This saved fit, of format version 1, holds one network for several windows that "
                "differ only in green or blue; fit again without load_fit=."
            )
        return by_first_plane


def _is_blank(made: np.ndarray, references: np.ndarray) -> bool:
    """Whether a colour channel sits at black or white all over, though the references' does not."""

    def stuck(pictures: np.ndarray) -> np.ndarray:
        return (np.minimum(pictures, 1 - pictures) < _SATURATED).mean(axis=(0, 1, 2))

    all_stuck = stuck(made) > _BLANK_SHARE
    return bool((all_stuck & (1 - stuck(made) < _LEAST_KEPT * (1 - stuck(references)))).any())
