"""The map between the output's time and the source's, which picture and sound both follow."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

_EASE_S = Fraction(1, 4)  # long enough to look smooth, and short enough to leave a ramp its middle
_EASE_STEPS = 32  # straight pieces in an ease; the change between two cannot be seen or heard


@dataclass(frozen=True)
class Ramp:
    start_s: Fraction
    end_s: Fraction
    factor: Fraction


class TimeMap:
    """Piecewise linear and exact. Time runs `slow` times longer, and a ramp's factor times that.

    Within a ramp the factor rises from 1 along a smoothstep, holds, and falls again. Each ease
    takes a quarter of the stretch, or a quarter of a second if that is less. Ramps do not overlap.
    """

    def __init__(self, slow: Fraction, ramps: Sequence[Ramp] = ()) -> None:
        ordered = sorted(ramps, key=lambda ramp: ramp.start_s)
        pieces = [piece for ramp in ordered for piece in _pieces(ramp)]
        begun = [factor for start, factor in pieces if start <= 0]
        factor_at_zero = begun[-1] if begun else Fraction(1)
        pieces = [(Fraction(0), factor_at_zero), *(piece for piece in pieces if piece[0] > 0)]
        self._source_s = [start for start, _ in pieces]
        self._factors = [slow * factor for _, factor in pieces]
        self._output_s = [Fraction(0)]
        for (start, end), factor in zip(pairwise(self._source_s), self._factors):
            self._output_s.append(self._output_s[-1] + (end - start) * factor)

    def is_uniform(self, factor: Fraction) -> bool:
        """Whether all of time runs this many times longer."""
        return set(self._factors) == {factor}

    def source_time(self, output_s: Fraction) -> Fraction:
        piece = bisect_right(self._output_s, output_s) - 1
        return self._source_s[piece] + (output_s - self._output_s[piece]) / self._factors[piece]

    def output_time(self, source_s: Fraction) -> Fraction:
        piece = bisect_right(self._source_s, source_s) - 1
        return self._output_s[piece] + (source_s - self._source_s[piece]) * self._factors[piece]


def _pieces(ramp: Ramp) -> list[tuple[Fraction, Fraction]]:
    """(source time, factor from then on) through a ramp."""
    ease_s = min(_EASE_S, (ramp.end_s - ramp.start_s) / 4)
    step_s = ease_s / _EASE_STEPS
    middles = [Fraction(2 * step + 1, 2 * _EASE_STEPS) for step in range(_EASE_STEPS)]
    rising = [1 + (ramp.factor - 1) * x * x * (3 - 2 * x) for x in middles]
    return [
        *((ramp.start_s + step * step_s, factor) for step, factor in enumerate(rising)),
        (ramp.start_s + ease_s, ramp.factor),
        *(
            (ramp.end_s - ease_s + step * step_s, factor)
            for step, factor in enumerate(rising[::-1])
        ),
        (ramp.end_s, Fraction(1)),
    ]
