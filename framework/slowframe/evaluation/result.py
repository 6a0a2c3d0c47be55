"""What `evaluate` and `benchmark` found."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class FrameScore:
    sequence: str
    frame: int
    metrics: dict[str, float]


@dataclass(frozen=True, order=True)
class WorstFrame:
    psnr: float
    sequence: str
    frame: int
    picture: np.ndarray = field(compare=False, repr=False)
    """(3, h, w, 3) on [0, 1]: the truth, the restored frame and their absolute difference."""


@dataclass(frozen=True)
class Evaluation:
    method: str
    metrics: dict[str, float]
    """Each metric's mean over the held-out frames, and NaN if it is defined for none of them."""
    baseline: dict[str, float]
    """The same for a cross-fade."""
    frames: list[FrameScore] = field(repr=False)
    worst_frames: list[WorstFrame] = field(repr=False)
    layout: str | None = None
    """The kind of data set, if the input is one."""
    close_up: np.ndarray | None = field(default=None, repr=False)
    """(2, h, w, 3) on [0, 1]: the truth and its restoration, at a place that no method chooses."""


@dataclass(frozen=True)
class Benchmark:
    suite: str
    rows: list[dict[str, float | str]]
    """A table, whose columns are the suite's own."""
