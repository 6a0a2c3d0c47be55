"""The template's pictures: frames are stored in one pass, they vote, and gaps are filled."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from slowframe.contracts import Cycles, Method, Vote
from slowframe.registry import broken_contract
from slowframe.run import Run
from slowframe.templates.fold.ballots import nearest_ballots
from slowframe.templates.fold.frame_store import FrameStore, open_store
from slowframe.templates.signals.camera import steady
from slowframe.templates.signals.fourier import basis, fit_series, harmonics_for, target_phases
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame

_STORE_BYTES = 4 << 30
_FAR_VIEW, _ENOUGH_CYCLES = 0.04, 5
_FILL_MARGIN = 4  # voted frames from across the seam, so that the loop closes smoothly


@dataclass(frozen=True)
class Cycle:
    """The template's frames, and for each how many cycles voted and whether it was filled in."""

    clip: Clip
    votes: list[int]
    filled: list[bool]


@dataclass(frozen=True)
class Synthesis:
    count: int
    vote: Vote
    interpolator: Method | None
    amplify: float

    @contextmanager
    def __call__(
        self,
        clip: Clip,
        phase_rad: np.ndarray,
        period: float,
        camera: np.ndarray | None,
        folder: Path | None,
        run: Run,
    ) -> Iterator[Cycle]:
        """Frames with a NaN phase do not vote. The result lasts as long as the context."""
        camera = None if camera is None or _is_the_subject(camera, phase_rad) else camera
        phase_rad = _voters(phase_rad, period, camera, sum(p.nbytes for p in clip[0].planes))
        like, votes = clip[0], dict[int, int]()
        with open_store(folder) as made:
            with open_store(folder) as frames, run.stage("vote", self.count) as advance:
                cycles = Cycles(_stored(clip, phase_rad, camera, frames), phase_rad, period)
                for number, planes, voters in self.vote(cycles, self.count, run):
                    shapes = [[np.shape(p) for p in some] for some in (planes, like.planes)]
                    if number not in range(self.count) or shapes[0] != shapes[1]:
                        rule = "a frame's number is under the count, and its planes are the clip's"
                        raise broken_contract(self.vote, rule)
                    made[int(number)] = like.with_planes(
                        [np.asarray(p, np.float32) for p in planes]
                    ).planes
                    votes[int(number)] = int(voters)
                    advance()
            if not votes:
                raise broken_contract(self.vote, "it must yield at least one frame")
            missing = [number for number in range(self.count) if number not in votes]
            if missing:
                self._fill(clip, made, sorted(votes), missing, run)
            if self.amplify != 1:
                _amplify(made, like, self.count, self.amplify)
            numbers = range(self.count)
            yield Cycle(
                replace(
                    clip,
                    read=lambda number: Frame(made[number], clip.format),
                    indices=numbers,
                    times_s=list(map(Fraction, numbers)),
                ),
                [votes.get(number, 0) for number in numbers],
                [number not in votes and self.interpolator is not None for number in numbers],
            )

    def _fill(
        self, like: Clip, made: FrameStore, voted: list[int], missing: list[int], run: Run
    ) -> None:
        """With no interpolator, the nearest voted frame is shown again."""
        places = range(-_FILL_MARGIN, len(voted) + _FILL_MARGIN)
        indices = [voted[place % len(voted)] for place in places]
        times = [
            Fraction(index + self.count * (place // len(voted)))
            for place, index in zip(places, indices)
        ]
        ring = replace(
            like, read=lambda n: Frame(made[n], like.format), indices=indices, times_s=times
        )
        wanted = list(map(Fraction, missing))
        if self.interpolator is None:
            between: Iterable[Frame] = (
                ring[i + (share > 0.5)] for i, share in map(ring.locate, wanted)
            )
        else:
            between = self.interpolator.fit([ring], run).render(ring, wanted)
        with run.stage("fill", len(missing)) as advance:
            for number, frame in zip(missing, between, strict=True):
                made[number] = frame.planes
                advance()


def _is_the_subject(camera: np.ndarray, phase_rad: np.ndarray) -> bool:
    """A wheel that fills the picture looks like a turning camera, but keeps to the phase."""
    known = np.isfinite(phase_rad)
    path = camera[known].reshape(known.sum(), -1).astype(np.float32)
    path -= path.mean(axis=0)
    harmonics = harmonics_for(phase_rad[known], 3)
    rest = path - basis(phase_rad[known], harmonics) @ fit_series(path, phase_rad[known], harmonics)
    return bool(np.square(rest).sum() < 0.5 * np.square(path).sum())


def _voters(
    phase_rad: np.ndarray, period: float, camera: np.ndarray | None, frame_bytes: int
) -> np.ndarray:
    """Leave out frames from far another view, and the outermost if the store would overflow."""
    usable = np.flatnonzero(np.isfinite(phase_rad))
    if camera is not None:
        away = np.abs(camera[usable] - np.eye(2, 3)).max(axis=(1, 2))
        enough = np.sort(away)[min(round(_ENOUGH_CYCLES * max(period, 8)), len(away) - 1)]
        usable = usable[away <= max(_FAR_VIEW, enough)]
    room = max(_STORE_BYTES // frame_bytes, round(_ENOUGH_CYCLES * period))
    usable = usable[max(0, len(usable) - room) // 2 :][:room]
    kept = np.full(len(phase_rad), np.nan)
    kept[usable] = phase_rad[usable]
    return kept


def _stored(
    clip: Clip, phase_rad: np.ndarray, camera: np.ndarray | None, store: FrameStore
) -> Clip:
    """The voters, steadied, and cheap to read in any order though the source is read forwards."""
    unread, steadied = iter(np.flatnonzero(np.isfinite(phase_rad)).tolist()), set[int]()

    def read(index: int) -> Frame:
        if not np.isfinite(phase_rad[index]):
            raise IndexError(f"frame {index} has no phase, so it has no vote")
        while index not in store:
            position = next(unread)
            store[position] = clip[position].planes
        if camera is not None and index not in steadied:
            store[index] = [steady(p, camera[index], cv2.INTER_CUBIC) for p in store[index]]
            steadied.add(index)
        return Frame(store[index], clip.format)

    return replace(clip, read=read, indices=range(len(clip)))


def _amplify(made: FrameStore, like: Frame, count: int, gain: float) -> None:
    means = [np.zeros(plane.shape, np.float32) for plane in made[0][:3]]
    for number in range(count):
        for mean, plane in zip(means, made[number]):
            mean += plane / np.float32(count)
    for number in range(count):
        planes = made[number]
        colours = [mean + gain * (plane - mean) for mean, plane in zip(means, planes)]
        made[number] = like.with_planes([*colours, *planes[3:]]).planes


def signal_template(
    values: np.ndarray, phase: np.ndarray, period: float, count: int
) -> tuple[np.ndarray, list[int]]:
    """The median of the nearest samples, each first moved along the cycle's Fourier series.

    The series alone fills the phases that no sample is near, which get 0 votes.
    """
    known = np.isfinite(phase)
    level = values[known].mean(axis=0)
    harmonics = harmonics_for(phase[known], 30)
    series = fit_series(values[known] - level, phase[known], harmonics)
    template = level + basis(target_phases(count), harmonics) @ series
    votes = [0] * count
    for number, ballot in nearest_ballots(phase, count, period).items():
        rest = values[ballot.frames] - level - basis(phase[ballot.frames], harmonics) @ series
        template[number] += np.median(rest, axis=0)
        votes[number] = len(ballot.frames)
    return template, votes
