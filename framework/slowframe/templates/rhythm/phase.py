"""The phase of an evenly sampled signal, as the default finds it on real footage."""

from dataclasses import dataclass

import numpy as np

from slowframe.templates.rhythm.circle import Circle, CircleFinder
from slowframe.templates.rhythm.tracking import follow, refine, steadiest
from slowframe.templates.signals.filters import (
    local_correlation,
    pooled,
    principal_components,
    runs,
    smoothed,
    without_drift,
)
from slowframe.templates.signals.fourier import TURN, basis, fit_series

LEAST_CYCLES = 1.9  # two, less what the ends of a stretch are uncertain by
_SAMPLES_PER_CYCLE = 24  # longer cycles are pooled to between this and twice this
_COMPONENTS = 64  # the rest of a picture's variance is mostly noise
_BLOCK_CYCLES, _LEAST_BLOCK = 6, 72  # enough windows to close a loop, and too few to drift
_BRIDGED_CYCLES = 1.7  # a skipped beat is one cycle long, and a pause is longer
_LEAST_CORRELATION = 0.2  # under this, no stretch is worth a first guess
_SMOOTHINGS = (0, 1 / 24, 1 / 14, 1 / 9)  # of the period; the last keeps most of the fundamental


@dataclass(frozen=True)
class Track:
    """Unwrapped phase for each sample, NaN where nothing repeats."""

    phase_rad: np.ndarray
    regular: np.ndarray
    """False where the phase only bridges a lapse, such as a skipped beat."""
    confidence: float
    """The correlation of the signal with itself one cycle on."""
    circle: Circle | None = None

    @property
    def period(self) -> float:
        steps = np.diff(self.phase_rad)[self.regular[1:] & self.regular[:-1]]
        return float(TURN / steps.mean())

    @property
    def coverage(self) -> float:
        return float(np.isfinite(self.phase_rad).mean())

    @property
    def repeating_share(self) -> float:
        """Of the whole signal, how much these phases make repeat."""
        return float(self.regular.mean() * self.confidence)

    @property
    def cycles(self) -> float:
        """Each stretch's last sample counts for its share of time too."""
        stretches = runs(np.isfinite(self.phase_rad))
        turns = np.nansum(np.diff(self.phase_rad)) / TURN
        return float(turns + len(stretches) / self.period)


def pooling_factor(period: float) -> int:
    """How many samples to pool into one, so that a long cycle costs no more than a short one."""
    return max(1, int(period / _SAMPLES_PER_CYCLE))


def find_phases(
    signal: np.ndarray, present: np.ndarray, period: float, find_circle: CircleFinder, windows: bool
) -> Track | None:
    """The Laplacian gives the phase where the signal clearly repeats; tracking carries it on."""
    factor = pooling_factor(period)
    period, seen = period / factor, pooled(present[:, None] * 1.0, factor)[:, 0] > 0.4
    wide = without_drift(pooled(signal, factor), period)
    seeds = _clear_stretches(wide, period)
    if not seeds:
        return None
    compact = principal_components(wide * _repeating_share(wide, seeds, period), _COMPONENTS)
    quiet = _denoised(compact, period)
    phase, circle = _first_phases(quiet, seeds, period, find_circle, windows)
    for _ in range(2):
        if (np.isfinite(phase) & seen).sum() < period:
            return None
        phase = _without_scraps(follow(quiet, phase, seen, period))
        if (np.isfinite(phase) & seen).sum() < period:
            return None
        phase = refine(compact, phase, seen, period)
    confidence = cycle_correlation(wide, phase, seen, period)
    phase = _at_full_rate(steadiest(compact, phase, seen, period), factor, len(signal))
    return Track(_bridged(phase, period * factor), np.isfinite(phase), confidence, circle)


def at_a_steady_rate(signal: np.ndarray, present: np.ndarray, period: float) -> Track:
    """For a rhythm too doubtful to track, since a free phase would follow the noise."""
    phase = TURN * np.arange(len(signal)) / period
    confidence = cycle_correlation(without_drift(signal, period), phase, present, period)
    return Track(phase, np.ones(len(signal), bool), confidence)


def _denoised(signal: np.ndarray, period: float) -> np.ndarray:
    """Smoothed just as far as that makes its changes from sample to sample repeat better."""
    options = [smoothed(signal, share * period) if share else signal for share in _SMOOTHINGS]
    lag, whole = round(period), np.zeros(1, int)
    curves = [local_correlation(np.diff(o, axis=0), lag + 2, len(signal), whole) for o in options]
    repeats = np.array([curve[0, lag - 1 :].max() for curve in curves])
    return options[int(np.argmax(repeats >= repeats.max() - 0.12 * abs(repeats.max())))]


def _clear_stretches(signal: np.ndarray, period: float) -> list[slice]:
    lags = np.arange(int(0.8 * period), int(np.ceil(1.25 * period)) + 1)
    window = round(max(1.5 * period, 12))
    curves = local_correlation(signal, lags[-1], window, np.arange(len(signal)))
    clarity = curves[:, lags[lags < 0.6 * len(signal)]].max(axis=1, initial=0)
    stretches = runs(clarity > max(_LEAST_CORRELATION, 0.6 * clarity.max()))
    margin = round(period / 2)
    chosen = np.zeros(len(signal), bool)
    for part in stretches:
        if part.stop - part.start >= 0.8 * period:
            chosen[max(part.start - margin, 0) : part.stop + margin] = True
    return [part for part in runs(chosen) if part.stop - part.start >= max(1.5 * period, 6)]


