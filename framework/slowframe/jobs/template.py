"""`slowframe template`: analyse signals first, then touch pixels."""

from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from importlib.util import find_spec
from typing import Any

import numpy as np

from slowframe.config.build import build
from slowframe.config.settings import Settings
from slowframe.errors import BadInput
from slowframe.evaluation.scenes import Scene
from slowframe.interpolation.scan import Scan
from slowframe.jobs import common
from slowframe.limits import MAX_RATE_FPS, MAX_TEMPLATE_FRAMES
from slowframe.reporting import template_page
from slowframe.reporting.record import Record
from slowframe.reporting.text import write_csv
from slowframe.run import Run
from slowframe.templates.analysis import Analyser, Refusal
from slowframe.templates.ballot import wrapped
from slowframe.templates.circle import CircleFinder
from slowframe.templates.result import Rhythm, Template
from slowframe.templates.rhythm import (
    Clock,
    Samples,
    Study,
    signal_template,
    study_footage,
    study_signal,
)
from slowframe.templates.signals import runs
from slowframe.templates.synthesis import VOTES, Synthesis
from slowframe.video.clip import Clip
from slowframe.video.source import Source, open_source

_PLAYBACK_FPS = Fraction(30)
_CYCLE_COLUMNS = (
    "cycle", "start_frame", "start_s", "duration_frames", "duration_s", "distance", "complete",
    "unusual", "reason",
)  # fmt: skip


def keys_used(settings: Settings) -> list[str]:
    keys = ["frames", "region", "capture_fps", "frequency_hz", "amplify", "fill", "recipe", "vote"]
    keys += ["fps", "persistence", "alpha", "window", "laplacian", "landmarks"]
    only_if = {
        "period": settings["frequency_hz"] is None,
        "pyramid_level": settings["recipe"] == "paper",
        "vote_limit": settings["vote"] == "median",
        "flow": settings["vote"] == "warped",
        "method": settings["fill"] != "none",
    }
    keys += [key for key, used in only_if.items() if used]
    return [*keys, *common.READING_KEYS, *common.OUTPUT_KEYS, *common.scene_keys(settings)]


@dataclass(frozen=True)
class Pipeline:
    """The checked settings as objects, before any input is read."""

    settings: Settings
    analyser: Analyser
    synthesis: Synthesis
    paper: bool

    @classmethod
    def of(cls, settings: Settings, run: Run) -> "Pipeline":
        backend = dict(settings["persistence"])
        if backend["name"] == "auto":
            backend["name"] = "giotto" if find_spec("gtda") else "ripser"
        finder = CircleFinder(
            build("persistence", backend),
            float(settings.number("alpha", 0, 1)),
            settings.choice("laplacian", ("weighted", "unweighted")) == "weighted",
            settings.whole("landmarks", 8, 2000),
        )
        vote, limit = settings.choice("vote", VOTES), settings.optional("vote_limit", 0, 1)
        fills = settings.choice("fill", ("interpolate", "none")) == "interpolate"
        synthesis = Synthesis(
            settings.whole("frames", 2, MAX_TEMPLATE_FRAMES),
            vote,
            None if limit is None else float(limit),
            build("flow", settings["flow"]) if vote == "warped" else None,
            build("method", settings["method"]) if fills else None,
            float(settings.number("amplify", 0, 1000)),
        )
        analyser = Analyser(build("period", settings["period"]), finder, settings.flag("window"))
        recipe = settings.choice("recipe", ("robust", "paper"))
        for key in ("capture_fps", "frequency_hz"):
            settings.optional(key, Fraction(1, 10**6), 10**9)
        run.result |= {
            "recipe": recipe,
            "period_estimator": settings["period"]["name"],
            "persistence": backend["name"],
        }
        return cls(settings, analyser, synthesis, recipe == "paper")

    def timed(self, source: Source | None = None) -> tuple[Analyser, Clock]:
        """The real rate, from the best that is known of it, and an analyser that uses it."""
        clock = Clock()
        if self.settings["capture_fps"] is not None:
            clock = Clock(float(Fraction(str(self.settings["capture_fps"]))), "capture_fps")
        elif source and source.capture_fps:
            clock = Clock(float(source.capture_fps), "the file's capture tag")
        elif source and source.rate_origin:
            clock = Clock(float(source.rate_fps), source.rate_origin)
        if self.settings["frequency_hz"] is None:
            return self.analyser, clock
        if clock.fps is None:
            raise BadInput(
                "frequency_hz= needs the rate at which this was filmed; add capture_fps=."
            )
        rate = float(Fraction(str(self.settings["frequency_hz"]))) / clock.fps
        return replace(self.analyser, rough_rate=rate), clock

    def study(self, given: common.Input, run: Run) -> tuple[Clip, Study]:
        """The input's distinct frames, and their rhythm."""
        region, scan = common.region_of(self.settings), Scan(find_cuts=False)
        level = self.settings.whole("pyramid_level", 0, 10) if self.paper else None
        source = open_source(given, common.reading_of(self.settings), run, scan.observe)
        run.result["phase_rad"] = [None] * len(source.clip)
        analyser, clock = self.timed(source)
        # Under a stroboscope, or on the paper's terms, a frame like the last is a sample like any.
        repeats = [] if self.paper or analyser.rough_rate else scan.repeats(source.clip.times_s)
        samples = Samples.of(source.clip.times_s, source.interval_s, repeats)
        clip = source.clip.select(samples.positions)
        return clip, study_footage(clip, samples, region, level, analyser, clock, run)

    def fold_signal(self, signal: np.ndarray) -> Template:
        if signal.dtype.kind not in "biuf" or not signal.ndim or not signal.size:
            raise BadInput(
                f"A signal is real numbers of shape (N,) or (N, C), "
                f"not {signal.dtype} {signal.shape}."
            )
        values = signal.reshape(len(signal), -1).astype(float)
        study = study_signal(values, self.paper, *self.timed())
        cycle, votes = signal_template(values, study, self.synthesis.count)
        cycle = cycle.mean(axis=0) + self.synthesis.amplify * (cycle - cycle.mean(axis=0))
        frames, filled = cycle.reshape(-1, *signal.shape[1:]), [not count for count in votes]
        return Template(**vars(study.rhythm), frames=frames, votes=votes, filled=filled)


