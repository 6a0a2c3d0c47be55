"""Which frames vote for each frame of the template. Only phases are looked at here."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.signals.fourier import TURN, target_phases, wrapped

MOST_VOTES, _ENOUGH_VOTES = 15, 7
_SAMPLED_FRAMES, _CLOSE_FRAMES = 0.2, 0.3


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


def nearest_frames(phase_rad: np.ndarray, count: int) -> list[int]:
    """Plain reordering: the one frame nearest to each template phase."""
    return [
        int(np.nanargmin(np.abs(wrapped(target - phase_rad)))) for target in target_phases(count)
    ]
