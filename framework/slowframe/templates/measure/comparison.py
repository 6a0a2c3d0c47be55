"""Whether a recording moves otherwise than a reference, by more than their own cycles differ."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.templates.fold.ballots import nearest_frames
from slowframe.templates.measure.alignment import aligned
from slowframe.templates.measure.motion import near
from slowframe.templates.measure.survey import Survey
from slowframe.templates.measure.waveforms import RADIUS_PX, Probe, Wave
from slowframe.templates.result import Comparison
from slowframe.templates.signals.fourier import TURN, target_phases
from slowframe.video.frame import to_bytes

_PLACES = 16  # from each recording
_PHASES, _SHOWN_PHASES = 720, 48
_SURE_MATCH = 0.85
_STANDARD_ERRORS = 3
# Two fine recordings of one motion differ by up to these shares: of a place's own motion, and of
# the largest. Brightness changes with the view and the light, so it gets more room.
_FLOORS = {"px": (0.035, 0.025), "contrast": (0.12, 0.08)}


@dataclass(frozen=True)
class _Pair:
    """One place, and how it goes through the cycle in this recording and in the reference."""

    point: np.ndarray
    waves: tuple[Wave, Wave]
    doubt: float = 0
    """A variance, from not knowing just what was followed."""


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    in_step: list[np.ndarray]
    """Pictures of the reference on the left and this recording on the right, phase by phase."""


def compared(ours: Survey, reference: Survey, rate_ratio: float) -> Compared:
    there = aligned(ours.mean, reference.mean)
    back = cv2.invertAffineTransform(there)
    points = _points(ours, reference, there, back)
    moves = ours.motion.explains_change or reference.motion.explains_change
    found = ordered_map(
        lambda p: _displacements(ours, reference, p, there), points if moves else []
    )
    pairs, unit = [pair for pair in found if pair], "px"
    if not pairs:
        pairs, unit = [_brightnesses(ours, reference, point, there) for point in points], "contrast"
    mine, theirs = (
        np.array([pair.waves[side].about_mean(target_phases(_PHASES)) for pair in pairs])
        for side in (0, 1)
    )
    spectra = np.fft.rfft(theirs, axis=1) * np.fft.rfft(mine, axis=1).conj()
    lead = int(np.fft.irfft(spectra.sum(axis=(0, 2))).argmax())
    distances = _rms(mine - np.roll(theirs, -lead, axis=1))
    sizes = np.maximum(_rms(mine), _rms(theirs))
    floors = np.hypot(_FLOORS[unit][0] * sizes, _FLOORS[unit][1] * sizes.max())
    own = np.array([sum(map(_variance_of_cycles, pair.waves)) + pair.doubt for pair in pairs])
    thresholds = np.sqrt(own + floors**2) + 1e-12
    excess = distances / thresholds
    worst = int(excess.argmax())
    places = np.array([pair.point for pair, e in zip(pairs, excess) if e >= 0.7 * excess[worst]])
    corners = ours.to_pixels(
        np.array([places.min(axis=0) - RADIUS_PX, places.max(axis=0) + RADIUS_PX])
    )
    (left, top), (right, bottom) = np.rint(corners).clip(0, ours.size).astype(int).tolist()
    comparison = Comparison(
        differs=bool(excess[worst] > 1),
        rate_ratio=rate_ratio,
        distance=float(distances[worst]),
        threshold=float(thresholds[worst]),
        unit=unit,
        region=(left, top, right - left, bottom - top),
    )
    return Compared(comparison, _in_step(ours, reference, there, TURN * lead / _PHASES))


def _points(
    ours: Survey, reference: Survey, there: np.ndarray, back: np.ndarray
) -> list[np.ndarray]:
    """The liveliest places of both that both show, as mean places in this recording."""

    def lively(survey: Survey) -> list[np.ndarray]:
        motion = survey.motion
        places = (
            motion.mean_places if motion.explains_change else motion.mean_places - motion.series[0]
        )
        return [places[y, x] for x, y in motion.liveliest(_PLACES, RADIUS_PX)]

    def within(point: np.ndarray, survey: Survey) -> bool:
        return bool(((point >= 0) & (point <= np.array(survey.mean.shape[::-1]) - 1)).all())

    points = [*lively(ours), *(back @ [*point, 1] for point in lively(reference))]
    shared = [p for p in points if within(p, ours) and within(there @ [*p, 1], reference)]
    return shared or points[:1]


def _displacements(
    ours: Survey, reference: Survey, point: np.ndarray, there: np.ndarray
) -> _Pair | None:
    """In this recording's own pixels. None unless the place is followed surely in both."""
    waves, doubt = [], 0.0
    for survey, at, to_ours in (
        (ours, point, np.eye(2)),
        (reference, there @ [*point, 1], np.linalg.inv(there[:, :2])),
    ):
        place = survey.motion.place_with_mean(at)
        probe = Probe.at(survey.motion, place, survey.phase_rad, np.ones(2))
        trace = probe.trace(
            [probe.cut(number, frame) for number, frame in enumerate(survey.frames)]
        )
        if trace.shifts is None or trace.match < _SURE_MATCH:
            return None
        waves.append(Wave.of(trace.shifts @ to_ours.T * ours.scale, survey.phase_rad))
        # At the edge of a moving thing, a patch follows an uncertain mix of it and the backdrop.
        rival = Wave.of(trace.shifts - probe.guesses, survey.phase_rad).series[1:]
        mixing = np.square(rival).sum() / 2 + survey.motion.unevenness(place, probe.radius)
        doubt += float(mixing * abs(np.linalg.det(to_ours)) * ours.scale.prod())
    return _Pair(point, (waves[0], waves[1]), doubt)


