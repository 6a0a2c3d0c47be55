"""Slow change, read from means over whole cycles, which hold nothing of the cycle itself."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.ndimage import median_filter

from slowframe.templates.signals.filters import runs
from slowframe.templates.signals.fourier import TURN

_LEAST_SAMPLES = 8  # in a segment; a mean of fewer keeps too much of a sharp cycle
_NEIGHBOURS = 5  # a median over this many segments ignores a fault that touches two


@dataclass(frozen=True)
class Segments:
    """Stretches of a few whole cycles each, which together cover the samples that have a phase."""

    weights: sparse.csr_array
    """(S, N): each row takes one segment's mean."""

    @classmethod
    def of(cls, phase_rad: np.ndarray, most: float = np.inf) -> "Segments":
        # Whole turns between samples cannot be seen, so under a stroboscope the beat is the cycle.
        parts = [part for part in runs(np.isfinite(phase_rad)) if part.stop - part.start > 2]
        stretches = [np.abs(np.unwrap(phase_rad[p]) - phase_rad[p.start]) / TURN for p in parts]
        cycles = sum(turns[-1] for turns in stretches) + 1e-9
        period = max(sum(map(len, stretches)), 1) / cycles
        wanted = np.ceil(max(_LEAST_SAMPLES / period, cycles / most))
        weights, samples, starts = [np.zeros(0)], [np.zeros(0, int)], [0]
        for part, turns in zip(parts, stretches):
            padded = np.pad(np.maximum.accumulate(turns), 1, "reflect", reflect_type="odd")
            edges = (padded[1:] + padded[:-1]) / 2
            if (length := min(wanted, np.floor(span := edges[-1] - edges[0]))) < 1:
                continue
            for start in np.linspace(edges[0], edges[-1] - length, round(span / length)):
                first, last = np.searchsorted(edges, [start, start + length - 1e-9], "right")
                weights.append(np.diff(edges[first - 1 : last + 1].clip(start, start + length)))
                weights[-1] /= length
                samples.append(part.start + first - 1 + np.arange(len(weights[-1])))
                starts.append(starts[-1] + len(weights[-1]))
        values = np.concatenate(weights, dtype=np.float32), np.concatenate(samples), starts
        return cls(sparse.csr_array(values, (len(starts) - 1, len(phase_rad))))

    def __len__(self) -> int:
        return int(self.weights.shape[0])

    def around(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sample: the earlier of its two segments, and its share of the way to the later.

        The share goes on for half a segment beyond the first and the last.
        """
        samples = np.arange(self.weights.shape[1])
        centres = self.weights @ samples.astype(float)
        before = (np.searchsorted(centres, samples) - 1).clip(0, len(self) - 2)
        share = (samples - centres[before]) / np.diff(centres)[before]
        return before, share.clip(-0.7, 1.7).astype(np.float32)


def without_trend(signal: np.ndarray, phase_rad: np.ndarray) -> np.ndarray:
    """An (N, D) signal as it would be if it had stayed at its usual level."""
    if len(segments := Segments.of(phase_rad)) < 2:
        return signal
    means = segments.weights @ signal
    if len(means) >= _NEIGHBOURS:
        reach = _NEIGHBOURS // 2
        padded = np.pad(means, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        means = median_filter(padded, (_NEIGHBOURS, 1))[reach:-reach]
    means -= np.median(means, axis=0)
    before, share = segments.around()
    return signal - means[before] - share[:, None] * np.diff(means, axis=0)[before]
