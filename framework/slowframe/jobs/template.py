"""`slowframe template`: find the rhythm in small signals first, and only then touch pixels."""

import tempfile
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from slowframe.bounds import Flag, choice, real, whole
from slowframe.config.parts import Part, part
from slowframe.config.settings import InputSettings, OutputSettings, Rate, RegionSettings
from slowframe.contracts import Cycles, Recipe, Recording
from slowframe.errors import BadInput, NotPeriodic
from slowframe.interpolation.scan import Scan
from slowframe.jobs.job import Job
from slowframe.limits import MAX_TEMPLATE_FRAMES, check_template_input
from slowframe.reporting.preview import loop_preview
from slowframe.reporting.template import describe
from slowframe.run import Run
from slowframe.templates.fold.signal import signal_template
from slowframe.templates.fold.synthesis import Synthesis
from slowframe.templates.folding import Folding, NoTemplate
from slowframe.templates.result import Ingredients, Tally, Template
from slowframe.templates.signals.recording import record_clip, record_signal
from slowframe.templates.study import CaptureRate, Samples, Study, phase_error_deg, study
from slowframe.video.arrays import FrameArray, collected
from slowframe.video.carried import Carried
from slowframe.video.reading import Source
from slowframe.video.scenes import Scene
from slowframe.video.source import open_source
from slowframe.video.work_folder import scratch_folder

_PLAYBACK_FPS = Fraction(30)
_Hertz = Annotated[float, real(1e-6, 1e9)]


class TemplateSettings(InputSettings, OutputSettings, RegionSettings, frozen=True):
    frames: Annotated[int, whole(2, MAX_TEMPLATE_FRAMES)]
    fps: Rate | None
    capture_fps: _Hertz | None
    frequency_hz: _Hertz | None
    force: Flag
    amplify: Annotated[float, real(0, 1000)]
    recipe: Annotated[Part, part("recipe")]
    vote: Annotated[Part, part("vote")]
    fill: Annotated[str, choice("interpolate", "none")]
    method: Annotated[Part, part("method")]

    def keys_used(self) -> set[str]:
        return super().keys_used() - ({"method"} if self.fill == "none" else set())

    def capture_rate(self, source: Source | None = None) -> CaptureRate:
        """From the best that is known of it."""
        if self.capture_fps is not None:
            return CaptureRate(self.capture_fps, "capture_fps")
        if source and source.capture_fps:
            return CaptureRate(float(source.capture_fps), "the file's capture tag")
        if source and source.rate_origin:
            return CaptureRate(float(source.rate_fps), source.rate_origin)
        return CaptureRate()

    def rough_rate(self, rate: CaptureRate) -> float | None:
        """Cycles a frame, where the user knows the frequency."""
        if self.frequency_hz is None:
            return None
        if rate.fps is None:
            raise BadInput(
                "frequency_hz= needs the rate at which this was filmed; add capture_fps=."
            )
        return self.frequency_hz / rate.fps


def template(settings: TemplateSettings, run: Run) -> Folding:
    """With no output and no run folder, the frames come back in the result."""
    # Built only if a phase needs filling, since importing a fitted method takes seconds.
    filler = settings.method.build if settings.fill == "interpolate" else None
    synthesis = Synthesis(settings.frames, settings.vote.build(), filler, settings.amplify)
    pipeline = _Pipeline(settings, settings.recipe.build(), synthesis, run)
    if isinstance(settings.input, np.ndarray):
        return pipeline.fold_signal(settings.input)
    return pipeline.fold_footage()


