"""`slowframe benchmark`: the project's figures, on any clips. Each suite yields rows of a table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from slowframe.bounds import choice
from slowframe.config.compose import quoted
from slowframe.config.composed import Config
from slowframe.config.parts import Part, part
from slowframe.config.settings import Factor, InputSettings
from slowframe.errors import BadInput, SlowframeError
from slowframe.evaluation.appearance import pulse, sharpness
from slowframe.evaluation.cost import cost_of, minterpolate_s
from slowframe.evaluation.false_alarms import KINDS, false_alarms
from slowframe.evaluation.holdout import HoldOut
from slowframe.evaluation.known_periods import Tally, known_periods
from slowframe.evaluation.result import Benchmark
from slowframe.interpolation.scan import Scan
from slowframe.jobs.job import Job
from slowframe.reporting.evaluation import describe_benchmark
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.reading import Observer, Source
from slowframe.video.scenes import Scene
from slowframe.video.source import open_source

Rows = Iterator[dict[str, Any]]
_DEFAULT_INPUT = "synthetic:demo"
_OWN_KEYS = ("task", "input", "suite")
_SEEDS = 32  # of each kind, for over 500 recordings in all
_PERIOD_SEEDS = 25  # of each waveform, for 200 in all
_LEAST_PARITY_DB = 40  # devices round differently, but a fault costs far more than this


class BenchmarkSettings(InputSettings, frozen=True):
    suite: Annotated[
        str, choice("quality", "pulse", "speed", "scaling", "cuda", "false_alarms", "periods")
    ]
    method: Annotated[Part, part("method")]
    slow: Factor | None
    overrides: tuple[str, ...]
    """The user's words, for the suites that time whole processes."""

    def keys_used(self) -> set[str]:
        passed_on = {"codec", "crf", "audio"} if self.suite in ("speed", "scaling") else set()
        recipe = {"recipe", "period"} if self.suite in ("periods", "false_alarms") else set()
        return super().keys_used() | passed_on | recipe

    def stride(self, default: int) -> int:
        if self.slow is not None and (self.slow.denominator > 1 or self.slow < 2):
            raise BadInput(f"suite={self.suite} takes a whole number from 2 up for slow=.")
        return int(self.slow or default)

    def passed_on(self, *without: str) -> list[str]:
        dropped = (*_OWN_KEYS, *without)
        return [word for word in self.overrides if word.partition("=")[0] not in dropped]

    def source(self, name: str, observe: Observer = lambda frame: None) -> Source:
        return open_source(self.footage_named(name), self.reading(), Run(), observe)


def benchmark(settings: BenchmarkSettings, run: Run) -> Benchmark:
    given = settings.input or _DEFAULT_INPUT
    names = [str(name) for name in (given if isinstance(given, list) else [given])]
    rows = []
    with run.stage("benchmark", len(names)) as advance:
        for name in names:
            found = _SUITES[settings.suite](name, settings)
            rows += [{"clip": Path(name).name, **row} for row in found]
            advance()
    if len(rows) == len(names) > 1:
        figures = [key for key, value in rows[0].items() if not isinstance(value, str)]
        means = {key: float(np.mean([row[key] for row in rows])) for key in figures}
        rows.append({"clip": "mean", **means})
    return Benchmark(settings.suite, rows)


def _quality(name: str, settings: BenchmarkSettings) -> Rows:
    """Held-out frames, restored by the method, by it unfitted, and by the baselines."""
    holdout, method = HoldOut.of(settings.source(name).clip, settings.stride(2)), settings.method
    psnr, detail = _scored(holdout, method)
    row = {"psnr": psnr, "detail": detail}
    if fitting := method.options.get("fitting"):
        options = method.options | {"fitting": fitting | {"steps": 0}}
        unfitted, _ = _scored(holdout, replace(method, options=options))
        row |= {"unfitted": unfitted, "gain_db": psnr - unfitted}
    for peer in ("minterpolate", "blend"):
        row[peer], _ = _scored(holdout, _stock(peer))
    yield row


