"""`slowframe evaluate`: hold frames out, restore them, and score them beside plain blending."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from slowframe.config.build import build
from slowframe.config.settings import Settings, whole
from slowframe.contracts import Method, Metric, Renderer
from slowframe.errors import BadInput
from slowframe.evaluation.datasets import find_mask, find_sequences
from slowframe.evaluation.holdout import HoldOut, means, score
from slowframe.jobs import common
from slowframe.limits import MAX_FACTOR, MAX_FRAMES
from slowframe.reporting.plots import add_fit_curves, heat, png
from slowframe.reporting.record import Record
from slowframe.reporting.text import text_table, write_csv
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized
from slowframe.video.source import open_files, open_source

BASELINE = "blend"
_WORST_FRAMES, _WORST_SIZE_PX, _FULL_ERROR = 3, 480 * 270, 64


def keys_used(settings: Settings) -> list[str]:
    own = ["method", "metrics", "protocol", "masks", "region", "slow", "watch_every"]
    return [*own, *common.READING_KEYS, *common.scene_keys(settings)]


@dataclass(frozen=True)
class _Sample:
    name: str
    holdout: HoldOut
    mask: np.ndarray | None


@dataclass
class _Scores:
    """A row for each restored frame, and pictures of the worst."""

    metrics: dict[str, Metric]
    psnr: Metric
    rows: list[dict[str, Any]] = field(default_factory=list)
    worst: list[tuple[float, int, np.ndarray]] = field(default_factory=list)

    def add(self, sample: _Sample, method: Method, run: Run) -> None:
        holdout = sample.holdout
        with run.stage("score", len(holdout.held)) as advance:
            for position, frame in holdout.restore(method, run):
                made, truth = holdout.pixels(frame), holdout.pixels(holdout.clip[position])
                values = score(self.metrics, made, truth, sample.mask)
                run.log(
                    {"frame/number": len(self.rows)} | {f"frame/{k}": v for k, v in values.items()}
                )
                self.rows.append({"sequence": sample.name, "frame": position, **values})
                rank = -self.psnr(made, truth, sample.mask)
                if len(self.worst) < _WORST_FRAMES or rank > self.worst[0][0]:
                    entry = (rank, len(self.rows) - 1, _error_strip(made, truth))
                    self.worst = heapq.nlargest(_WORST_FRAMES, [*self.worst, entry])[::-1]
                advance()

    def watcher(self, sample: _Sample, run: Run) -> Any:
        def watch(step: int, shot: Clip, renderer: Renderer) -> None:
            holdout = sample.holdout
            values = [
                self.psnr(
                    holdout.pixels(frame), holdout.pixels(holdout.clip[position]), sample.mask
                )
                for position, frame in holdout.render(shot, renderer)
            ]
            run.log({"fit/step": step, "fit/held_out_psnr": float(np.mean(values))})

        return watch


def run(settings: Settings, record: Record) -> None:
    names = settings["metrics"] if isinstance(settings["metrics"], list) else [settings["metrics"]]
    metrics = {name: build("metric", {"name": name}) for name in (str(n).lower() for n in names)}
    psnr, name = build("metric", {"name": "psnr"}), settings["method"]["name"]
    method, baseline = build("method", settings["method"]), build("method", {"name": BASELINE})
    record.watch_every = settings.whole("watch_every", 0, 10**8)
    ours, theirs = _Scores(metrics, psnr), _Scores(metrics, psnr)
    for sample in _samples(settings, record):
        record.watch = ours.watcher(sample, record)
        ours.add(sample, method, record)
        theirs.add(sample, baseline, Run())
    if not ours.rows:
        raise BadInput(
            "Every mask is empty, so nothing can be scored; give masks with white in them."
        )

    result, base = means(ours.rows, list(metrics)), means(theirs.rows, list(metrics))
    if undefined := [metric for metric, value in result.items() if np.isnan(value)]:
        record.note(f"These frames are too small or too plain for {', '.join(undefined)}.")
    record.result |= {"method": name, "metrics": result, "baseline": base, "frames": ours.rows}
    record.summary |= {f"metrics/{key}": value for key, value in result.items()}
    record.summary |= {f"baseline/{key}": value for key, value in base.items()}
    write_csv(record.folder / "frames.csv", ours.rows)
    table = [{"method": name, **result}, {"method": f"{BASELINE} (baseline)", **base}]
    print(text_table(table))
    _report(record, table, ours)


def _samples(settings: Settings, run: Run) -> Iterator[_Sample]:
    given, region = common.input_of(settings), common.region_of(settings)
    stride = 2 if settings["slow"] is None else settings.whole("slow", 2, MAX_FACTOR)
    length = settings["protocol"]["frames"]
    length = None if length is None else whole("protocol.frames", length, 3, MAX_FRAMES)
    masks = None if settings["masks"] is None else Path(str(settings["masks"]))

    def sample(name: str, clip: Clip, folder: Path | None) -> Iterator[_Sample]:
        mask = find_mask(masks, name, folder, clip.size)
        if region:
            x, y, width, height = region
            clip, mask = (
                clip.crop(*region),
                None if mask is None else mask[y : y + height, x : x + width],
            )
        if mask is None or mask.any():
            yield _Sample(name, HoldOut.of(clip, stride), mask)
        else:
            run.note(f"The mask of '{name}' is empty, so it is not scored.")

    found = find_sequences(given) if isinstance(given, Path) else None
    if found is None:
        clip = open_source(given, common.reading_of(settings), run).clip
        name = given.stem if isinstance(given, Path) else given.name
        yield from sample(name, clip.select(range(len(clip))[:length]), None)
        return
    run.result["layout"], sequences = found
    run.clips = len(sequences)
    with run.stage("sequences", len(sequences)) as advance:
        for sequence in sequences:
            clip = open_files(sequence.files[-(length or 0) :], sequence.name).clip
            yield from sample(sequence.name, clip, sequence.files[0].parent)
            advance()


def _error_strip(made: np.ndarray, truth: np.ndarray) -> np.ndarray:
    error = heat(np.abs(made - truth).mean(axis=2) / _FULL_ERROR, truth / 255)
    size = fitted_size(truth.shape[1::-1], _WORST_SIZE_PX)  # type: ignore[arg-type]
    return np.hstack(
        [resized(p.astype(np.float32), size) for p in (truth / 255, made / 255, error)]
    )


def _report(record: Record, table: list[dict[str, Any]], scores: _Scores) -> None:
    page, worst = record.page, scores.worst[::-1]
    page.lines.append(f"Scored {len(scores.rows)} held-out frames.")
    page.table("evaluate/scores", "Mean scores", table)
    width = worst[0][2].shape[1]
    strips = [resized(s, (width, max(1, s.shape[0] * width // s.shape[1]))) for _, _, s in worst]
    which = "; ".join(
        f"{scores.rows[row]['sequence']} frame {scores.rows[row]['frame']}, {-rank:.1f} dB"
        for rank, row, _ in worst
    )
    caption = f"Truth, restored frame, error. From the top: {which}."
    page.picture(
        "evaluate/worst_frames", "Worst frames", png(np.vstack(strips)), caption, wide=True
    )
    picture = page.items[-1].path.relative_to(record.folder)
    record.result |= {"worst_frames_picture": picture.as_posix(), "worst_psnr": -worst[0][0]}
    add_fit_curves(page, record.history)
    page.table("evaluate/frames", "Each frame", scores.rows)
