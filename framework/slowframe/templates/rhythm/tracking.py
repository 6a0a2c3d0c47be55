"""Aligning every sample with the cycle: where the motion runs, and its exact phase."""

import numpy as np
from scipy.optimize import minimize_scalar

from slowframe.templates.signals.filters import runs, smoothed, whittaker
from slowframe.templates.signals.fourier import (
    TURN,
    basis,
    fit_series,
    harmonics_above_noise,
    harmonics_for,
    local_series,
    target_phases,
)

_MOST_HARMONICS = 12  # a smoother cycle pulls a wrong phase in from further away
_JUDGING_HARMONICS = 40  # but only sharp detail tells a nearly right phase from the right one
_ROUNDS = 4  # of Gauss-Newton; the fifth changes a phase by under a tenth of a degree
_LEAST_AMPLITUDE = 0.25  # of the cycle's own; weaker motion counts as idle
_SILENT = 0.1  # of the loud cycles' amplitude; a ring-down has ended there, whatever still stirs
_SWITCH_CYCLES = 0.12  # the evidence that it takes to start or stop
_SLOWEST, _FASTEST = 0.35, 2.3  # times the usual pace, from one sample to the next
_OVERFIT = 5  # samples' worth of noise that each free bend of the phase explains


def follow(
    signal: np.ndarray, phase_rad: np.ndarray, present: np.ndarray, period: float
) -> np.ndarray:
    """A phase for each sample that moves as the cycle does, and NaN for the rest.

    `phase_rad` is a first guess on part of the signal, from which the cycle is learnt. The best
    path through phases and an idle state is found by Viterbi's algorithm. Changes from sample to
    sample are compared, so that a pause is plain from its first sample on.
    """
    known = np.isfinite(phase_rad) & present
    harmonics = harmonics_for(phase_rad[known], _MOST_HARMONICS)
    bins = int(np.clip(8 * period, 48, 256))
    grid, step_rad = target_phases(bins), TURN / period
    moves = np.vstack([np.zeros_like(signal[:1]), np.diff(signal, axis=0)])
    gain = np.zeros((len(signal), bins), np.float32)
    for part, series in local_series(signal, phase_rad, known, period, harmonics):
        expected = (basis(grid, harmonics) - basis(grid - step_rad, harmonics)) @ series
        energy = np.square(expected).sum(axis=1)
        match = moves[part] @ expected.T
        # More than the expected move earns no more, so one violent frame cannot buy a cycle.
        match = np.minimum(match, 1.5 * energy)
        gain[part] = (match - _LEAST_AMPLITUDE * energy) / (energy.mean() + 1e-30)
    gain[~(present & np.roll(present, 1))] = 0
    loudness = smoothed(np.square(moves).sum(axis=1), period / 2)
    gain[loudness < _SILENT**2 * np.percentile(loudness, 90)] = -_LEAST_AMPLITUDE
    gain[0] = 0
    states = _best_path(gain, bins / period, _SWITCH_CYCLES * max(period, 8))
    followed = np.full(len(signal), np.nan)
    for part in runs(states >= 0):
        advances = np.diff(states[part], prepend=0) % bins
        followed[part] = np.cumsum(advances) * TURN / bins
        if part.start > 0:  # the sample that the first move starts from
            followed[part.start - 1] = followed[part.start] - step_rad
            if part.start > 1:
                followed[part.start - 2] = np.nan
    return followed


