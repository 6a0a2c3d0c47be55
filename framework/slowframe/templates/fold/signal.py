"""The template of a signal."""

import numpy as np

from slowframe.templates.fold.ballots import nearest_ballots
from slowframe.templates.measure import held_out
from slowframe.templates.signals.fourier import basis, fit_series, harmonics_for, target_phases
from slowframe.templates.signals.trend import without_trend

_MOST_HARMONICS = 30  # the votes' median adds whatever is sharper
_VOTES = 301  # numbers are cheap, so nearly every cycle may have its say


def signal_template(
    values: np.ndarray, phase_rad: np.ndarray, period: float, count: int
) -> tuple[np.ndarray, list[int], float]:
    """The cycle of (N, C) values, each frame's votes, and how much of other cycles it explains."""
    values, spare = without_trend(values, phase_rad), held_out.held_out_cycles(phase_rad)
    template, votes = _folded(values, held_out.without(phase_rad, spare), period, count)
    cycles = [(phase_rad[cycle], values[cycle]) for cycle in spare]
    explained = held_out.explained(dict(enumerate(template)), count, cycles)
    if not held_out.can_be_spared(phase_rad, spare):
        template, votes = _folded(values, phase_rad, period, count)
    return template, votes, explained


def _folded(
    values: np.ndarray, phase_rad: np.ndarray, period: float, count: int
) -> tuple[np.ndarray, list[int]]:
    """The median of the nearest samples, each first moved along the cycle's Fourier series.

    The series alone fills the phases that no sample is near, which get 0 votes.
    """
    known = np.isfinite(phase_rad)
    level = values[known].mean(axis=0)
    harmonics = harmonics_for(phase_rad[known], _MOST_HARMONICS)
    series = fit_series(values[known] - level, phase_rad[known], harmonics)
    template = level + basis(target_phases(count), harmonics) @ series
    votes = [0] * count
    for number, ballot in nearest_ballots(phase_rad, count, period, _VOTES).items():
        expected = level + basis(phase_rad[ballot.frames], harmonics) @ series
        template[number] += np.median(values[ballot.frames] - expected, axis=0)
        votes[number] = len(ballot.frames)
    return template, votes
