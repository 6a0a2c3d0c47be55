"""The report's pictures of a template, or of why there is none."""

from dataclasses import asdict, fields
from typing import Any

import cv2
import numpy as np

from slowframe.reporting.measures import add_measured_figures, add_measured_pictures
from slowframe.reporting.plots import heat, plot, png
from slowframe.reporting.preview import add_video
from slowframe.reporting.report import Report, Spreadsheet, fields_of
from slowframe.templates.fold.ballots import nearest_frames
from slowframe.templates.folding import Folding, NoTemplate
from slowframe.templates.result import CycleStats, Rival, Template
from slowframe.templates.rhythm.circle import Circle
from slowframe.templates.rhythm.recipe import LEAST_SAMPLES, ExplainedPhases, Refusal
from slowframe.templates.signals.filters import band_passed, local_correlation, pooled
from slowframe.templates.signals.fourier import TURN
from slowframe.templates.study import Study
from slowframe.video.frame import resized

_MOST_SAMPLES, _SHOWN_CYCLES = 300, 12  # as much as a small plot can show


def describe(result: Folding | NoTemplate, report: Report) -> None:
    if isinstance(result, NoTemplate):
        _describe_refusal(result, report)
        return
    template = result.template
    report.fields |= {"periodic": True, **fields_of(template, "frames", "waveforms")}
    _add_figures(template, report)
    add_measured_figures(template, report)
    rows = [asdict(cycle) for cycle in template.cycle_stats]
    columns = tuple(field.name for field in fields(CycleStats))
    report.spreadsheets.append(Spreadsheet("cycles.csv", rows, columns))
    if result.output:
        count = len(template.votes)
        report.fields |= {"output": result.output, "codec": result.codec, "frames": count}
        report.lines.append(
            f"Output: {result.output} ({count} frames, {sum(template.filled)} of them filled in)"
        )
        caption = "It starts at phase zero, and loops."
        add_video(report, "template/loop", "One cycle", result.preview, result.preview_fps, caption)
    add_measured_pictures(result, report)
    if result.output:
        _add_deviation(report, result.study)
        report.table("template/cycle_list", "Cycles", rows)
        report.heading("How it was found")
        _add_pictures(report, result)


def _describe_refusal(refused: NoTemplate, report: Report) -> None:
    refusal, confidence = refused.__cause__, 0.0
    if isinstance(refusal, Refusal):
        signal, nearest = refusal.signal, refusal.nearest
        if signal is not None and len(signal) >= LEAST_SAMPLES:
            confidence = max(nearest.confidence, 0) if nearest else 0.0
            _add_similarity(report, signal)
            _add_rivals(report, signal, nearest.period if nearest else len(signal) / 6, None, [])
    report.fields |= fields_of(refused.ingredients) | {
        "periodic": False,
        "confidence": confidence,
        "period_frames": None,
        "cycles": 0,
        "phase_rad": [None] * refused.input_frames,
    }


def _add_figures(template: Template, report: Report) -> None:
    unusual, error = template.unusual_cycles, template.phase_error_deg
    report.figures |= {
        "template/period_frames": template.period_frames,
        "template/cycles": template.cycles,
        "template/confidence": template.confidence,
        "template/unusual_cycles": len(unusual),
    }
    for name in (
        "frequency_hz",
        "cycles_per_minute",
        "periodicity_score",
        "explained",
        "phase_error_deg",
    ):
        if (value := getattr(template, name)) is not None:
            report.figures[f"template/{name}"] = value
    report.merit = template.confidence if error is None else -error
    name = "Apparent period" if template.rate_is_apparent else "Period"
    real = "; add capture_fps= for seconds"
    if template.capture_fps:
        real = (
            f" = {template.period_s:.4g} s = {template.frequency_hz:.4g} Hz = "
            f"{template.cycles_per_minute:.4g} a minute, at {template.capture_fps:.5g} fps from "
            f"{template.capture_fps_source}"
        )
    shown = ", ".join(map(str, unusual[:12])) + ", …" * (len(unusual) > 12)
    report.lines += [
        f"{name}: {template.period_frames:.5g} ± {template.period_sd_frames:.2g} frames{real}.",
        f"{template.cycles:.1f} cycles, confidence {template.confidence:.2f}. "
        + (
            f"Unusual: cycle{'s' * (len(unusual) > 1)} no. {shown}."
            if unusual
            else "No cycle is unusual."
        ),
    ]
    if template.explained is not None:
        report.lines.append(
            f"The template explains {template.explained:.0%} of the change in held-out cycles."
        )


