"""`slowframe benchmark`: the project's figures, on any clips. Each suite yields rows of a table."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from slowframe.config.build import build
from slowframe.config.compose import compose, quoted
from slowframe.config.settings import Settings
from slowframe.errors import BadInput, SlowframeError
from slowframe.evaluation.appearance import pulse, sharpness
from slowframe.evaluation.cost import cost_of, minterpolate_s
from slowframe.evaluation.holdout import HoldOut
from slowframe.evaluation.scenes import Scene
from slowframe.interpolation.scan import Scan, split_shots
from slowframe.jobs import common
from slowframe.limits import MAX_FACTOR
from slowframe.reporting.record import Record
from slowframe.reporting.text import text_table, write_csv
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.source import Source, open_source

Rows = Iterator[dict[str, Any]]
_DEFAULT_INPUT = "synthetic:demo"
_OWN_KEYS = ("task", "input", "suite")
_LEAST_PARITY_DB = 40


def keys_used(settings: Settings) -> list[str]:
    own = ["suite", "method", "slow", "scene", "codec", "crf", "audio"]
    return [*own, *common.READING_KEYS]


def run(settings: Settings, record: Record) -> None:
    suite = _SUITES[settings.choice("suite", list(_SUITES))]
    given = settings["input"] or _DEFAULT_INPUT
    names = [str(name) for name in (given if isinstance(given, list) else [given])]
    rows = []
    with record.stage("benchmark", len(names)) as advance:
        for name in names:
            rows += [{"clip": Path(name).name, **row} for row in suite(name, settings, record)]
            advance()
    if len(rows) == len(names) > 1:
        means = {key: float(np.mean([row[key] for row in rows])) for key in list(rows[0])[1:]}
        rows.append({"clip": "mean", **means})
    record.result |= {"suite": settings["suite"], "rows": rows}
    record.page.table("benchmark/rows", f"Benchmark: {settings['suite']}", rows)
    write_csv(record.folder / "benchmark.csv", rows)
    print(text_table(rows))


def _quality(name: str, settings: Settings, record: Record) -> Rows:
    """Held-out frames, restored by the method, by it unfitted, and by the baselines."""
    holdout = HoldOut.of(_source(name, settings).clip, _slow(settings, 2))
    psnr, detail = _scored(holdout, settings["method"])
    row = {"psnr": psnr, "detail": detail}
    if fitting := settings["method"].get("fitting"):
        unfitted, _ = _scored(holdout, settings["method"] | {"fitting": fitting | {"steps": 0}})
        row |= {"unfitted": unfitted, "gain_db": psnr - unfitted}
    for peer in ("minterpolate", "blend"):
        row[peer], _ = _scored(holdout, _stock(peer))
    yield row


def _pulse(name: str, settings: Settings, record: Record) -> Rows:
    """Within the longest shot, before encoding."""
    scan, slow = Scan(), _slow(settings, 8)
    source = _source(name, settings, scan.observe)
    repeats = scan.repeats(source.clip.times_s)
    shot = max(split_shots(source.clip, source.interval_s, scan.cuts(repeats), repeats), key=len)
    if len(shot) < 2:
        raise BadInput(f"'{name}' has no shot of two frames; give another clip.")
    gaps = pairwise(shot.times_s)
    times_s = [a + (b - a) * Fraction(step, slow) for a, b in gaps for step in range(1, slow)]
    made = build("method", settings["method"]).fit([shot], Run()).render(shot, times_s)

    def pictures() -> Iterator[np.ndarray]:
        for number in range(slow * (len(shot) - 1) + 1):
            yield (next(made) if number % slow else shot[number // slow]).rgb()

    yield pulse(pictures(), slow)


def _speed(name: str, settings: Settings, record: Record) -> Rows:
    """File to file, start-up and fit included."""
    if not Path(name).is_file():
        raise BadInput("suite=speed races FFmpeg on video files; name one or more.")
    cost = cost_of(["interpolate", f"input={quoted(name)}", *_passed_on(record)])
    peer_s = minterpolate_s(Path(name), settings.optional("slow", 1, MAX_FACTOR) or Fraction(2))
    yield {**cost._asdict(), "minterpolate_s": peer_s, "ratio": cost.time_s / peer_s}


def _scaling(name: str, settings: Settings, record: Record) -> Rows:
    """A clip's first tenth, against all of it. With no clip, both jobs on rendered scenes."""
    if settings["input"] is None:
        scenes = (("interpolate", "demo", 60, 30), ("template", "fan", 300, 7.3))
        trials = {
            task: [
                [f"synthetic:{scene}", f"scene.frames={n}", f"scene.cycles={n / period:f}"]
                for n in (frames, 10 * frames)
            ]
            for task, scene, frames, period in scenes
        }
    else:
        source, given = _source(name, settings), f"input={quoted(name)}"
        tenth_s = source.offset_s + source.duration_s / 10
        trials = {"interpolate": [[given, f"end={float(tenth_s):f}"], [given]]}
    for task, pair in trials.items():
        short, long = (cost_of([task, *_passed_on(record), *words]) for words in pair)
        row = {"task": task, "tenth_s": short.time_s, "whole_s": long.time_s}
        row |= {"time_ratio": long.time_s / short.time_s}
        row |= {"tenth_mb": short.memory_mb, "whole_mb": long.memory_mb}
        yield row | {"memory_ratio": long.memory_mb / short.memory_mb}


