"""The frame rate that a list of timestamps really has."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from statistics import median_low

_WHOLE_RATES = (24, 25, 30, 48, 50, 60, 120, 240)
_COMMON_RATES = [*map(Fraction, _WHOLE_RATES), *(Fraction(r * 1000, 1001) for r in _WHOLE_RATES)]
_SAME_RATE = Fraction(1, 20)  # a rate further than this from the median interval's is another one
_FILM_FPS, _FIELDS_A_SECOND = Fraction(24000, 1001), Fraction(60000, 1001)
_TIMES_TO_JUDGE = 5000  # by then, 30 and 29.97 frames a second are five frames apart


def regularize(
    times_s: Sequence[Fraction], tick_s: Fraction, claimed_fps: Sequence[Fraction] = ()
) -> tuple[list[Fraction], Fraction]:
    """Times counted from the first, rid of the container's rounding, and their rate.

    Times within one tick of even come back exactly even. Otherwise the rate is that of the median
    interval, and times within a tick of its grid move onto it. Rates that the header claims are
    preferred where the timestamps cannot tell the difference.
    """
    times = [time - times_s[0] for time in times_s]
    interval = median_low(after - before for before, after in pairwise(times))
    # Where a tick is as long as a frame, being a tick late means that a frame was dropped.
    slack = tick_s if 2 * tick_s <= interval else Fraction(0)
    known = [rate for rate in (*claimed_fps, *_COMMON_RATES) if rate > 0]
    mean = (len(times) - 1) / times[-1]
    for rate in (*known, Fraction(max(1, round(mean))), mean):
        if all(abs(time - index / rate) <= slack for index, time in enumerate(times)):
            return [index / rate for index in range(len(times))], rate

    if _is_pulldown(times, tick_s):
        return [index / _FILM_FPS for index in range(len(times))], _FILM_FPS

    def on_grid(time: Fraction, rate: Fraction) -> Fraction | None:
        nearest = round(time * rate) / rate
        return nearest if abs(time - nearest) <= slack else None

    near = [rate for rate in known if abs(1 / rate - interval) <= min(slack, interval * _SAME_RATE)]
    rate = max(
        [*near, 1 / interval],
        key=lambda r: sum(on_grid(t, r) is not None for t in times[:_TIMES_TO_JUDGE]),
    )
    snapped = [on_grid(time, rate) or time for time in times]
    return (snapped if len(set(snapped)) == len(times) else times), rate


def _is_pulldown(times_s: Sequence[Fraction], tick_s: Fraction) -> bool:
    """Film on a DVD is stored whole, with times that show it for two and three fields in turn."""
    fields = [round(time * _FIELDS_A_SECOND) for time in times_s]
    steps = [after - before for before, after in pairwise(fields)]
    return (
        len(steps) > 4
        and all({a, b} == {2, 3} for a, b in pairwise(steps))
        and all(abs(t - f / _FIELDS_A_SECOND) <= tick_s for t, f in zip(times_s, fields))
    )


def clock_time(time_s: float | Fraction) -> str:
    """A time as `m:ss.ss`, which `start=` and `end=` take."""
    minutes, hundredths = divmod(int(max(time_s, 0) * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
