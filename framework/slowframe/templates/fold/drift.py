"""Taking slow change out of the frames: the camera's motion, the light, creep and growth.

When the period is nearly whole, each phase is filmed at its own stage of the clip, so whatever
changed slowly would be folded into the cycle. Means over whole cycles show that change alone.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.templates.signals.camera import steady
from slowframe.templates.signals.fourier import basis, fit_series, harmonics_for
from slowframe.templates.signals.light import log_gains, without_lamps
from slowframe.templates.signals.recording import steadied
from slowframe.templates.signals.trend import Segments, without_trend
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized, to_bytes
from slowframe.video.warp import warped, warped_planes

_WORKING_PIXELS = 320 * 200  # slow change is smooth, so it is measured small
_MOST_SEGMENTS = 32  # each costs a flow; longer clips get longer segments
_LEAST_LIGHT_CHANGE = 0.003  # of the brightness; less is the error of measuring it
_LIGHT_HARMONICS = 20  # enough to keep the edges of a lamp that blinks with the cycle
_EVIDENCE_PX = 4  # the neighbourhood in which a correction has to prove itself
_EXPLAINED = 2.5  # a flow is believed where it cuts the squared mismatch by this factor
_LEAST_CREEP_PX = 0.1  # below this a warp would only soften the frames
_FAR = 0.1  # of the full range; a mean that differs by more shows another thing
_LEAST_HIDDEN = 0.04  # of the cycle's variance; a vote copes with less


class Drift:
    """Show it each voter in order, call `settle`, and it gives frames as of one typical moment."""

    def __init__(
        self,
        clip: Clip,
        phase_rad: np.ndarray,
        recording: Recording,
        camera: np.ndarray | None,
        flicker_rad: Sequence[np.ndarray],
    ) -> None:
        self._camera, self._size = camera, fitted_size(clip.size, _WORKING_PIXELS, 32)
        thumbnails, self._lamps = without_lamps(np.asarray(recording.thumbnails), flicker_rad)
        self._gains = _stray_light(steadied(thumbnails, camera), phase_rad)
        low, high = (level * clip.format.peak for level in clip.levels)
        self._span = high - low
        self._blacks = [black or low for black in clip.format.black]
        self._segments = Segments.of(phase_rad, _MOST_SEGMENTS)
        self._weights = self._segments.weights.tocsc()
        depth = 1 if clip.format.model == "gray" else 3
        shape = (len(self._segments), *self._size[::-1])
        self._means = np.zeros((*shape, depth), np.float32)
        self._squares, self._steps = np.zeros((2, *shape), np.float32)
        self._last: np.ndarray | None = None
        self._flows: np.ndarray | None = None
        self._offsets: np.ndarray | None = None
        self.obstructed = np.zeros(len(clip), bool)
        """The frames of segments in which something lingers in front of the motion."""

    def small(self, index: int, frame: Frame) -> np.ndarray:
        """What `observe` takes. Any thread may call this."""
        planes = [resized(plane, self._size).astype(np.float32) for plane in frame.planes[:3]]
        picture = cv2.merge(self._evenly_lit(index, planes))
        if self._camera is not None:
            picture = steady(picture, self._camera[index])
        return np.atleast_3d(picture)

    def observe(self, index: int, small: np.ndarray) -> None:
        brightness = _brightness(small)
        step = brightness - (brightness if self._last is None else self._last)
        column = slice(*self._weights.indptr[index : index + 2])
        for segment, weight in zip(self._weights.indices[column], self._weights.data[column]):
            self._means[segment] += weight * small
            self._squares[segment] += weight * brightness**2
            self._steps[segment] += weight * step**2
        self._last = brightness

    def settle(self, period: float) -> None:
        if len(self._segments) < 2:
            return
        self._before, self._share = self._segments.around()
        greys = _brightness(self._means)
        # A fast edge leaves a trace in the means, which creeps too, though nothing real does.
        aliasing = _near(np.median(self._steps, axis=0)) / (2 * max(period, 4))
        flows = _creep(greys, aliasing + (self._span / 1000) ** 2)
        means = np.stack([np.atleast_3d(warped(m, f)) for m, f in zip(self._means, flows)])
        offsets = np.median(means, axis=0) - means
        variances = self._squares - greys**2
        cycle, far = np.median(variances, axis=0), np.abs(offsets).max(axis=3) > _FAR * self._span
        hidden = (far * cycle).sum(axis=(1, 2)) / (cycle.sum() + 1e-12)
        blocked = np.flatnonzero(hidden > max(_LEAST_HIDDEN, 4 * np.median(hidden)))
        self.obstructed = self._segments.weights[blocked].sum(axis=0) > 0
        # Where the cycle itself changes the picture more, an offset would leave a ghost on it.
        for offset, variance, flow in zip(offsets, variances, flows):
            power = _near(np.square(offset).mean(axis=2)) + 1e-12
            offset *= (1 - _near(warped(variance, flow)) / power).clip(0, 1)[..., None]
        flows *= np.abs(flows).max(axis=(0, 3))[..., None] > _LEAST_CREEP_PX
        self._flows = flows if flows.any() else None
        self._offsets = offsets if np.abs(offsets).max() > 0.5 else None

    def removed(self, index: int, frame: Frame) -> Frame:
        """Any thread may call this."""
        planes, flow = list(frame.planes), self._at(index, self._flows)
        planes[:3] = self._evenly_lit(index, planes[:3])
        if self._camera is not None:
            planes = [steady(plane, self._camera[index], cv2.INTER_CUBIC, flow) for plane in planes]
        elif flow is not None:
            planes = warped_planes(planes, flow)
        if (offsets := self._at(index, self._offsets)) is not None:
            planes[:3] = [
                cv2.add(plane, resized(offset, plane.shape[::-1]), dtype=cv2.CV_32F)
                for plane, offset in zip(planes, cv2.split(offsets))
            ]
        return frame.with_planes(planes)

    def _at(self, index: int, values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        before, share = self._before[index], float(self._share[index])
        return cv2.addWeighted(values[before], 1 - share, values[before + 1], share, 0)

    def _evenly_lit(self, index: int, planes: Sequence[np.ndarray]) -> list[np.ndarray]:
        if self._gains is None and not self._lamps:
            return list(planes)
        scale = np.full((1, 1), 1 if self._gains is None else 1 / self._gains[index], np.float32)
        for lamp in self._lamps:
            scale = scale / lamp.gains(np.s_[index : index + 1])[0]
        scales = {shape: cv2.resize(scale, shape[::-1]) for shape in {p.shape for p in planes}}
        return [
            cv2.scaleAdd(scales[plane.shape], -black, plane * scales[plane.shape])
            + np.float32(black)
            for plane, black in zip(planes, self._blacks)
        ]


def _stray_light(thumbnails: np.ndarray, phase_rad: np.ndarray) -> np.ndarray | None:
    """Each frame's brightness over the usual, less what keeps to the cycle. None if it is even."""
    known, logs = np.isfinite(phase_rad), log_gains(thumbnails, view_changes=False)
    harmonics = harmonics_for(phase_rad[known], _LIGHT_HARMONICS)
    level = without_trend(logs[:, None], phase_rad)[known]
    series = fit_series(level, phase_rad[known], harmonics)[1:, 0]
    waves = basis(phase_rad[known], harmonics)[:, 1:]
    # Mains flicker lends a little to every term; a term that is real stands far above that.
    rest = level[:, 0] - waves @ series
    series[np.abs(series) < 3 * rest.std() * np.sqrt(2 / len(rest))] = 0
    logs[known] -= waves @ series
    logs -= np.median(logs[known])
    return np.exp(logs) if logs[known].std() > _LEAST_LIGHT_CHANGE else None


