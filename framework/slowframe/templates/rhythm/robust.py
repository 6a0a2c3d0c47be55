"""The default recipe: search for every rhythm, choose the subject, or say why there is none."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Annotated

import numpy as np

from slowframe.bounds import real
from slowframe.contracts import Recording
from slowframe.run import Run
from slowframe.templates.rhythm import recipe
from slowframe.templates.rhythm.cause import Footprint
from slowframe.templates.rhythm.phase import Track, at_a_steady_rate
from slowframe.templates.rhythm.proposal import Finding
from slowframe.templates.rhythm.recipe import CircleRecipe, ExplainedPhases, Refusal
from slowframe.templates.rhythm.search import Search
from slowframe.templates.rhythm.significance import LEAST_SCORE, SURE_SCORE

_MOST_RHYTHMS = 4
_FURTHER_CYCLES, _FURTHER_CONFIDENCE, _FURTHER_PERIOD = 4, 0.55, 3.2  # the least of each
_FAINT_PERIOD = 8  # frames
_CLEARLY_STRONGER = 1.25  # the first rhythm that was found keeps its place against less
_LOCKED, _LOCKED_HARMONICS = 0.6, 40  # phases that keep together this well are one rhythm
_SAME_PLACE, _SAME_PACE = 0.3, 1.2  # the correlation of two footprints, and a factor on the rate


@dataclass
class Robust(CircleRecipe):
    multiples: list[Annotated[float, real(0.5, 2)]]
    """Of an estimated period, among which persistence chooses."""

    def __call__(self, recording: Recording, run: Run) -> ExplainedPhases:
        if len(recording.times) < recipe.LEAST_SAMPLES:
            raise recipe.too_short(len(recording.times))
        search = Search(self, self.multiples, recording)
        search.run()
        # Once a subject is out, what is left of it may pass for lamps.
        earlier, forced = takewhile(lambda one: one.cause != "subject", search.found), False
        lamps = [one for one in earlier if one.cause == "lamps" and _track(one).confidence > 0.1]
        if search.subjects:
            chosen = _distinct(search)
        elif lamps and not search.views.anything_moves():
            chosen, lamps = lamps[:1], []
            run.note(f"Nothing moves, so what is folded is {_described(chosen[0])}.")
        elif recording.force and (nearest := _forced(search)):
            chosen, lamps, forced = [nearest], [], True
            run.note(
                f"This was folded at {nearest.period:.4g} frames only because of force=true. Its "
                f"periodicity score is {nearest.score:.1f}, and a rhythm takes {LEAST_SCORE}."
            )
        else:
            raise _refusal(search)
        grid = np.arange(len(search.views.present))
        flicker_rad = [np.interp(recording.times, grid, _track(one).phase_rad) for one in lamps]
        first, *others = (
            replace(
                recipe.explained(_track(one), one.view.signal, recording.times, one.considered),
                periodicity_score=one.score,
                forced=forced,
                flicker_rad=flicker_rad,
            )
            for one in chosen
        )
        return replace(first, others=others)


def _distinct(search: Search) -> list[Finding]:
    """The strongest subject, and those that are rhythms of their own and not what it left over."""
    if len(subjects := search.subjects) == 1:
        return subjects
    strengths = [f.strength * _track(f).confidence * min(f.score, SURE_SCORE) for f in subjects]
    strengths[0] *= _CLEARLY_STRONGER / max(_track(subjects[0]).confidence, 0.1)  # others dilute it
    places = {f: Footprint.of(search.views.filmed, _track(f).phase_rad).variance for f in subjects}
    kept: list[Finding] = []
    for one in (subjects[index] for index in np.argsort(strengths)[::-1]):
        track = _track(one)
        locked = (_are_locked(track, _track(k), places[one], places[k]) for k in kept)
        if (one is subjects[0] or _is_clear(one)) and not any(locked):
            kept.append(one)
    return kept[:_MOST_RHYTHMS]


def _is_clear(further: Finding) -> bool:
    """A faint one must be slow as well, since what aliasing leaves of the first is fast."""
    track = _track(further)
    faint = further.score >= SURE_SCORE and track.period >= _FAINT_PERIOD and track.confidence > 0.2
    plain = track.confidence >= _FURTHER_CONFIDENCE and track.period >= _FURTHER_PERIOD
    return track.cycles >= _FURTHER_CYCLES and (faint or plain)


def _are_locked(one: Track, other: Track, place: np.ndarray, other_place: np.ndarray) -> bool:
    """Whether one is a harmonic of the other.

    In one place, an aliased harmonic counts too, and so does the same thing at another pace.
    """
    overlap = np.sqrt(place * other_place / (place.sum() * other_place.sum())).sum() > _SAME_PLACE
    fast, slow = sorted((one, other), key=lambda track: track.period)
    both, ratio = np.isfinite(fast.phase_rad + slow.phase_rad), slow.period / fast.period
    if overlap and (ratio < _SAME_PACE and both.mean() < 0.5):
        return True
    multiples = np.arange(-_LOCKED_HARMONICS, _LOCKED_HARMONICS + 1) if overlap else [round(ratio)]
    slips = fast.phase_rad[both] - np.outer(multiples, slow.phase_rad[both])
    return bool(both.any() and np.abs(np.exp(1j * slips).mean(axis=1)).max() > _LOCKED)


def _forced(search: Search) -> Finding | None:
    """The best period, however doubtful; in a still clip, one that the user gave."""
    tried = search.found[:1] or search.missed
    if not tried:
        view = search.views.plainest()
        tried = [
            Finding(view, view.compact, 1, one.period_frames, 0, [])
            for one in search.parts.candidates(view.compact)[:1]
        ]
    if (best := max(tried, key=lambda finding: finding.score, default=None)) is None:
        return None
    if best.track and (best.cause != "subject" or search.recording.rough_rate):
        return best
    return replace(
        best, track=at_a_steady_rate(best.view.signal, search.views.present, best.period)
    )


def _refusal(search: Search) -> Refusal:
    signal = search.views.plainest().signal
    if search.found:
        return Refusal(
            f"all that repeats is {_described(search.found[0])}; force=true folds that", signal
        )
    if search.views.is_still():
        return Refusal(recipe.STILL, signal)
    best = max(search.missed, key=lambda finding: finding.score, default=None)
    if best is None:
        anyway = ", or add period=given period.frames=" if search.recording.force else ""
        return Refusal(recipe.NOTHING_TWICE + anyway, signal)
    if best.score >= LEAST_SCORE:
        reason = f"under two whole cycles of {best.period:.1f} frames could be followed"
    else:
        reason = (
            f"the best period, {best.period:.1f} frames, has a periodicity score of "
            f"{best.score:.1f}, and a rhythm takes {LEAST_SCORE}"
        )
    advice = f"{recipe.ADVICE}, or add force=true to fold it anyway"
    return Refusal(f"{reason}; {advice}", best.view.signal, best.track)


def _described(nuisance: Finding) -> str:
    period = _track(nuisance).period
    if nuisance.cause == "lamps":
        return f"light that flickers every {period:.1f} frames, as lamps do"
    return f"a trace every {round(period)} frames, as a codec leaves"


def _track(finding: Finding) -> Track:
    assert finding.track is not None
    return finding.track