def _add_pictures(report: Report, result: Folding) -> None:
    study, shown = result.study, result.preview
    period, phases = study.rhythm.period_frames, study.phases
    flat = study.pictures.reshape(len(study.pictures), -1)
    signal = phases.signal if isinstance(phases, ExplainedPhases) else flat
    start = int(np.flatnonzero(np.isfinite(study.phase_rad))[0])
    _add_similarity(report, signal[start : start + round(_SHOWN_CYCLES * max(period, 8))])
    if isinstance(phases, ExplainedPhases) and phases.circle:
        _add_circle(report, phases.circle)
    phase = study.rhythm.phase_rad / TURN
    report.picture(
        "template/phase",
        "Phase against time",
        plot(lambda axes: axes.plot(phase), "frame", "cycles"),
        "Gaps are stretches that do not repeat.",
    )
    _add_rivals(report, signal, period, period, study.rhythm.rival_periods)

    backdrop = study.pictures[:: max(1, len(study.pictures) // 50)].mean(axis=0)
    differences = np.sqrt(study.departure.mean(axis=2))
    picture = png(_enlarged(heat(differences / (differences.max() + 1e-12), backdrop)))
    report.picture("template/differences", "Where the cycles differ", picture)
    swing = study.rhythms[result.template.rhythm - 1].variance
    _add_slices(report, study, np.stack(shown), swing, result.region)


def _add_similarity(report: Report, signal: np.ndarray) -> None:
    factor = -(-len(signal) // _MOST_SAMPLES)
    points = pooled(signal, factor)
    points = points - points.mean(axis=0)
    gram = points @ points.T
    distances = np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0))
    extent = (0, len(signal), len(signal), 0)
    picture = plot(lambda axes: axes.imshow(distances, "magma_r", extent=extent), "frame", "frame")
    report.picture(
        "template/similarity",
        "Self-similarity",
        picture,
        "Alike frames are light. Repetition shows as lines beside the diagonal.",
    )


def _add_circle(report: Report, circle: Circle) -> None:
    def diagram(axes: Any) -> None:
        axes.scatter(*circle.diagram.T, s=14)
        axes.plot([0, 2], [0, 2], color="gray", lw=0.8)
        axes.axhline(circle.sigma, color="C1", ls="--", lw=1, label=f"σ = {circle.sigma:.2f}")
        axes.legend(loc="lower right")

    def ring(axes: Any) -> None:
        axes.scatter(*circle.eigenvectors.T, c=circle.phase_rad % TURN, cmap="hsv", s=12)
        axes.set(aspect="equal", xticks=[], yticks=[])

    report.picture(
        "template/persistence",
        "Persistence diagram (H1)",
        plot(diagram, "birth", "death"),
        "The point far above the diagonal is the cycle. It sets the scale σ.",
    )
    report.picture(
        "template/circle",
        "Eigenvector circle",
        plot(ring, "first", "second"),
        "Each point is a sliding window, and its angle is its phase.",
    )


def _add_rivals(
    report: Report, signal: np.ndarray, around: float, chosen: float | None, rivals: list[Rival]
) -> None:
    factor = max(1, int(around / 24))
    coarse = band_passed(pooled(signal, factor), max(3.0, around / factor))
    lags = int(min(len(coarse) - 2, max(16, 3.3 * around / factor)))
    curve = local_correlation(coarse, lags, len(coarse), np.zeros(1, int))[0]

    def draw(axes: Any) -> None:
        axes.plot(factor * np.arange(lags + 1), curve)
        axes.axhline(0, color="gray", lw=0.8)
        if chosen is not None:
            axes.axvline(chosen, color="C1", ls="--", lw=1)

    listed = "; ".join(f"{r.period_frames:.1f} frames (clarity {r.clarity:.2f})" for r in rivals)
    report.picture(
        "template/rivals",
        "Rival periods",
        plot(draw, "lag (frames)", "autocorrelation"),
        f"Also considered: {listed or 'none'}.",
    )


def _add_deviation(report: Report, study: Study) -> None:
    cycles = study.rhythm.cycle_stats
    numbers, distances = np.arange(1, len(cycles) + 1), np.array([c.distance for c in cycles])
    unusual = np.array([cycle.unusual for cycle in cycles], bool)

    def draw(axes: Any) -> None:
        axes.plot(numbers, distances, ".-", lw=1)
        axes.plot(numbers[unusual], distances[unusual], "o", color="C3")
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", integer=True)

    report.picture(
        "template/deviation",
        "Each cycle's deviation",
        plot(draw, "cycle", "distance from the template"),
        "Unusual cycles are red.",
    )


def _add_slices(
    report: Report,
    study: Study,
    cycle: np.ndarray,
    swing: np.ndarray,
    region: tuple[float, ...] | None,
) -> None:
    """Through the row that moves most, at the size of the analysis."""
    row, size = int(swing.sum(axis=1).argmax()), swing.shape[::-1]
    reordered = study.pictures[nearest_frames(study.voting_phase_rad, len(cycle)), row]
    if region:
        x, y, width, height = (
            (np.array(region) * np.tile(cycle.shape[2:0:-1], 2)).round().astype(int)
        )
        cycle = cycle[:, y : y + max(height, 1), x : x + max(width, 1)]
    voted = np.stack(
        [cv2.GaussianBlur(resized(p / np.float32(255), size), (0, 0), 0.7)[row] for p in cycle]
    )
    both = [cv2.resize(p, (400, 240), interpolation=cv2.INTER_NEAREST) for p in (reordered, voted)]
    picture = png(np.hstack([both[0], np.ones((240, 8, 3)), both[1]]))
    report.picture(
        "template/slices",
        "Space-time slices",
        picture,
        "One row of the picture, with phase running down. Left: plain reordering. Right: the vote.",
    )


def _enlarged(picture: np.ndarray) -> np.ndarray:
    scale = 400 / max(picture.shape[:2])
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC)
