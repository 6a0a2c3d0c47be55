"""The frames that may vote: chosen, stored, and freed of slow change."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from slowframe.contracts import Cycles, Recording
from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.templates.fold.drift import Drift
from slowframe.templates.fold.frame_store import open_store
from slowframe.templates.signals.background import background_path
from slowframe.templates.signals.fourier import basis
from slowframe.templates.signals.trend import Segments
from slowframe.video.frame import Frame, fitted_size, resized

_STORE_BYTES = 4 << 30
_FAR_VIEW = 0.04  # of the picture's size; from further away, steadying leaves wide empty borders
_ENOUGH_CYCLES = 5  # these vote however far or large they are
_COMPARED_PIXELS = 48 * 48  # finer detail would differ merely by the phases that were sampled
_MOST_SEGMENTS = 32  # longer clips get longer segments, whose shapes have less noise
_CLEAR_SHAPE = 0.6  # where neighbouring segments correlate less, noise hides the cycle's shape
_SAME_SHAPE = 0.85  # of the correlation between neighbours


@contextmanager
def stored_voters(
    filmed: Cycles,
    recording: Recording | None,
    flicker_rad: Sequence[np.ndarray],
    folder: Path | None,
    run: Run,
) -> Iterator[Cycles]:
    """Cheap to read in any order, though the source is read forwards."""
    clip, period = filmed.clip, filmed.period_frames
    camera = background_path(recording, filmed.phase_rad, flicker_rad) if recording else None
    voters = _chosen(filmed.phase_rad, period, camera, sum(p.nbytes for p in clip[0].planes))
    phase_rad = np.full(len(clip), np.nan)
    phase_rad[voters] = filmed.phase_rad[voters]
    with open_store(folder) as store:

        def read(index: int) -> Frame:
            if index not in store:
                raise IndexError(f"frame {index} has no phase, so it has no vote")
            return Frame(store[index], clip.format)

        def decoded() -> Iterator[tuple[int, Frame]]:
            for index in voters:
                store[index] = (frame := clip[index]).planes
                advance()
                yield index, frame

        def steadied(index: int, frame: Frame) -> tuple[int, Frame, np.ndarray]:
            frame = drift.removed(index, frame)
            return index, frame, resized(frame.planes[0], tiny).ravel()

        with run.stage("steady", len(voters) * (2 if recording else 1)) as advance:
            if recording is None:
                deque(decoded(), maxlen=0)
            else:
                drift = Drift(clip, phase_rad, recording, camera, flicker_rad)
                for index, small in zip(voters, ordered_map(lambda v: drift.small(*v), decoded())):
                    drift.observe(index, small)
                drift.settle(period)
                tiny = fitted_size(clip.size, _COMPARED_PIXELS)
                pictures = np.zeros((len(clip), tiny[0] * tiny[1]), np.float32)
                stored = ((index, read(index)) for index in voters)
                for index, frame, picture in ordered_map(lambda v: steadied(*v), stored):
                    store[index], pictures[index] = frame.planes, picture
                    advance()
                phase_rad[drift.obstructed] = np.nan
                phase_rad = _of_one_shape(pictures, phase_rad, period)
        yield Cycles(replace(clip, read=read, indices=range(len(clip))), phase_rad, period)


def _of_one_shape(pictures: np.ndarray, phase_rad: np.ndarray, period: float) -> np.ndarray:
    """Where the cycle itself slowly changes, only the segments like the typical one keep a phase.

    A row of bottles that the camera travels along looks still in any mean, yet its cycle shifts.
    """
    known, weights = np.isfinite(phase_rad), Segments.of(phase_rad, _MOST_SEGMENTS).weights
    least = int(np.ceil(_ENOUGH_CYCLES * max(period, 8) * weights.shape[0] / known.sum()))
    if weights.shape[0] <= max(least, 2):
        return phase_rad
    change = pictures - pictures[known].mean(axis=0)
    waves = basis(np.nan_to_num(phase_rad), 1)[:, 1:].T
    shapes = np.hstack([weights.multiply(wave).tocsr() @ change for wave in waves])
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    likeness = shapes @ shapes.T
    if (neighbours := np.median(likeness.diagonal(1))) < _CLEAR_SHAPE:
        return phase_rad
    typical = int(likeness.sum(axis=1).argmax())
    alike = likeness[typical] > _SAME_SHAPE * neighbours
    kept = np.argsort(-likeness[typical])[: max(alike.sum(), least)]
    if len(kept) == len(shapes):
        return phase_rad
    return np.where(weights[kept].sum(axis=0) > 0, phase_rad, np.nan)


def _chosen(
    phase_rad: np.ndarray, period: float, camera: np.ndarray | None, frame_bytes: int
) -> list[int]:
    """Leave out frames from far another view, and the outermost if the store would overflow."""
    usable = np.flatnonzero(np.isfinite(phase_rad))
    if camera is not None:
        away = np.abs(camera[usable] - np.eye(2, 3)).max(axis=(1, 2))
        enough = np.sort(away)[min(round(_ENOUGH_CYCLES * max(period, 8)), len(away) - 1)]
        usable = usable[away <= max(_FAR_VIEW, enough)]
    room = max(_STORE_BYTES // frame_bytes, round(_ENOUGH_CYCLES * period))
    return usable[max(0, len(usable) - room) // 2 :][:room].tolist()
