"""`slowframe template`: find the rhythm in small signals first, and only then touch pixels."""

import tempfile
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from slowframe.contracts import Cycles
from slowframe.errors import BadInput
from slowframe.jobs.job import Job
from slowframe.jobs.template.settings import TemplateSettings
from slowframe.jobs.template.study import RhythmFinder, Studied
from slowframe.reporting.preview import loop_preview
from slowframe.reporting.template import describe
from slowframe.run import Run
from slowframe.templates.fold.retouch import Retouch, magnifying, retouched, stilling
from slowframe.templates.fold.signal import signal_template
from slowframe.templates.fold.synthesis import Synthesis
from slowframe.templates.folding import Folding
from slowframe.templates.measure.comparison import compared
from slowframe.templates.measure.survey import Survey
from slowframe.templates.measure.waveforms import Gauge
from slowframe.templates.result import ListedRhythm, Tally, Template
from slowframe.templates.signals.recording import record_signal
from slowframe.templates.study import Samples, Study, period_of, phase_error_deg
from slowframe.video.arrays import FrameArray, collected
from slowframe.video.clip import Clip
from slowframe.video.output import Output, OutputExists
from slowframe.video.scenes import Scene

_PLAYBACK_FPS = Fraction(30)


def template(settings: TemplateSettings, run: Run) -> Folding:
    """With no output and no run folder, the frames come back in the result."""
    # Built only if a phase needs filling, since importing a fitted method takes seconds.
    filler = settings.method.build if settings.fill == "interpolate" else None
    synthesis = Synthesis(settings.frames, settings.vote.build(), filler, settings.amplify)
    finder = RhythmFinder(settings, settings.recipe.build(), run)
    if isinstance(settings.input, np.ndarray):
        return _fold_signal(settings.input, finder, synthesis)
    return _fold_footage(finder, synthesis)


def _fold_signal(signal: np.ndarray, finder: RhythmFinder, synthesis: Synthesis) -> Folding:
    settings = finder.settings
    if signal.dtype.kind not in "biuf" or not signal.ndim or not signal.size:
        raise BadInput(
            f"A signal is real numbers of shape (N,) or (N, C), not {signal.dtype} {signal.shape}."
        )
    if settings.points or settings.reference is not None or settings.magnify != 1:
        raise BadInput("points=, reference= and magnify= need pictures; leave them out.")
    values = signal.reshape(len(signal), -1)[settings.signal_stretch(len(signal))].astype(float)
    rate = settings.capture_rate()
    samples = Samples.of_signal(values)
    values = values[samples.positions]
    recording = record_signal(values, samples.times, settings.rough_rate(rate))
    found = finder.of_recording(recording, samples, rate)
    rhythm = found.rhythm
    cycle, votes, explained = signal_template(
        values, found.voting_phase_rad, rhythm.period_frames, synthesis.count
    )
    cycle = cycle.mean(axis=0) + synthesis.amplify * (cycle - cycle.mean(axis=0))
    tally = Tally(votes, [not count for count in votes], explained)
    listed = ListedRhythm(rhythm.period_frames, rhythm.frequency_hz, rhythm.confidence, None)
    made = _template(finder, found, cycle.reshape(-1, *signal.shape[1:]), [listed])
    return Folding(replace(made, **vars(tally)), found)


def _fold_footage(finder: RhythmFinder, synthesis: Synthesis) -> Folding:
    settings, run, footage = finder.settings, finder.run, finder.settings.footage()
    output, phases_only = _named_output(settings), getattr(synthesis.vote, "phases_only", False)
    if output and phases_only:
        raise BadInput(f"vote={settings.vote.name} makes no video; leave OUTPUT out.")
    studied = finder.of_footage(footage)
    clip, found = studied.clip, studied.study
    made = _template(finder, found, collected(footage, clip, [], []), _listed(studied, settings))
    if isinstance(footage, Scene):
        error = phase_error_deg(found.phase_rad, footage.turns[list(clip.indices)])
        made = replace(made, phase_error_deg=error)
    shares = settings.region and tuple(v / side for v, side in zip(settings.region, clip.size * 2))
    result = Folding(made, found, region=shares)
    if phases_only and not settings.points and settings.reference is None:
        return result

    output = None if phases_only else output or settings.default_output(run.folder, clip.format)
    spare = None if isinstance(footage, FrameArray) else Path(tempfile.gettempdir())
    with (
        output.work_folder(None) if output else nullcontext(spare) as folder,
        finder.voters(studied, folder) as cycles,
    ):
        result = _measured(result, finder, studied, cycles, folder)
        if phases_only:
            return result
        steps = _retouches(result, settings, cycles, run)
        with synthesis(cycles, finder.as_filmed, folder, run) as cycle:
            shown = retouched(cycle.clip, steps)
            made = replace(result.template, **vars(cycle.tally))
            if output and folder:
                result = replace(result, template=made)
                return _written(result, shown, studied, output, folder, finder)
            pixels = collected(footage, clip, shown, [None] * settings.frames)
            return replace(result, template=replace(made, frames=pixels))