def run(settings: Settings, record: Record) -> None:
    given, result = common.input_of(settings), record.result
    output = common.named_output(settings, given)
    rate_fps = settings.optional("fps", common.LEAST_RATE, MAX_RATE_FPS) or _PLAYBACK_FPS
    pipeline = Pipeline.of(settings, record)
    if output and pipeline.synthesis.vote == "none":
        raise BadInput("vote=none finds the phases and makes no video; leave OUTPUT out.")
    try:
        clip, study = pipeline.study(given, record)
    except Refusal as refusal:
        nearest = max(refusal.nearest.phases.clarity, 0) if refusal.nearest else 0.0
        result |= {"periodic": False, "confidence": nearest, "period_frames": None, "cycles": 0}
        template_page.add_refusal(record.page, refusal)
        raise
    _record_rhythm(record, study.rhythm)
    if isinstance(given, Scene):
        error = phase_error_deg(study.phase_rad, given.turns[list(clip.indices)])
        result["phase_error_deg"] = record.summary["template/phase_error_deg"] = error
    if pipeline.synthesis.vote == "none":
        return

    output = output or common.default_output(settings, given, record.folder, clip.format)
    rate_fps, count = output.usable_rate(rate_fps, record), pipeline.synthesis.count
    with output.work_folder(key=None) as folder:
        sink = output.sink(folder, clip, rate_fps, count, record)
        period = study.rhythm.period_frames
        with pipeline.synthesis(
            clip, study.voting_phase_rad, period, study.camera, folder, record
        ) as cycle:
            with record.stage("encode"):
                sink.write(cycle.clip)
                output.publish(sink.finish(None))
            result |= {
                "output": str(output.path),
                "frames": count,
                "votes": cycle.votes,
                "filled": cycle.filled,
            }
            record.page.lines.append(
                f"Output: {output.path} ({count} frames, {sum(cycle.filled)} of them filled in)"
            )
            with record.stage("report"):
                result["rival_periods"] = template_page.add_template(
                    record.page, study, cycle.clip, rate_fps
                )
    record.page.table("template/cycle_list", "Cycles", result["cycle_stats"])


def phase_error_deg(phase_rad: np.ndarray, true_turns: np.ndarray) -> float:
    """The paper's measure: the mean absolute angle, with both set to zero at the first frame."""
    error = (phase_rad - 2 * np.pi * true_turns)[np.isfinite(phase_rad)]
    return float(np.degrees(np.abs(wrapped(error - error[0])).mean()))


def _record_rhythm(record: Record, rhythm: Rhythm) -> None:
    rows: list[dict[str, Any]] = []
    for number, cycle in enumerate(rhythm.cycle_stats, 1):
        row = {"cycle": number, "start_s": None, "duration_s": None, **asdict(cycle)}
        if fps := rhythm.capture_fps:
            row |= {"start_s": cycle.start_frame / fps, "duration_s": cycle.duration_frames / fps}
        rows.append({column: row[column] for column in _CYCLE_COLUMNS})
    write_csv(record.folder / "cycles.csv", rows, _CYCLE_COLUMNS)
    unusual = [row["cycle"] for row in rows if row["unusual"]]
    stretches = [[part.start, part.stop] for part in runs(np.isfinite(rhythm.phase_rad))]
    record.result |= {"periodic": True, **vars(rhythm), "cycle_stats": rows}
    record.result |= {"unusual_cycles": unusual, "stretches": stretches}
    figures = {key: getattr(rhythm, key) for key in ("period_frames", "cycles", "confidence")}
    record.summary |= {f"template/{key}": value for key, value in figures.items()}
    record.summary["template/unusual_cycles"] = len(unusual)

    name = "Apparent period" if rhythm.rate_is_apparent else "Period"
    real = "; add capture_fps= for seconds"
    if rhythm.capture_fps:
        real = (
            f" = {rhythm.period_s:.4g} s = {rhythm.frequency_hz:.4g} Hz = "
            f"{rhythm.cycles_per_minute:.4g} a minute, at {rhythm.capture_fps:.5g} fps from "
            f"{rhythm.capture_fps_source}"
        )
    shown = ", ".join(map(str, unusual[:12])) + ", …" * (len(unusual) > 12)
    record.page.lines += [
        f"{name}: {rhythm.period_frames:.4g} frames{real}.",
        f"{rhythm.cycles:.1f} cycles, confidence {rhythm.confidence:.2f}. "
        f"Unusual cycles: {shown or 'none'}.",
    ]
