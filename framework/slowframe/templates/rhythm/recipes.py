"""From signals to a phase for each sample, or a reasoned refusal."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from slowframe.bounds import Flag, choice, real, whole
from slowframe.contracts import PeriodEstimator, PersistenceBackend, Phases, Recording
from slowframe.errors import BadInput, NotPeriodic
from slowframe.run import Run
from slowframe.templates.result import Rival
from slowframe.templates.rhythm.circle import Circle, CircleFinder
from slowframe.templates.rhythm.phase import LEAST_CYCLES, Track, find_phases, fold_at, judge
from slowframe.templates.signals.features import (
    STILL_LEVEL,
    View,
    amplitude,
    pyramid_level_of,
    views,
)
from slowframe.templates.signals.filters import on_even_grid, runs, without_drift

LEAST_SAMPLES = 6
_PAPER_MOST_SAMPLES = 4000
_TRACKABLE_RATE = 0.26  # cycles a sample; faster motion is folded, not followed
_CONVINCING, _COVERS_MOST = 0.15, 0.85


@dataclass(frozen=True)
class Finding:
    view: View
    """Its signal is on the even grid, as the phases are."""
    phases: Track

    @property
    def margin(self) -> float:
        return self.phases.clarity - self.phases.needed - self.view.doubt

    @property
    def coverage(self) -> float:
        return float(np.isfinite(self.phases.phase_rad).mean())

    @property
    def accepted(self) -> bool:
        return self.margin >= 0 and self.phases.cycles >= LEAST_CYCLES


@dataclass(frozen=True, kw_only=True)
class ExplainedPhases(Phases):
    """Phases with what the report shows of how they were found."""

    signal: np.ndarray
    """What they were found in, evenly sampled."""
    circle: Circle | None
    rivals: list[Rival]
    camera_moves: bool
    """False where what looks like the camera's motion is best left in."""


class Refusal(NotPeriodic):
    """Why there is no template, with the signal and the nearest miss for the report."""

    def __init__(
        self, message: str, view: View | None = None, nearest: Finding | None = None
    ) -> None:
        super().__init__(message)
        self.view, self.nearest = view, nearest


@dataclass
class _Recipe:
    period: PeriodEstimator
    persistence: PersistenceBackend
    alpha: Annotated[float, real(0, 1)]
    laplacian: Annotated[str, choice("weighted", "unweighted")]
    window: Flag
    landmarks: Annotated[int, whole(8, 2000)]

    @property
    def find_circle(self) -> CircleFinder:
        weighted = self.laplacian == "weighted"
        return CircleFinder(self.persistence, self.alpha, weighted, self.landmarks)

    def _explained(self, finding: Finding, times: np.ndarray) -> ExplainedPhases:
        track, signal = finding.phases, finding.view.signal
        considered = self.period.candidates(signal) if hasattr(self.period, "candidates") else []
        return ExplainedPhases(
            phase_rad=phases_at(track, times),
            confidence=track.clarity,
            regular=track.steady[np.rint(times).astype(int).clip(0, len(track.steady) - 1)],
            signal=signal,
            circle=track.circle,
            rivals=[Rival(*one) for one in considered if abs(one[0] / track.period - 1) > 0.15],
            camera_moves=finding.view.name != "picture",
        )


class Robust(_Recipe):
    def __call__(self, recording: Recording, run: Run) -> ExplainedPhases:
        """The view that repeats best. Later groups are tried only while none is convincing."""
        groups, times = views(recording), recording.times
        findings: list[Finding] = []
        first, moves = None, False
        for group in groups:
            if (
                any(f.accepted for f in findings)
                and min(view.doubt for view in group) > _CONVINCING
            ):
                break
            for view in group:
                signal, present = on_even_grid(view.signal, times)
                view = replace(view, signal=signal)
                first = first or view
                if len(signal) < LEAST_SAMPLES or amplitude(signal, len(signal)) <= view.faintest:
                    continue
                moves = True
                phases = self._phases(signal, present, recording.rough_rate)
                if (
                    phases
                    and amplitude(signal, min(phases.period, len(signal) / 2)) > view.faintest
                ):
                    findings.append(Finding(view, phases))
            if any(
                f.accepted and f.margin > _CONVINCING and f.coverage > _COVERS_MOST
                for f in findings
            ):
                break
        accepted = [finding for finding in findings if finding.accepted]
        if not accepted:
            nearest = max(findings, key=lambda finding: finding.margin, default=None)
            raise Refusal(_reason(nearest, moves, len(times)), first, nearest)
        # The plain picture comes first, and gives way only to a clearly better view.
        merits = [f.coverage * (f.phases.clarity - f.view.doubt) for f in accepted]
        best = next(f for f, merit in zip(accepted, merits) if merit >= 0.9 * max(merits))
        return self._explained(best, times)

    def _phases(
        self, signal: np.ndarray, present: np.ndarray, rough_rate: float | None
    ) -> Track | None:
        period = self.period(signal) if rough_rate is None else 1 / rough_rate
        if period is None or not 0 < period <= len(signal) / (LEAST_CYCLES - 0.2):
            return None
        if 1 / period > _TRACKABLE_RATE and (rough_rate or period < 3.2):
            return fold_at(signal, present, 1 / period, known=rough_rate is not None)
        return find_phases(signal, present, period, self.find_circle, self.window)


