"""From footage or a signal to its rhythm. No full-size pixel is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from slowframe.contracts import Phases, Recipe, Recording
from slowframe.errors import BadInput
from slowframe.limits import check_template_input
from slowframe.registry import broken_contract
from slowframe.run import Run
from slowframe.templates.measure.cycles import departures, measure_cycles
from slowframe.templates.measure.timing import Timing
from slowframe.templates.places import Found
from slowframe.templates.result import Rhythm
from slowframe.templates.rhythm.recipe import ExplainedPhases
from slowframe.templates.signals.background import background_path
from slowframe.templates.signals.filters import runs, smoothed
from slowframe.templates.signals.fourier import TURN, fit_series, wrapped
from slowframe.templates.signals.light import without_lamps
from slowframe.templates.signals.recording import steadied
from slowframe.templates.signals.trend import without_trend

# More repeats than this share come from a rate conversion, whose judder spans about four frames.
_CADENCE_SHARE, _CADENCE_FRAMES = 0.04, 4


@dataclass(frozen=True)
class CaptureRate:
    """The rate at which frames were really taken, if it is known, and how it is known."""

    fps: float | None = None
    source: str | None = None


@dataclass(frozen=True)
class Samples:
    """The distinct frames of an input: which they are, and their times in frame intervals."""

    positions: np.ndarray
    times: np.ndarray
    """From the first sample, which is at `positions[0]` in the input."""
    total: int

    @classmethod
    def of_frames(
        cls, times_s: Sequence[Fraction], interval_s: Fraction, repeats: Sequence[int]
    ) -> "Samples":
        """Repeats are left out. Where a rate conversion made them, its judder is evened out too."""
        positions = np.setdiff1d(np.arange(len(times_s)), repeats)
        times = np.array([float(times_s[position] / interval_s) for position in positions])
        check_template_input(times[-1])
        if len(repeats) > max(3, _CADENCE_SHARE * len(times_s)):
            line = np.linspace(times[0], times[-1], len(times))
            times = line + smoothed(times - line, _CADENCE_FRAMES)
        return cls(positions, times - times[0], len(times_s))

    @classmethod
    def of_signal(cls, values: np.ndarray) -> "Samples":
        """Rows of (N, C) that hold a NaN count as dropped."""
        positions = np.flatnonzero(np.isfinite(values).all(axis=1))
        if len(positions) < 2:
            raise BadInput("The signal has fewer than two samples; give a longer one.")
        return cls(positions, (positions - positions[0]).astype(float), len(values))

    def numbers(self, positions: Sequence[int]) -> np.ndarray:
        """The samples that show these input frames."""
        return np.unique(np.searchsorted(self.positions, positions, "right") - 1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each input frame; a repeat has that of the frame it repeats."""
        latest = np.searchsorted(self.positions, np.arange(self.total), "right") - 1
        return np.where(latest < 0, np.nan, values[latest])


@dataclass(frozen=True)
class Study:
    """A rhythm, with what the vote and the report need. Arrays have a row for each sample."""

    rhythm: Rhythm
    phases: Phases
    """As the recipe gave them."""
    pictures: np.ndarray
    """Steadied thumbnails, or a signal's own samples."""
    phase_rad: np.ndarray
    voting_phase_rad: np.ndarray
    """NaN also during lapses."""
    departure: np.ndarray
    """Shaped as one of `pictures`: where the cycles differ."""
    times: np.ndarray
    rhythms: list[Found]
    """All that footage shows, this one among them. A signal has none."""


