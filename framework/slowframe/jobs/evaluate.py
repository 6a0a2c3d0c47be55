"""`slowframe evaluate`: hold frames out, restore them, and score them beside a cross-fade."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from slowframe.bounds import whole
from slowframe.config.parts import Part, Steps, part
from slowframe.config.settings import FilePath, InputSettings, RegionSettings, Settings, Stride
from slowframe.contracts import Metric
from slowframe.errors import BadInput
from slowframe.evaluation.datasets import Sequence, find_mask, find_sequences
from slowframe.evaluation.holdout import HoldOut
from slowframe.evaluation.result import Evaluation
from slowframe.evaluation.scoring import Scorer, Trial
from slowframe.jobs.job import Job
from slowframe.limits import MAX_FRAMES
from slowframe.reporting.evaluation import describe
from slowframe.run import Run, Watch
from slowframe.video.clip import Clip
from slowframe.video.scenes import Scene
from slowframe.video.source import open_files, open_source


class ProtocolSettings(Settings, frozen=True):
    frames: Annotated[int, whole(3, MAX_FRAMES)] | None


class EvaluateSettings(InputSettings, RegionSettings, frozen=True):
    method: Annotated[Part, part("method")]
    metrics: Annotated[
        list[Annotated[Part, part("metric")]],
        BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    ]
    protocol: ProtocolSettings
    slow: Stride | None
    masks: FilePath | None
    watch_every: Steps


def evaluate(settings: EvaluateSettings, run: Run) -> Evaluation:
    metrics, psnr = _labelled(settings.metrics), Part.of("metric", "psnr").build()
    method, baseline = settings.method.build(), Part.of("method", "blend").build()
    ours, theirs = Scorer(metrics, psnr), Scorer(metrics, psnr)
    footage = settings.footage()
    data_set = find_sequences(footage) if isinstance(footage, Path) else None
    layout, sequences = data_set or (None, [])
    for trial in _trials(settings, sequences, run):
        if settings.watch_every:
            run.watch = Watch(settings.watch_every, ours.watcher(trial))
        ours.score(trial, method, run)
        theirs.score(trial, baseline, Run())
    if not ours.frames:
        raise BadInput(
            "Every mask is empty, so nothing can be scored; give masks with white in them."
        )
    means = ours.means()
    if undefined := [name for name, value in means.items() if math.isnan(value)]:
        run.note(f"These frames are too small or too plain for {', '.join(undefined)}.")
    return Evaluation(
        settings.method.name, means, theirs.means(), ours.frames, ours.worst, layout, ours.close_up
    )


def _labelled(metrics: list[Part]) -> dict[str, Metric]:
    """By name. A metric that is listed more than once has its options in its label too."""
    counts, labelled = Counter(metric.name for metric in metrics), {}
    for metric in metrics:
        options = metric.options.items() if counts[metric.name] > 1 else ()
        labelled["_".join([metric.name, *(f"{k}_{v}" for k, v in options)])] = metric.build()
    return labelled


def _trials(settings: EvaluateSettings, sequences: list[Sequence], run: Run) -> Iterator[Trial]:
    for name, clip, folder in _clips(settings, sequences, run):
        mask = find_mask(settings.masks, name, folder, clip.size)
        if settings.region:
            x, y, width, height = settings.region
            clip = clip.crop(*settings.region)
            mask = None if mask is None else mask[y : y + height, x : x + width]
        if mask is None or mask.any():
            yield Trial(name, HoldOut.of(clip, settings.slow or 2), mask)
        else:
            run.note(f"The mask of '{name}' is empty, so it is not scored.")


def _clips(
    settings: EvaluateSettings, sequences: list[Sequence], run: Run
) -> Iterator[tuple[str, Clip, Path | None]]:
    """A data set's sequences with their names and folders, or else the one input."""
    length = settings.protocol.frames
    if not sequences:
        footage = settings.footage()
        clip = open_source(footage, settings.reading(), run).clip
        name = footage.name if isinstance(footage, Scene) else getattr(footage, "stem", "array")
        yield name, clip.select(range(len(clip))[:length]), None
        return
    run.clips = len(sequences)
    with run.stage("sequences", len(sequences)) as advance:
        for sequence in sequences:
            files = sequence.files[-length:] if length else sequence.files
            clip = open_files(files, sequence.name).clip
            yield sequence.name, clip, sequence.files[0].parent
            advance()


JOB = Job(EvaluateSettings, evaluate, describe)
