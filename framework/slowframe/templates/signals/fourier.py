"""A signal as a function of its phase: a Fourier series, fitted by least squares."""

from collections.abc import Iterator

import numpy as np

TURN = 2 * np.pi
_CHUNK_CYCLES, _REACH_CYCLES, _LEAST_CHUNK = 2, 3, 24


def basis(phase_rad: np.ndarray, harmonics: int, slope: bool = False) -> np.ndarray:
    """Columns 1, cos θ, sin θ, cos 2θ, …, or their derivatives."""
    orders = np.arange(1, harmonics + 1)
    waves = np.exp(1j * np.outer(phase_rad, orders)) * (1j * orders if slope else 1)
    constant = np.full((len(phase_rad), 1), 0.0 if slope else 1.0)
    return np.hstack([constant, waves.view(float)]).astype(np.float32)


def harmonics_for(phase_rad: np.ndarray, most: int) -> int:
    """As many as the samples' number, and the widest gap between their phases, can pin down."""
    ordered = np.sort(phase_rad % (2 * np.pi))
    gap = np.diff(ordered, append=ordered[0] + 2 * np.pi).max()
    return int(np.clip(min(0.97 * np.pi / gap, len(phase_rad) / 7), 1, most))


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
    chunk, reach = max(_LEAST_CHUNK, round(_CHUNK_CYCLES * period)), round(_REACH_CYCLES * period)
    reach = max(reach, 3 * harmonics)
    for start in range(0, len(signal), chunk):
        first = max(start - reach, 0)
        near = first + np.flatnonzero(known[first : start + chunk + reach])
        rest = signal[near] - basis(phase_rad[near], harmonics) @ whole
        change = fit_series(rest, phase_rad[near], harmonics, ridge=0.2 * max(period, 12))
        yield slice(start, start + chunk), whole + change


def target_phases(count: int) -> np.ndarray:
    return TURN * np.arange(count) / count


def wrapped(angle_rad: np.ndarray) -> np.ndarray:
    """On [−π, π)."""
    return (angle_rad + np.pi) % TURN - np.pi