def _brightnesses(ours: Survey, reference: Survey, point: np.ndarray, there: np.ndarray) -> _Pair:
    """As shares of each picture's contrast, so that other light is no difference."""

    def wave(survey: Survey, at: np.ndarray, radius_px: float) -> Wave:
        rows, columns = np.ogrid[: len(survey.mean), : survey.mean.shape[1]]
        spot = np.exp(-(np.square(columns - at[0]) + np.square(rows - at[1])) / (2 * radius_px**2))
        inside = spot > 1e-3 * spot.max()
        values = survey.frames[:, inside].astype(float) @ (spot[inside] / spot[inside].sum())
        return Wave.of(values[:, None] / (near(survey.mean).std() + 1e-6), survey.phase_rad)

    zoom = float(abs(np.linalg.det(there[:, :2]))) ** 0.5
    return _Pair(point, (wave(ours, point, 3), wave(reference, there @ [*point, 1], 3 * zoom)))


def _rms(waves: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(waves).sum(axis=2).mean(axis=1))


def _variance_of_cycles(wave: Wave) -> float:
    """By how much a cycle departs from the mean, and the mean itself is uncertain.

    The noise of measuring differs from frame to frame, so it counts only in the second.
    """
    lasting = max(float((wave.rest[1:] * wave.rest[:-1]).sum(axis=1).mean()), 0)
    terms = np.count_nonzero(wave.series[1:].any(axis=1))
    variance = float(wave.rest.var(axis=0).sum())
    return lasting + _STANDARD_ERRORS**2 * terms / len(wave.rest) * variance


def _in_step(
    ours: Survey, reference: Survey, there: np.ndarray, lead_rad: float
) -> list[np.ndarray]:
    size, flags = ours.mean.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    mine = ours.frames[nearest_frames(ours.phase_rad, _SHOWN_PHASES)]
    theirs = reference.frames[nearest_frames(reference.phase_rad - lead_rad, _SHOWN_PHASES)]
    moved = [cv2.warpAffine(frame.astype(np.float32), there, size, flags=flags) for frame in theirs]
    both = [to_bytes(np.hstack(pair))[: size[1] // 2 * 2] for pair in zip(moved, mine)]
    return [cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) for picture in both]
