"""A signal as a function of its phase: a Fourier series, fitted by least squares."""

from collections.abc import Iterator

import numpy as np

TURN = 2 * np.pi
_CHUNK_CYCLES, _REACH_CYCLES = 2, 3  # a series is fitted to eight cycles, and serves the middle two
_LEAST_CHUNK, _MOST_CHUNKS = 24, 400  # each chunk has a fixed cost


def basis(phase_rad: np.ndarray, harmonics: int, slope: bool = False) -> np.ndarray:
    """Columns 1, cos θ, sin θ, cos 2θ, …, or their derivatives."""
    waves = np.empty((harmonics + 1, len(phase_rad)), np.complex64)
    waves[0], waves[1] = 1j * (not slope), np.exp(1j * phase_rad)
    for order in range(2, harmonics + 1):  # powers cost far less than sines
        np.multiply(waves[order - 1], waves[1], out=waves[order])
    if slope:
        waves[1:] *= 1j * np.arange(1, harmonics + 1, dtype=np.float32)[:, None]
    return np.ascontiguousarray(waves.T).view(np.float32)[:, 1:]


def harmonics_for(phase_rad: np.ndarray, most: int) -> int:
    """As many as the samples' number, and the widest gap between their phases, can pin down."""
    ordered = np.sort(phase_rad % TURN)
    gap = np.diff(ordered, append=ordered[0] + TURN).max()
    return int(np.clip(min(0.97 * np.pi / gap, len(phase_rad) / 7), 1, most))


def unaliased(phase_rad: np.ndarray, most: int) -> int:
    """As `harmonics_for`, but under half the sampling rate. One above may mimic another rhythm."""
    known = np.isfinite(phase_rad)
    seen = int(np.clip(np.pi / np.nanmean(np.diff(phase_rad)), 1, most))
    return harmonics_for(phase_rad[known], seen)


def fit_series(
    signal: np.ndarray, phase_rad: np.ndarray, harmonics: int, ridge: float = 1e-3
) -> np.ndarray:
    """Coefficients of shape (2 · harmonics + 1, D)."""
    design = basis(phase_rad, harmonics)
    normal = design.T @ design + ridge * np.eye(design.shape[1], dtype=np.float32)
    return np.linalg.inv(normal) @ (design.T @ signal)


def local_series(
    signal: np.ndarray, phase_rad: np.ndarray, known: np.ndarray, period: float, harmonics: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Coefficients for each few cycles, fitted to the `known` samples near them.

    They follow slow change, and lean on the whole clip's series where samples are few.
    """
    whole = fit_series(signal[known], phase_rad[known], harmonics)
    chunk = max(_LEAST_CHUNK, round(_CHUNK_CYCLES * period), len(signal) // _MOST_CHUNKS)
    reach = max(round(_REACH_CYCLES * period), 3 * harmonics)
    for start in range(0, len(signal), chunk):
        first = max(start - reach, 0)
        near = first + np.flatnonzero(known[first : start + chunk + reach])
        rest = signal[near] - basis(phase_rad[near], harmonics) @ whole
        change = fit_series(rest, phase_rad[near], harmonics, ridge=0.2 * max(period, 12))
        yield slice(start, start + chunk), whole + change


def harmonics_above_noise(signal: np.ndarray, phase_rad: np.ndarray, most: int) -> int:
    """Up to the last that chance would seldom give. Any more would only fit the noise."""
    series = fit_series(signal, phase_rad, most)
    error = np.square(signal - basis(phase_rad, most) @ series).sum()
    chance = 4 * error / len(signal) / max(len(signal) - len(series), 1)
    powers = np.square(series[1:]).reshape(most, -1).sum(axis=1)
    above = np.flatnonzero(powers > chance * (1 + 6 / min(signal.shape[1], 36) ** 0.5))
    return int(above[-1]) + 1 if len(above) else 1


def target_phases(count: int) -> np.ndarray:
    return TURN * np.arange(count) / count


def wrapped(angle_rad: np.ndarray) -> np.ndarray:
    """On [−π, π)."""
    return (angle_rad + np.pi) % TURN - np.pi
