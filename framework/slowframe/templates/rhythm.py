"""From footage or a signal to its rhythm. No full-size pixel is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from slowframe.errors import BadInput
from slowframe.limits import MAX_TEMPLATE_INPUT_FRAMES
from slowframe.run import Run
from slowframe.templates.analysis import Analyser, Finding, phases_at, zero_at_pose
from slowframe.templates.ballot import nearest_ballots, target_phases
from slowframe.templates.cycles import departures, measure_cycles
from slowframe.templates.features import STILL_LEVEL, Footage, View, paper_features
from slowframe.templates.harmonics import basis, fit_series, harmonics_for
from slowframe.templates.result import Rhythm
from slowframe.templates.signals import smoothed
from slowframe.video.clip import Clip

_CADENCE_SHARE, _CADENCE_FRAMES = 0.04, 4


@dataclass(frozen=True)
class Clock:
    """The rate at which frames were really taken, if it is known, and how it is known."""

    fps: float | None = None
    source: str | None = None


@dataclass(frozen=True)
class Samples:
    """The distinct frames of an input: which they are, and their times in frame intervals."""

    positions: np.ndarray
    times: np.ndarray
    total: int

    @classmethod
    def of(
        cls, times_s: Sequence[Fraction], interval_s: Fraction, repeats: Sequence[int]
    ) -> "Samples":
        """Repeats are left out. Where a rate conversion made them, its judder is evened out too."""
        positions = np.setdiff1d(np.arange(len(times_s)), repeats)
        times = np.array([float(times_s[position] / interval_s) for position in positions])
        if times[-1] > MAX_TEMPLATE_INPUT_FRAMES:
            raise BadInput(
                f"A template takes {MAX_TEMPLATE_INPUT_FRAMES:,} frames at most; "
                "pick a stretch with start= and end=."
            )
        if len(repeats) > max(3, _CADENCE_SHARE * len(times_s)):
            line = np.linspace(times[0], times[-1], len(times))
            times = line + smoothed(times - line, _CADENCE_FRAMES)
        return cls(positions, times - times[0], len(times_s))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each input frame; a repeat has that of the frame it repeats."""
        return values[np.searchsorted(self.positions, np.arange(self.total), "right") - 1]


@dataclass(frozen=True)
class Study:
    """A rhythm, with what the vote and the report need. Arrays have a row for each of `samples`."""

    rhythm: Rhythm
    finding: Finding
    samples: Samples
    pictures: np.ndarray
    phase_rad: np.ndarray
    voting_phase_rad: np.ndarray
    """NaN also during lapses."""
    departure: np.ndarray
    """Shaped as one of `pictures`: where the cycles differ."""
    camera: np.ndarray | None = None
    region: tuple[float, ...] | None = None
    """The part that `pictures` show, as x, y, width and height in shares of the frame."""


def study_footage(
    clip: Clip,
    samples: Samples,
    region: tuple[int, int, int, int] | None,
    paper_level: int | None,
    analyser: Analyser,
    clock: Clock,
    run: Run,
) -> Study:
    """`clip` holds the frames of `samples`. With a pyramid level, the recipe is the paper's."""
    part = clip.crop(*region) if region else clip
    if paper_level is not None:
        pictures, camera = paper_features(part, paper_level, run), None
        with run.stage("phase"):
            view = View("picture", pictures.reshape(len(pictures), -1), faintest=STILL_LEVEL)
            finding = analyser.paper(view, samples.times)
    else:
        footage = Footage.of(part, run)
        with run.stage("phase"):
            finding = analyser.robust(footage.views(), samples.times)
        pictures = footage.thumbnails if finding.view.name == "picture" else footage.steadied()
        camera = Footage.of(clip, run).camera if region else footage.camera
    shares = tuple(value / side for value, side in zip(region, clip.size * 2)) if region else None
    return replace(
        _study(finding, samples, pictures, analyser, clock), camera=camera, region=shares
    )


def study_signal(values: np.ndarray, paper: bool, analyser: Analyser, clock: Clock) -> Study:
    """`values` is (N, C). Rows that hold a NaN count as dropped."""
    positions = np.flatnonzero(np.isfinite(values).all(axis=1))
    if len(positions) < 2:
        raise BadInput("The signal has fewer than two samples; give a longer one.")
    samples = Samples(positions, (positions - positions[0]).astype(float), len(values))
    centred = values[positions] - values[positions].mean(axis=0)
    scaled = (centred / (np.abs(centred).max() or 1)).astype(np.float32)
    view = View("signal", scaled, faintest=1e-5)
    finding = (
        analyser.paper(view, samples.times) if paper else analyser.robust([[view]], samples.times)
    )
    return _study(finding, samples, scaled, analyser, clock)


def signal_template(values: np.ndarray, study: Study, count: int) -> tuple[np.ndarray, list[int]]:
    """The median of the nearest samples, each first moved along the cycle's Fourier series.

    The series alone fills the phases that no sample is near, which get 0 votes.
    """
    phase, values = study.voting_phase_rad, values[study.samples.positions]
    known = np.isfinite(phase)
    level = values[known].mean(axis=0)
    harmonics = harmonics_for(phase[known], 30)
    series = fit_series(values[known] - level, phase[known], harmonics)
    template = level + basis(target_phases(count), harmonics) @ series
    votes = [0] * count
    for number, ballot in nearest_ballots(phase, count, study.rhythm.period_frames).items():
        rest = values[ballot.frames] - level - basis(phase[ballot.frames], harmonics) @ series
        template[number] += np.median(rest, axis=0)
        votes[number] = len(ballot.frames)
    return template, votes


def _study(
    finding: Finding,
    samples: Samples,
    pictures: np.ndarray,
    analyser: Analyser,
    clock: Clock,
) -> Study:
    phases, times = finding.phases, samples.times
    phase = zero_at_pose(phases_at(phases, times), pictures)
    steady = phases.steady[np.rint(times).astype(int).clip(0, len(phases.steady) - 1)]
    squares, departure = departures(
        pictures.reshape(len(pictures), -1), phase, steady, phases.period
    )
    hertz = clock.fps / phases.period if clock.fps else None
    rhythm = Rhythm(
        confidence=float(np.clip(phases.clarity, 0, 1)),
        period_frames=phases.period,
        period_s=1 / hertz if hertz else None,
        frequency_hz=hertz,
        cycles_per_minute=60 * hertz if hertz else None,
        rate_is_apparent=analyser.rough_rate is None,
        capture_fps=clock.fps,
        capture_fps_source=clock.source,
        cycles=phases.cycles,
        phase_rad=samples.spread(np.where(np.isfinite(phase), np.fmax.accumulate(phase), np.nan)),
        cycle_stats=measure_cycles(phase, times, squares),
    )
    voting = np.where(steady, phase, np.nan)
    return Study(
        rhythm, finding, samples, pictures, phase, voting, departure.reshape(pictures.shape[1:])
    )
