"""The report's pictures of a template, or of why there is none."""

from fractions import Fraction
from typing import Any

import cv2
import numpy as np

from slowframe.reporting.page import Page
from slowframe.reporting.plots import heat, plot, png
from slowframe.reporting.preview import add_video, preview_size
from slowframe.templates.analysis import LEAST_SAMPLES, Refusal
from slowframe.templates.ballot import TURN, nearest_frames
from slowframe.templates.circle import Circle
from slowframe.templates.harmonics import fit_series
from slowframe.templates.repetition import local_correlation, rank_periods
from slowframe.templates.rhythm import Study
from slowframe.templates.signals import band_passed, pooled
from slowframe.video.clip import Clip
from slowframe.video.frame import resized, to_bytes

_MOST_FRAMES, _MOST_SAMPLES, _SHOWN_CYCLES = 240, 300, 12


def add_refusal(page: Page, refusal: Refusal) -> None:
    if refusal.view is not None and len(refusal.view.signal) >= LEAST_SAMPLES:
        signal, nearest = refusal.view.signal, refusal.nearest
        _add_similarity(page, signal)
        period = nearest.phases.period if nearest else len(signal) / 6
        _add_rivals(page, nearest.view.signal if nearest else signal, period, None)


def add_template(
    page: Page, study: Study, cycle: Clip, rate_fps: Fraction
) -> list[dict[str, float]]:
    """Add everything, and return the rival periods."""
    period, signal = study.rhythm.period_frames, study.finding.view.signal
    step, size = -(-len(cycle) // _MOST_FRAMES), preview_size(cycle)
    shown = [to_bytes(cycle.picture(cycle[number], size)) for number in range(0, len(cycle), step)]
    add_video(
        page,
        "template/loop",
        "One cycle",
        shown,
        rate_fps / step,
        "It starts at phase zero, and loops.",
    )
    start = int(np.flatnonzero(np.isfinite(study.finding.phases.phase_rad))[0])
    _add_similarity(page, signal[start : start + round(_SHOWN_CYCLES * max(period, 8))])
    if study.finding.phases.circle:
        _add_circle(page, study.finding.phases.circle)
    phase = study.rhythm.phase_rad / TURN
    page.picture(
        "template/phase",
        "Phase against time",
        plot(lambda axes: axes.plot(phase), "frame", "cycles"),
        "Gaps are stretches that do not repeat.",
    )
    rivals = _add_rivals(page, signal, period, period)
    _add_deviation(page, study)

    known = np.isfinite(study.voting_phase_rad)
    pictures = study.pictures[known]
    series = fit_series(
        pictures.reshape(len(pictures), -1), study.voting_phase_rad[known], 2, ridge=0.01
    )
    swing = np.sqrt(np.square(series[1:]).sum(axis=0)).reshape(pictures.shape[1:]).mean(axis=2)
    backdrop = pictures[:: max(1, len(pictures) // 50)].mean(axis=0)
    for key, title, values in (
        ("moving", "What moves with the cycle", swing),
        ("differences", "Where the cycles differ", np.sqrt(study.departure.mean(axis=2))),
    ):
        page.picture(
            f"template/{key}",
            title,
            png(_enlarged(heat(values / (values.max() + 1e-12), backdrop))),
        )
    _add_slices(page, study, np.stack(shown), swing)
    return rivals


def _add_similarity(page: Page, signal: np.ndarray) -> None:
    factor = -(-len(signal) // _MOST_SAMPLES)
    points = pooled(signal, factor)
    points = points - points.mean(axis=0)
    gram = points @ points.T
    distances = np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0))
    extent = (0, len(signal), len(signal), 0)
    picture = plot(lambda axes: axes.imshow(distances, "magma_r", extent=extent), "frame", "frame")
    page.picture(
        "template/similarity",
        "Self-similarity",
        picture,
        "Alike frames are light. Repetition shows as lines beside the diagonal.",
    )


def _add_circle(page: Page, circle: Circle) -> None:
    def diagram(axes: Any) -> None:
        axes.scatter(*circle.diagram.T, s=14)
        axes.plot([0, 2], [0, 2], color="gray", lw=0.8)
        axes.axhline(circle.sigma, color="C1", ls="--", lw=1, label=f"σ = {circle.sigma:.2f}")
        axes.legend(loc="lower right")

    def ring(axes: Any) -> None:
        axes.scatter(*circle.eigenvectors.T, c=circle.phase_rad % TURN, cmap="hsv", s=12)
        axes.set(aspect="equal", xticks=[], yticks=[])

    page.picture(
        "template/persistence",
        "Persistence diagram (H1)",
        plot(diagram, "birth", "death"),
        "The point far above the diagonal is the cycle. It sets the scale σ.",
    )
    page.picture(
        "template/circle",
        "Eigenvector circle",
        plot(ring, "first", "second"),
        "Each point is a sliding window, and its angle is its phase.",
    )


def _add_rivals(
    page: Page, signal: np.ndarray, around: float, chosen: float | None
) -> list[dict[str, float]]:
    factor = max(1, int(around / 24))
    coarse = band_passed(pooled(signal, factor), max(3.0, around / factor))
    lags = int(min(len(coarse) - 2, max(16, 3.3 * around / factor)))
    curve = local_correlation(coarse, lags, len(coarse), np.zeros(1, int))[0]
    rivals = [
        {"period_frames": candidate.period, "clarity": candidate.clarity}
        for candidate in rank_periods(signal)
        if chosen is None or abs(candidate.period / chosen - 1) > 0.15
    ]

    def draw(axes: Any) -> None:
        axes.plot(factor * np.arange(lags + 1), curve)
        axes.axhline(0, color="gray", lw=0.8)
        if chosen is not None:
            axes.axvline(chosen, color="C1", ls="--", lw=1)

    listed = "; ".join(
        f"{r['period_frames']:.1f} frames (clarity {r['clarity']:.2f})" for r in rivals
    )
    page.picture(
        "template/rivals",
        "Rival periods",
        plot(draw, "lag (frames)", "autocorrelation"),
        f"Also considered: {listed or 'none'}.",
    )
    return rivals


def _add_deviation(page: Page, study: Study) -> None:
    cycles = study.rhythm.cycle_stats
    numbers, distances = np.arange(1, len(cycles) + 1), np.array([c.distance for c in cycles])
    unusual = np.array([cycle.unusual for cycle in cycles], bool)

    def draw(axes: Any) -> None:
        axes.plot(numbers, distances, ".-", lw=1)
        axes.plot(numbers[unusual], distances[unusual], "o", color="C3")
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", integer=True)

    page.picture(
        "template/deviation",
        "Each cycle's deviation",
        plot(draw, "cycle", "distance from the template"),
        "Unusual cycles are red.",
    )


def _add_slices(page: Page, study: Study, cycle: np.ndarray, swing: np.ndarray) -> None:
    """Through the row that moves most, at the size of the analysis."""
    row, size = int(swing.sum(axis=1).argmax()), swing.shape[::-1]
    reordered = study.pictures[nearest_frames(study.voting_phase_rad, len(cycle)), row]
    if study.region:
        x, y, width, height = (
            (np.array(study.region) * np.tile(cycle.shape[2:0:-1], 2)).round().astype(int)
        )
        cycle = cycle[:, y : y + max(height, 1), x : x + max(width, 1)]
    voted = np.stack(
        [cv2.GaussianBlur(resized(p / np.float32(255), size), (0, 0), 0.7)[row] for p in cycle]
    )
    both = [cv2.resize(p, (400, 240), interpolation=cv2.INTER_NEAREST) for p in (reordered, voted)]
    picture = png(np.hstack([both[0], np.ones((240, 8, 3)), both[1]]))
    page.picture(
        "template/slices",
        "Space-time slices",
        picture,
        "One row of the picture, with phase running down. Left: plain reordering. Right: the vote.",
    )


def _enlarged(picture: np.ndarray) -> np.ndarray:
    scale = 400 / max(picture.shape[:2])
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC)
