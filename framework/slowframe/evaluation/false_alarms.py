"""Seeded signals and clips with no rhythm, to count how often a recipe finds one anyway."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.signal import lfilter

from slowframe.contracts import Recipe, Recording
from slowframe.errors import NotPeriodic
from slowframe.run import Run
from slowframe.templates.signals.recording import record_clip, record_signal
from slowframe.video.clip import Clip

Random = np.random.Generator
_HEIGHT, _WIDTH = 48, 64
_Y, _X = np.mgrid[:_HEIGHT, :_WIDTH].astype(np.float32)


def _pink(white: np.ndarray) -> np.ndarray:
    spectrum = np.fft.rfft(white, axis=0)
    return np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1)[:, None] ** 0.5, len(white), 0)


# Each turns white noise of shape (N, D) into its kind.
_SIGNALS: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "white noise": lambda white, rng: white,
    "heavy tails": lambda white, rng: rng.standard_t(2, white.shape),
    "pink noise": lambda white, rng: _pink(white),
    "autoregression": lambda white, rng: lfilter([1], [1, -0.9], white, axis=0),
    "smooth noise": lambda white, rng: gaussian_filter1d(white, rng.uniform(1, 8), axis=0),
    "random walk": lambda white, rng: white.cumsum(axis=0),
    "smooth walk": lambda white, rng: gaussian_filter1d(white, 3, axis=0).cumsum(axis=0),
    "spikes": lambda white, rng: (rng.random(white.shape) < 0.04) + 0.02 * white,
    "steps": lambda white, rng: ((rng.random(white.shape) < 0.05) * white).cumsum(axis=0),
    "trend": lambda white, rng: 5 * np.linspace(0, 1, len(white))[:, None] ** 2 + 0.3 * white,
}
_CLIPS = ("still scene", "wandering ball", "wandering camera", "shake", "changing light", "water")
KINDS = (*_SIGNALS, *_CLIPS)


def false_alarms(recipe: Recipe, seeds: range) -> Iterator[tuple[str, int]]:
    """Each kind, and for how many of the seeds the recipe accepted it."""
    for number, kind in enumerate(KINDS):
        accepted = len(seeds)
        for seed in seeds:
            try:
                recipe(_recording(kind, np.random.default_rng([number, seed])), Run())
            except NotPeriodic:
                accepted -= 1
        yield kind, accepted


def _recording(kind: str, rng: Random) -> Recording:
    if kind in _CLIPS:
        clip = Clip.from_array(_frames(kind, int(rng.choice([40, 90, 200])), rng))
        return record_clip(clip, np.arange(float(len(clip))), Run())
    white = rng.normal(size=(rng.choice([60, 120, 300, 600, 2000]), rng.choice([1, 1, 3, 8])))
    return record_signal(_SIGNALS[kind](white, rng), np.arange(float(len(white))))


def _frames(kind: str, count: int, rng: Random) -> np.ndarray:
    def smooth(shape: tuple[int, ...], sigma: object, size: float) -> np.ndarray:
        values = gaussian_filter(rng.normal(size=shape), sigma)
        return (size * values / values.std()).astype(np.float32)

    scene, pace = 120 + smooth((3 * _HEIGHT, 3 * _WIDTH), 2, 40), rng.uniform(1, 8)
    sway, reach_px = {"wandering camera": (4, 6), "shake": (0, 1)}.get(kind, (0, 0))
    camera = smooth((count, 2), (sway, 0), reach_px) + np.array([_WIDTH, _HEIGHT], np.float32)
    frames = np.stack([cv2.remap(scene, _X + x, _Y + y, cv2.INTER_LINEAR) for x, y in camera])
    if kind == "wandering ball":
        for frame, (x, y) in zip(frames, smooth((count, 2), (pace, 0), 10)):
            frame[np.hypot(_X - _WIDTH / 2 - x, _Y - _HEIGHT / 2 - y) < 6] = 240
    if kind == "changing light":
        frames *= 1 + smooth((count, 1, 1), (pace, 0, 0), 0.05)
    if kind == "water":
        frames += smooth(frames.shape, (pace / 2, 4, 4), 20)
    return (frames + rng.normal(0, 2, frames.shape)).clip(0, 255).astype(np.uint8)
