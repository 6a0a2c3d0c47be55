"""Further rhythms: what still repeats once the cycles that were found are taken out."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from slowframe.contracts import Phases, Recipe, Recording
from slowframe.errors import NotPeriodic
from slowframe.run import Run
from slowframe.templates.rhythm.nuisance import nuisance_at
from slowframe.templates.signals.filters import on_even_grid, smoothed
from slowframe.templates.signals.fourier import TURN, basis, fit_series, harmonics_for
from slowframe.templates.signals.views import STILL_LEVEL

_MOST_RHYTHMS, _MOST_TRIES = 4, 4
_HARMONICS, _LOCKED_HARMONICS = 12, 40
_LEAST_CYCLES, _LEAST_CONFIDENCE = 4, 0.6
_PEAK_WIDTH = 0.04  # of a peak's rate, on either side of it
_PEAKED = 0.45  # a rhythm has this share of a pixel's power within its peak
_OWN = 0.4  # of a pixel's change is left by the other rhythms; less may be their uneven cycles
_LOCKED = 0.6  # phases that keep together this well are one rhythm
_SAME_PLACE = 0.3  # the correlation of two maps of change
_SAME_PACE = 1.2  # one thing may change its rate by this factor
_CLEARLY_STRONGER = 1.25
_VISIBLE = 6 / 255


@dataclass(frozen=True)
class Found:
    phases: Phases
    variance: np.ndarray
    """(h, w): of the change that keeps to it."""

    @classmethod
    def of(cls, phases: Phases, pictures: np.ndarray) -> "Found":
        known = np.isfinite(phases.phase_rad)
        flat, phase_rad = pictures[known].reshape(known.sum(), -1), phases.phase_rad[known]
        series = fit_series(flat - flat.mean(axis=0), phase_rad, harmonics_for(phase_rad, 4), 0.01)
        return cls(
            phases, np.square(series[1:]).sum(axis=0).reshape(pictures.shape[1:]).mean(axis=2) / 2
        )

    def box(self) -> np.ndarray:
        """Left, top, right and bottom of what moves with it, as shares of the picture."""
        x, y, width, height = cv2.boundingRect(
            (self.variance >= self.variance.max() / 10).astype(np.uint8)
        )
        return np.array([x, y, x + width, y + height]) / np.tile(self.variance.shape[::-1], 2)

    def is_locked_to(self, other: "Found") -> bool:
        """Whether one is a harmonic of the other.

        In one place, an aliased harmonic counts too, and so does the same thing at another pace.
        """
        shared = np.sqrt(self.variance * other.variance).sum()
        overlap = shared > _SAME_PLACE * np.sqrt(self.variance.sum() * other.variance.sum())
        rates = [np.nanmean(np.diff(f.phases.phase_rad)) for f in (self, other)]
        if overlap and max(rates) < _SAME_PACE * min(rates):
            return True
        both = np.isfinite(self.phases.phase_rad + other.phases.phase_rad)
        if both.sum() < 2:
            return False
        fast, slow = sorted(
            (f.phases.phase_rad[both] for f in (self, other)), key=lambda p: -np.ptp(p)
        )
        slips = [fast - round(np.ptp(fast) / np.ptp(slow)) * slow]
        if overlap:
            multiples = np.arange(-_LOCKED_HARMONICS, _LOCKED_HARMONICS + 1)[:, None]
            slips += [*(fast - multiples * slow), *(slow - multiples * fast)]
        return bool(np.abs(np.exp(1j * np.array(slips)).mean(axis=1)).max() > _LOCKED)

    def share_against(self, other: "Found") -> np.ndarray | None:
        """From 0 to 1: where it visibly moves and the other does not. None if that is nowhere."""
        if self.variance.max() < _VISIBLE**2:
            return None
        own = (self.variance > self.variance.max() / 200) & (self.variance > 4 * other.variance)
        return cv2.blur(cv2.dilate(own.astype(np.float32), np.ones((5, 5))), (3, 3)) * (
            other.variance < other.variance.max() / 20
        )


@dataclass(frozen=True)
class Peaks:
    """Each pixel's strongest rate in cycles a frame, and the variance around that rate."""

    rate: np.ndarray
    power: np.ndarray
    clear: np.ndarray

    @classmethod
    def of(cls, signal: np.ndarray, times: np.ndarray) -> "Peaks":
        even = on_even_grid(signal, times)[0]
        even, count = even - smoothed(even, len(even) / _LEAST_CYCLES / 2), len(even)
        taper = np.hanning(count).astype(np.float32)[:, None]
        powers = np.square(np.abs(fft.rfft(even * taper, axis=0))) * (16 / 3 / count**2)
        powers[: min(_LEAST_CYCLES, len(powers)) - 1] = 0
        peaks, pixels = powers.argmax(axis=0), np.arange(powers.shape[1])
        reach = np.maximum(2, _PEAK_WIDTH * peaks).astype(int)
        low, high = (peaks - reach - 1).clip(0), (peaks + reach).clip(0, len(powers) - 1)
        sums = powers.cumsum(axis=0)
        moments = (powers * np.arange(len(powers), dtype=np.float32)[:, None]).cumsum(axis=0)
        power = sums[high, pixels] - sums[low, pixels]
        rate = (moments[high, pixels] - moments[low, pixels]) / (power + 1e-30) / count
        return cls(rate, power, (power > _PEAKED * sums[-1]) & (power > STILL_LEVEL**2))

    def around_strongest(self, among: np.ndarray) -> np.ndarray:
        """The pixels of about the same rate as the strongest of some."""
        rate = self.rate[(self.power * among).argmax()]
        return np.abs(self.rate - rate) < 2 * _PEAK_WIDTH * rate


