"""Which frames vote for each frame of the template. Only phases are looked at here."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.signals.fourier import TURN, target_phases, wrapped

NEAREST_VOTES = 7  # their median outvotes three passers-by
_SAMPLED_FRAMES = 0.2  # a frame this near shows the phase, once it is moved there
_MOSTLY_SAMPLED = 0.8  # the few phases then left are not worth fitting a method to fill
_REACH_FRAMES = 0.6  # so that each cycle has a frame to offer
_LEAST_PERIOD = 8  # frames; faster motion goes too far in one frame to be moved that far


@dataclass(frozen=True)
class Ballot:
    """Real frames, at most one from each cycle, nearest in phase first."""

    frames: np.ndarray
    offsets_rad: np.ndarray
    """From each frame's phase to the wanted one."""


def nearest_ballots(
    phase_rad: np.ndarray, count: int, period: float, most_votes: int
) -> dict[int, Ballot]:
    """A ballot for each template frame whose phase was sampled. NaN frames do not vote.

    The nearest frames may all come from one stage of the clip, and with it a lingering passer-by.
    So the rest of a ballot is spread evenly over the other cycles.
    """
    usable = np.flatnonzero(np.isfinite(phase_rad))
    usable = usable[np.argsort(phase_rad[usable] % TURN, kind="stable")]
    ring = np.concatenate([phase_rad[usable] % TURN + turn for turn in (-TURN, 0, TURN)])
    frame_rad = TURN / max(period, _LEAST_PERIOD)
    reach_rad = max(np.pi / count, _REACH_FRAMES * frame_rad)
    ballots = {}
    for number, target in enumerate(target_phases(count)):
        within = np.arange(*np.searchsorted(ring, [target - reach_rad, target + reach_rad]))
        within = within[np.argsort(np.abs(target - ring[within]), kind="stable")]
        frames, offsets = usable[within % len(usable)], target - ring[within]
        if not len(frames):
            continue
        by_cycle = np.unique(np.rint((phase_rad[frames] - target) / TURN), return_index=True)[1]
        nearest = np.sort(by_cycle)[:NEAREST_VOTES]
        others = by_cycle[by_cycle > nearest[-1]]
        if (room := min(most_votes - len(nearest), len(others))) > 0:
            others = np.minimum.reduceat(others, np.arange(room) * len(others) // room)
        chosen = np.concatenate([nearest, np.sort(others)])[:most_votes]
        ballots[number] = Ballot(frames[chosen], offsets[chosen])
    near_rad = max(np.pi / count, _SAMPLED_FRAMES * frame_rad)
    sampled = {n: ballot for n, ballot in ballots.items() if abs(ballot.offsets_rad[0]) <= near_rad}
    return ballots if len(sampled) >= _MOSTLY_SAMPLED * count else sampled


def nearest_frames(phase_rad: np.ndarray, count: int) -> list[int]:
    """Plain reordering: the one frame nearest to each template phase."""
    return [
        int(np.nanargmin(np.abs(wrapped(target - phase_rad)))) for target in target_phases(count)
    ]
