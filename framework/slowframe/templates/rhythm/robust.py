"""The default recipe: views are tried in turn until one shows a rhythm that passes the test."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from slowframe.contracts import Recording
from slowframe.run import Run
from slowframe.templates.result import Rival
from slowframe.templates.rhythm import recipe
from slowframe.templates.rhythm.nuisance import Nuisance, nuisance_at
from slowframe.templates.rhythm.pace import at_its_own_pace
from slowframe.templates.rhythm.phase import LEAST_CYCLES, Track, at_a_steady_rate, find_phases
from slowframe.templates.rhythm.recipe import CircleRecipe, ExplainedPhases, Refusal
from slowframe.templates.rhythm.significance import LEAST_SCORE, steady_score, tracked_score
from slowframe.templates.rhythm.stroboscope import fold_at
from slowframe.templates.signals.filters import on_even_grid
from slowframe.templates.signals.fourier import TURN
from slowframe.templates.signals.views import View, Views, amplitude

_SHORTEST_TRACKED, _SHORTEST_KNOWN_TRACKED = 3.2, 3.85
"""Frames. Faster motion is folded at a steady rate, and sooner so where the user gave that rate."""
_TRACKED_VIEWS = 2  # of a group, the best by their steady score; tracking is the costly step
_MOST_NUISANCES = 3  # a codec's, a lamp's, and what one pass leaves of either
_CONVINCING = 0.5  # a merit from which no later view is tried
_VISIBLE = 0.3  # a merit from which faint rhythms are not looked for
_SURE_SCORE = 10  # beyond it, a higher score only tells of a longer clip
_CLEARLY_BETTER = 0.9  # a plainer view is kept while it has this share of the best merit


@dataclass(frozen=True, eq=False)
class _Finding:
    view: View
    period: float
    score: float
    considered: list[Rival]
    track: Track | None = None

    @property
    def accepted(self) -> bool:
        return bool(self.track and self.track.cycles >= LEAST_CYCLES and self.score >= LEAST_SCORE)

    @property
    def merit(self) -> float:
        """By which accepted findings compare. Significance would only favour the longer."""
        assert self.track is not None
        return self.track.coverage * (self.track.confidence - self.view.handicap)


class _NuisanceFound(Exception):
    """The views have to be searched again, without it."""


class Robust(CircleRecipe):
    def __call__(self, recording: Recording, run: Run) -> ExplainedPhases:
        if len(recording.times) < recipe.LEAST_SAMPLES:
            raise recipe.too_short(len(recording.times))
        search = _Search(self, recording, Views(recording))
        best = search.best() or search.light_as_the_subject(run)
        forced = best is None
        if best is None:
            best = search.forced() if recording.force else None
            if best is None:
                raise search.refusal()
            run.note(
                f"This was folded at {best.period:.4g} frames only because of force=true. Its "
                f"periodicity score is {best.score:.1f}, and a rhythm takes {LEAST_SCORE}."
            )
        assert best.track is not None
        found = recipe.explained(best.track, best.view.signal, recording.times, best.considered)
        return replace(found, periodicity_score=best.score, forced=forced)


@dataclass
class _Search:
    parts: CircleRecipe
    recording: Recording
    views: Views
    findings: list[_Finding] = field(default_factory=list)
    set_aside: list[tuple[Nuisance, _Finding]] = field(default_factory=list)
    first_view: View | None = None
    moves: bool = False

    def __post_init__(self) -> None:
        self._present = on_even_grid(self.recording.times[:, None], self.recording.times)[1]

    def best(self) -> _Finding | None:
        while True:
            try:
                return self._best_of_all_views()
            except _NuisanceFound:
                self.views.suppress(self.set_aside[-1][0].period)
                self.findings = []

    def light_as_the_subject(self, run: Run) -> _Finding | None:
        """With nothing else to show, a slow or deep change of light may be what was filmed."""
        for nuisance, finding in self.set_aside:
            if nuisance.might_be_the_subject and (tracked := self._tracked(finding)).accepted:
                run.note(f"All that repeats is {nuisance.description}, which may be a lamp's.")
                return tracked
        return None

    def forced(self) -> _Finding | None:
        """The best period, however doubtful; in a still clip, one that the user gave."""
        tried = [*self.findings, *(finding for _, finding in self.set_aside)]
        if not tried and self.first_view:
            tried = self._at_best_period(self.first_view, longest=len(self.first_view.signal))
        if (best := max(tried, key=lambda finding: finding.score, default=None)) is None:
            return None
        if best.track and self._too_fast(best.period):
            return best
        return replace(best, track=at_a_steady_rate(best.view.signal, self._present, best.period))

    def refusal(self) -> Refusal:
        signal = self.first_view.signal if self.first_view else None
        tracked = [finding for finding in self.findings if finding.track]
        best = max(tracked, key=lambda finding: finding.score, default=None)
        if self.set_aside:
            only = self.set_aside[0][0].description
            return Refusal(f"all that repeats is {only}; force=true folds that", signal)
        if not self.moves:
            return Refusal(recipe.STILL, signal)
        if best is None or best.track is None:
            anyway = ", or add period=given period.frames=" if self.recording.force else ""
            return Refusal(recipe.NOTHING_TWICE + anyway, signal)
        if best.score >= LEAST_SCORE:
            reason = f"only {best.track.cycles:.1f} cycles, and two are needed"
        else:
            reason = (
                f"the best period, {best.period:.1f} frames, has a periodicity score of "
                f"{best.score:.1f}, and a rhythm takes {LEAST_SCORE}"
            )
        advice = f"{recipe.ADVICE}, or add force=true to fold it anyway"
        return Refusal(f"{reason}; {advice}", best.view.signal, best.track)

    def _best_of_all_views(self) -> _Finding | None:
        def contenders() -> list[_Finding]:
            """A view that barely passes may owe its merit to a phase that follows the noise."""
            accepted = [finding for finding in self.findings if finding.accepted]
            least = min(_SURE_SCORE, max((f.score for f in accepted), default=0) / 3)
            return [finding for finding in accepted if finding.score >= least]

        def best_merit() -> float:
            return max((finding.merit for finding in contenders()), default=-np.inf)

        for group in self.views.plain():
            self.first_view = self.first_view or group[0]
            if best_merit() < 1 - group[0].handicap:
                rough = [one for view in group for one in self._moving(view)]
                likeliest = sorted(rough, key=lambda finding: -finding.score)[:_TRACKED_VIEWS]
                self.findings += [self._tracked(one) for one in rough if one in likeliest]
            if best_merit() >= _CONVINCING:
                break
        for view in self.views.faint() if best_merit() < _VISIBLE else []:
            tracked = [self._tracked(one) for one in self._moving(view)]
            self.findings += tracked
            if any(finding.accepted for finding in tracked):
                break
        least = best_merit() - (1 - _CLEARLY_BETTER) * abs(best_merit())
        return next((finding for finding in contenders() if finding.merit >= least), None)

    def _moving(self, view: View) -> list[_Finding]:
        """The view at its best period, unless it stands still."""
        length = len(view.signal)
        if amplitude(view.signal, length) <= view.faintest:
            return []
        self.moves = True
        found = self._at_best_period(view, longest=length / (LEAST_CYCLES - 0.2))
        for finding in (one for one in found if one.score >= LEAST_SCORE):
            if nuisance := nuisance_at(finding.period, view.signal, self.recording):
                if len(self.set_aside) == _MOST_NUISANCES:
                    return []
                self.set_aside.append((nuisance, finding))
                raise _NuisanceFound
        return [
            f for f in found if amplitude(view.signal, min(f.period, length / 2)) > view.faintest
        ]

    def _at_best_period(self, view: View, longest: float) -> list[_Finding]:
        """The estimator's first period that passes the test at a steady rate, or else its first."""
        rate, findings = self.recording.rough_rate, []
        considered = [] if rate else self.parts.candidates(view.signal)
        for period in [1 / rate] if rate else [one.period_frames for one in considered]:
            if period <= longest:
                score = steady_score(_tested(view), max(period, 2), view.one_of)
                findings.append(_Finding(view, period, score, considered))
                if score >= LEAST_SCORE:
                    return findings[-1:]
        return findings[:1]

    def _tracked(self, finding: _Finding) -> _Finding:
        view, parts = finding.view, self.parts
        if self._too_fast(finding.period):
            if (track := fold_at(view.signal, self._present, 1 / finding.period)) is None:
                return finding
            turns = np.diff(track.phase_rad).mean() / TURN
            seen_period = 1 / max(abs(turns - round(turns)), 1e-9)
            score = steady_score(_tested(view), seen_period, view.one_of)
            return replace(finding, track=track, score=score)
        find = partial(find_phases, find_circle=parts.find_circle, windows=parts.window)
        track = find(view.signal, self._present, finding.period)
        paced = at_its_own_pace(view.signal, self._present, finding.period, find)
        if paced and (
            track is None or _CLEARLY_BETTER * paced.repeating_share > track.repeating_share
        ):
            track = paced
        if track is None:
            return finding
        score = tracked_score(_tested(view), track.phase_rad, view.one_of)
        if score >= LEAST_SCORE > finding.score and nuisance_at(
            track.period, view.signal, self.recording
        ):
            score = finding.score
        return replace(finding, track=track, score=max(finding.score, score))

    def _too_fast(self, period: float) -> bool:
        known = self.recording.rough_rate is not None
        return period < (_SHORTEST_KNOWN_TRACKED if known else _SHORTEST_TRACKED)


def _tested(view: View) -> np.ndarray:
    return view.signal if view.witness is None else view.witness
