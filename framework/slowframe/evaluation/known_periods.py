"""Seeded clips whose period is known, over waveform, period, size of motion, flicker and noise."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from slowframe.contracts import Recipe, Recording
from slowframe.errors import NotPeriodic
from slowframe.run import Run
from slowframe.templates.signals.fourier import TURN
from slowframe.templates.signals.recording import record_clip
from slowframe.templates.study import period_of
from slowframe.video.clip import Clip

_HEIGHT, _WIDTH, _MOST_FRAMES = 60, 80, 400
_Y, _X = np.mgrid[:_HEIGHT, :_WIDTH].astype(np.float32)
_WRONG = 0.05  # of the period

# Each gives a place on the complex plane, from the cycles that have passed.
WAVEFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sine": lambda turns: np.sin(TURN * turns),
    "square": lambda turns: np.tanh(6 * np.sin(TURN * turns)),
    "spike": lambda turns: 2 * np.exp(8 * (np.cos(TURN * turns) - 1)),
    "twitch": lambda turns: 2 * np.interp(turns % 1, [0, 0.15, 0.5, 1], [0, 1, 0, 0]),
    "sawtooth": lambda turns: 2 * np.interp(turns % 1, [0, 0.9, 1], [0, 1, 0]) - 1,
    "two beats": lambda turns: 0.4 * np.sin(TURN * turns) + np.sin(2 * TURN * turns),
    "orbit": lambda turns: np.exp(1j * TURN * turns),
    "figure of eight": lambda turns: np.sin(TURN * turns) + 0.8j * np.sin(2 * TURN * turns),
}


class Tally(NamedTuple):
    right: int
    refused: int
    wrong: int


def known_periods(recipe: Recipe, seeds: range) -> Iterator[tuple[str, Tally]]:
    """Each waveform, and what the recipe made of its seeds."""
    for waveform in WAVEFORMS:
        errors = []
        for seed in seeds:
            recording, period = known_recording(waveform, seed)
            try:
                errors.append(
                    abs(period_of(recipe(recording, Run()), recording.times) / period - 1)
                )
            except NotPeriodic:
                continue
        wrong = sum(error > _WRONG for error in errors)
        yield waveform, Tally(len(errors) - wrong, len(seeds) - len(errors), wrong)


def known_recording(waveform: str, seed: int) -> tuple[Recording, float]:
    """A textured disc before a still ground, and its period."""
    rng = np.random.default_rng([[*WAVEFORMS].index(waveform), seed])

    def spread(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    period, reach_px, radius = (
        spread(4.3 if waveform in ("sine", "orbit") else 7, 60),
        spread(0.15, 10),
        spread(7, 20),
    )
    times = np.arange(round(np.clip(period * spread(5, 30), 60, _MOST_FRAMES)))
    places = (
        reach_px
        * WAVEFORMS[waveform](times / period + rng.random())
        * np.exp(1j * TURN * rng.random())
    )
    ground, skin = (
        gaussian_filter(rng.normal(size=_X.shape), 1.5).astype(np.float32) for _ in range(2)
    )
    frames = []
    for x, y in zip(places.real.tolist(), places.imag.tolist()):
        cover = (radius + 0.5 - np.hypot(_X - _WIDTH / 2 - x, _Y - _HEIGHT / 2 - y)).clip(0, 1)
        moved = cv2.remap(
            140 + 120 * skin, _X - x, _Y - y, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        frames.append(cover * moved + (1 - cover) * (80 + 100 * ground))
    lit = np.array(frames) * _light(times, period, spread(2.5, 45), spread(0.005, 0.15), rng)
    pixels = (lit + rng.normal(0.5, spread(0.5, 6), lit.shape)).clip(0, 255).astype(np.uint8)
    return record_clip(Clip.from_array(pixels), times.astype(float), Run()), period


def _light(
    times: np.ndarray, period: float, flicker: float, depth: float, rng: np.random.Generator
) -> np.ndarray:
    """Steady; or flickering evenly, from one side, or in a rolling shutter's bands."""
    if abs(len(times) / flicker - len(times) / period) < 2:  # nothing could tell them apart
        flicker /= 1.6
    angles, kind = TURN * times[:, None, None] / flicker, rng.integers(4)
    waves = (
        0,
        np.sin(angles),
        np.sin(angles) * 2 * _X / _WIDTH,
        np.sin(angles + _Y * rng.uniform(0.05, 0.4)),
    )
    return np.asarray(1 + depth * waves[kind])
