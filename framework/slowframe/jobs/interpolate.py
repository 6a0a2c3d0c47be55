"""`slowframe interpolate`: scan, plan, fit, render, encode."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from pydantic import field_validator

from slowframe.bounds import Seconds, choice, whole
from slowframe.config.parts import Part, part
from slowframe.config.settings import Factor, FilePath, InputSettings, OutputSettings, Rate
from slowframe.contracts import Method
from slowframe.errors import BadInput
from slowframe.fit_store import FitStore, SavedFit, damaged, write_manifest
from slowframe.interpolation.doubt import FrameLog, GapErrors
from slowframe.interpolation.plan import Plan
from slowframe.interpolation.result import Interpolation
from slowframe.interpolation.resume import work_key
from slowframe.interpolation.scan import Scan, Shots
from slowframe.interpolation.stream import stream_frames
from slowframe.interpolation.timemap import Ramp, TimeMap
from slowframe.jobs.job import Job
from slowframe.limits import check_length
from slowframe.reporting.doubt import CloseUps
from slowframe.reporting.interpolation import describe
from slowframe.reporting.preview import MOST_FRAMES, SideBySide
from slowframe.run import Run
from slowframe.video.arrays import collected
from slowframe.video.audio import Soundtrack
from slowframe.video.carried import Carried
from slowframe.video.codecs import CONTAINERS
from slowframe.video.frame import Frame
from slowframe.video.output import Output
from slowframe.video.reading import Reading, Source
from slowframe.video.source import Footage, open_source
from slowframe.video.timing import clock_time
from slowframe.video.work_folder import work_folder

_DOUBTFUL_PLACES = 3
_LEAD_IN_FRAMES = 8  # a preview of a ramp begins this long before it, to show the change of pace
_NOT_IN_THE_FRAMES = {"input", "output", "overwrite", "audio", "save_fit", "load_fit", "trainer"}
"""Keys that may change between a stopped run and the one that goes on from it."""


class InterpolateSettings(InputSettings, OutputSettings, frozen=True):
    slow: Factor | None
    fps: Rate | None
    ramp: list[tuple[Seconds, Seconds, Factor]] | None
    extrapolate: Annotated[int, whole(0, 100)]
    repeats: Annotated[str, choice("remake", "keep")]
    cuts: Annotated[str, choice("hold", "ignore")]
    audio: Annotated[str, choice("keep", "none")]
    method: Annotated[Part, part("method")]
    save_fit: FilePath | None
    load_fit: FilePath | None
    trainer: dict[str, Any]
    """Where a saved fit runs. A new fit has its trainer in `method`."""

    @field_validator("ramp", mode="before")
    @classmethod
    def _check_shape(cls, ramp: object) -> object:
        rows = ramp if isinstance(ramp, list) else [ramp]
        if ramp is not None and not all(isinstance(row, list) and len(row) == 3 for row in rows):
            raise ValueError("give [[start,end,factor],...] in seconds")
        return ramp

    @field_validator("ramp")
    @classmethod
    def _check_order(cls, ramp: list[tuple[Fraction, ...]] | None) -> object:
        edges = [time_s for start, end, _ in sorted(ramp or []) for time_s in (start, end)]
        if any(start >= end for start, end in zip(edges[::2], edges[1::2])):
            raise BadInput("A stretch of ramp= ends before it starts; give [start,end,factor].")
        if edges != sorted(edges):
            raise BadInput("The stretches of ramp= overlap; give each time one factor.")
        return ramp

    def keys_used(self) -> set[str]:
        """A saved fit brings its own method."""
        return super().keys_used() - {"method" if self.load_fit else "trainer"}

    def reading_for(self, with_sound: bool, frame_after: bool) -> Reading:
        def check_extent(frames: int, length_s: Fraction) -> None:
            least = self.factor * min([Fraction(1), *(factor for *_, factor in self.ramp or [])])
            check_length(int(least * (self.fps * length_s if self.fps else frames)))

        return replace(
            self.reading(),
            split_fields=True,
            sound=with_sound and self.audio == "keep",
            frame_after=frame_after and not self.extrapolate,
            check_extent=check_extent,
        )

    @property
    def factor(self) -> Fraction:
        return self.slow or Fraction(1 if self.fps or self.ramp else 2)


def interpolate(settings: InterpolateSettings, run: Run) -> Interpolation:
    """Every setting is checked before the input is read, and the input before any work.

    With no output and no run folder, the frames come back in the result.
    """
    footage = settings.footage()
    output = settings.named_output(footage)
    if (target := settings.save_fit) and (target.exists() or not target.parent.is_dir()):
        raise BadInput(f"save_fit={target} must be a new name in a folder that exists.")
    saved = SavedFit.read(settings.load_fit) if settings.load_fit else None
    chosen, method = _saved_method(saved, settings) if saved else _new_method(settings)
    if settings.extrapolate and not getattr(method, "extrapolates", False):
        raise BadInput(f"{chosen.name} cannot extrapolate; use method=deeplle.")
    run.fits = FitStore(saved=saved)

    scan, errors = Scan(find_cuts=settings.cuts == "hold"), GapErrors()
    with_sound = output.suffix in CONTAINERS if output else run.folder is not None
    # A fit of version 1 has no network for a window that reaches past the stretch.
    reading = settings.reading_for(with_sound, frame_after=run.fits.format_version > 1)
    source = open_source(footage, reading, run, scan.observe, errors.observe)
    shots = scan.shots(source.clip, source.interval_s, settings.repeats == "remake")
    output = output or settings.default_output(run.folder, source.clip.format)
    rate_fps = settings.fps or source.rate_fps
    plan = Plan(
        [shot.times_s for shot in shots.clips],
        source.duration_s + max(settings.extrapolate - 1, 0) * source.interval_s,
        TimeMap(settings.factor, _ramps(settings, source)),
        output.usable_rate(rate_fps, run) if output else rate_fps,
        settings.extrapolate > 0,
    )
    cuts = [cut for cut in shots.cuts if cut < source.frames]
    log = FrameLog(source, shots.clips, plan, errors.gaps)
    result = Interpolation(
        method=chosen.name,
        input_frames=source.frames,
        frames=plan.count,
        fps=plan.rate_fps,
        duration_s=plan.duration_s,
        cuts=cuts,
        cuts_s=[source.input_time(source.clip.times_s[cut]) for cut in cuts],
        repeats=shots.repeats,
        log=log,
        doubtful=log.most_doubtful(_DOUBTFUL_PLACES),
    )
    rendering = _Rendering(settings, footage, source, shots, plan, chosen, method, run)
    return rendering.into_file(output, result) if output else rendering.into_memory(result)


@dataclass(frozen=True)
class _Rendering:
    """An input that has been read and planned, and the method that will fill it in."""

    settings: InterpolateSettings
    footage: Footage
    source: Source
    shots: Shots
    plan: Plan
    chosen: Part
    method: Method
    run: Run

    def into_memory(self, result: Interpolation) -> Interpolation:
        if self.settings.save_fit:
            raise BadInput("save_fit= is written beside a video; give the argument output= too.")
        steps = map(self.plan.step, range(self.plan.count))
        copies = [
            None if step.copy is None else self.shots.clips[step.shot].indices[step.copy]
            for step in steps
        ]
        pixels = collected(self.footage, self.source.clip, self._frames(0), copies)
        return replace(result, pixels=pixels)

    def into_file(self, output: Output, result: Interpolation) -> Interpolation:
        run, plan, sound = self.run, self.plan, self._soundtrack()
        preview = SideBySide(self.source.clip, self._preview_start()) if run.folder else None
        close_ups = CloseUps(result.log, result.doubtful if run.folder else ())
        with work_folder(output.path, self._resume_key(output)) as folder:
            sink = output.sink(
                folder, self.source.clip, plan.rate_fps, plan.count, run, self._carried()
            )
            run.fits = replace(run.fits, folder=folder / "fit")
            if first := sink.stored():
                run.note(f"Resuming at frame {first} of {plan.count}.")
            if first < plan.count:
                frames = close_ups.tap(self._frames(first), first)
                sink.write(preview.tap(frames) if preview else frames)
            with run.stage("join"):
                whole = sink.finish(sound)
                output.check_replaceable()  # before the fit is saved, so that a new try can save it
                saved_fit = self._save_fit(folder / "fit")
                output.publish(whole)
        return replace(
            result,
            resumed_at_frame=first,
            output=output.path,
            codec=sink.codec,
            saved_fit=saved_fit,
            preview=preview.pictures if preview else None,
            close_ups=close_ups.pictures,
        )

    def _frames(self, first: int) -> Iterator[Frame]:
        renderer = self.method.fit(self.shots.with_gaps, self.run)
        with self.run.stage("render", self.plan.count - first) as advance:
            for frame in stream_frames(self.plan, self.shots.clips, renderer, first):
                advance()
                yield frame

    def _resume_key(self, output: Output) -> str:
        """Of all that shapes the frames: the settings, the input's content and any saved fit."""
        keys = sorted(self.settings.keys_used() - _NOT_IN_THE_FRAMES)
        values = {key: getattr(self.settings, key) for key in keys} | {"type": output.suffix}
        values["input"] = self.source.clip.size, self.source.clip.format, self.source.checksums
        return work_key(self.run.fits.saved.files() if self.run.fits.saved else [], values)

    def _preview_start(self) -> int:
        starts_s = [max(ramp.start_s, Fraction(0)) for ramp in _ramps(self.settings, self.source)]
        first_s = self.plan.time_map.output_time(min(starts_s, default=Fraction(0)))
        first = int(first_s * self.plan.rate_fps) - _LEAD_IN_FRAMES
        return max(0, min(first, self.plan.count - MOST_FRAMES))

    def _carried(self) -> Carried:
        """With the real time from one output frame to the next."""
        source, interval_s = self.source, None
        if (source.rate_origin or source.capture_fps) and not self.settings.ramp:
            speed = source.rate_fps / (source.capture_fps or source.rate_fps)
            interval_s = speed / self.settings.factor / self.plan.rate_fps
        unheard = source.has_sound and self.settings.audio == "keep" and source.sound is None
        others = ("sound",) * unheard + source.carried.others
        return replace(source.carried, interval_s=interval_s, others=others)

    def _soundtrack(self) -> Soundtrack | None:
        if self.source.sound is None:
            return None
        time_map, scale = self.plan.time_map, self.source.time_scale

        def source_time(output_s: float) -> float:
            return float(time_map.source_time(Fraction(output_s)) / scale)

        follow = None if time_map.is_uniform(1 / scale) else source_time
        return Soundtrack(self.source.sound, self.plan.duration_s, follow)

    def _save_fit(self, fitted: Path) -> Path | None:
        if self.settings.save_fit is None:
            return None
        if not fitted.exists():
            self.run.note("Nothing was fitted, so no fit is saved.")
            return None
        write_manifest(fitted, self.chosen.option)
        return shutil.copytree(fitted, self.settings.save_fit.absolute())