def _best_path(gain: np.ndarray, usual_step: float, switch: float) -> np.ndarray:
    """The bin of each sample, or −1 where idle."""
    count, bins = gain.shape
    steps = np.arange(
        max(1, int(_SLOWEST * usual_step)), min(int(_FASTEST * usual_step) + 2, bins * 3 // 4)
    )
    cost = 0.6 * np.log(steps / usual_step)[:, None] ** 2
    origins = (np.arange(bins) - steps[:, None]) % bins
    came_from = np.zeros((count, bins + 1), np.int16)
    score, idle, columns = gain[0].astype(float), 0.0, np.arange(bins)
    for time in range(1, count):
        options = score[origins] - cost
        best = options.argmax(axis=0)
        running, leader = options[best, columns], int(score.argmax())
        came_from[time, :bins] = np.where(running >= idle - switch, origins[best, columns], -1)
        stopped = score[leader] - switch
        came_from[time, bins] = leader if stopped > idle else -1
        score = np.maximum(running, idle - switch) + gain[time]
        idle = max(idle, stopped)
    states = np.empty(count, int)
    states[-1] = score.argmax() if score.max() > idle else -1
    for time in range(count - 1, 0, -1):
        states[time - 1] = came_from[time, states[time]]
    return states


def refine(
    signal: np.ndarray, phase_rad: np.ndarray, present: np.ndarray, period: float
) -> np.ndarray:
    """Gauss-Newton steps of each phase towards the cycle's series, smoothed over a cycle or so.

    The smoothing also keeps phase proportional to time within a cycle.
    """
    phase_rad, stretches = phase_rad.copy(), runs(np.isfinite(phase_rad))
    known = np.isfinite(phase_rad) & present
    shift, weight = np.zeros(len(signal)), np.ones(len(signal))
    for round_ in range(_ROUNDS + 1):
        for part in stretches:
            wanted, weights = phase_rad[part] + shift[part], weight[part] * known[part]
            smooth = whittaker(wanted, weights, _cutoff(period))
            phase_rad[part] = np.maximum.accumulate(smooth)
        if round_ == _ROUNDS:
            break
        harmonics = harmonics_for(phase_rad[known], _MOST_HARMONICS)
        filled = np.nan_to_num(phase_rad)
        for part, series in local_series(signal, filled, known, period, harmonics):
            slope = basis(filled[part], harmonics, slope=True) @ series
            error = signal[part] - basis(filled[part], harmonics) @ series
            steepness = np.square(slope).sum(axis=1)
            weight[part] = steepness / (steepness.mean() + 1e-30) + 0.05
            damped = steepness + 0.05 * steepness.mean() + 1e-30
            shift[part] = (error * slope).sum(axis=1) / damped
        shift = np.clip(shift, -0.4, 0.4)
    return phase_rad


def steadiest(
    signal: np.ndarray, phase_rad: np.ndarray, present: np.ndarray, period: float
) -> np.ndarray:
    """The phase, a smoother one or a constant rate: whichever folds the signal best.

    A machine keeps its speed, and then every wiggle in the phase is an error that blurs the vote.
    """
    smoother, even = phase_rad.copy(), phase_rad.copy()
    for part in runs(np.isfinite(phase_rad)):
        time = np.arange(part.stop - part.start)
        smooth = whittaker(phase_rad[part], 1.0 * present[part], 3 * _cutoff(period))
        smoother[part] = np.maximum.accumulate(smooth)
        even[part] = np.polyval(np.polyfit(time, phase_rad[part], 1), time)
    # In heavy noise a tracked phase slips by whole turns, which the period's own rate cannot.
    nominal = np.where(np.isfinite(even), TURN * np.arange(len(even)) / period, np.nan)
    known = np.isfinite(phase_rad) & present

    def misfit(phase: np.ndarray, freedom: float) -> float:
        """Each wiggle that a phase is free to make explains a little by chance."""
        series = fit_series(signal[known], phase[known], harmonics)
        error = np.square(signal[known] - basis(phase[known], harmonics) @ series).sum()
        return float(error * (1 + _OVERFIT * freedom / _cutoff(period) / min(signal.shape[1], 8)))

    harmonics = min(harmonics_for(p[known], _JUDGING_HARMONICS) for p in (phase_rad, even))
    harmonics = harmonics_above_noise(signal[known], even[known], harmonics)
    tilt = np.linspace(-1, 1, len(even))
    search = {"bounds": (-0.03, 0.03) if harmonics > 8 else (-0.2, 0.2), "options": {"xatol": 1e-4}}
    even += tilt * minimize_scalar(lambda by: misfit(even + by * tilt, 0), **search).x
    options = ((even, 0), (nominal, 0), (smoother, 1 / 3), (phase_rad, 1))
    return min(options, key=lambda pair: misfit(*pair))[0]


def _cutoff(period: float) -> float:
    return 1.6 * max(period, 8)
