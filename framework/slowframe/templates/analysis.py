"""From signals to a phase for each sample, or a reasoned refusal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from slowframe.contracts import PeriodEstimator
from slowframe.errors import BadInput, NotPeriodic
from slowframe.templates.circle import CircleFinder
from slowframe.templates.features import View, amplitude
from slowframe.templates.harmonics import fit_series
from slowframe.templates.phase import LEAST_CYCLES, Phases, find_phases, fold_at, judge
from slowframe.templates.signals import on_even_grid, runs, without_drift

LEAST_SAMPLES = 6
_PAPER_MOST_SAMPLES = 4000
_TRACKABLE_RATE = 0.26  # cycles a sample; faster motion is folded, not followed
_CONVINCING, _COVERS_MOST = 0.15, 0.85


@dataclass(frozen=True)
class Finding:
    view: View
    """Its signal is on the even grid, as the phases are."""
    phases: Phases

    @property
    def margin(self) -> float:
        return self.phases.clarity - self.phases.needed - self.view.doubt

    @property
    def coverage(self) -> float:
        return float(np.isfinite(self.phases.phase_rad).mean())

    @property
    def accepted(self) -> bool:
        return self.margin >= 0 and self.phases.cycles >= LEAST_CYCLES


@dataclass
class Refusal(NotPeriodic):
    """Why there is no template, with the signal and the nearest miss for the report."""

    message: str
    view: View | None = None
    nearest: Finding | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Refusal, (self.message,)


@dataclass(frozen=True)
class Analyser:
    estimate_period: PeriodEstimator
    find_circle: CircleFinder
    windows: bool = True
    rough_rate: float | None = None
    """Cycles a sample, where the user knows it."""

    def robust(self, groups: Iterable[list[View]], times: np.ndarray) -> Finding:
        """The view that repeats best. Later groups are tried only while none is convincing."""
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
                phases = self._phases(signal, present)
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
        return next(f for f, merit in zip(accepted, merits) if merit >= 0.9 * max(merits))

    def _phases(self, signal: np.ndarray, present: np.ndarray) -> Phases | None:
        period = self.estimate_period(signal) if self.rough_rate is None else 1 / self.rough_rate
        if period is None or not 0 < period <= len(signal) / (LEAST_CYCLES - 0.2):
            return None
        if 1 / period > _TRACKABLE_RATE and (self.rough_rate or period < 3.2):
            return fold_at(signal, present, 1 / period, known=self.rough_rate is not None)
        return find_phases(signal, present, period, self.find_circle, self.windows)

    def paper(self, view: View, times: np.ndarray) -> Finding:
        """As published: every frame takes part, and nothing is filtered or refined."""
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
        period = self.estimate_period(points) if self.rough_rate is None else 1 / self.rough_rate
        if period is None or period > len(signal) / LEAST_CYCLES:
            raise Refusal(_reason(None, True, len(times)), view)
        window = round(period) + 1 if self.windows else 1
        circle = self.find_circle(points, window)
        if circle is None or circle.phase_rad[-1] <= circle.phase_rad[0]:
            raise Refusal("The sliding windows form no loop; try recipe=robust.", view)
        phase = frame_phases(circle.phase_rad, window)
        wide = without_drift(points, period)
        clarity, _ = judge(wide, np.maximum.accumulate(phase), present, period)
        return Finding(view, Phases(phase, np.ones(len(phase), bool), clarity, 0.0, circle))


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


def phases_at(phases: Phases, times: np.ndarray) -> np.ndarray:
    """From the even grid to the samples' own times."""
    found = np.full(len(times), np.nan)
    for part in runs(np.isfinite(phases.phase_rad)):
        inside = (times > part.start - 0.51) & (times < part.stop - 0.49)
        found[inside] = np.interp(
            times[inside], np.arange(part.start, part.stop), phases.phase_rad[part]
        )
    return found


def zero_at_pose(phase_rad: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Shift phase so that 0 is the same pose wherever the clip begins, and the first is under 2π.

    The pose is where the samples' projection on a fixed slope peaks, in its fundamental.
    """
    known = np.isfinite(phase_rad)
    slope = np.full(samples.shape[1:], 0.35, np.float32)
    for axis, (length, weight) in enumerate(zip(samples.shape[1:3], (1.0, 0.62))):
        shape = [length if other == axis else 1 for other in range(slope.ndim)]
        slope += (
            weight
            * (np.arange(length, dtype=np.float32) - (length - 1) / 2).reshape(shape)
            * 2
            / length
        )
    level = (samples.reshape(len(samples), -1) @ slope.ravel())[known]
    level -= level.mean()
    _, cos, sin = fit_series(level[:, None], phase_rad[known], 1)[:, 0]
    shifted = phase_rad - np.arctan2(sin, cos)
    return shifted - 2 * np.pi * np.floor(shifted[known][0] / (2 * np.pi))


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