def _named_output(settings: TemplateSettings) -> Output | None:
    try:
        return settings.named_output(settings.footage(), settings.reference_footage())
    except OutputExists as error:
        if settings.into:
            raise
        raise BadInput(
            f"The OUTPUT '{settings.output}' exists. If it is another recording, compare with it "
            "by reference=, or fold both with --multirun; to replace it, add overwrite=true."
        ) from error


def _template(
    finder: RhythmFinder, found: Study, frames: Any, rhythms: list[ListedRhythm]
) -> Template:
    parts = vars(finder.ingredients()) | vars(found.rhythm) | vars(Tally([], [], None))
    return Template(**parts, frames=frames, rhythms=rhythms, rhythm=finder.settings.rhythm)


def _listed(studied: Studied, settings: TemplateSettings) -> list[ListedRhythm]:
    x, y, width, height = settings.region or (0, 0, *studied.clip.size)
    listed, fps = [], studied.study.rhythm.capture_fps
    for one in studied.study.rhythms:
        period = period_of(one.phases, studied.samples.times)
        left, top, right, bottom = np.rint(one.box() * (2 * (width, height))).astype(int).tolist()
        region = x + left, y + top, right - left, bottom - top
        confidence = float(np.clip(one.phases.confidence, 0, 1))
        listed.append(ListedRhythm(period, fps / period if fps else None, confidence, region))
    return listed


def _measured(
    result: Folding, finder: RhythmFinder, studied: Studied, cycles: Cycles, folder: Path | None
) -> Folding:
    settings, made = finder.settings, result.template
    size_um, mm_per_px = studied.source.carried.pixel_size_um, None
    if settings.px_per_mm:
        mm_per_px = np.array([float(cycles.clip.format.pixel_aspect), 1]) / settings.px_per_mm
    elif size_um:
        mm_per_px = np.array(size_um) / 1000
    with finder.run.stage("measure"):
        survey, gauge = Survey.of(cycles), Gauge(settings.frames, made.period_s, mm_per_px)
        points, waveforms = zip(*gauge.measure(cycles, survey, settings.points, settings.region))
    made = replace(made, points=list(points), waveforms=list(waveforms))
    if (footage := settings.reference_footage()) is None:
        return replace(result, template=made, survey=survey)
    reference = finder.of_reference(footage, folder)
    ratio = reference.period_frames / made.period_frames
    if made.frequency_hz and reference.frequency_hz:
        ratio = made.frequency_hz / reference.frequency_hz
    with finder.run.stage("compare"):
        both = compared(survey, reference.survey, float(ratio))
    made = replace(made, comparison=both.comparison)
    return replace(result, template=made, survey=survey, in_step=both.in_step)


def _retouches(
    result: Folding, settings: TemplateSettings, cycles: Cycles, run: Run
) -> list[Retouch]:
    assert result.survey is not None
    steps, rhythms = [], result.study.rhythms
    for other in (one for number, one in enumerate(rhythms, 1) if number != settings.rhythm):
        if (share := other.share_against(rhythms[settings.rhythm - 1])) is not None:
            x, y, width, height = settings.region or (0, 0, *cycles.clip.size)
            whole = np.zeros(cycles.clip.size[::-1], np.float32)
            whole[y : y + height, x : x + width] = cv2.resize(share, (width, height))
            steps.append(stilling(cycles, other.phases.phase_rad, whole))
    if settings.magnify != 1:
        if not result.survey.motion.explains_change:
            run.note("Little here can be followed, so little is magnified; amplify= shows colour.")
        steps.append(magnifying(result.survey.motion, settings.magnify, settings.frames))
    return steps


def _written(
    result: Folding,
    cycle: Clip,
    studied: Studied,
    output: Output,
    folder: Path,
    finder: RhythmFinder,
) -> Folding:
    settings, run, kept = finder.settings, finder.run, studied.source.carried
    period_s = result.template.period_s
    step_s = Fraction(period_s / settings.frames) if period_s else None
    timed = {"sound": studied.source.has_sound, "timecode": kept.timecode}
    others = (*(name for name, there in timed.items() if there), *kept.others)
    carried = replace(kept, timecode=None, interval_s=step_s, others=others)
    rate_fps = output.usable_rate(settings.fps or _PLAYBACK_FPS, run)
    with run.stage("encode"):
        sink = output.sink(folder, cycle, rate_fps, settings.frames, run, carried)
        sink.write(cycle, range(settings.frames))
        output.publish(sink.finish(None))
        preview, preview_fps = loop_preview(cycle, rate_fps)
    return replace(
        result, output=output.path, codec=sink.codec, preview=preview, preview_fps=preview_fps
    )


JOB = Job(TemplateSettings, template, describe)
