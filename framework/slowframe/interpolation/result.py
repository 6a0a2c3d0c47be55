"""What `interpolate` did."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np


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
    resumed_at_frame: int = 0
    output: Path | None = None
    codec: str | None = None
    saved_fit: Path | None = None
    pixels: Any = None
    """The frames themselves, as an array or a tensor, where they were not written to a file."""
    preview: list[np.ndarray] | None = None
    """Small pictures of the source beside the result, for the report."""
