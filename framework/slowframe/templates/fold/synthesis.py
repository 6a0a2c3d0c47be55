"""The template's pictures: the steadied frames vote, and gaps are filled."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from slowframe.contracts import Cycles, Method, Vote, Voted
from slowframe.registry import broken_contract
from slowframe.run import Run
from slowframe.templates.fold.frame_store import FrameStore, open_store
from slowframe.templates.measure import held_out
from slowframe.templates.result import Tally
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized

_FILL_MARGIN = 4  # voted frames from across the seam, so that the loop closes smoothly
_CHECKED_PIXELS = 80 * 60  # at this size the check sees motion, and little of the sensor's noise


@dataclass(frozen=True)
class Cycle:
    clip: Clip
    tally: Tally


@dataclass(frozen=True)
class Synthesis:
    count: int
    vote: Vote
    interpolator: Callable[[], Method] | None
    amplify: float

    @contextmanager
    def __call__(
        self, cycles: Cycles, all_vote: bool, folder: Path | None, run: Run
    ) -> Iterator[Cycle]:
        """The result lasts as long as the context. With `all_vote`, no cycle is held out."""
        like, numbers = cycles.clip, range(self.count)
        with open_store(folder) as made:
            votes, explained = self._fold(cycles, made, folder, all_vote, run)
            if missing := [number for number in numbers if number not in votes]:
                self._fill(like, made, sorted(votes), missing, run)
            filled = [number not in votes and self.interpolator is not None for number in numbers]
            clip = replace(
                like,
                read=lambda number: Frame(made[number], like.format),
                indices=numbers,
                times_s=list(map(Fraction, numbers)),
            )
            yield Cycle(clip, Tally([votes.get(n, 0) for n in numbers], filled, explained))

    def _fold(
        self, cycles: Cycles, made: FrameStore, folder: Path | None, all_vote: bool, run: Run
    ) -> tuple[dict[int, int], float]:
        """Store the voted frames. Returns their votes, and the held-out check's figure."""
        spare = held_out.held_out_cycles(cycles.phase_rad)
        rest = replace(cycles, phase_rad=held_out.without(cycles.phase_rad, spare))
        all_vote = all_vote or not held_out.can_be_spared(cycles.phase_rad, spare)
        size = fitted_size(cycles.clip.size, _CHECKED_PIXELS)

        def small(planes: Iterable[np.ndarray]) -> np.ndarray:
            return np.array([resized(plane, size) for plane in planes][:3], np.float32)

        like, votes, shown = cycles.clip[spare[0][0]], {}, {}
        with open_store(folder) as exact, run.stage("vote", self.count) as advance:
            for number, planes, voters in self._voted(cycles if all_vote else rest, run):
                votes[number], shown[number] = voters, small(planes)
                if self.amplify == 1:
                    made[number] = like.with_planes(list(planes)).planes
                else:
                    exact[number] = planes
                advance()
            if self.amplify != 1:
                for number, planes in self._amplified(exact, sorted(votes)):
                    made[number] = like.with_planes(planes).planes
        if all_vote:
            trial = self._voted(replace(rest, clip=_shrunk(cycles.clip, size)), Run())
            shown = {number: small(planes) for number, planes, _ in trial}
        checks = [
            (cycles.phase_rad[cycle], np.stack([small(cycles.clip[i].planes) for i in cycle]))
            for cycle in spare
        ]
        return votes, held_out.explained(shown, self.count, checks)

    def _voted(self, cycles: Cycles, run: Run) -> Iterator[Voted]:
        first = cycles.clip[int(np.isfinite(cycles.phase_rad).argmax())]
        shapes, silent = [plane.shape for plane in first.planes], True
        for number, planes, voters in self.vote(cycles, self.count, run):
            if number not in range(self.count) or list(map(np.shape, planes)) != shapes:
                rule = "a frame's number is under the count, and its planes are the clip's"
                raise broken_contract(self.vote, rule)
            silent = False
            yield Voted(int(number), [np.asarray(p, np.float32) for p in planes], int(voters))
        if silent:
            raise broken_contract(self.vote, "it must yield at least one frame")

    def _amplified(
        self, frames: FrameStore, numbers: list[int]
    ) -> Iterator[tuple[int, list[np.ndarray]]]:
        """About the cycle's mean, in which each frame counts for the phases nearest to it."""
        gaps = np.diff(numbers, append=numbers[0] + self.count)
        means = [np.zeros_like(plane) for plane in frames[numbers[0]][:3]]
        for number, share in zip(numbers, (gaps + np.roll(gaps, 1)) / (2 * self.count)):
            for mean, plane in zip(means, frames[number]):
                mean += np.float32(share) * plane
        for number in numbers:
            planes = frames[number]
            colours = [mean + self.amplify * (plane - mean) for mean, plane in zip(means, planes)]
            yield number, [*colours, *planes[3:]]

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
            between = self.interpolator().fit([ring], run).render(ring, wanted)
        with run.stage("fill", len(missing)) as advance:
            for number, frame in zip(missing, between, strict=True):
                made[number] = frame.planes
                advance()


def _shrunk(clip: Clip, size: tuple[int, int]) -> Clip:
    format = replace(clip.format, subsampling=(1, 1))

    @cache
    def read(index: int) -> Frame:
        return Frame(tuple(resized(plane, size) for plane in clip.read(index).planes), format)

    return replace(clip, read=read, size=size, format=format)