def _creep(means: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The flow from the most typical of (S, h, w) means to each, found outwards from it."""
    typical = int(np.abs(means - np.median(means, axis=0)).mean(axis=(1, 2)).argmin())
    low, high = means.min(), means.max()
    greys, target = to_bytes((means - low) / (high - low + 1e-9)), means[typical]
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    texture = _near(np.square(np.gradient(target)).sum(axis=0))  # the mismatch of a one-pixel shift
    flows = np.zeros((*means.shape, 2), np.float32)
    for step, stop in ((1, len(means)), (-1, -1)):
        for segment in range(typical + step, stop, step):
            guess = flows[segment - step]
            rest = search.calc(greys[typical], warped(greys[segment], guess), None)
            flow = rest + warped(guess, rest)
            plain = _near(np.square(means[segment] - target))
            left = _near(np.square(warped(means[segment], flow, cv2.INTER_CUBIC) - target)) + noise
            moved = (2 * plain / (_EXPLAINED * left) - 1).clip(0, 1)
            still = (texture / (_EXPLAINED * (plain + noise)) - 1).clip(0, 1) * (1 - moved)
            flows[segment] = _spread(flow * moved[..., None], moved + still)
    return flows


def _spread(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A smooth field from scattered evidence. A patchy one would bend straight things."""
    field = np.dstack([weighted, weights])
    size, quarter = field.shape[1::-1], (field.shape[1] // 4, field.shape[0] // 4)
    wide = resized(_near(resized(field, quarter)), size)
    field = _near(field) + 0.2 * wide
    return field[..., :2] / np.maximum(field[..., 2:], 0.02)


def _brightness(pictures: np.ndarray) -> np.ndarray:
    """The mean of the planes, which shows a change of colour too."""
    return pictures @ np.full(pictures.shape[-1], 1 / pictures.shape[-1], np.float32)


def _near(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), _EVIDENCE_PX)
