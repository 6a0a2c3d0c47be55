"""A recording as the signals that the search looks at, less the rhythms that it has found."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.templates.signals.filters import (
    band_passed,
    on_even_grid,
    period_means,
    principal_components,
    smoothed,
)
from slowframe.templates.signals.fourier import basis, fit_series, unaliased
from slowframe.templates.signals.light import BLACK, evenly_lit, without_lamps
from slowframe.templates.signals.recording import steadied
from slowframe.templates.signals.separation import CELLS, LIGHT, SHIFT, separated

SCENE_LIGHT, _PICTURE, _STEADIED = "scene light", "picture", "steadied"
_CELLS, _SHIFT, _LOCAL_LIGHT, _SIGNAL = "cells", "shift", "local light", "signal"
_STEADIED_SHIFT = "steadied shift"
_VIEWS = {
    _PICTURE: {_PICTURE: 1, _STEADIED: 1},
    _CELLS: {_SHIFT: 1, _LOCAL_LIGHT: 1, _STEADIED_SHIFT: 1},
}
_CHANCES = {SCENE_LIGHT: 0.05, _PICTURE: 0.25, _CELLS: 0.7}
"""How the test's chances of a false alarm are shared. What shows in the picture needs few."""
_STRENGTHS = np.array([1, 1, 0.1, 0.1], np.float32)  # a thing that moves goes before a light
_STIRRING = 3  # times the noise
STILL_LEVEL = 0.35 / 255  # above what a codec's key frames do to a still scene
STILL_SIGNAL = 1e-5  # of a signal's range: float32's own rounding
_STILL_CELL = 0.01 / 255  # what rounding alone does to the mean of a cell
_BLOCKS = 4  # a side
_COMPONENTS = 48  # the rest of a picture's variance is mostly noise
_COARSER_CELLS = (2, 3, 4, 6, CELLS)  # means over so many cells a side join the cells
_COUNTS = [2 * (CELLS // n) ** 2 for n in (1, *_COARSER_CELLS)]
_CELL_PEERS = len(_COUNTS) * np.repeat(_COUNTS, _COUNTS)  # each size of cell gets an equal chance
_LEAST_GROUPS = 4  # of pictures; from fewer, what they have in common is mostly noise
_MOST_PUMPING = 2 / 255  # a codec changes a thumbnail by less than this between key frames
_HAND_HELD = 0.008  # of the picture; a smaller path may well be a vibration of all that it shows
_HARMONICS = 12
LARGE_CHANGE = 8 / 255
_TAKEN = 0.3  # where a rhythm explains more of a channel, the rest is taken for its uneven cycles


@dataclass(frozen=True, eq=False)
class View:
    """One evenly sampled (N, D) signal that may show a rhythm."""

    signal: np.ndarray
    faintest: float
    """The least change that counts."""
    one_of: float
    """Its share of the chances of a false alarm is one over this. All views' shares sum to 1."""
    peers: np.ndarray | None = None
    """Where a channel is a thing of its own, and worth testing alone: of how many it is one."""
    shape: tuple[int, ...] | None = None
    """Of a picture."""

    @property
    def proposing(self) -> np.ndarray:
        """For the estimator. In a picture, half of its weight goes to a few coarse blocks.

        Fine detail has high harmonics, and where those are aliased they can pass for the rhythm.
        """
        if self.shape is None:
            return self.compact
        pictures = self.signal.reshape(-1, *self.shape)
        blocks = np.stack(
            [cv2.resize(p, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA) for p in pictures]
        ).reshape(len(pictures), -1)
        blocks = band_passed(blocks, len(blocks) / 6)
        return np.hstack(
            [
                part / (np.linalg.norm(np.diff(part, axis=0)) + 1e-30)
                for part in (self.compact, blocks)
            ]
        )

    @cached_property
    def compact(self) -> np.ndarray:
        """A picture is reduced to its principal components."""
        if self.peers is not None or self.signal.shape[1] <= _COMPONENTS:
            return self.signal
        return principal_components(band_passed(self.signal, len(self.signal) / 6), _COMPONENTS)


class Views:
    """Arrays are on the even grid of time."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self.is_video = recording, recording.thumbnails is not None
        self.present = on_even_grid(recording.times[:, None], recording.times)[1]
        """Which samples were really filmed."""
        self._cells = None if recording.cells is None else self._even(recording.cells * _STRENGTHS)
        if recording.thumbnails is None:
            self.kinds, self._left = [_SIGNAL], {_SIGNAL: self._even(recording.signal)}
            return
        self.filmed = self._even(recording.thumbnails).reshape(-1, *recording.thumbnails.shape[1:])
        """The thumbnails, less only the lamps that have been found."""
        self._left = {
            SCENE_LIGHT: _scene_light(self.filmed),
            **self._pictures(evenly_lit(self.filmed)),
        }
        if recording.cells is not None:
            self._left[_SHIFT] = self._even(recording.cells[SHIFT])
            self._left[_LOCAL_LIGHT] = self._even(recording.cells[LIGHT])
        if recording.cells is not None and recording.camera is not None:
            poses = self._even(recording.camera)
            if (poses.reshape(-1, 2, 3) @ [0.5, 0.5, 1]).std(axis=0).max() > _HAND_HELD:
                self._left[_SHIFT] = _without_camera(self._left[_SHIFT], poses)
            steady = separated(self._left[_STEADIED].reshape(self.filmed.shape))
            self._left[_STEADIED_SHIFT] = _alike(steady[SHIFT].reshape(len(steady), -1))
        self.kinds = [SCENE_LIGHT, _PICTURE, *[_CELLS] * (recording.cells is not None)]
        """In the order in which they are searched: from the plainest to the faintest."""

    def of(self, kind: str) -> list[View]:
        """The picture is seen as filmed and steadied, and the cells by their shift and light."""
        if kind == _SIGNAL:
            channels = self._left[kind].shape[1]
            return [View(self._left[kind], STILL_SIGNAL, 1, np.full(channels, channels))]
        if kind == SCENE_LIGHT:
            return [View(self._left[kind], _STILL_CELL, 1 / _CHANCES[kind])]
        shares = {name: share for name, share in _VIEWS[kind].items() if name in self._left}
        one_of = {
            name: sum(shares.values()) / share / _CHANCES[kind] for name, share in shares.items()
        }
        if kind == _CELLS:
            return [
                View(_with_coarser(self._left[n]), _STILL_CELL, one_of[n], _CELL_PEERS)
                for n in shares
            ]
        return [
            View(self._left[n], STILL_LEVEL, one_of[n], shape=self.filmed.shape[1:]) for n in shares
        ]

    def plainest(self) -> View:
        return self.of(_PICTURE if self.is_video else _SIGNAL)[0]

    def motion_of(self, view: View, phase_rad: np.ndarray) -> list[np.ndarray]:
        """For a picture: the shifts, which light does not reach, that keep best to this phase."""
        if not view.shape or (shifts := self._left.get(_SHIFT)) is None:
            return []
        strongest = np.argsort(-keeping_to(shifts, phase_rad).var(axis=0))[:CELLS]
        return [shifts[:, strongest]]

    def is_still(self) -> bool:
        view = self.plainest()
        return amplitude(view.signal, len(view.signal)) <= view.faintest

    def anything_moves(self) -> bool:
        """Whether the camera does, or some places change far more than noise changes most."""
        pictures = self._left[_PICTURE]
        noise = np.median(np.diff(pictures, axis=0).std(axis=0))
        stirs = amplitude(pictures, len(pictures)) > max(_STIRRING * noise, 2 * STILL_LEVEL)
        return stirs or self._recording.camera is not None

    def strength(self, phase_rad: np.ndarray, period: float) -> float:
        """The variance that keeps to this phase: of the cells, or of pixels that change a lot."""
        span = min(period * np.ceil(4 / period), len(phase_rad) - 1)

        def of(signal: np.ndarray) -> np.ndarray:
            return keeping_to(signal - period_means(signal, span), phase_rad).var(axis=0)

        pixels = of(self.plainest().signal)
        is_large = pixels.max() > LARGE_CHANGE**2
        return float(pixels.sum() if is_large or self._cells is None else of(self._cells).sum())

    def remove_cadence(self, frames: int) -> None:
        """Average over a codec's pattern, which is too uneven to subtract."""
        self._left = {kind: period_means(signal, frames) for kind, signal in self._left.items()}

    def remove_lamp(self, phase_rad: np.ndarray, seen_in: str) -> None:
        """Divide the pictures by it. What a later view still shows of it is subtracted from all."""
        self.filmed, _ = without_lamps(self.filmed, [phase_rad])
        if seen_in == SCENE_LIGHT:  # later, that would bring back the subjects that are out
            lit = self._left[_PICTURE].reshape(self.filmed.shape)
            self._left |= self._pictures(without_lamps(lit, [phase_rad])[0])
        if self._cells is not None:
            self._cells = self._cells - keeping_to(self._cells, phase_rad)
        for kind in (
            self._left.keys() & {SCENE_LIGHT, _LOCAL_LIGHT}
            if seen_in == SCENE_LIGHT
            else self._left
        ):
            self._left[kind] = self._left[kind] - keeping_to(self._left[kind], phase_rad)

    def remove_subject(self, phase_rad: np.ndarray, variance: np.ndarray) -> None:
        """Take it out of every view, with the channels that it rules.

        `variance` is a map of its change. Where that is large, a cell's fit is far from linear.
        """
        calm = np.repeat(
            cv2.resize(variance, (CELLS, CELLS), interpolation=cv2.INTER_AREA) < LARGE_CHANGE**2, 2
        )
        for kind, signal in self._left.items():
            rest = signal - signal.mean(axis=0) - keeping_to(signal, phase_rad)
            ruled = _energies(rest) < (1 - _TAKEN) * _energies(signal)
            self._left[kind] = rest * (
                ~ruled.any(axis=0) & (calm if kind in _VIEWS[_CELLS] else True)
            )

    def _pictures(self, lit: np.ndarray) -> dict[str, np.ndarray]:
        camera = self._recording.camera
        views = {_PICTURE: lit}
        if camera is not None:
            poses = on_even_grid(camera.reshape(-1, 6), self._recording.times)[0]
            views[_STEADIED] = steadied(lit, poses.reshape(-1, 2, 3))
        return {kind: pictures.reshape(len(lit), -1) for kind, pictures in views.items()}

    def _even(self, samples: np.ndarray) -> np.ndarray:
        flat = _without_key_frames(samples.reshape(len(samples), -1), self._recording.key_frames)
        return on_even_grid(flat, self._recording.times)[0]


def _without_camera(shifts: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Less what the camera's steps explain of each cell's."""
    steps, moves = (np.diff(each, axis=0, prepend=each[:1]) for each in (shifts, poses))
    return (steps - moves @ np.linalg.lstsq(moves, steps, rcond=1e-3)[0]).cumsum(
        axis=0, dtype=np.float32
    )


def _alike(shifts: np.ndarray) -> np.ndarray:
    """No cell louder than most, since what is left of a shake is loudest at a few sharp edges."""
    spread = np.diff(shifts, axis=0).std(axis=0) + 1e-12
    return shifts * np.minimum(np.percentile(spread, 85) / spread, 1)


def _energies(signal: np.ndarray) -> np.ndarray:
    """(2, D): of each channel's values, in which drift counts most, and of its steps."""
    return np.array([signal.var(axis=0), np.diff(signal, axis=0).var(axis=0)])


def keeping_to(signal: np.ndarray, phase_rad: np.ndarray) -> np.ndarray:
    """The part of a signal's change that is a function of the phase."""
    known, harmonics = np.isfinite(phase_rad), unaliased(phase_rad, _HARMONICS)
    series = fit_series(
        signal[known] - signal[known].mean(axis=0), phase_rad[known], harmonics, 0.1
    )
    return (basis(np.nan_to_num(phase_rad), harmonics)[:, 1:] * known[:, None]) @ series[1:]


def _scene_light(pictures: np.ndarray) -> np.ndarray:
    """The median gain along each row and each column, in which only wide changes of light show."""
    logs = np.log(np.maximum(pictures[:, ::2, ::2, 1], 0) + np.float32(BLACK))
    logs -= logs.mean(axis=0)
    return np.hstack([np.median(logs, axis=1), np.median(logs, axis=2)])


def _with_coarser(cells: np.ndarray) -> np.ndarray:
    """The flattened cells, and sums over squares of them, with equal noise in every channel."""
    count, depth = len(cells), 2
    sums = [
        cells.reshape(count, CELLS // n, n, CELLS // n, n, depth).sum(axis=(2, 4)) / n
        for n in (1, *_COARSER_CELLS)
    ]
    return np.hstack([each.reshape(count, -1) for each in sums])


def amplitude(signal: np.ndarray, period: float) -> float:
    """How much the liveliest channels change within a period."""
    spread = (signal - smoothed(signal, max(2.0, period / 2))).std(axis=0)
    return float(np.sort(spread)[-max(1, len(spread) // 1000) :].mean())


def _without_key_frames(signal: np.ndarray, key_frames: np.ndarray | None) -> np.ndarray:
    """Less the little that is the same at each place in the codec's groups of pictures."""
    if key_frames is None or len(key_frames) < _LEAST_GROUPS:
        return signal
    numbers = np.arange(len(signal))
    places = numbers - key_frames[(np.searchsorted(key_frames, numbers, "right") - 1).clip(0)]
    steps = np.diff(signal, axis=0, prepend=signal[:1])
    for place in np.flatnonzero(np.bincount(places.clip(0)) >= _LEAST_GROUPS):
        alike = np.flatnonzero(places[1:] == place) + 1
        steps[alike] -= steps[alike].mean(axis=0).clip(-_MOST_PUMPING, _MOST_PUMPING)
    return signal[0] + steps.cumsum(axis=0)