def _repeating_share(signal: np.ndarray, seeds: list[slice], period: float) -> np.ndarray:
    """A weight for each channel: how like itself it is a period later."""
    lag = round(period)
    early = np.vstack([signal[part][:-lag] for part in seeds])
    late = np.vstack([signal[part][lag:] for part in seeds])
    energy = np.einsum("nd,nd->d", early, early) + np.einsum("nd,nd->d", late, late)
    return np.clip(2 * np.einsum("nd,nd->d", early, late) / (energy + 1e-30), 0.1, 1)


def _first_phases(
    signal: np.ndarray, seeds: list[slice], period: float, find_circle: CircleFinder, windows: bool
) -> tuple[np.ndarray, Circle | None]:
    """Blocks of a few cycles keep time linear and drift small. Each is turned to fit the rest."""
    phase, first = np.full(len(signal), np.nan), None
    series = np.zeros((0, 0))
    length = max(_LEAST_BLOCK, round(_BLOCK_CYCLES * period))
    for seed in sorted(seeds, key=lambda part: part.start - part.stop):
        indices = np.arange(seed.start, seed.stop)
        for block in np.array_split(indices, max(1, round(len(indices) / length))):
            window = max(2, round(min(period + 1, len(block) - 1.4 * period))) if windows else 1
            if (circle := find_circle(signal[block], window, period, first)) is None:
                continue
            first = first or circle
            centres = np.arange(len(circle.phase_rad)) + (window - 1) / 2
            smooth = _smoothed_phase(circle.phase_rad, period)
            found = _extended(centres, smooth, np.arange(len(block)))
            if not 0.6 < np.diff(found).mean() * period / TURN < 1.6:
                found = TURN * block / period  # few windows may circle with a harmonic
            own = fit_series(signal[block], found, 2, ridge=1)
            if series.size:
                turns = np.linspace(0, TURN, 72, endpoint=False)
                fits = [np.vdot(basis(found + turn, 2) @ series, signal[block]) for turn in turns]
                found += turns[np.argmax(fits)]
                own = (series + fit_series(signal[block], found, 2, ridge=1)) / 2
            phase[block], series = found, own
    return phase, first


def _smoothed_phase(phase_rad: np.ndarray, period: float) -> np.ndarray:
    trend = np.linspace(phase_rad[0], phase_rad[-1], len(phase_rad))
    return trend + smoothed(phase_rad - trend, period / 4)


def _extended(times: np.ndarray, phase_rad: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Linear interpolation, which goes on at the mean rate beyond the ends."""
    rate = (phase_rad[-1] - phase_rad[0]) / max(times[-1] - times[0], 1e-9)
    return np.interp(wanted, times, phase_rad - rate * times) + rate * wanted


def _without_scraps(phase_rad: np.ndarray) -> np.ndarray:
    for part in runs(np.isfinite(phase_rad)):
        if phase_rad[part.stop - 1] - phase_rad[part.start] < 0.7 * TURN:
            phase_rad[part] = np.nan
    return phase_rad


def cycle_correlation(
    signal: np.ndarray, phase_rad: np.ndarray, seen: np.ndarray, period: float
) -> float:
    """Of each sample with the one nearest its phase among the cycles around it."""
    known = np.flatnonzero(np.isfinite(phase_rad) & seen)
    turns = _unbroken(phase_rad)[known] / TURN
    spans = np.array([1, -1, 2, -2, 3, -3] if period < 12 else [1, -1])
    wanted = turns + spans[:, None]
    nearest = np.rint(np.interp(wanted, turns, np.arange(len(turns)))).astype(int)
    miss = np.abs(turns[nearest] - wanted) + 0.01 * np.abs(spans)[:, None]
    best = miss.argmin(axis=0)
    paired = miss[best, np.arange(len(turns))] < 0.6 / period + 0.04
    if paired.sum() < 3:
        return 0.0
    own = signal[known[paired]]
    other = signal[known[nearest[best, np.arange(len(turns))][paired]]]
    products, energy = np.einsum("nd,nd->n", own, other), np.einsum("nd,nd->n", own, own)
    energy = (energy + np.einsum("nd,nd->n", other, other)) / 2
    loudness = smoothed(energy, period) + 1e-30  # each cycle counts alike
    return float((products / loudness).sum() / ((energy / loudness).sum() + 1e-30))


def _unbroken(phase_rad: np.ndarray) -> np.ndarray:
    """Whole turns added to each stretch, so that it begins within a turn of the last one's end."""
    joined, reached = phase_rad.copy(), None
    for part in runs(np.isfinite(phase_rad)):
        if reached is not None:
            joined[part] += TURN * np.ceil((reached - joined[part.start] - 0.15) / TURN)
            joined[part] = np.maximum(joined[part], reached)
        reached = joined[part.stop - 1]
    return joined


def _bridged(phase_rad: np.ndarray, period: float) -> np.ndarray:
    """A short lapse belongs to its cycle, which then stands out as unusual. A pause does not."""
    joined = _unbroken(phase_rad)
    for gap in runs(np.isnan(joined)):
        length = gap.stop - gap.start
        if gap.start > 0 and gap.stop < len(joined) and length <= _BRIDGED_CYCLES * period:
            joined[gap] = np.linspace(joined[gap.start - 1], joined[gap.stop], length + 2)[1:-1]
    return joined


def _at_full_rate(phase_rad: np.ndarray, factor: int, length: int) -> np.ndarray:
    full = np.full(length, np.nan)
    for part in runs(np.isfinite(phase_rad)):
        times = np.arange(part.start, part.stop) * factor + (factor - 1) / 2
        stop = length if part.stop == len(phase_rad) else part.stop * factor
        wanted = np.arange(part.start * factor, stop)
        full[wanted] = _extended(times, phase_rad[part], wanted)
    return full