@dataclass
class Paper(_Recipe):
    """As published: every frame takes part, and nothing is filtered or refined."""

    pyramid_level: Annotated[int, whole(0, 10)]

    as_filmed = True

    def __call__(self, recording: Recording, run: Run) -> ExplainedPhases:
        times, rough_rate = recording.times, recording.rough_rate
        view = View("signal", recording.signal, faintest=1e-5)
        if recording.clip is not None:
            view = View(
                "picture", pyramid_level_of(recording.clip, self.pyramid_level), 0, STILL_LEVEL
            )
        signal, present = on_even_grid(view.signal, times)
        if len(signal) > _PAPER_MOST_SAMPLES:
            raise BadInput(
                f"The paper's recipe compares all frames, so it takes {_PAPER_MOST_SAMPLES} "
                "at most; pick a stretch with start= and end=, or use recipe=robust."
            )
        view = replace(view, signal=signal)
        if len(signal) < LEAST_SAMPLES or amplitude(signal, len(signal)) <= view.faintest:
            raise Refusal(_reason(None, False, len(times)), view)
        points = isometric_projection(signal)
        period = self.period(points) if rough_rate is None else 1 / rough_rate
        if period is None or period > len(signal) / LEAST_CYCLES:
            raise Refusal(_reason(None, True, len(times)), view)
        window = round(period) + 1 if self.window else 1
        circle = self.find_circle(points, window)
        if circle is None or circle.phase_rad[-1] <= circle.phase_rad[0]:
            raise Refusal("The sliding windows form no loop; try recipe=robust.", view)
        phase = frame_phases(circle.phase_rad, window)
        wide = without_drift(points, period)
        clarity, _ = judge(wide, np.maximum.accumulate(phase), present, period)
        track = Track(phase, np.ones(len(phase), bool), clarity, 0.0, circle)
        return self._explained(Finding(view, track), times)


def isometric_projection(signal: np.ndarray) -> np.ndarray:
    """The same pairwise distances in no more dimensions than there are samples."""
    centred = signal - signal.mean(axis=0)
    if signal.shape[1] <= len(signal):
        return centred
    values, vectors = np.linalg.eigh((centred @ centred.T).astype(float))
    return (vectors * np.sqrt(np.maximum(values, 0))).astype(np.float32)


def frame_phases(window_phase_rad: np.ndarray, window: int) -> np.ndarray:
    """Each frame's median phase over the windows that hold it, their frames being 2πk/N apart."""
    count = len(window_phase_rad)
    step_rad = (window_phase_rad[-1] - window_phase_rad[0]) / (count - 1)
    offsets = window_phase_rad - step_rad * np.arange(count)
    frames = np.arange(count + window - 1)
    return step_rad * frames + [np.median(offsets[max(0, i - window + 1) : i + 1]) for i in frames]


def phases_at(phases: Track, times: np.ndarray) -> np.ndarray:
    """From the even grid to the samples' own times."""
    found = np.full(len(times), np.nan)
    for part in runs(np.isfinite(phases.phase_rad)):
        inside = (times > part.start - 0.51) & (times < part.stop - 0.49)
        found[inside] = np.interp(
            times[inside], np.arange(part.start, part.stop), phases.phase_rad[part]
        )
    return found


def _reason(nearest: Finding | None, moves: bool, samples: int) -> str:
    if samples < LEAST_SAMPLES:
        return (
            f"No repeating motion: {samples} distinct frames cannot show two cycles; film longer."
        )
    if not moves:
        return "No repeating motion: the clip is still; give one in which something moves."
    advice = "film more cycles, or narrow the search with region=, start= and end="
    if nearest is None:
        return f"No repeating motion: nothing comes round twice in this clip; {advice}."
    phases = nearest.phases
    if phases.cycles < LEAST_CYCLES:
        return (
            f"No repeating motion: only {phases.cycles:.1f} cycles, and two are needed; {advice}."
        )
    return (
        f"No repeating motion: at the best period, {phases.period:.1f} frames, cycles agree to "
        f"{phases.clarity:.2f} where {phases.needed + nearest.view.doubt:.2f} is needed; {advice}."
    )
