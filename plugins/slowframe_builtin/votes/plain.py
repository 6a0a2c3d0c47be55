"""The paper's vote, the two that are simpler still, and what all the votes share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from slowframe.bounds import real
from slowframe.contracts import Cycles, Voted
from slowframe.errors import BadInput
from slowframe.run import Run
from slowframe.templates.fold.ballots import nearest_frames
from slowframe.templates.signals.filters import runs
from slowframe.templates.signals.fourier import TURN, target_phases
from slowframe.video.clip import Clip

_MOST_PASSES = 63  # more votes would no longer change a median
_NOISE_SAMPLES = 2000  # of each plane


class NoVote:
    phases_only = True

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        return iter(())


class Reorder:
    """The one frame nearest to each phase."""

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        for number, index in enumerate(nearest_frames(cycles.phase_rad, count)):
            yield Voted(number, cycles.clip[index].planes, 1)


@dataclass
class Median:
    """The median of each cycle's linear interpolation between its two frames around the phase."""

    limit: Annotated[float, real(0, 1)] | None

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        if not (passes := passing_times(cycles.phase_rad, count, self.limit)):
            raise BadInput("No vote is within vote_limit= of a real frame; raise it.")
        for number, times in passes.items():
            votes = []
            for time in times:
                before, after = cycles.clip[int(time)], cycles.clip[int(np.ceil(time))]
                share, pairs = float(time % 1), zip(before.planes, after.planes)
                votes.append([cv2.addWeighted(a, 1 - share, b, share, 0) for a, b in pairs])
            yield Voted(number, [median_of(planes) for planes in zip(*votes)], len(votes))


def passing_times(
    phase_rad: np.ndarray, count: int, limit_frames: float | None
) -> dict[int, np.ndarray]:
    """The paper's votes: the fractional frame at which each cycle passes each template phase.

    A vote counts only within `limit_frames` of a real frame. With None, the nearest always do.
    """
    rising = np.where(np.isfinite(phase_rad), np.fmax.accumulate(phase_rad), np.nan)
    ballots = {}
    for number, target in enumerate(target_phases(count)):
        passes = []
        for part in runs(np.isfinite(rising)):
            first, last = (rising[part][[0, -1]] - target) / TURN
            angles = target + TURN * np.arange(np.ceil(first), np.floor(last) + 1)
            passes.append(np.interp(angles, rising[part], np.arange(part.start, part.stop)))
        times = np.concatenate(passes)
        distance = np.abs(times - np.rint(times))
        limit = max(0.25, distance.min(initial=1) + 0.05) if limit_frames is None else limit_frames
        order = np.argsort(distance, kind="stable")
        if len(kept := order[distance[order] <= limit][:_MOST_PASSES]):
            ballots[number] = times[kept]
    return ballots


def median_of(planes: Sequence[np.ndarray]) -> np.ndarray:
    """By a sorting network of whole planes, which is many times faster than `np.median`."""
    ordered = list(planes)
    for step in range(len(ordered)):
        for i in range(step % 2, len(ordered) - 1, 2):
            a, b = ordered[i : i + 2]
            ordered[i : i + 2] = np.minimum(a, b), np.maximum(a, b)
    return cv2.addWeighted(
        ordered[(len(ordered) - 1) // 2], 0.5, ordered[len(ordered) // 2], 0.5, 0
    )


def level_of(clip: Clip) -> float:
    """One 8-bit level in the clip's own numbers: a 255th of the range that it uses."""
    low, high = clip.levels
    return clip.format.peak * (high - low) / 255


def noise_of(planes: Sequence[np.ndarray], median: np.ndarray) -> float:
    """The standard deviation of planes about their median, from a sample of the pixels."""
    step = max(1, round((median.size / _NOISE_SAMPLES) ** 0.5))
    sample = np.array([plane[::step, ::step] for plane in planes], float) - median[::step, ::step]
    return float(1.4826 * np.median(np.abs(sample)))
