"""The vote that moves each frame to the wanted phase first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from slowframe.contracts import Cycles, FlowEstimator, Voted
from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.templates.fold.ballots import nearest_ballots
from slowframe.templates.signals.fourier import TURN, wrapped
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, to_bytes
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.votes.plain import median_of

_FLOW_PX = 320 * 200
_ROUGH_VOTES, _MEDIAN_VOTES = 5, 7
_BASELINE_RAD = TURN / 40


@dataclass(frozen=True)
class _Rough:
    """The plain median of the nearest votes: soft, but free of passers-by."""

    gray: np.ndarray
    phase_rad: float


@dataclass(frozen=True)
class Warped:
    """Moves each vote along the motion to the wanted phase, and onto the other cycles."""

    flow: FlowEstimator

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        return _Voting(cycles.clip, self.flow)(cycles, count)


@dataclass(frozen=True)
class _Voting:
    clip: Clip
    estimate_flow: FlowEstimator

    def __call__(self, cycles: Cycles, count: int) -> Iterator[Voted]:
        frames, ballots = self.clip, nearest_ballots(cycles.phase_rad, count, cycles.period_frames)
        gray = lru_cache(128)(lambda index: self._gray(frames[index]))
        roughs = {}
        for number, ballot in ballots.items():
            nearest = median_of([gray(index) for index in ballot.frames[:_ROUGH_VOTES]])
            offset = float(np.median(ballot.offsets_rad[:_ROUGH_VOTES]))
            roughs[number] = _Rough(nearest, TURN * number / count - offset)

        def vote(number: int, votes: list[Frame]) -> Voted:
            velocity = self._velocity(roughs[number], list(roughs.values()))
            fused = self._fuse(votes, ballots[number].offsets_rad, velocity)
            return Voted(number, fused.planes, len(votes))

        work = ((number, [frames[index] for index in b.frames]) for number, b in ballots.items())
        return ordered_map(lambda item: vote(*item), work)

    def _gray(self, frame: Frame) -> np.ndarray:
        picture = self.clip.picture(frame, fitted_size(self.clip.size, _FLOW_PX, 32))
        return to_bytes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))

    def _velocity(self, own: _Rough, roughs: list[_Rough]) -> np.ndarray:
        """Pixels a radian, from the template's neighbours: far closer than a cycle's own frames."""
        away = wrapped(np.array([rough.phase_rad for rough in roughs]) - own.phase_rad)
        flows, spans = [], []
        for side in (-1, 1):
            if (candidates := np.flatnonzero(side * away > 0.6 * _BASELINE_RAD)).size:
                other = candidates[np.abs(away[candidates]).argmin()]
                flows.append(side * self.estimate_flow(own.gray, roughs[other].gray))
                spans.append(abs(away[other]))
        return sum(flows, np.zeros((*own.gray.shape, 2), np.float32)) / np.float32(sum(spans) or 1)

    def _fuse(self, votes: list[Frame], offsets_rad: np.ndarray, velocity: np.ndarray) -> Frame:
        grays = [self._gray(vote) for vote in votes]
        shifts = [velocity * np.float32(-offset) for offset in offsets_rad]
        moved = [warped(gray, shift) for gray, shift in zip(grays, shifts)]
        agreed = _consensus(moved) if len(votes) > 2 else moved[0]
        aligned = []
        for vote, gray, shift, guess in zip(votes, grays, shifts, moved):
            rest = self.estimate_flow(agreed, guess)
            flow = _best_flow(
                gray, agreed, [np.zeros_like(shift), shift, rest + warped(shift, rest)]
            )
            aligned.append(
                [warped(p, flow_for(flow, p.shape), cv2.INTER_CUBIC) for p in vote.planes]
            )
        return votes[0].with_planes([_consensus(planes) for planes in zip(*aligned)])


def _best_flow(gray: np.ndarray, wanted: np.ndarray, flows: list[np.ndarray]) -> np.ndarray:
    """At each pixel, the flow that best gives `wanted`. Later ones must do clearly better.

    That keeps the backdrop beside a moving edge still, and keeps flow from chasing noise.
    """
    costs = [
        cv2.GaussianBlur(
            np.float32(cv2.absdiff(warped(gray, flow, cv2.INTER_CUBIC), wanted)), (0, 0), 1.5
        )
        * (1 + 0.05 * rank)
        for rank, flow in enumerate(flows)
    ]
    best, least = flows[0].copy(), costs[0]
    for flow, cost in zip(flows[1:], costs[1:]):
        cv2.copyTo(flow, np.uint8(cost < least), best)
        least = np.minimum(least, cost)
    return best


def _consensus(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The median of the nearest votes, which were moved least, then the mean of all the votes
    within noise of it, which has less noise left."""
    median = median_of(planes)
    distances = [cv2.absdiff(plane, median) for plane in planes]
    reach = 4 * float(np.median(np.stack([d[::4, ::4] for d in distances]))) + 1
    if len(planes) > _MEDIAN_VOTES:
        # A slow passer-by can hold most of the nearest votes; then the rest of them side with all.
        agree = [(distance <= reach).view(np.uint8) for distance in distances]
        outvoted = (sum(agree[:_MEDIAN_VOTES]) >= 2) & (sum(agree) >= 0.6 * len(planes))
        median = np.where(outvoted, median, median_of(planes[:_MEDIAN_VOTES]))
        distances = [cv2.absdiff(plane, median) for plane in planes]
    total, weight = np.float32(median) * 1e-3, np.full(median.shape, 1e-3, np.float32)
    for plane, distance in zip(planes, distances):
        near = distance <= reach
        total += plane * near
        weight += near
    return (total / weight + 0.5).astype(median.dtype)