def study(
    recording: Recording,
    samples: Samples,
    recipe: Recipe,
    rate: CaptureRate,
    run: Run,
    number: int = 1,
) -> Study:
    """Of the rhythm with that number, counted from the strongest."""
    times, pictures = recording.times, recording.signal
    with run.stage("phase"):
        first = recipe(recording, run)
        every = [
            replace(one, phase_rad=np.asarray(one.phase_rad, float))
            for one in (first, *first.others)
        ]
        for one in every:
            if one.phase_rad.shape != times.shape or not np.nansum(np.diff(one.phase_rad)) > 0:
                rule = "it must give one phase for each sample, rising with time"
                raise broken_contract(recipe, rule)
    if number > len(every):
        raise BadInput(
            f"rhythm={number} was asked for, and {len(every)} found; "
            "give a lower number, or point at the other with region=."
        )
    phases, rhythms = every[number - 1], []
    if recording.thumbnails is not None:
        pictures, _ = without_lamps(recording.thumbnails, flicker_of(phases))
        pictures = steadied(
            pictures, background_path(recording, phases.phase_rad, flicker_of(phases))
        )
        rhythms = [Found.of(one, pictures) for one in every]
    found, regular, period = phases.phase_rad, _regular(phases), period_of(phases, times)
    flat = without_trend(pictures.reshape(len(pictures), -1), np.where(regular, found, np.nan))
    phase = _zero_at_pose(found, flat.reshape(pictures.shape))
    squares, departure = departures(flat, phase, regular, period)
    timing = Timing.of(flat, np.where(regular, phase, np.nan), times)
    cycle_stats = measure_cycles(
        phase + timing.offsets_rad, samples.positions[0] + times, squares, rate.fps
    )
    each_frame = samples.spread(np.where(np.isfinite(phase), np.fmax.accumulate(phase), np.nan))
    hertz = rate.fps / period if rate.fps else None
    explained = phases if isinstance(phases, ExplainedPhases) else None
    rhythm = Rhythm(
        confidence=float(np.clip(phases.confidence, 0, 1)),
        periodicity_score=explained.periodicity_score if explained else None,
        forced=bool(explained and explained.forced),
        period_frames=period,
        period_sd_frames=timing.period_sd_frames,
        period_s=1 / hertz if hertz else None,
        frequency_hz=hertz,
        cycles_per_minute=60 * hertz if hertz else None,
        rate_is_apparent=recording.rough_rate is None,
        capture_fps=rate.fps,
        capture_fps_source=rate.source,
        # Each stretch's last sample counts for its share of time too.
        cycles=float(np.nansum(np.diff(phase)) / TURN + len(runs(np.isfinite(phase))) / period),
        phase_rad=each_frame,
        stretches=[(part.start, part.stop) for part in runs(np.isfinite(each_frame))],
        cycle_stats=cycle_stats,
        unusual_cycles=[cycle.cycle for cycle in cycle_stats if cycle.unusual],
        rival_periods=explained.rivals if explained else [],
    )
    voting = np.where(regular, phase, np.nan)
    return Study(
        rhythm,
        phases,
        pictures,
        phase,
        voting,
        departure.reshape(pictures.shape[1:]),
        times,
        rhythms,
    )


def flicker_of(phases: Phases) -> Sequence[np.ndarray]:
    return phases.flicker_rad if isinstance(phases, ExplainedPhases) else ()


def period_of(phases: Phases, times: np.ndarray) -> float:
    regular = _regular(phases)
    steps = regular[1:] & regular[:-1]
    return float(TURN * np.diff(times)[steps].sum() / np.diff(phases.phase_rad)[steps].sum())


def _regular(phases: Phases) -> np.ndarray:
    return np.isfinite(phases.phase_rad) & (True if phases.regular is None else phases.regular)


def phase_error_deg(phase_rad: np.ndarray, true_turns: np.ndarray) -> float:
    """The paper's measure: the mean absolute angle, with both set to zero at the first frame."""
    error = (phase_rad - TURN * true_turns)[np.isfinite(phase_rad)]
    return float(np.degrees(np.abs(wrapped(error - error[0])).mean()))


def _zero_at_pose(phase_rad: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Shift phase so that 0 is the same pose wherever the clip begins, and the first is under 2π.

    The pose is where the samples' projection on a fixed slope peaks, in its fundamental.
    """
    known = np.isfinite(phase_rad)
    slope = np.full(samples.shape[1:], 0.35, np.float32)
    for axis, (length, weight) in enumerate(zip(samples.shape[1:3], (1.0, 0.62))):
        shape = [length if other == axis else 1 for other in range(slope.ndim)]
        from_middle = np.arange(length, dtype=np.float32) - (length - 1) / 2
        slope += weight * from_middle.reshape(shape) * 2 / length
    level = (samples.reshape(len(samples), -1) @ slope.ravel())[known]
    level -= level.mean()
    _, cos, sin = fit_series(level[:, None], phase_rad[known], 1)[:, 0]
    shifted = phase_rad - np.arctan2(sin, cos)
    return shifted - TURN * np.floor(shifted[known][0] / TURN)
