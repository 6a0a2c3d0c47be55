"""Tralie and Berger's recipe as published: every frame takes part, and nothing is refined."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from slowframe.bounds import whole
from slowframe.contracts import Recording
from slowframe.errors import BadInput
from slowframe.run import Run
from slowframe.templates.rhythm import recipe
from slowframe.templates.rhythm.phase import LEAST_CYCLES, Track, cycle_correlation
from slowframe.templates.rhythm.recipe import CircleRecipe, ExplainedPhases, Refusal
from slowframe.templates.signals.filters import on_even_grid, without_drift
from slowframe.templates.signals.views import STILL_LEVEL, STILL_SIGNAL, amplitude
from slowframe.video.clip import Clip

_MOST_SAMPLES = 4000  # its matrices are of all samples against all


@dataclass
class Paper(CircleRecipe):
    pyramid_level: Annotated[int, whole(0, 10)]

    as_filmed = True

    def __call__(self, recording: Recording, run: Run) -> ExplainedPhases:
        times, clip = recording.times, recording.clip
        if times[-1] >= _MOST_SAMPLES:
            raise BadInput(
                f"The paper's recipe compares all frames, so it takes {_MOST_SAMPLES} "
                "at most; pick a stretch with start= and end=, or use recipe=robust."
            )
        if len(times) < recipe.LEAST_SAMPLES:
            raise recipe.too_short(len(times))
        samples = recording.signal if clip is None else _pyramid_level(clip, self.pyramid_level)
        signal, present = on_even_grid(samples, times)
        faintest = STILL_SIGNAL if clip is None else STILL_LEVEL
        if amplitude(signal, len(signal)) <= faintest and not recording.force:
            raise Refusal(recipe.STILL, signal)
        points = isometric_projection(signal)
        considered = [] if recording.rough_rate else self.candidates(points)
        period = next((one.period_frames for one in considered), None)
        period = 1 / recording.rough_rate if recording.rough_rate else period
        if period is None or period > len(signal) / LEAST_CYCLES:
            raise Refusal(recipe.NOTHING_TWICE, signal)
        window = round(period) + 1 if self.window else 1
        circle = self.find_circle(points, window)
        if circle is None or circle.phase_rad[-1] <= circle.phase_rad[0]:
            raise Refusal("the sliding windows form no loop; try recipe=robust", signal)
        phase = frame_phases(circle.phase_rad, window)
        rising = np.maximum.accumulate(phase)
        confidence = cycle_correlation(without_drift(points, period), rising, present, period)
        track = Track(phase, np.ones(len(phase), bool), confidence, circle)
        return recipe.explained(track, signal, times, considered)


def _pyramid_level(clip: Clip, level: int) -> np.ndarray:
    """(N, D): each frame at one level of its Gaussian pyramid."""
    pictures = []
    for frame in clip:
        picture = clip.picture(frame)
        for _ in range(level):
            picture = cv2.pyrDown(picture)
        pictures.append(picture.ravel())
    return np.stack(pictures)


def isometric_projection(signal: np.ndarray) -> np.ndarray:
    """The same pairwise distances in no more dimensions than there are samples."""
    centred = signal - signal.mean(axis=0)
    if signal.shape[1] <= len(signal):
        return centred
    values, vectors = np.linalg.eigh((centred @ centred.T).astype(float))
    return (vectors * np.sqrt(np.maximum(values, 0))).astype(np.float32)


def frame_phases(window_phase_rad: np.ndarray, window: int) -> np.ndarray:
    """Each frame's median phase over the windows that hold it, their frames being 2πk/N apart."""
    count = len(window_phase_rad)
    step_rad = (window_phase_rad[-1] - window_phase_rad[0]) / (count - 1)
    offsets = window_phase_rad - step_rad * np.arange(count)
    frames = np.arange(count + window - 1)
    return step_rad * frames + [np.median(offsets[max(0, i - window + 1) : i + 1]) for i in frames]
