"""Making the frames of a planned input: into memory, or piece by piece into a file."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import chdir
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path

from slowframe.config.parts import Part
from slowframe.contracts import Method, Renderer
from slowframe.errors import BadInput
from slowframe.fit_store import FitStore, write_manifest
from slowframe.interpolation.doubt import judged
from slowframe.interpolation.frame_log import DoubtJournal, FrameLog
from slowframe.interpolation.plan import Plan
from slowframe.interpolation.result import Interpolation
from slowframe.interpolation.resume import work_key
from slowframe.interpolation.scan import Shots
from slowframe.interpolation.stream import stream_frames
from slowframe.jobs.interpolate.settings import InterpolateSettings
from slowframe.reporting.doubt import SHOWN_PLACES, CloseUps
from slowframe.reporting.preview import MOST_FRAMES, SideBySide
from slowframe.run import Run
from slowframe.video.arrays import collected
from slowframe.video.audio import Soundtrack
from slowframe.video.carried import Carried
from slowframe.video.frame import Frame
from slowframe.video.output import Output
from slowframe.video.reading import Source
from slowframe.video.sinks import Sink, missing
from slowframe.video.source import Footage

_LEAD_IN_FRAMES = 8  # a preview of a ramp begins this long before it, to show the change of pace


@dataclass(frozen=True)
class Rendering:
    """An input that has been read and planned, and the method that will fill it in."""

    settings: InterpolateSettings
    source: Source
    shots: Shots
    plan: Plan
    chosen: Part
    method: Method
    run: Run

    def into_memory(self, footage: Footage, result: Interpolation) -> Interpolation:
        if self.settings.save_fit:
            raise BadInput("save_fit= is written beside a video; give the argument output= too.")
        numbers, own = range(self.plan.count), self.source.clip.indices[: self.source.frames]
        copies: list[int | None] = []
        for step in map(self.plan.step, numbers):
            index = None if step.copy is None else self.shots.clips[step.shot].indices[step.copy]
            unchanged = index is not None and index in own and not self.settings.reframes
            copies.append(index if unchanged else None)
        pixels = collected(footage, self.source.clip, self._frames([numbers]), copies)
        return replace(result, pixels=pixels)

    def into_file(self, output: Output, result: Interpolation) -> Interpolation:
        run, plan = self.run, self.plan
        close_ups, preview = CloseUps(plan, self.shots.clips), None
        with output.work_folder(self._resume_key(output)) as folder:
            sink = output.sink(
                folder, self.source.clip, plan.rate_fps, plan.count, run, self._carried()
            )
            run.fits = replace(run.fits, folder=folder / "fit")
            parts, journal = missing(sink, range(plan.count)), DoubtJournal(folder)
            if first := parts[0].start if parts else plan.count:
                run.note(f"Resuming at frame {first} of {plan.count}.")
            if self.settings.shards > 1:
                self._share_out(sink, journal)
            elif parts:
                made = judged(self._frames(parts), chain(*parts), plan, self.shots.clips)
                frames = journal.noted(close_ups.tap(made))
                if run.folder:
                    preview = SideBySide(self.source.clip, self._preview_start())
                _write(sink, parts, preview.tap(frames) if preview else frames)
            log = FrameLog(self.source, self.shots.clips, plan, journal.read(plan.count))
            doubtful = list(islice(log.most_doubtful(), SHOWN_PLACES))
            shown = {r.frame: close_ups.of(r, self._frame) for r in doubtful if run.folder}
            with run.stage("join"):
                whole = sink.finish(self._soundtrack())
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
            log=log,
            doubtful=doubtful,
            close_ups=shown,
        )

    @cached_property
    def _renderer(self) -> Renderer:
        return self.method.fit(self.shots.with_gaps, self.run)

    def _frames(self, parts: list[range]) -> Iterator[Frame]:
        renderer = self._renderer
        with self.run.stage("render", sum(map(len, parts))) as advance:
            for part in parts:
                for frame in stream_frames(self.plan, self.shots.clips, renderer, part):
                    advance()
                    yield frame

    def _frame(self, number: int) -> Frame:
        """Render a frame again for the report, where an earlier run or a shard stored it."""
        one = range(number, number + 1)
        return next(stream_frames(self.plan, self.shots.clips, self._renderer, one))

    def _share_out(self, sink: Sink, journal: DoubtJournal) -> None:
        """Fit, and launch a job for each shard that still lacks frames."""
        assert self.run.launch is not None
        pieces = -(-self.plan.count // sink.piece_frames)
        edges = [
            pieces * k // self.settings.shards * sink.piece_frames
            for k in range(self.settings.shards + 1)
        ]
        shards = [range(a, min(b, self.plan.count)) for a, b in pairwise(edges)]
        if not (wanted := [shard for shard in shards if missing(sink, shard)]):
            return
        _ = self._renderer  # fit here, so that every shard loads the same weights
        job = _Shard(self.shots, self.plan, self.chosen, self.run.fits, sink, journal, Path.cwd())
        with self.run.stage("shards"):
            failures = self.run.launch([partial(job.render, shard) for shard in wanted])
        if lost := sum(bool(missing(sink, shard)) for shard in wanted):
            cause = str(next(iter(failures), "no cause was given")).rstrip(".")
            raise BadInput(
                f"{lost} of {len(shards)} shards did not finish ({cause}); "
                "run the same command again, and only what is missing is made."
            )

    def _resume_key(self, output: Output) -> str:
        """A hash of what shapes the frames: the settings, the input and any saved fit."""
        clip, saved = self.source.clip, self.run.fits.saved
        content = {"type": output.suffix, "input": (clip.size, clip.format, self.source.checksums)}
        return work_key(
            saved.files() if saved else [], self.settings.shaping_the_frames() | content
        )

    def _preview_start(self) -> int:
        starts_s = [max(ramp.start_s, Fraction(0)) for ramp in self.settings.ramps(self.source)]
        first_s = self.plan.time_map.output_time(min(starts_s, default=Fraction(0)))
        first = int(first_s * self.plan.rate_fps) - _LEAD_IN_FRAMES
        return max(0, min(first, self.plan.count - MOST_FRAMES))

    def _carried(self) -> Carried:
        """What the input carries, with the output's own frame interval and pixel size."""
        source, interval_s = self.source, None
        if (source.rate_origin or source.capture_fps) and not self.settings.ramp:
            speed = source.rate_fps / (source.capture_fps or source.rate_fps)
            interval_s = speed / self.settings.factor / self.plan.rate_fps
        unheard = source.has_sound and self.settings.audio == "keep" and source.sound is None
        others = ("sound", *source.carried.others) if unheard else source.carried.others
        size_um, scale = source.carried.pixel_size_um, self.settings.scale
        size_um = size_um and (size_um[0] / scale, size_um[1] / scale)
        return replace(source.carried, interval_s=interval_s, others=others, pixel_size_um=size_um)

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


@dataclass(frozen=True)
class _Shard:
    """What a job needs to make some of the frames. It travels pickled, so nothing is read twice."""

    shots: Shots
    plan: Plan
    chosen: Part
    fits: FitStore
    sink: Sink
    journal: DoubtJournal
    working_folder: Path

    def render(self, numbers: range) -> None:
        run = Run()
        run.fits = self.fits
        with chdir(self.working_folder):
            renderer = self.chosen.build().fit(self.shots.with_gaps, run)
            for part in missing(self.sink, numbers):
                frames = stream_frames(self.plan, self.shots.clips, renderer, part)
                made = judged(frames, part, self.plan, self.shots.clips)
                self.sink.write(self.journal.noted(made), part)


def _write(sink: Sink, parts: Iterable[range], frames: Iterator[Frame]) -> None:
    for part in parts:
        sink.write(islice(frames, len(part)), part)
    next(frames, None)  # lets the renderer end