def _ramps(settings: InterpolateSettings, source: Source) -> list[Ramp]:
    """In the clip's own time."""
    given = settings.ramp or []
    ramps = [Ramp(source.clip_time(a), source.clip_time(b), factor) for a, b, factor in given]
    if any(ramp.start_s >= source.duration_s or ramp.end_s <= 0 for ramp in ramps):
        first, last = clock_time(source.offset_s), clock_time(source.input_time(source.duration_s))
        raise BadInput(
            f"A stretch of ramp= lies outside the clip, {first} to {last}; give times within it."
        )
    return ramps


def _new_method(settings: InterpolateSettings) -> tuple[Part, Method]:
    return settings.method, settings.method.build()


def _saved_method(saved: SavedFit, settings: InterpolateSettings) -> tuple[Part, Method]:
    """A saved fit brings its own method, but runs on this run's device and never trains."""
    option = dict(saved.method)
    if isinstance(option.get("fitting"), dict):
        option["fitting"] = option["fitting"] | {"trainer": settings.trainer}
    try:
        chosen = Part.of("method", option)
        return chosen, chosen.build()
    except BadInput as error:
        raise damaged(saved.folder, str(error).partition(";")[0].rstrip(".")) from error


JOB = Job(InterpolateSettings, interpolate, describe)
