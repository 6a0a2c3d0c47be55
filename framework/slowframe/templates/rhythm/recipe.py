"""What slowframe's two recipes share: their options, and what they leave for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from slowframe.bounds import Flag, choice, real, whole
from slowframe.contracts import PeriodEstimator, PersistenceBackend, Phases
from slowframe.errors import NotPeriodic
from slowframe.templates.result import Rival
from slowframe.templates.rhythm.circle import Circle, CircleFinder
from slowframe.templates.rhythm.phase import Track
from slowframe.templates.signals.filters import runs

LEAST_SAMPLES = 6  # two cycles of three
_SAME_PERIOD = 0.15  # a rival nearer than this is the chosen period itself


@dataclass(frozen=True, kw_only=True)
class ExplainedPhases(Phases):
    """Phases with what the report shows of how they were found."""

    signal: np.ndarray
    """What they were found in, evenly sampled."""
    circle: Circle | None
    rivals: list[Rival]
    periodicity_score: float | None = None
    forced: bool = False
    flicker_rad: Sequence[np.ndarray] = ()
    """The phases of any lamps that flicker beside the rhythm."""


class Refusal(NotPeriodic):
    """Why there is no template, with the signal of the nearest miss and its track, if any."""

    def __init__(
        self, reason: str, signal: np.ndarray | None = None, nearest: Track | None = None
    ) -> None:
        super().__init__(f"No repeating motion: {reason}.")
        self.signal, self.nearest = signal, nearest

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return NotPeriodic, self.args


@dataclass
class CircleRecipe:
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

    def candidates(self, signal: np.ndarray) -> list[Rival]:
        """The estimator's period first, and then any others that it considered."""
        if hasattr(self.period, "candidates"):
            return [Rival(*one) for one in self.period.candidates(signal)]
        period = self.period(signal)
        return [Rival(period, np.nan)] if period is not None and period > 0 else []


def explained(
    track: Track, signal: np.ndarray, times: np.ndarray, considered: list[Rival]
) -> ExplainedPhases:
    """From the even grid to the samples' own times."""
    phase_rad = np.full(len(times), np.nan)
    for part in runs(np.isfinite(track.phase_rad)):
        inside = slice(*np.searchsorted(times, [part.start - 0.51, part.stop - 0.49]))
        grid = np.arange(part.start, part.stop)
        phase_rad[inside] = np.interp(times[inside], grid, track.phase_rad[part])
    return ExplainedPhases(
        phase_rad=phase_rad,
        confidence=track.confidence,
        regular=track.regular[np.rint(times).astype(int).clip(0, len(track.regular) - 1)],
        signal=signal,
        circle=track.circle,
        rivals=[r for r in considered if abs(r.period_frames / track.period - 1) > _SAME_PERIOD],
    )


def too_short(samples: int) -> Refusal:
    return Refusal(f"{samples} distinct frames cannot show two cycles; film longer")


STILL = "the clip is still; give one in which something moves"
ADVICE = "film more cycles, or narrow the search with region=, start= and end="
NOTHING_TWICE = f"nothing comes round twice in this clip; {ADVICE}"