@dataclass(frozen=True)
class _Pipeline:
    """The settings as objects, before any input is read."""

    settings: TemplateSettings
    recipe: Recipe
    synthesis: Synthesis
    run: Run

    def fold_signal(self, signal: np.ndarray) -> Folding:
        if signal.dtype.kind not in "biuf" or not signal.ndim or not signal.size:
            raise BadInput(
                f"A signal is real numbers of shape (N,) or (N, C), "
                f"not {signal.dtype} {signal.shape}."
            )
        values, rate = signal.reshape(len(signal), -1).astype(float), self.settings.capture_rate()
        samples = Samples.of_signal(values)
        values = values[samples.positions]
        recording = record_signal(values, samples.times, self.settings.rough_rate(rate))
        found = self._study(recording, samples, rate)
        period, count = found.rhythm.period_frames, self.synthesis.count
        cycle, votes, explained = signal_template(values, found.voting_phase_rad, period, count)
        cycle = cycle.mean(axis=0) + self.synthesis.amplify * (cycle - cycle.mean(axis=0))
        tally = Tally(votes, [not count for count in votes], explained)
        return Folding(self._template(found, cycle.reshape(-1, *signal.shape[1:]), tally), found)

    def fold_footage(self) -> Folding:
        settings, run, footage = self.settings, self.run, self.settings.footage()
        output = settings.named_output(footage)
        phases_only = getattr(self.synthesis.vote, "phases_only", False)
        if output and phases_only:
            raise BadInput(f"vote={settings.vote.name} makes no video; leave OUTPUT out.")
        scan, as_filmed = Scan(find_cuts=False), getattr(self.recipe, "as_filmed", False)
        reading = replace(
            settings.reading(), check_extent=lambda count, _: check_template_input(count)
        )
        source = open_source(footage, reading, run, scan.observe)
        rate = settings.capture_rate(source)
        rough_rate = settings.rough_rate(rate)
        # Under a stroboscope, a frame like the last is a sample like any other.
        repeats = [] if as_filmed or rough_rate else scan.repeats(source.clip.times_s)
        samples = Samples.of_frames(source.clip.times_s, source.interval_s, repeats)
        clip, region = source.clip.select(samples.positions), settings.region
        watched = clip.crop(*region) if region else clip
        keys = None if source.key_frames is None else samples.numbers(source.key_frames)
        recording = record_clip(watched, samples.times, run, rough_rate, keys, not as_filmed)
        found = self._study(recording, samples, rate)
        error = None
        if isinstance(footage, Scene):
            error = phase_error_deg(found.phase_rad, footage.turns[list(clip.indices)])
        if phases_only:
            nothing = collected(footage, clip, [], [])
            return Folding(self._template(found, nothing, Tally([], [], None), error), found)

        if region and not as_filmed:
            recording = record_clip(clip, samples.times, run)
        cycles = Cycles(clip, found.voting_phase_rad, found.rhythm.period_frames)
        shown = (cycles, None if as_filmed else recording)
        output = output or settings.default_output(run.folder, clip.format)
        if output is None:
            spare = None if isinstance(footage, FrameArray) else Path(tempfile.gettempdir())
            with self.synthesis(*shown, spare, run) as cycle:
                pixels = collected(footage, clip, cycle.clip, [None] * settings.frames)
            return Folding(self._template(found, pixels, cycle.tally, error), found)
        rate_fps = output.usable_rate(settings.fps or _PLAYBACK_FPS, run)
        period_s = found.rhythm.period_s
        step_s = Fraction(period_s / settings.frames) if period_s else None
        kept = source.carried
        carried = Carried(
            kept.tags, None, kept.prores_profile, kept.pixel_size_um, step_s, kept.ome
        )
        with scratch_folder(output.path) as folder:
            sink = output.sink(folder, clip, rate_fps, settings.frames, run, carried)
            with self.synthesis(*shown, folder, run) as cycle, run.stage("encode"):
                sink.write(cycle.clip)
                output.publish(sink.finish(None))
                preview, preview_fps = loop_preview(cycle.clip, rate_fps)
        shares = region and tuple(value / side for value, side in zip(region, clip.size * 2))
        made = self._template(found, None, cycle.tally, error)
        return Folding(made, found, output.path, sink.codec, shares, preview, preview_fps)

    def _study(self, recording: Recording, samples: Samples, rate: CaptureRate) -> Study:
        try:
            return study(
                replace(recording, force=self.settings.force), samples, self.recipe, rate, self.run
            )
        except NotPeriodic as refusal:
            refused = NoTemplate(str(refusal))
            refused.ingredients, refused.input_frames = self._ingredients(), samples.total
            raise refused from refusal

    def _template(
        self, found: Study, frames: Any, tally: Tally, phase_error_deg: float | None = None
    ) -> Template:
        parts = vars(self._ingredients()) | vars(found.rhythm) | vars(tally)
        return Template(**parts, frames=frames, phase_error_deg=phase_error_deg)

    def _ingredients(self) -> Ingredients:
        recipe = self.settings.recipe
        options = (recipe.options.get(kind) for kind in ("period", "persistence"))
        period, backend = (o.get("name") if isinstance(o, dict) else None for o in options)
        # `persistence=auto` is whichever backend it chose.
        backend = getattr(getattr(self.recipe, "persistence", None), "name", backend)
        return Ingredients(recipe.name, period, backend)


JOB = Job(TemplateSettings, template, describe)
