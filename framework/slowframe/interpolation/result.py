"""What `interpolate` did."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from slowframe.interpolation.frame_log import FrameLog, FrameRecord


@dataclass(frozen=True)
class Interpolation:
    method: str
    input_frames: int
    frames: int
    fps: Fraction
    duration_s: Fraction
    cuts: list[int]
    """The input frames that begin a shot."""
    cuts_s: list[Fraction]
    repeats: list[int]
    """The input frames that repeated the one before, and were made anew."""
    log: FrameLog | None = None
    """Frames that are returned in memory have none."""
    doubtful: list[FrameRecord] = field(default_factory=list)
    """The made frames that are least likely to be true, the worst first."""
    resumed_at_frame: int = 0
    output: Path | None = None
    codec: str | None = None
    saved_fit: Path | None = None
    pixels: Any = None
    """The frames themselves, as an array or a tensor, where they were not written to a file."""
    preview: list[np.ndarray] | None = None
    """Small pictures of the source beside the result, for the report."""
    close_ups: dict[int, np.ndarray] = field(default_factory=dict)
    """Of the doubtful frames, by number."""
