"""The template's pictures: frames are shelved in one pass, vote, and gaps are filled."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from slowframe.contracts import FlowEstimator, Method
from slowframe.errors import BadInput
from slowframe.run import Run
from slowframe.templates.ballot import nearest_ballots, nearest_frames, passing_times
from slowframe.templates.camera import steady
from slowframe.templates.harmonics import basis, fit_series, harmonics_for
from slowframe.templates.shelf import Shelf, open_shelf
from slowframe.templates.voting import MovedVote, median_votes
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame

VOTES = ("warped", "median", "reorder", "none")
_SHELF_BYTES = 4 << 30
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
    vote: str
    vote_limit: float | None
    estimate_flow: FlowEstimator | None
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
        with open_shelf(folder) as made:
            with open_shelf(folder) as frames:
                votes, voted = self._vote(clip, phase_rad, period, camera, frames, run)
                with run.stage("vote", len(votes)) as advance:
                    for number, frame in voted:
                        made[number] = frame
                        advance()
            missing = [number for number in range(self.count) if number not in votes]
            if missing:
                self._fill(clip, made, sorted(votes), missing, run)
            if self.amplify != 1:
                _amplify(made, self.count, self.amplify)
            numbers = range(self.count)
            yield Cycle(
                replace(
                    clip,
                    read=made.__getitem__,
                    indices=numbers,
                    times_s=list(map(Fraction, numbers)),
                ),
                [votes.get(number, 0) for number in numbers],
                [number not in votes and self.interpolator is not None for number in numbers],
            )

    def _vote(
        self,
        clip: Clip,
        phase_rad: np.ndarray,
        period: float,
        camera: np.ndarray | None,
        frames: Shelf,
        run: Run,
    ) -> tuple[dict[int, int], Iterable[tuple[int, Frame]]]:
        """The number of votes for each sampled phase, and the frames that they will make."""

        def shelve(groups: Iterable[Iterable[float]]) -> None:
            wanted = sorted(
                {int(edge(t)) for group in groups for t in group for edge in (np.floor, np.ceil)}
            )
            with run.stage("gather", len(wanted)) as advance:
                for index in wanted:
                    frame = clip[index]
                    if camera is not None:
                        frame = frame.with_planes(
                            [steady(p, camera[index], cv2.INTER_CUBIC) for p in frame.planes]
                        )
                    frames[index] = frame
                    advance()

        if self.vote == "reorder":
            shelve([chosen := nearest_frames(phase_rad, self.count)])
            return dict.fromkeys(range(self.count), 1), enumerate(map(frames.__getitem__, chosen))
        if self.estimate_flow is None:
            if not (times := passing_times(phase_rad, self.count, self.vote_limit)):
                raise BadInput("No vote is within vote_limit= of a real frame; raise it.")
            shelve(times.values())
            return {number: len(t) for number, t in times.items()}, median_votes(frames, times)
        ballots = nearest_ballots(phase_rad, self.count, period)
        shelve(ballot.frames for ballot in ballots.values())
        votes = {number: len(ballot.frames) for number, ballot in ballots.items()}
        return votes, MovedVote(clip, self.estimate_flow)(frames, ballots, self.count)

    def _fill(
        self, like: Clip, made: Shelf, voted: list[int], missing: list[int], run: Run
    ) -> None:
        """With no interpolator, the nearest voted frame is shown again."""
        places = range(-_FILL_MARGIN, len(voted) + _FILL_MARGIN)
        indices = [voted[place % len(voted)] for place in places]
        times = [
            Fraction(index + self.count * (place // len(voted)))
            for place, index in zip(places, indices)
        ]
        ring = replace(like, read=made.__getitem__, indices=indices, times_s=times)
        wanted = list(map(Fraction, missing))
        if self.interpolator is None:
            between: Iterable[Frame] = (
                ring[i + (share > 0.5)] for i, share in map(ring.locate, wanted)
            )
        else:
            between = self.interpolator.fit([ring], run).render(ring, wanted)
        with run.stage("fill", len(missing)) as advance:
            for number, frame in zip(missing, between, strict=True):
                made[number] = frame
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
    """Leave out frames from far another view, and the outermost if the shelf would overflow."""
    usable = np.flatnonzero(np.isfinite(phase_rad))
    if camera is not None:
        away = np.abs(camera[usable] - np.eye(2, 3)).max(axis=(1, 2))
        enough = np.sort(away)[min(round(_ENOUGH_CYCLES * max(period, 8)), len(away) - 1)]
        usable = usable[away <= max(_FAR_VIEW, enough)]
    room = max(_SHELF_BYTES // frame_bytes, round(_ENOUGH_CYCLES * period))
    usable = usable[max(0, len(usable) - room) // 2 :][:room]
    kept = np.full(len(phase_rad), np.nan)
    kept[usable] = phase_rad[usable]
    return kept


def _amplify(made: Shelf, count: int, gain: float) -> None:
    means = [np.zeros(plane.shape, np.float32) for plane in made[0].planes[:3]]
    for number in range(count):
        for mean, plane in zip(means, made[number].planes):
            mean += plane / np.float32(count)
    for number in range(count):
        frame = made[number]
        colours = [mean + gain * (plane - mean) for mean, plane in zip(means, frame.planes)]
        made[number] = frame.with_planes([*colours, *frame.planes[3:]])
