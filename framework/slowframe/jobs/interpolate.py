"""`slowframe interpolate`: scan, plan, fit, render, encode, report."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from slowframe.config.build import build
from slowframe.config.settings import Settings, number, seconds
from slowframe.contracts import Method
from slowframe.errors import BadInput
from slowframe.fitting.store import FitStore, read_manifest, write_manifest
from slowframe.interpolation.plan import Plan
from slowframe.interpolation.resume import work_key
from slowframe.interpolation.scan import Scan, split_shots
from slowframe.interpolation.stream import stream_frames
from slowframe.interpolation.timemap import Ramp, TimeMap
from slowframe.jobs import common
from slowframe.limits import MAX_FACTOR, MAX_RATE_FPS
from slowframe.reporting.plots import add_fit_curves
from slowframe.reporting.preview import MOST_FRAMES, SideBySide, add_video
from slowframe.reporting.record import Record
from slowframe.run import Run
from slowframe.video.audio import Soundtrack
from slowframe.video.clip import Clip
from slowframe.video.codecs import CONTAINERS
from slowframe.video.frame import Frame
from slowframe.video.output import Output
from slowframe.video.source import Source, open_source
from slowframe.video.timing import clock

_FRAME_KEYS = ("slow", "fps", "ramp", "extrapolate", "repeats", "cuts", "method", "load_fit")
_LEAST_FACTOR = Fraction(1, MAX_FACTOR)


def keys_used(settings: Settings) -> list[str]:
    keys = [*_FRAME_KEYS, *common.READING_KEYS, *common.OUTPUT_KEYS, "audio", "save_fit"]
    if settings["load_fit"]:  # a saved fit brings its own method
        keys[keys.index("method")] = "trainer"
    return [*keys, *common.scene_keys(settings)]


@dataclass(frozen=True)
class Slowdown:
    """An input that has been read and planned, and the method that will fill it in."""

    settings: Settings
    source: Source
    shots: list[Clip]
    plan: Plan
    method: Method
    method_settings: dict[str, Any]

    @classmethod
    def prepare(
        cls, given: common.Input, settings: Settings, run: Run, output: Output | None = None
    ) -> "Slowdown":
        """Every setting is checked before the input is read, and the input before any work."""
        fps = settings.optional("fps", common.LEAST_RATE, MAX_RATE_FPS)
        ramps = _ramps(settings["ramp"])
        slow = settings.optional("slow", _LEAST_FACTOR, MAX_FACTOR) or Fraction(
            1 if fps or ramps else 2
        )
        TimeMap(slow, ramps)
        extrapolate = settings.whole("extrapolate", 0, 100)
        remake_repeats = settings.choice("repeats", ("remake", "keep")) == "remake"
        hold_cuts = settings.choice("cuts", ("hold", "ignore")) == "hold"
        settings.choice("audio", ("keep", "none"))
        _check_save_fit(settings)
        method_settings = _method_settings(settings)

        scan = Scan()
        source = open_source(
            given, common.reading_of(settings, split_fields=True), run, scan.observe
        )
        repeats = scan.repeats(source.clip.times_s)
        cuts = scan.cuts(repeats) if hold_cuts else []
        remade = repeats if remake_repeats else []
        shots = split_shots(source.clip, source.interval_s, cuts, remade)
        cuts_s = [float(source.offset_s + source.clip.times_s[cut]) for cut in cuts]
        run.result |= {"cuts": cuts, "cuts_s": cuts_s, "repeats": remade}

        ramps = [
            Ramp(r.start_s - source.offset_s, r.end_s - source.offset_s, r.factor) for r in ramps
        ]
        if any(ramp.start_s >= source.duration_s or ramp.end_s <= 0 for ramp in ramps):
            span = f"{clock(source.offset_s)} to {clock(source.offset_s + source.duration_s)}"
            raise BadInput(
                f"A stretch of ramp= lies outside the clip, {span}; give times within it."
            )
        rate_fps = fps or source.rate_fps
        plan = Plan(
            [shot.times_s for shot in shots],
            source.duration_s + max(extrapolate - 1, 0) * source.interval_s,
            TimeMap(slow, ramps),
            output.usable_rate(rate_fps, run) if output else rate_fps,
            extrapolate > 0,
        )
        method = build("method", method_settings)
        if extrapolate and not getattr(method, "extrapolates", False):
            raise BadInput(f"{method_settings['name']} cannot extrapolate; use method=deeplle.")
        if settings["load_fit"] is not None:
            run.fits = FitStore(saved=Path(str(settings["load_fit"])))
        run.result |= {
            "method": method_settings["name"],
            "input_frames": len(source.clip),
            "frames": plan.count,
            "fps": float(plan.rate_fps),
            "duration_s": float(plan.duration_s),
        }
        return cls(settings, source, shots, plan, method, method_settings)

    def frames(self, run: Run, first: int = 0) -> Iterator[Frame]:
        renderer = self.method.fit([shot for shot in self.shots if len(shot) > 1], run)
        with run.stage("render", self.plan.count - first) as advance:
            for frame in stream_frames(self.plan, self.shots, renderer, first):
                advance()
                yield frame

    def write(self, output: Output, run: Run, preview: SideBySide | None = None) -> None:
        sound = self._sound(output, run)
        with output.work_folder(self._key(output, run)) as folder:
            sink = output.sink(folder, self.source.clip, self.plan.rate_fps, self.plan.count, run)
            run.fits = FitStore(folder / "fit", run.fits.saved)
            run.result["resumed_at_frame"] = first = sink.stored()
            if first:
                run.note(f"Resuming at frame {first} of {self.plan.count}.")
            if first < self.plan.count:
                frames = self.frames(run, first)
                sink.write(preview.tap(frames) if preview else frames)
            with run.stage("join"):
                whole = sink.finish(sound)
                self._save_fit(folder / "fit", run)
                output.publish(whole)
        run.result["output"] = str(output.path)

    def _key(self, output: Output, run: Run) -> str:
        used = self.settings.reachable(
            [*_FRAME_KEYS, *common.READING_KEYS, "scene", "codec", "crf"]
        )
        values = {key: self.settings[key] for key in sorted(used)}
        name = None if self.source.files else self.settings["input"]
        fits = sorted(run.fits.saved.glob("*.npz")) if run.fits.saved else []
        return work_key(
            [*self.source.files, *fits], values | {"type": output.suffix, "scene_name": name}
        )

    def _sound(self, output: Output, run: Run) -> Soundtrack | None:
        if self.source.audio is None or self.settings.choice("audio", ("keep", "none")) == "none":
            return None
        if output.suffix not in CONTAINERS:
            run.note("This type of output has no sound.")
            return None
        time_map = self.plan.time_map

        def source_time(output_s: float) -> float:
            return float(time_map.source_time(Fraction(output_s)))

        follow = None if time_map.is_identity else source_time
        sound = Soundtrack(*self.source.audio, self.plan.duration_s, follow)
        sound.check(run)
        return sound

    def _save_fit(self, fitted: Path, run: Run) -> None:
        if self.settings["save_fit"] is None:
            return
        if not fitted.exists():
            run.note("Nothing was fitted, so no fit is saved.")
            return
        write_manifest(fitted, self.method_settings)
        target = Path(str(self.settings["save_fit"])).absolute()
        shutil.move(fitted, target)
        run.result["saved_fit"] = str(target)


def run(settings: Settings, record: Record) -> None:
    given = common.input_of(settings)
    output = common.named_output(settings, given)
    slowdown = Slowdown.prepare(given, settings, record, output)
    source, plan = slowdown.source, slowdown.plan
    output = output or common.default_output(settings, given, record.folder, source.clip.format)
    # With ramps, the preview shows the way into the first.
    starts_s = [
        max(ramp.start_s - source.offset_s, Fraction(0)) for ramp in _ramps(settings["ramp"])
    ]
    first = int(plan.time_map.output_time(min(starts_s, default=Fraction(0))) * plan.rate_fps)
    preview = SideBySide(source.clip, max(0, min(first - 8, plan.count - MOST_FRAMES)))
    slowdown.write(output, record, preview)

    result, page = record.result, record.page
    record.summary |= {"interpolate/frames": plan.count, "interpolate/cuts": len(result["cuts"])}
    page.lines += [
        f"Made {plan.count} frames from {len(source.clip)} with {result['method']}: "
        f"{result['duration_s']:.2f} s at {result['fps']:.5g} fps. "
        f"Cuts held: {len(result['cuts'])}. Repeats remade: {len(result['repeats'])}.",
        f"Output: {output.path}",
    ]
    with record.stage("report"):
        if preview.pictures:
            caption = f"Source on the left, result on the right; {len(preview.pictures)} frames."
            add_video(
                page,
                "interpolate/preview",
                "Source and result",
                preview.pictures,
                plan.rate_fps,
                caption,
            )
        add_fit_curves(page, record.history)
        if score := result.get("held_out"):
            caption = "Source frames that the fit never saw, restored from their two neighbours."
            page.table("fit/held_out", "Held-out score", [score], caption)
        rows = [
            {"frame": cut, "time": clock(s)} for cut, s in zip(result["cuts"], result["cuts_s"])
        ]
        page.table("interpolate/cut_list", "Cuts", rows)


def _ramps(value: object) -> list[Ramp]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(r, list) and len(r) == 3 for r in value):
        raise BadInput(f"ramp={value} is impossible; give [[start,end,factor],...] in seconds.")
    ramps = [
        Ramp(
            seconds("ramp", a),
            seconds("ramp", b),
            number("ramp's factor", k, _LEAST_FACTOR, MAX_FACTOR),
        )
        for a, b, k in value
    ]
    if any(ramp.end_s <= ramp.start_s for ramp in ramps):
        raise BadInput("A stretch of ramp= ends before it starts; give [start,end,factor].")
    return ramps


def _method_settings(settings: Settings) -> dict[str, Any]:
    """A saved fit brings its own method, but runs on this run's device and never trains."""
    if settings["load_fit"] is None:
        return settings["method"]
    method = read_manifest(Path(str(settings["load_fit"])))
    if isinstance(method.get("fitting"), dict):
        method["fitting"]["trainer"] = settings["trainer"]
    return method


def _check_save_fit(settings: Settings) -> None:
    if (name := settings.text("save_fit")) is not None:
        path = Path(name).absolute()
        if path.exists() or not path.parent.is_dir():
            raise BadInput(f"save_fit={name} must be a new name in a folder that exists.")