def all_rhythms(
    first: Phases, recording: Recording, pictures: np.ndarray, recipe: Recipe
) -> list[Found]:
    """The strongest first. `pictures` are the recording's steadied thumbnails."""
    search = _Search(recording, pictures, pictures.mean(axis=3).reshape(len(pictures), -1), recipe)
    found = search.split(first) or search.beside(first)
    merits = [one.variance.sum() * one.phases.confidence for one in found]
    merits[0] *= _CLEARLY_STRONGER  # the first keeps its place unless another is clearly stronger
    return [found[place] for place in np.argsort(merits)[::-1]]


@dataclass(frozen=True)
class _Search:
    recording: Recording
    pictures: np.ndarray
    grey: np.ndarray
    recipe: Recipe

    def split(self, first: Phases) -> list[Found] | None:
        """Two things at different rates meet now and then, which passes for one slow rhythm."""
        times = self.recording.times
        peaks, rate = Peaks.of(self.grey, times), _rate(first.phase_rad, times)
        own = peaks.power[peaks.clear & (peaks.rate < 1.3 * rate)].sum()
        if own >= 0.1 * peaks.power[peaks.clear].sum():
            return None
        faster = self._rhythm_at(self.grey, peaks.around_strongest(peaks.clear) & peaks.clear)
        if faster is None or _rate(faster.phase_rad, times) < 1.3 * rate:
            return None
        found = self.beside(faster)
        all_faster = all(_rate(one.phases.phase_rad, times) > 1.3 * rate for one in found)
        return found if len(found) > 1 and all_faster else None

    def beside(self, first: Phases) -> list[Found]:
        found, times = [Found.of(first, self.pictures)], self.recording.times
        rest, tried = _without(self.grey, first.phase_rad), np.zeros(self.grey.shape[1], bool)
        peaks, change = Peaks.of(rest, times), self.grey.var(axis=0)
        for _ in range(_MOST_TRIES):
            left = peaks.clear & ~tried & (rest.var(axis=0) > _OWN * change)
            if not left.any() or len(found) == _MOST_RHYTHMS:
                break
            alike = peaks.around_strongest(left)
            tried |= alike
            if phases := self._rhythm_at(rest, left & alike):
                new = Found.of(phases, self.pictures)
                if not any(new.is_locked_to(known) for known in found):
                    found.append(new)
                    rest = _without(rest, phases.phase_rad)
                    peaks = Peaks.of(rest, times)
        if len(found) > 1:  # the others disturbed the first one's phase, so it is found again
            own = found[0].variance > 4 * np.max([one.variance for one in found[1:]], axis=0)
            again = self._rhythm_at(
                self.grey, own & (found[0].variance > found[0].variance.max() / 20)
            )
            if (
                again
                and abs(_rate(again.phase_rad, times) / _rate(first.phase_rad, times) - 1) < 0.1
            ):
                found[0] = Found.of(again, self.pictures)
        return found

    def _rhythm_at(self, signal: np.ndarray, pixels: np.ndarray) -> Phases | None:
        """With their neighbours, since the middle of a path changes twice in a cycle."""
        mask = pixels.reshape(self.pictures.shape[1:3]).astype(np.uint8)
        times = self.recording.times
        if not mask.any():
            return None
        signal = np.ascontiguousarray(signal[:, cv2.dilate(mask, np.ones((5, 5))).ravel() > 0])
        try:
            phases = self.recipe(Recording(signal, times), Run())
        except NotPeriodic:
            return None
        brief = np.nansum(np.diff(phases.phase_rad)) < _LEAST_CYCLES * TURN
        if brief or phases.confidence < _LEAST_CONFIDENCE:
            return None
        period, even = 1 / _rate(phases.phase_rad, times), on_even_grid(signal, times)[0]
        return None if nuisance_at(period, even, self.recording) else phases


def _rate(phase_rad: np.ndarray, times: np.ndarray) -> float:
    return float(np.nanmean(np.diff(phase_rad) / np.diff(times)) / TURN)


def _without(signal: np.ndarray, phase_rad: np.ndarray) -> np.ndarray:
    """Less the harmonics that the frame rate shows truly. An aliased one may hit another rhythm."""
    known, rest = np.isfinite(phase_rad), signal - signal.mean(axis=0)
    most = int(np.clip(np.pi / np.nanmean(np.diff(phase_rad)), 1, _HARMONICS))
    harmonics = harmonics_for(phase_rad[known], most)
    series = fit_series(rest[known], phase_rad[known], harmonics)
    rest[known] -= basis(phase_rad[known], harmonics) @ series
    return rest
