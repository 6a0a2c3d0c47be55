"""Each cycle's start, duration and distance from the template, and which are unusual."""

import numpy as np
from scipy.ndimage import median_filter

from slowframe.templates.result import CycleStats
from slowframe.templates.signals.filters import runs
from slowframe.templates.signals.fourier import TURN, basis, harmonics_for, local_series

_HARMONICS = 20  # so that a sharp edge of the cycle itself is no departure
_DEVIATIONS = 4.5  # robust standard deviations; chance gives one in about 100,000 cycles
_LEAST_EXTRA_DISTANCE, _LEAST_EXTRA_SHARE = 0.1, 0.4  # or a very even machine would flag trifles
_LEAST_EXTRA_AT_AN_END = 0.5  # there the phase is least sure, and the motion may start or stop
_LEAST_DURATION_SHARE = 0.22  # a person's pace wanders by less
_NEIGHBOURS = 9  # cycles; a slow change of pace or shape is not unusual


def departures(
    signal: np.ndarray, phase_rad: np.ndarray, steady: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's and each channel's mean square departure from the cycles around it.

    Both are in units of the cycle's own variance. The cycle is fitted twice, the second time
    without the worst samples, so a fault does not spread to its neighbours.
    """
    filled, phased = np.nan_to_num(phase_rad), np.isfinite(phase_rad)
    known, by_sample = phased & steady, np.zeros(len(signal))
    for _ in range(2):
        harmonics = harmonics_for(phase_rad[known], _HARMONICS)
        by_channel, variances = np.zeros(signal.shape[1]), []
        for part, series in local_series(signal, filled, known, max(period, 4), harmonics):
            squares = np.square(signal[part] - basis(filled[part], harmonics) @ series)
            by_sample[part] = squares.mean(axis=1)
            by_channel += squares[phased[part]].sum(axis=0) / phased.sum()
            variances.append(np.square(series[1:]).sum(axis=0).mean() / 2)
        known = known & (by_sample <= 3 * np.percentile(by_sample[known], 80))
    variance = np.median(variances) + 1e-30
    return by_sample / variance, by_channel / variance


def measure_cycles(
    phase_rad: np.ndarray, times: np.ndarray, squares: np.ndarray, fps: float | None
) -> list[CycleStats]:
    """`squares` is each sample's departure. Cycles that no sample falls in are left out."""
    rows = []
    for part in runs(np.isfinite(phase_rad)):
        turns, when = np.maximum.accumulate(phase_rad[part]) / TURN, times[part]
        for number in np.unique(np.floor(turns)):
            first, last = max(number, turns[0]), min(number + 1, turns[-1])
            if last - first >= 0.5:
                start, end = np.interp([first, last], turns, when)
                inside = slice(*np.searchsorted(turns, [number, number + 1]))
                distance = np.sqrt(squares[part][inside].mean())
                outermost = first - turns[0] < 0.5 or turns[-1] - last < 0.5
                duration = (end - start) / (last - first)
                rows.append((start, duration, distance, last - first == 1, outermost))
    if not rows:
        return []
    _, durations, distances, _, at_an_end = np.array(rows).T
    late = _excess(np.log(durations), two_sided=True) > np.log1p(_LEAST_DURATION_SHARE)
    floor = max(_LEAST_EXTRA_DISTANCE, _LEAST_EXTRA_SHARE * np.median(distances))
    unlike = _excess(distances, two_sided=False) > np.maximum(
        floor, _LEAST_EXTRA_AT_AN_END * at_an_end
    )
    reasons = [
        " and ".join(["duration"] * int(a) + ["distance"] * int(b)) for a, b in zip(late, unlike)
    ]
    return [
        CycleStats(
            cycle=number,
            start_frame=float(start),
            start_s=float(start / fps) if fps else None,
            duration_frames=float(duration),
            duration_s=float(duration / fps) if fps else None,
            distance=float(distance),
            complete=bool(complete),
            unusual=bool(why),
            reason=why,
        )
        for number, ((start, duration, distance, complete, _), why) in enumerate(
            zip(rows, reasons), 1
        )
    ]


def _excess(values: np.ndarray, two_sided: bool) -> np.ndarray:
    """How far each value lies beyond its neighbours' median, or 0 within their robust spread."""
    if len(values) < 4:
        return np.zeros(len(values))
    usual = (
        median_filter(values, _NEIGHBOURS, mode="mirror")
        if len(values) > _NEIGHBOURS
        else np.median(values)
    )
    excess = np.abs(values - usual) if two_sided else values - usual
    spread = 1.4826 * np.median(np.abs(values - usual))
    return np.where(excess > _DEVIATIONS * spread, excess, 0)
