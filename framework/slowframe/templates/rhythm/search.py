"""The one search for rhythms: find the clearest, take it out, and look again.

The views of `signals.views` are searched in turn, from the plainest to the faintest. The first is
the light of the whole scene, so that the lamps are mostly out before motion is looked for. In each:

1. `proposal`: the estimator proposes periods, and the test of `significance` picks one.
2. `stroboscope`, `cause`: folded at a steady rate, its footprint tells lamps, codec and subject.
3. `pace`, `phase`: a subject's phase is tracked.
4. `loop`: persistence decides whether half or twice the period is the true cycle.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slowframe.contracts import Recording
from slowframe.templates.rhythm.cause import Footprint
from slowframe.templates.rhythm.loop import one_loop
from slowframe.templates.rhythm.pace import at_its_own_pace
from slowframe.templates.rhythm.proposal import Finding, Proposer, times_into
from slowframe.templates.rhythm.recipe import CircleRecipe
from slowframe.templates.rhythm.significance import LEAST_SCORE, periodicity_score
from slowframe.templates.rhythm.stroboscope import fold_at, fold_near
from slowframe.templates.signals.views import SCENE_LIGHT, View, Views

_MOST_FINDINGS = 7  # the lamps, a codec's two patterns, and four rhythms
_SHORTEST_TRACKED, _SHORTEST_KNOWN_TRACKED = 3.2, 3.85
"""Frames. Faster motion is folded at a steady rate, and sooner so where the user gave that rate."""
_WORTH_TRACKING = -1.5  # a first rhythm with this score by the steady clock is tried by its own
_NEARLY_AS_GOOD = 0.1  # the plainer of two views is kept while it is within this share of the best
_SAME_RATE, _SAME_STEADY_RATE = 0.06, 0.015  # as shares of the lower of two rates
_HARMONICS = np.array([1 / 3, 1 / 2, *range(1, 7)])


class Search:
    def __init__(self, parts: CircleRecipe, multiples: list[float], recording: Recording) -> None:
        self.parts, self.recording, self.views = parts, recording, Views(recording)
        self._multiples, self._rate = multiples, recording.rough_rate
        self._propose = Proposer(parts, self.views.present, self._rate)
        self.found: list[Finding] = []
        self.missed: list[Finding] = []
        """The nearest misses, which failed the test or had too few cycles."""

    @property
    def subjects(self) -> list[Finding]:
        return [finding for finding in self.found if finding.cause == "subject"]

    @property
    def _lamps(self) -> list[float]:
        return [f.track.period for f in self.found if f.track and f.cause == "lamps"]

    def run(self) -> None:
        kinds = [kind for kind in self.views.kinds if kind != SCENE_LIGHT or not self._rate]
        waiting = list(kinds)
        while waiting and len(self.found) < _MOST_FINDINGS:
            if (finding := self._best_in(waiting[0])) is None or (track := finding.track) is None:
                del waiting[0]
                continue
            strength = self.views.strength(track.phase_rad, track.period)
            self.found.append(replace(finding, strength=strength))
            if finding.cause == "lamps":
                self.views.remove_lamp(track.phase_rad, waiting[0])
            elif finding.cause == "codec":
                self.views.remove_cadence(round(track.period))
                if not self.subjects:  # it may have hidden one from the plainer views
                    waiting = [kind for kind in kinds if kind != SCENE_LIGHT or kind in waiting]
            elif self._propose.is_told or not self.views.is_video:
                return
            else:
                footprint = Footprint.of(self.views.filmed, track.phase_rad)
                self.views.remove_subject(track.phase_rad, footprint.variance)

    def _best_in(self, kind: str) -> Finding | None:
        """Of the views of this kind, the rhythm that makes the most of its view repeat."""
        least = LEAST_SCORE if self.subjects or kind == SCENE_LIGHT else _WORTH_TRACKING
        merits = {}
        for view in self.views.of(kind):
            if (one := self._propose(view, partial(self._is_taken, view))) is None:
                continue
            one = self._folded(one) if one.score >= least else one
            if kind == SCENE_LIGHT:  # a subject shows better in the other views
                return one if one.accepted and one.cause != "subject" else None
            one = self._settled(self._tracked(one)) if one.track and one.cause == "subject" else one
            if not one.accepted:
                self.missed.append(one)
            elif one.track and not self._is_a_trace(one):
                merits[one] = one.track.repeating_share
        best = max(merits.values(), default=0)
        return next((f for f in merits if merits[f] >= best - _NEARLY_AS_GOOD * abs(best)), None)

    def _folded(self, finding: Finding) -> Finding:
        """At a steady rate, which is all that lamps and a codec have; and with its cause."""
        signal, present = finding.view.compact, self.views.present
        if self._rate:
            return replace(finding, track=fold_at(signal, present, self._rate))
        if (track := fold_near(signal, present, finding.period)) is None or not self.views.is_video:
            return replace(finding, track=track)
        footprint = Footprint.of(self.views.filmed, track.phase_rad)
        cause = footprint.cause(track.period, len(present), self.recording.key_frames is not None)
        if cause == "subject" and footprint.is_slight and self._is_a_lamps(track.period):
            cause = "lamps"  # what is left of them, in glints and shadows
        return replace(finding, track=track, cause=cause)

    def _tracked(self, finding: Finding) -> Finding:
        """With its own phase, by which it is tested again if it failed by the steady clock."""
        told = self._propose.is_told
        period = finding.track.period if finding.track and not told else finding.period
        if period < (_SHORTEST_KNOWN_TRACKED if self._rate else _SHORTEST_TRACKED):
            return finding
        track = at_its_own_pace(finding.view, self.views.present, period, self.parts, steady=told)
        if track and finding.score < LEAST_SCORE:
            score = periodicity_score(finding.tested, period, finding.one_of, track.phase_rad)
            finding = replace(finding, score=max(score, finding.score))
        return replace(finding, track=track)

    def _settled(self, finding: Finding) -> Finding:
        """At the multiple of its period that closes one loop."""
        if self._propose.is_told or not (track := finding.track) or not finding.accepted:
            return finding
        motion = self.views.motion_of(finding.view, track.phase_rad) if self._lamps else []
        signals = [finding.view.compact, *motion]
        multiple = one_loop(signals, track, self._lamps, self._multiples, self.parts.persistence)
        if multiple == 1:
            return finding
        other = self._tracked(self._folded(replace(finding, period=multiple * track.period)))
        return other if other.accepted and other.cause == "subject" else finding

    def _is_taken(self, view: View, period: float) -> bool:
        """Whether it is in tune with a subject; or is faint, and with the lamps or key frames."""
        if self._propose.is_told:
            return False
        taken, keys = [f.track.period for f in self.subjects if f.track], self.recording.key_frames
        within = max(_SAME_STEADY_RATE, 0.5 * period / len(view.signal))
        in_step = any(times_into(lamp, period, within) for lamp in self._lamps)
        if view.peers is not None and (in_step or self._is_a_lamps(period)):
            return True
        if view.peers is not None and keys is not None and len(keys) > 3:
            taken.append(float(np.median(np.diff(keys))))
        off = np.abs(np.array(taken)[:, None] / period - _HARMONICS)
        return bool((off < _SAME_RATE * np.minimum(_HARMONICS, 1)).any())

    def _is_a_lamps(self, period: float) -> bool:
        """Whether it is that of a lamp or of one of its first harmonics, aliased or not."""
        rates = np.outer(1 / np.array(self._lamps), range(1, 7 if self.subjects else 4))
        off = np.abs(np.abs(rates - np.rint(rates)) - 1 / period)
        return bool((off < 0.4 / len(self.views.present)).any())

    def _is_a_trace(self, finding: Finding) -> bool:
        """In a cell, what is too fast to track is left by the codec or by an aliased edge."""
        in_cells = self.views.is_video and finding.view.peers is not None
        too_fast = finding.period < _SHORTEST_TRACKED and not self._propose.is_told
        return in_cells and too_fast and finding.cause == "subject"
