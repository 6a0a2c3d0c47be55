"""Undoing a conversion of frame rate that repeated frames in a fixed pattern."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby, pairwise

# Frames for which each picture is shown: 24 in 60, 25 in 60, 24 in 30 and 48 in 60, and 25 in 30.
_PATTERNS = ((2, 3), (2, 2, 3, 2, 3), (1, 1, 1, 2), (1, 1, 1, 1, 2))
_LEAST_CYCLES = 3


def evened(positions: Sequence[int], times_s: Sequence[Fraction]) -> list[Fraction]:
    """The times of the pictures that begin at `positions`, spread evenly where they keep a pattern.

    Such pictures were taken evenly, so the times at which they are shown would judder.
    """
    lengths, even_s = [b - a for a, b in pairwise(positions)], list(times_s)
    for pattern in _PATTERNS:
        period, first = len(pattern), 0
        turns = {pattern[k:] + pattern[:k] for k in range(period)}
        fitting = [tuple(lengths[i : i + period]) in turns for i in range(len(lengths))]
        for fits, group in groupby(fitting):
            starts = len(list(group))
            if fits and (count := starts - 1 + period) >= _LEAST_CYCLES * period:
                step_s = (times_s[first + count] - times_s[first]) / count
                even_s[first : first + count] = [times_s[first] + k * step_s for k in range(count)]
            first += starts
    return even_s