def _cuda(name: str, settings: Settings, record: Record) -> Rows:
    """The same fit on both devices must give the same frames. Then a published fit is timed."""
    clip = _source(name, settings).clip
    holdout = HoldOut.of(clip.select(range(len(clip))[:5]), 2)
    psnr = build("metric", {"name": "psnr"})
    for method, steps in (("guided", 20), ("deeplle", 0)):
        made = []
        for trainer in ("cuda", "cpu"):
            node = _stock(method, f"steps={steps}", f"trainer={trainer}")
            restored = holdout.restore(build("method", node), Run())
            made.append(np.vstack([holdout.pixels(frame) for _, frame in restored]))
        if (agreement := psnr(*made)) < _LEAST_PARITY_DB:
            raise SlowframeError(f"{method} on CUDA is only {agreement:.1f} dB from the CPU.")
        yield {"check": f"{method}, CUDA against CPU", "psnr": agreement}
    scene = Scene("demo", frames=3, cycles=0.1)
    window = Clip.from_array(np.stack([scene.frame(i)[:, :320] for i in range(3)]))
    timed = Run()
    renderer = build("method", _stock("deeplle", "trainer=cuda")).fit([window], timed)
    next(renderer.render(window, [Fraction(1, 2)]))
    yield {"check": "deeplle as published, 240x320", "fit_s": timed.timings_s["fit"]}


def _stock(method: str, *words: str) -> dict[str, Any]:
    """A method's settings, untouched by this run's own keys."""
    return Settings(compose([f"method={method}", *words]))["method"]


def _scored(holdout: HoldOut, method: dict[str, Any]) -> tuple[float, float]:
    """The mean PSNR, and the restored frames' sharpness over the true ones'."""
    psnr, rows = build("metric", {"name": "psnr"}), []
    for position, frame in holdout.restore(build("method", method), Run()):
        made, truth = holdout.pixels(frame), holdout.pixels(holdout.clip[position])
        rows.append((psnr(made, truth), sharpness(made), sharpness(truth)))
    mean, ours, theirs = np.mean(rows, axis=0)
    return float(mean), float((ours + 1e-9) / (theirs + 1e-9))


def _source(name: str, settings: Settings, *observe: Any) -> Source:
    given = common.input_of(settings, name)
    return open_source(given, common.reading_of(settings), Run(), *observe)


def _slow(settings: Settings, default: int) -> int:
    return default if settings["slow"] is None else settings.whole("slow", 2, MAX_FACTOR)


def _passed_on(record: Record) -> list[str]:
    return [word for word in record.words if word.partition("=")[0] not in _OWN_KEYS]


_SUITES: dict[str, Callable[[str, Settings, Record], Rows]] = {
    "quality": _quality,
    "pulse": _pulse,
    "speed": _speed,
    "scaling": _scaling,
    "cuda": _cuda,
}
