"""Reading footage and finding its rhythm, for the recording itself and for its reference."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from slowframe.contracts import Cycles, Recipe, Recording
from slowframe.errors import BadInput, NotPeriodic
from slowframe.interpolation.scan import Scan
from slowframe.jobs.template.settings import TemplateSettings
from slowframe.limits import check_template_input
from slowframe.run import Run
from slowframe.templates.fold.voters import stored_voters
from slowframe.templates.folding import NoTemplate
from slowframe.templates.measure.survey import Survey
from slowframe.templates.result import Ingredients
from slowframe.templates.signals.recording import are_rests, record_clip, without_repeats
from slowframe.templates.study import CaptureRate, Samples, Study, flicker_of, study
from slowframe.video.clip import Clip
from slowframe.video.input_file import InputFile
from slowframe.video.reading import Source
from slowframe.video.source import Footage, open_source

_SHAPE_A_REFERENCE = (
    "recipe",
    "rhythm",
    "region",
    "capture_fps",
    "frequency_hz",
    "force",
    "input_fps",
    "deinterlace",
    "scene",
)


@dataclass(frozen=True)
class Studied:
    source: Source
    clip: Clip
    """Without repeated frames."""
    samples: Samples
    recording: Recording
    study: Study


@dataclass(frozen=True)
class Reference:
    survey: Survey
    period_frames: float
    frequency_hz: float | None


@dataclass(frozen=True)
class RhythmFinder:
    """The settings and the recipe, before any input is read."""

    settings: TemplateSettings
    recipe: Recipe
    run: Run

    @property
    def as_filmed(self) -> bool:
        return bool(getattr(self.recipe, "as_filmed", False))

    def ingredients(self) -> Ingredients:
        recipe = self.settings.recipe
        options = (recipe.options.get(kind) for kind in ("period", "persistence"))
        period, backend = (o.get("name") if isinstance(o, dict) else None for o in options)
        # `persistence=auto` is whichever backend it chose.
        backend = getattr(getattr(self.recipe, "persistence", None), "name", backend)
        return Ingredients(recipe.name, period, backend)

    def of_recording(self, recording: Recording, samples: Samples, rate: CaptureRate) -> Study:
        recording = replace(recording, force=self.settings.force)
        try:
            return study(recording, samples, self.recipe, rate, self.run, self.settings.rhythm)
        except NotPeriodic as refusal:
            refused = NoTemplate(str(refusal))
            refused.ingredients, refused.input_frames = self.ingredients(), samples.total
            raise refused from refusal

    def of_footage(self, footage: Footage) -> Studied:
        settings, scan = self.settings, Scan(find_cuts=False)
        reading = replace(settings.reading(), check_extent=lambda n, _: check_template_input(n))
        source = open_source(footage, reading, self.run, scan.observe)
        settings.check_points(source.clip.size)
        rate = settings.capture_rate(source)
        rough_rate = settings.rough_rate(rate)
        watched = source.clip.crop(*settings.region) if settings.region else source.clip
        samples = Samples.of_frames(source.clip.times_s, source.interval_s, [])
        recording = record_clip(watched, samples.times, self.run, rough_rate, not self.as_filmed)
        # Under a stroboscope, a frame like the last is a sample like any other.
        repeats = [] if self.as_filmed or rough_rate else scan.repeats(source.clip.times_s)
        if not are_rests(recording.signal, repeats):
            samples = Samples.of_frames(source.clip.times_s, source.interval_s, repeats)
        clip, kept = source.clip.select(samples.positions), samples.positions
        keys = None if source.key_frames is None else samples.numbers(source.key_frames)
        recording = without_repeats(recording, watched.select(kept), kept, samples.times, keys)
        return Studied(
            source, clip, samples, recording, self.of_recording(recording, samples, rate)
        )

    @contextmanager
    def voters(self, studied: Studied, folder: Path | None) -> Iterator[Cycles]:
        """Stored in `folder`, and steadied unless the recipe wants them as they were filmed."""
        recording, found = None if self.as_filmed else studied.recording, studied.study
        if recording and self.settings.region:
            recording = record_clip(studied.clip, studied.samples.times, self.run)
        filmed = Cycles(studied.clip, found.voting_phase_rad, found.rhythm.period_frames)
        with stored_voters(filmed, recording, flicker_of(found.phases), folder, self.run) as cycles:
            yield cycles

    def of_reference(self, footage: Footage, folder: Path | None) -> Reference:
        """The first job of a sweep to get here folds it, and the others wait for that."""
        if self.run.shared_folder is None or not isinstance(footage, Path):
            return self._folded(footage, folder)
        keys = [getattr(self.settings, key) for key in _SHAPE_A_REFERENCE]
        name = hashlib.sha256(repr([InputFile.at(footage), keys]).encode()).hexdigest()[:16]
        path = self.run.shared_folder / f".reference-{name}.npz"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                made = self._folded(footage, folder)
                rate = made.period_frames, made.frequency_hz or 0
                unfinished = path.with_suffix(".unfinished.npz")
                np.savez(unfinished, *vars(made.survey).values(), rate)
                unfinished.replace(path)
        with np.load(path) as arrays:
            frames, phase_rad, size, (period, hertz) = arrays.values()
        return Reference(Survey(frames, phase_rad, tuple(size.tolist())), period, hertz or None)

    def _folded(self, footage: Footage, folder: Path | None) -> Reference:
        """Fold the whole reference: `start=`, `end=` and `points=` apply to the input only."""
        own = self.settings.model_copy(update=dict.fromkeys(("start", "end", "points")))
        finder = RhythmFinder(own, self.recipe, Run())
        try:
            with self.run.stage("reference"):
                studied = finder.of_footage(footage)
                with finder.voters(studied, folder) as cycles:
                    survey = Survey.of(cycles)
        except NotPeriodic as refusal:
            raise BadInput(f"The reference cannot be folded. {refusal}") from refusal
        rhythm = studied.study.rhythm
        return Reference(survey, rhythm.period_frames, rhythm.frequency_hz)