def _pulse(name: str, settings: BenchmarkSettings) -> Rows:
    """Within the longest shot, before encoding."""
    scan, slow = Scan(), settings.stride(8)
    source = settings.source(name, scan.observe)
    shot = max(scan.shots(source.clip, source.interval_s).clips, key=len)
    if len(shot) < 2:
        raise BadInput(f"'{name}' has no shot of two frames; give another clip.")
    gaps = pairwise(shot.times_s)
    times_s = [a + (b - a) * Fraction(step, slow) for a, b in gaps for step in range(1, slow)]
    made = settings.method.build().fit([shot], Run()).render(shot, times_s)

    def pictures() -> Iterator[np.ndarray]:
        for number in range(slow * (len(shot) - 1) + 1):
            yield (next(made) if number % slow else shot[number // slow]).rgb()

    yield pulse(pictures(), slow)


def _speed(name: str, settings: BenchmarkSettings) -> Rows:
    """File to file, start-up and fit included."""
    if not Path(name).is_file():
        raise BadInput("suite=speed races FFmpeg on video files; name one or more.")
    cost = cost_of(["interpolate", f"input={quoted(name)}", *settings.passed_on()])
    peer_s = minterpolate_s(Path(name), settings.slow or Fraction(2))
    yield {**cost._asdict(), "minterpolate_s": peer_s, "ratio": cost.time_s / peer_s}


def _scaling(name: str, settings: BenchmarkSettings) -> Rows:
    """A clip's first tenth, against all of it. With no clip, both jobs on rendered scenes."""
    if settings.input is None:
        scenes = (("interpolate", "demo", 60, 30), ("template", "fan", 300, 7.3))
        trials = {
            task: [
                [f"synthetic:{scene}", f"scene.frames={n}", f"scene.cycles={n / period:f}"]
                for n in (frames, 10 * frames)
            ]
            for task, scene, frames, period in scenes
        }
    else:
        source, given = settings.source(name), f"input={quoted(name)}"
        if len(source.clip) < 20:
            raise BadInput(f"A tenth of '{name}' is under two frames; give a longer clip.")
        ends_s = (source.input_time(source.duration_s / parts) for parts in (10, 1))
        trials = {"interpolate": [[given, f"end={end_s}"] for end_s in ends_s]}
    for task, pair in trials.items():
        short, long = (cost_of([task, *settings.passed_on("end"), *words]) for words in pair)
        row = {"task": task, "tenth_s": short.time_s, "whole_s": long.time_s}
        row |= {"time_ratio": long.time_s / short.time_s}
        row |= {"tenth_mb": short.memory_mb, "whole_mb": long.memory_mb}
        yield row | {"memory_ratio": long.memory_mb / short.memory_mb}


def _cuda(name: str, settings: BenchmarkSettings) -> Rows:
    """The same fit on both devices must give the same frames. Then a published fit is timed."""
    clip = settings.source(name).clip
    holdout = HoldOut.of(clip.select(range(len(clip))[:5]), 2)
    psnr = Part.of("metric", "psnr").build()
    for method, steps in (("guided", 20), ("deeplle", 0)):
        made = []
        for trainer in ("cuda", "cpu"):
            chosen = _stock(method, f"steps={steps}", f"trainer={trainer}")
            restored = holdout.restore(chosen.build(), Run())
            made.append(np.vstack([holdout.pixels(frame) for _, frame in restored]))
        if (agreement := psnr(*made)) < _LEAST_PARITY_DB:
            raise SlowframeError(f"{method} on CUDA is only {agreement:.1f} dB from the CPU.")
        yield {"check": f"{method}, CUDA against CPU", "psnr": agreement}
    scene = Scene("demo", frames=3, cycles=0.1)
    window = Clip.from_array(np.stack([scene.frame(i)[:, :320] for i in range(3)]))
    timed = Run()
    renderer = _stock("deeplle", "trainer=cuda").build().fit([window], timed)
    next(renderer.render(window, [Fraction(1, 2)]))
    yield {"check": "deeplle as published, 240x320", "fit_s": timed.timings_s["fit"]}


def _false_alarms(name: str, settings: BenchmarkSettings) -> Rows:
    """Recordings without a rhythm, which `template` should refuse. It takes no clips."""
    recipe, total = Config.of(*settings.passed_on()).part("recipe").build(), 0
    for kind, accepted in false_alarms(recipe, range(_SEEDS)):
        total += accepted
        yield {"clip": kind, "tried": _SEEDS, "accepted": accepted}
    yield {"clip": "all", "tried": _SEEDS * len(KINDS), "accepted": total}


def _periods(name: str, settings: BenchmarkSettings) -> Rows:
    """Recordings whose period is known, under flicker and noise. It takes no clips."""
    recipe = Config.of(*settings.passed_on()).part("recipe").build()
    tallies = dict(known_periods(recipe, range(_PERIOD_SEEDS)))
    tallies["all"] = Tally(*map(sum, zip(*tallies.values())))
    for waveform, tally in tallies.items():
        yield {"clip": waveform, **tally._asdict()}


def _stock(method: str, *words: str) -> Part:
    """A method's settings, untouched by this run's own keys."""
    return Config.of(f"method={method}", *words).part("method")


def _scored(holdout: HoldOut, method: Part) -> tuple[float, float]:
    """The mean PSNR, and the restored frames' sharpness over the true ones'."""
    psnr, rows = Part.of("metric", "psnr").build(), []
    for position, frame in holdout.restore(method.build(), Run()):
        made, truth = holdout.pixels(frame), holdout.pixels(holdout.clip[position])
        rows.append((psnr(made, truth), sharpness(made), sharpness(truth)))
    mean, ours, theirs = np.mean(rows, axis=0)
    return float(mean), float((ours + 1e-9) / (theirs + 1e-9))


_SUITES: dict[str, Callable[[str, BenchmarkSettings], Rows]] = {
    "quality": _quality,
    "pulse": _pulse,
    "speed": _speed,
    "scaling": _scaling,
    "cuda": _cuda,
    "false_alarms": _false_alarms,
    "periods": _periods,
}
JOB = Job(BenchmarkSettings, benchmark, describe_benchmark)
