"""Checking a template against cycles that had no vote in it."""

from collections.abc import Mapping

import numpy as np

from slowframe.templates.signals.filters import resampled
from slowframe.templates.signals.fourier import TURN

_ONE_IN = 10  # so few cost the template next to nothing
_ENOUGH_CYCLES = 6  # with fewer, every cycle is needed to outvote a passer-by
_MOST_SAMPLES = 400  # more would no longer change the figure


def held_out_cycles(phase_rad: np.ndarray) -> list[np.ndarray]:
    """The samples of a few cycles, evenly spread over those that have a phase."""
    known = np.flatnonzero(np.isfinite(phase_rad))
    turns = np.fmax.accumulate(phase_rad[known] - phase_rad[known[0]]) / TURN
    # A cycle of a few samples cannot tell change from its own mean, so several are taken together.
    length = np.ceil(4 * turns[-1] / len(known))
    groups = np.split(known, np.flatnonzero(np.diff(turns // length)) + 1)
    whole = groups[:-1] if len(groups) > 2 else groups[:1]
    count = max(1, min(len(whole) // _ONE_IN, _MOST_SAMPLES * len(groups) // len(known)))
    return [whole[int((n + 0.5) * len(whole) / count)] for n in range(count)]


def can_be_spared(phase_rad: np.ndarray, cycles: list[np.ndarray]) -> bool:
    """If not, the template takes every cycle, and a second, small one is made for the check."""
    return bool(np.isfinite(phase_rad).sum() >= _ENOUGH_CYCLES * sum(map(len, cycles)))


def without(phase_rad: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
    rest = phase_rad.copy()
    rest[np.concatenate(cycles)] = np.nan
    return rest


def explained(
    template: Mapping[int, np.ndarray], count: int, cycles: list[tuple[np.ndarray, np.ndarray]]
) -> float:
    """1 − Σ(change − shown)² / Σ change², where change is a sample less its own cycle's mean.

    `template` holds some of `count` frames. Each cycle is its phases and its samples.
    """
    numbers = np.array(sorted(template))
    ring = np.stack([template[number] for number in [*numbers, numbers[0]]])
    ring = ring.reshape(len(ring), -1).astype(float)
    missed, total = 0.0, 1e-30
    for phase_rad, samples in cycles:
        frames = numbers[0] + (phase_rad / TURN * count - numbers[0]) % count
        places = np.interp(frames, [*numbers, numbers[0] + count], np.arange(len(ring)))
        shown, filmed = resampled(ring, places), samples.reshape(len(samples), -1)
        missed += (filmed - shown).var(axis=0).sum() * len(filmed)
        total += filmed.var(axis=0).sum() * len(filmed)
    return float(max(0, 1 - missed / total))
