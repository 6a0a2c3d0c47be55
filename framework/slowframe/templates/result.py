"""What `template` finds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slowframe.bounds import Region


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
    period_sd_frames: float
    """The standard error of that mean period."""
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
class ListedRhythm:
    period_frames: float
    frequency_hz: float | None
    confidence: float
    region: Region | None
    """Around what moves with it. A signal has none."""


@dataclass(frozen=True)
class Point:
    """A place in the mean picture. Its motion is None if it cannot be followed, as on a rotor."""

    x: float
    y: float
    travel_px: float | None
    """From end to end, along its main direction."""
    direction_deg: float | None
    """From −45 to 135: 0 is across, and 90 is down."""
    brightness_range: float
    """In the recording's own levels."""
    travel_mm: float | None = None


@dataclass(frozen=True)
class Waveform:
    """A point through the cycle. Each `_sd` is the standard deviation over cycles."""

    phase_deg: np.ndarray
    time_s: np.ndarray | None
    dx_px: np.ndarray
    dy_px: np.ndarray
    brightness: np.ndarray
    dx_px_sd: np.ndarray
    dy_px_sd: np.ndarray
    brightness_sd: np.ndarray
    dx_mm: np.ndarray | None = None
    dy_mm: np.ndarray | None = None
    dx_mm_sd: np.ndarray | None = None
    dy_mm_sd: np.ndarray | None = None


@dataclass(frozen=True)
class Comparison:
    """With a reference, at the place where the difference is clearest."""

    differs: bool
    rate_ratio: float
    """This recording's rate over the reference's."""
    distance: float
    """The root mean square difference of the two waveforms."""
    threshold: float
    unit: str
    """`px`; or `contrast` where nothing can be followed, and brightness is compared."""
    region: Region


@dataclass(frozen=True)
class Template(Tally, Rhythm, Ingredients):
    frames: Any
    """One cycle from phase zero, in the form that the footage or the signal was given in."""
    phase_error_deg: float | None = None
    """For a rendered scene, the mean error against its true phase."""
    rhythms: list[ListedRhythm] = field(default_factory=list)
    """Each distinct rate, the strongest first."""
    rhythm: int = 1
    """Which of them was folded."""
    points: list[Point] = field(default_factory=list)
    waveforms: list[Waveform] = field(default_factory=list, repr=False)
    """One for each point."""
    comparison: Comparison | None = None
