"""The ways to see a recording, from the plainest to the most searching."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from slowframe.contracts import Recording
from slowframe.templates.signals.faint import cell_signals, likeliest_rhythms
from slowframe.templates.signals.filters import on_even_grid, period_means, smoothed
from slowframe.templates.signals.light import log_gains
from slowframe.templates.signals.recording import steadied
from slowframe.video.clip import Clip
from slowframe.video.frame import fitted_size, resized, to_bytes
from slowframe.video.warp import pixel_grid, quick_flow

STILL_LEVEL = 0.35 / 255  # above what a codec's key frames do to a still scene
STILL_SIGNAL = 1e-5  # of a signal's range: float32's own rounding
_STILL_FLOW_PX = 0.02  # what flow finds in noise
_FLOW_PIXELS, _MOTION_CELLS = 128 * 96, 8
_VISIBLE_CHANGE = 12  # levels; where a picture changes less, its flow is partly guesswork
_PARTS = 3  # a side; they overlap by half, so that a subject lies wholly in one
_FLICKER_FRAMES = 16  # slower changes of light are drift, which every later step ignores anyway
_LEAST_FLICKER = 0.005  # less is a codec's doing, and dividing by it would spread it everywhere
_LEAST_GROUPS = 4  # of pictures; from fewer, what they have in common is mostly noise
_MOTION_HANDICAP, _PART_HANDICAP, _FAINT_HANDICAP = 0.05, 0.3, 0.4  # by how selective each is
_FEW_FRAMES, _COARSE = 48, 0.1
"""In so few frames sharp detail never falls twice on one place, so the test sees it blurred."""
_MOST_PUMPING = 2 / 255  # a codec changes a thumbnail by less than this between key frames


@dataclass(frozen=True)
class View:
    """One evenly sampled (N, D) signal that may show a rhythm."""

    signal: np.ndarray
    faintest: float = 0.0
    """The least change that counts as motion."""
    one_of: float = 1
    """How many such views were looked at, which the test of significance allows for."""
    handicap: float = 0.0
    """Taken off its confidence, since the best of many views looks better than it is."""
    witness: np.ndarray | None = None
    """The signal to test, where that is another, as when channels were picked for being alike."""


class Views:
    """The views of a recording. Each is made when it is first asked for."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._unwanted: list[float] = []

    def suppress(self, period: float) -> None:
        """Keep a rhythm of this period out of all views from now on."""
        self._unwanted.append(period)

    def plain(self) -> Iterator[list[View]]:
        """Groups to try in turn: the whole picture, its motion, and its parts."""
        clip = self._recording.clip
        if clip is None:
            yield [View(self._even(self._recording.signal), STILL_SIGNAL)]
            return
        whole = [self._whole(self._evenly_lit)]
        if self._recording.camera is not None:
            whole.append(self._whole(self._steadied))
        yield whole
        if amplitude(whole[0].signal, len(clip)) <= STILL_LEVEL:
            return
        yield [View(self._even(self._motion), _STILL_FLOW_PX, 4, _MOTION_HANDICAP)]
        if min(shape := self._steadied.shape[1:3]) >= 4 * _PARTS:
            rows, columns = (np.linspace(0, side, 2 * _PARTS + 1).astype(int) for side in shape)
            parts = [
                self._even(self._steadied[:, top:bottom, left:right])
                for top, bottom in zip(rows, rows[2:])
                for left, right in zip(columns, columns[2:])
            ]
            yield [View(part, 2 * STILL_LEVEL, 4 * len(parts), _PART_HANDICAP) for part in parts]

    def faint(self) -> list[View]:
        """The likeliest rhythms where the picture seems still, strongest first; then the light."""
        if self._recording.clip is None:
            return []
        found = likeliest_rhythms([self._even(kind) for kind in self._cells])
        views = [View(r.signal, STILL_SIGNAL, r.one_of, _FAINT_HANDICAP, r.witness) for r in found]
        light = self._even(self._gains.astype(np.float32))
        return [*views, View(light, _LEAST_FLICKER / 4, 40, _FAINT_HANDICAP)]

    def _whole(self, pictures: np.ndarray) -> View:
        witness = None
        if len(pictures) < _FEW_FRAMES:
            blur_px = _COARSE * np.sqrt(pictures[0, ..., 0].size)
            witness = self._even(np.stack([cv2.GaussianBlur(p, (0, 0), blur_px) for p in pictures]))
        return View(self._even(pictures), STILL_LEVEL, 2, witness=witness)

    def _even(self, samples: np.ndarray) -> np.ndarray:
        flat = _without_key_frames(samples.reshape(len(samples), -1), self._recording.key_frames)
        signal = on_even_grid(flat, self._recording.times)[0]
        for period in self._unwanted:
            signal = period_means(signal, period)
        return signal

    @cached_property
    def _gains(self) -> np.ndarray:
        assert self._recording.thumbnails is not None
        return log_gains(self._recording.thumbnails)

    @cached_property
    def _flicker(self) -> np.ndarray:
        fast = self._gains - smoothed(self._gains, _FLICKER_FRAMES)
        return np.exp(fast * (np.diff(fast).std() > _LEAST_FLICKER)).astype(np.float32)

    @cached_property
    def _evenly_lit(self) -> np.ndarray:
        return self._recording.thumbnails / self._flicker[:, None, None, None]

    @cached_property
    def _steadied(self) -> np.ndarray:
        return steadied(self._evenly_lit, self._recording.camera)

    @cached_property
    def _motion(self) -> np.ndarray:
        assert self._recording.clip is not None
        return _motion(self._recording.clip, self._flicker)

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        clip, camera = self._recording.clip, self._recording.camera
        assert clip is not None
        return cell_signals(clip, camera, self._flicker, self._steadied)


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


def _motion(clip: Clip, flicker: np.ndarray) -> np.ndarray:
    """(N, cells, cells, 2): mean flow into the next frame, less the camera's."""
    size = fitted_size(clip.size, _FLOW_PIXELS, 48)
    greys = (
        to_bytes(cv2.cvtColor(clip.picture(frame, size), cv2.COLOR_RGB2GRAY) / gain)
        for frame, gain in zip(clip, flicker)
    )
    motion = [_own_motion(quick_flow(a, b), a, b) for a, b in pairwise(greys)]
    return np.stack([*motion, motion[-1]])


def _own_motion(flow: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Flow counts where the picture changed, since elsewhere it is guesswork."""
    grid = pixel_grid(*first.shape)
    sparse = grid[4::8, 4::8].reshape(-1, 2)
    camera, _ = cv2.estimateAffinePartial2D(
        sparse, sparse + flow[4::8, 4::8].reshape(-1, 2), method=cv2.LMEDS
    )
    carried = cv2.transform(grid, np.eye(2, 3) if camera is None else camera)
    change = cv2.absdiff(
        first, cv2.remap(second, carried, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    )
    trust = np.minimum(cv2.blur(change, (5, 5)) / np.float32(_VISIBLE_CHANGE), 1)[..., None]
    cells = resized((grid + flow - carried) * trust, (_MOTION_CELLS, _MOTION_CELLS))
    return cv2.GaussianBlur(cells, (0, 0), 1)
