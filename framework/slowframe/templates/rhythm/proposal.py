"""From one view to one period: the estimator proposes a few, and the test picks among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slowframe.templates.result import Rival
from slowframe.templates.rhythm.cause import Cause
from slowframe.templates.rhythm.phase import LEAST_CYCLES, Track
from slowframe.templates.rhythm.recipe import CircleRecipe
from slowframe.templates.rhythm.significance import LEAST_SCORE, SURE_SCORE, periodicity_score
from slowframe.templates.rhythm.stroboscope import apparent_period, fold_near, unexplained
from slowframe.templates.signals.channels import followers, signals_to_test
from slowframe.templates.signals.filters import without_drift
from slowframe.templates.signals.views import View, amplitude

_FAR_BETTER = 0.15  # of a signal's variance
_IN_TUNE = 0.03  # the estimator's periods are 2% apart


@dataclass(frozen=True, eq=False)
class Finding:
    """A period that was proposed in a view, and what became of it."""

    view: View
    """Narrowed to the channels that show it."""
    tested: np.ndarray
    one_of: float
    """The share of all chances of a false alarm that `tested` was given is one over this."""
    period: float
    score: float
    considered: list[Rival]
    track: Track | None = None
    cause: Cause = "subject"
    strength: float = 0

    @property
    def accepted(self) -> bool:
        return bool(self.track and self.track.cycles >= LEAST_CYCLES and self.score >= LEAST_SCORE)


@dataclass
class Proposer:
    parts: CircleRecipe
    present: np.ndarray
    rough_rate: float | None
    """From the user, in place of the estimator. It may be above the camera's rate."""

    @property
    def is_told(self) -> bool:
        """Whether the user gave the period, roughly or exactly."""
        return self.rough_rate is not None or getattr(self.parts.period, "exact", False)

    def __call__(self, view: View, is_taken: Callable[[float], bool]) -> Finding | None:
        """The first period that is convincing; else the first that passes; else the nearest."""
        if amplitude(view.signal, len(view.signal)) <= view.faintest:
            return None
        considered = [] if (rate := self.rough_rate) else self.parts.candidates(view.proposing)
        tried, longest = list[Finding](), len(view.signal) / (LEAST_CYCLES - 0.2)
        for period in [1 / rate] if rate else [rival.period_frames for rival in considered]:
            passed = (one.period for one in tried if one.score >= LEAST_SCORE)
            is_harmonic = any(times_into(period, longer, _IN_TUNE) for longer in passed)
            if period <= longest and not is_harmonic and not is_taken(period):
                tried.append(self._tested(view, period, considered))
                if tried[-1].score >= SURE_SCORE:
                    return self._undivided(tried[-1], view, tried, is_taken)
        if first := next((one for one in tried if one.score >= LEAST_SCORE), None):
            return self._undivided(first, view, tried, is_taken)
        return max(tried, key=lambda one: one.score, default=None)

    def _tested(self, view: View, period: float, considered: list[Rival]) -> Finding:
        """All channels together; and unless they are convincing, the clearest alone."""
        seen = apparent_period(view.compact, self.present, period) if self.rough_rate else period
        ways: list[Finding] = []
        for tested, one_of in signals_to_test(view.compact, view.peers, seen):
            score = periodicity_score(tested, seen, view.one_of * one_of)
            ways.append(Finding(view, tested, view.one_of * one_of, period, score, considered))
            if ways[0].score >= SURE_SCORE:
                break
        if (best := max(ways, key=lambda way: way.score)) is ways[0]:
            return best
        if best.score >= LEAST_SCORE and not self.is_told:
            own = self.parts.period(best.tested)  # other channels may have pulled it aside
            period = own if own and 0.8 < own / period < 1.25 else period
        narrowed = replace(view, signal=followers(view.signal, best.tested, seen))
        return replace(best, view=narrowed, period=period)

    def _undivided(
        self, finding: Finding, view: View, tried: list[Finding], is_taken: Callable[[float], bool]
    ) -> Finding:
        """A sharp cycle meets itself best at a multiple that is a whole number of frames.

        So a proposed period that divides this one replaces it, if it ranks or folds far better.
        It keeps the multiple's score where that is higher, since both show the same rhythm.
        """

        def misfit(period: float) -> float:
            track = fold_near(signal := finding.view.compact, self.present, period)
            steady = without_drift(signal, finding.period)
            return unexplained(steady, track.phase_rad, self.present) if track else 1

        ranked_higher = [one.period for one in tried[: tried.index(finding)]]
        for period in (rival.period_frames for rival in finding.considered):
            if times_into(period, finding.period, _IN_TUNE) < 2 or is_taken(period):
                continue
            if period in ranked_higher or misfit(period) < misfit(finding.period) - _FAR_BETTER:
                own = self._tested(view, period, finding.considered)
                return own if own.score > finding.score else replace(finding, period=period)
        return finding


def times_into(period: float, longer: float, within: float) -> int:
    """How many times one period goes into another, or 0 unless that is about 1, 2, 3, 4 or 5."""
    times = round(longer / period)
    return times if times <= 5 and abs(longer / period - times) < within * times else 0
