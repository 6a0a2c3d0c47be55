"""What `template` finds."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.cycles import CycleStats


@dataclass(frozen=True)
class Rhythm:
    """The repeating motion's timing. Figures in seconds are None where real time is unknown."""

    confidence: float
    """From 0 to 1: how well the footage correlates with itself one cycle on."""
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
    cycle_stats: list[CycleStats]

    @property
    def periodic(self) -> bool:
        """Always true, since anything else raises `NotPeriodic`."""
        return True


@dataclass(frozen=True)
class Template(Rhythm):
    frames: np.ndarray
    """One cycle from phase zero: uint8 (M, H, W, 3) for video, (M,) or (M, C) for a signal."""
    votes: list[int]
    """For each of those, how many cycles voted."""
    filled: list[bool]
