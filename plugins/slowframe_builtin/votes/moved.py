"""Votes that are moved along the motion to the wanted phase, and onto the other cycles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from slowframe.contracts import FlowEstimator
from slowframe.parallel import ordered_map
from slowframe.templates.fold.ballots import NEAREST_VOTES, Ballot
from slowframe.templates.signals.fourier import TURN, wrapped
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized, to_bytes
from slowframe.video.warp import warped, warped_planes
from slowframe_builtin.votes.plain import median_of, noise_of

_FLOW_SHARE, _FLOW_PIXELS = 1 / 3, (160 * 160, 320 * 200)  # of the pixels, within these bounds
_ROUGH_VOTES = 5  # the fewest whose median outvotes two passers-by
_BASELINE_RAD = TURN / 66  # over less, a velocity is mostly the flow's own error
_AGREEING_NOISES = 2.7  # a vote further than this from the median shows something else
_CLEARLY_BETTER = 0.05  # by this share a freer flow must beat a plainer one
_THIN_REACH_PX, _THIN_LEVELS = 13, 15
_CACHED_GREYS = 256  # neighbouring phases share most of their votes


@dataclass(frozen=True)
class KeyFrame:
    planes: list[np.ndarray]
    grey: np.ndarray


@dataclass(frozen=True)
class _Rough:
    """The plain median of the nearest votes: soft, but free of passers-by."""

    grey: np.ndarray
    phase_rad: float


@dataclass(frozen=True)
class MovedVote:
    clip: Clip
    estimate_flow: FlowEstimator
    wanted: np.ndarray
    """Not zero where the result is needed. Elsewhere nothing is moved, which saves the time."""

    def key_frames(self, ballots: dict[int, Ballot], count: int) -> Iterator[KeyFrame]:
        grey = lru_cache(_CACHED_GREYS)(lambda index: self._grey(self.clip[index]))
        roughs = {}
        for number, ballot in ballots.items():
            nearest = median_of([grey(index) for index in ballot.frames[:_ROUGH_VOTES]])
            offset = float(np.median(ballot.offsets_rad[:_ROUGH_VOTES]))
            roughs[number] = _Rough(nearest, TURN * number / count - offset)

        def vote(number: int, votes: list[Frame], greys: list[np.ndarray]) -> KeyFrame:
            velocity = self._velocity(roughs[number], list(roughs.values()))
            planes = self._fused(votes, greys, ballots[number].offsets_rad, velocity)
            return KeyFrame(planes, self._grey(votes[0].with_planes(planes)))

        work = (
            (number, [self.clip[i] for i in ballot.frames], list(map(grey, ballot.frames)))
            for number, ballot in ballots.items()
        )
        return ordered_map(lambda item: vote(*item), work)

    def between(
        self, first: KeyFrame, last: KeyFrame, shares: np.ndarray
    ) -> Iterator[list[np.ndarray]]:
        """`first` for the share 0, and then both frames moved to each further share of the way."""
        yield first.planes
        if len(shares) == 1:
            return
        onward = self.estimate_flow(first.grey, last.grey)
        back = self.estimate_flow(last.grey, first.grey)
        for share in shares[1:].tolist():
            guesses = [
                np.zeros_like(onward),
                warped(onward, -share * onward),
                -warped(back, (share - 1) * back),
            ]
            pairs = [
                (warped(first.grey, -share * g), warped(last.grey, (1 - share) * g))
                for g in guesses
            ]
            flow = _best_flow(guesses, pairs)
            early = self._moved(first.planes, -share * flow)
            late = self._moved(last.planes, (1 - share) * flow)
            yield [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b in zip(early, late)]

    def _moved(self, planes: Sequence[np.ndarray], flow: np.ndarray) -> list[np.ndarray]:
        return warped_planes(planes, cv2.copyTo(flow, self._near_wanted))

    @cached_property
    def _near_wanted(self) -> np.ndarray:
        return cv2.dilate(np.uint8(resized(self.wanted, self._flow_size) > 0), np.ones((7, 7)))

    @cached_property
    def _flow_size(self) -> tuple[int, int]:
        pixels = np.clip(_FLOW_SHARE * np.prod(self.clip.size), *_FLOW_PIXELS)
        return fitted_size(self.clip.size, float(pixels), 32)

    def _grey(self, frame: Frame) -> np.ndarray:
        picture = self.clip.picture(frame, self._flow_size)
        return to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))

    def _velocity(self, own: _Rough, roughs: list[_Rough]) -> np.ndarray:
        """Pixels a radian, from the template's neighbours: far closer than a cycle's own frames."""
        away = wrapped(np.array([rough.phase_rad for rough in roughs]) - own.phase_rad)
        flows, spans = [], []
        for side in (-1, 1):
            if (candidates := np.flatnonzero(side * away > _BASELINE_RAD)).size:
                other = candidates[np.abs(away[candidates]).argmin()]
                flows.append(side * self.estimate_flow(own.grey, roughs[other].grey))
                spans.append(abs(away[other]))
        return sum(flows, np.zeros((*own.grey.shape, 2), np.float32)) / np.float32(sum(spans) or 1)

    def _fused(
        self,
        votes: list[Frame],
        greys: list[np.ndarray],
        offsets_rad: np.ndarray,
        velocity: np.ndarray,
    ) -> list[np.ndarray]:
        shifts = [velocity * np.float32(-offset) for offset in offsets_rad]
        moved = [warped(grey, shift, cv2.INTER_CUBIC) for grey, shift in zip(greys, shifts)]
        agreed = cv2.convertScaleAbs(_consensus(moved)) if len(votes) > 2 else moved[0]
        aligned = []
        for vote, grey, shift, guess in zip(votes, greys, shifts, moved):
            rest = self.estimate_flow(agreed, guess)
            flows = [np.zeros_like(shift), shift, rest + warped(shift, rest)]
            shown = (grey, guess, warped(grey, flows[2], cv2.INTER_CUBIC))
            aligned.append(
                self._moved(vote.planes, _best_flow(flows, [(s, agreed) for s in shown]))
            )
        fused = [_consensus(planes) for planes in zip(*aligned)]
        if (lost := _outvoted_movers(greys[:NEAREST_VOTES], agreed)) is None:
            return fused
        return [
            plane + resized(lost, plane.shape[::-1]) * (nearest - plane)
            for plane, nearest in zip(fused, votes[0].planes)
        ]


def _outvoted_movers(greys: Sequence[np.ndarray], agreed: np.ndarray) -> np.ndarray | None:
    """From 0 to 1: where the nearest vote shows something too thin and fast for flow to align.

    Nothing near it in the consensus is as bright, or as dark, and yet all the other votes have
    such a thing near that place. They would not have a passer-by.
    """
    near, found = np.ones((_THIN_REACH_PX,) * 2), np.zeros(agreed.shape, bool)
    for sign in (lambda picture: picture, cv2.bitwise_not):
        halfway = cv2.add(cv2.dilate(sign(agreed), near), _THIN_LEVELS)
        if (
            len(greys) > 3
            and (stands_out := cv2.subtract(sign(greys[0]), _THIN_LEVELS) > halfway).any()
        ):
            others = [cv2.dilate(sign(grey), near) > halfway for grey in greys[1:]]
            found |= stands_out & np.all(others, axis=0)
    return cv2.blur(cv2.dilate(found.astype(np.float32), None), (2, 2)) if found.any() else None


def _best_flow(flows: list[np.ndarray], pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """At each pixel, the flow whose pair of pictures agrees best. Earlier ones are favoured.

    That keeps the backdrop beside a moving edge still, and keeps flow from chasing noise.
    """
    costs = [
        cv2.GaussianBlur(np.float32(cv2.absdiff(*pair)), (9, 9), 1.5) * (1 + _CLEARLY_BETTER * rank)
        for rank, pair in enumerate(pairs)
    ]
    best, least = flows[0].copy(), costs[0]
    for flow, cost in zip(flows[1:], costs[1:]):
        cv2.copyTo(flow, (cost < least).view(np.uint8), best)
        least = np.minimum(least, cost)
    return best


def _consensus(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of the votes within noise of their median, which has less noise than the median.

    Where too few agree with it, the median of the nearest votes, which were moved least, is used.
    """
    median = median_of(planes)
    reach = int(_AGREEING_NOISES * noise_of(planes, median) + 1)
    agree = [(cv2.absdiff(plane, median) <= reach).view(np.uint8) for plane in planes]
    if len(planes) > NEAREST_VOTES:
        # A slow passer-by can hold most of the nearest votes, so a clear majority of all wins.
        outvoted = sum(agree) >= 0.6 * len(planes)
        median = np.where(outvoted, median, median_of(planes[:NEAREST_VOTES]))
        agree = [(cv2.absdiff(plane, median) <= reach).view(np.uint8) for plane in planes]
    total = median.astype(np.float32) * np.float32(1e-3)
    for plane, near in zip(planes, agree):
        cv2.accumulate(plane, total, near)
    return total / (sum(agree) + np.float32(1e-3))
