"""What the spectrum tells better than whole lags: a tone in noise, and a short period from its
multiples."""

import numpy as np
from scipy import fft
from scipy.ndimage import percentile_filter

from slowframe.templates.signals.filters import band_passed, lagged_products, principal_components

_LONGEST = 36  # samples; whole lags are fine enough for longer periods
_SHORTEST_RIVAL, _LONGEST_RIVAL = 2.8, 16
_ORDERS = np.arange(1, 11)  # a comb's teeth
_DECAY = 0.93  # each tooth counts a little less than the last
_HOME_ADVANTAGE = 1.015  # a rival must beat the given period by more than rounding
_WINDOW_CYCLES, _BINS = 6, 4096  # lines stay narrow for this long, even where the pace wanders
_DETUNING = np.linspace(0.93, 1.07, 141)  # the error of a period that was read from whole lags
_LINE_OVER_NOISE = 15  # medians; white noise reaches this in one bin of 30,000
_LONE_SHARE, _LEAST_TONE_CYCLES = 0.95, 6  # a slower line cannot be told from drift
_SHORTEST_TONE, _LEAST_TONE_SAMPLES = 6, 150  # or folded harmonics would pass for the noise


def lone_line(signal: np.ndarray) -> float | None:
    """The period, if the signal is one tone in white noise. Short windows would drown in that."""
    compact = principal_components(signal - signal.mean(axis=0), 8)
    power = np.square(np.abs(fft.rfft(_tapered(compact), 4 * len(signal), axis=0))).sum(axis=1)
    lines = np.where(power > _LINE_OVER_NOISE * np.median(power), power, 0)
    slowest = 4 * _LEAST_TONE_CYCLES
    if not lines[slowest:].any():
        return None
    best = slowest + int(lines[slowest:].argmax())
    tone = lines[int(0.88 * best) - 4 : int(1.12 * best) + 5].sum()
    noisy = np.median(power) * len(power) > 0.1 * tone
    alone, period = tone > _LONE_SHARE * lines[best // 5 :].sum(), 4 * len(signal) / best
    long_enough = period >= _SHORTEST_TONE and len(signal) >= _LEAST_TONE_SAMPLES
    return period if noisy and alone and long_enough else None


def simplest_period(signal: np.ndarray, period: float, centres: np.ndarray) -> float:
    """Of `period`, its fractions and its double, the one whose lowest harmonics hold most energy.

    Harmonics above half the sampling rate count where they fold to, so a period of 4.5 beats the 9
    that it resembles. The spectrum is taken in short windows around `centres`.
    """
    rivals = [period / divisor for divisor in range(2, 8)] + [2 * period]
    rivals = [p for p in rivals if _SHORTEST_RIVAL <= p <= min(_LONGEST_RIVAL, len(signal) / 4)]
    if period > _LONGEST or not rivals:
        return period
    longest = max(period, *rivals)
    length = min(len(signal), max(60, round(_WINDOW_CYCLES * longest)))
    starts = np.unique(np.clip(centres - length // 2, 0, len(signal) - length).astype(int))
    spectra = [_lines(band_passed(signal[start : start + length], longest)) for start in starts]
    combs = [
        np.array([_best_comb(lines, p, length) for lines in spectra]) for p in (period, *rivals)
    ]
    scores = [comb[:, 0].sum() for comb in combs]
    scores[0] *= _HOME_ADVANTAGE
    return float(np.median(combs[int(np.argmax(scores))][:, 1]))


def _tapered(signal: np.ndarray) -> np.ndarray:
    """Under a Hann window whose zeros lie just outside the signal."""
    return signal * np.hanning(len(signal) + 2)[1:-1, None].astype(np.float32)


def _lines(signal: np.ndarray) -> np.ndarray:
    """The power spectrum of all channels, less its smooth background."""
    products = lagged_products(_tapered(signal), len(signal) - 1).sum(axis=0)
    power = 2 * np.fft.rfft(products, _BINS).real - products[0]
    coarse = percentile_filter(power[::16], 30, size=_BINS // 16 // 6, mode="mirror")
    return np.maximum(
        power - np.interp(np.arange(len(power)) / 16, np.arange(len(coarse)), coarse), 0
    )


def _best_comb(lines: np.ndarray, period: float, length: int) -> tuple[float, float]:
    """The score and period of the best comb near `period`. Teeth that coincide count once."""
    teeth = np.abs((np.outer(1 / (period * _DETUNING), _ORDERS) + 0.5) % 1 - 0.5)
    apart = np.abs(teeth[:, :, None] - teeth[:, None, :]) + np.triu(np.ones((len(_ORDERS),) * 2))
    distinct = np.minimum(apart.min(axis=2), teeth) * length > 1.8
    scores = (lines[np.rint(teeth * _BINS).astype(int)] * distinct) @ _DECAY**_ORDERS
    return float(scores.max()), float(period * _DETUNING[scores.argmax()])
