"""What `template` finds."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class CycleStats:
    """Times are in frames from the first. A cycle runs from phase zero to phase zero."""

    cycle: int
    """Its number, counted from 1."""
    start_frame: float
    start_s: float | None
    duration_frames: float
    duration_s: float | None
    distance: float
    """The root mean square departure from the template, over the template's own from its mean."""
    complete: bool
    """False for half a cycle or more at a stretch's end, whose duration is scaled up to a whole."""
    unusual: bool
    reason: str


@dataclass(frozen=True)
class Rival:
    """A period that the estimator considered as well."""

    period_frames: float
    clarity: float


@dataclass(frozen=True)
class Rhythm:
    """The repeating motion's timing. Figures in seconds are None where real time is unknown."""

    confidence: float
    """From 0 to 1: how well the footage correlates with itself one cycle on."""
    periodicity_score: float | None
    """−log₁₀ of the chance that footage without a rhythm repeats this well, if that was tested."""
    forced: bool
    """Whether it failed that test, and was folded only because of `force=true`."""
    period_frames: float
    period_s: float | None
    frequency_hz: float | None
    cycles_per_minute: float | None
    rate_is_apparent: bool
    """A faster motion could look the same, unless `frequency_hz=` ruled that out."""
    capture_fps: float | None
    capture_fps_source: str | None
    cycles: float
    phase_rad: np.ndarray
    """For each input frame: unwrapped, never falling, and NaN where nothing repeats."""
    stretches: list[tuple[int, int]]
    """The ranges of input frames that repeat."""
    cycle_stats: list[CycleStats]
    unusual_cycles: list[int]
    """Their numbers, counted from 1."""
    rival_periods: list[Rival]

    @property
    def periodic(self) -> bool:
        """Always true, since anything else raises `NotPeriodic`."""
        return True


@dataclass(frozen=True)
class Ingredients:
    """The names of the parts that looked for the rhythm."""

    recipe: str
    period_estimator: str | None
    persistence: str | None


@dataclass(frozen=True)
class Tally:
    """How the template's frames came about."""

    votes: list[int]
    """For each frame, how many cycles voted."""
    filled: list[bool]
    explained: float | None
    """From 0 to 1: the share of the change in held-out cycles that the template shows."""


@dataclass(frozen=True)
class Template(Tally, Rhythm, Ingredients):
    frames: Any
    """One cycle from phase zero, in the form that the footage or the signal was given in."""
    phase_error_deg: float | None = None
    """For a rendered scene, the mean error against its true phase."""
