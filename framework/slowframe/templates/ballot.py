"""Which frames vote for each frame of the template. Only phases are looked at here."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.signals import runs

TURN = 2 * np.pi
MOST_VOTES, _ENOUGH_VOTES = 15, 7
_SAMPLED_FRAMES, _CLOSE_FRAMES = 0.2, 0.3
_MOST_PASSES = 63


def target_phases(count: int) -> np.ndarray:
    return TURN * np.arange(count) / count


def wrapped(angle_rad: np.ndarray) -> np.ndarray:
    """On [−π, π)."""
    return (angle_rad + np.pi) % TURN - np.pi


@dataclass(frozen=True)
class Ballot:
    """Real frames, at most one from each cycle, nearest in phase first."""

    frames: np.ndarray
    offsets_rad: np.ndarray
    """From each frame's phase to the wanted one."""


def nearest_ballots(phase_rad: np.ndarray, count: int, period: float) -> dict[int, Ballot]:
    """A ballot for each template frame whose phase was sampled. NaN frames do not vote.

    A phase counts as sampled when a frame is within half a template step, or a fifth of a frame.
    """
    usable = np.flatnonzero(np.isfinite(phase_rad))
    frame_rad = TURN / max(period, 8)
    ballots = {}
    for number, target in enumerate(target_phases(count)):
        offsets = wrapped(target - phase_rad[usable])
        order = np.argsort(np.abs(offsets), kind="stable")
        if abs(offsets[order[0]]) > max(np.pi / count, _SAMPLED_FRAMES * frame_rad):
            continue
        order = order[np.abs(offsets[order]) <= max(np.pi / count, 0.6 * frame_rad)]
        cycles = np.rint((phase_rad[usable[order]] - target) / TURN)
        order = order[np.sort(np.unique(cycles, return_index=True)[1])][:MOST_VOTES]
        close = (np.abs(offsets[order]) <= _CLOSE_FRAMES * frame_rad).sum()
        order = order[: max(close, _ENOUGH_VOTES)]
        ballots[number] = Ballot(usable[order], offsets[order])
    return ballots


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


def nearest_frames(phase_rad: np.ndarray, count: int) -> list[int]:
    """Plain reordering: the one frame nearest to each template phase."""
    return [
        int(np.nanargmin(np.abs(wrapped(target - phase_rad)))) for target in target_phases(count)
    ]
