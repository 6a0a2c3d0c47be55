"""The default vote. Where things move, each frame is moved to the wanted phase before it votes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import cv2
import numpy as np

from slowframe.contracts import Cycles, FlowEstimator, Voted
from slowframe.parallel import ordered_map
from slowframe.run import Run
from slowframe.templates.fold.ballots import nearest_ballots
from slowframe.templates.signals.fourier import TURN
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized
from slowframe_builtin.votes.moved import KeyFrame, MovedVote
from slowframe_builtin.votes.plain import level_of
from slowframe_builtin.votes.series import Series

_MOST_VOTES = 15  # each costs a flow, and more would take little further noise off
_KEY_PHASES = 40  # a cycle; flow bridges nine degrees well, and closer votes would only flicker
_MAP_PIXELS = 320 * 200
_FAINT_LEVELS, _LARGE_LEVELS = 3, 6  # the change that keeps to the cycle, as a standard deviation
_MARGIN_PX = 16  # around what moves, in which flow finds the backdrop


@dataclass(frozen=True)
class Warped:
    """Moved votes keep the edges of large motion. A series is used wherever the change is faint."""

    flow: FlowEstimator

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        period = cycles.period_frames
        ballots = nearest_ballots(cycles.phase_rad, count, period, _MOST_VOTES)
        stride = max(1, int(count / max(_KEY_PHASES, period)))
        keys = _key_numbers(sorted(ballots), stride)
        series, moving = Series(cycles), _MovingPart(cycles)
        moved = MovedVote(moving.clip, self.flow, moving.shares[0]) if moving.clip else None
        frames = (
            moved.key_frames({n: ballots[n] for n in keys}, count) if moved else [None] * len(keys)
        )

        def between(span: tuple[tuple[int, KeyFrame | None], ...]) -> list[Voted]:
            """A key frame, and those up to the next if that is near."""
            (start, first), (stop, last) = span
            numbers = np.arange(start, stop if stop - start <= stride else start + 1)
            made = [series.at(TURN * number / count) for number in numbers]
            if moved and first and last:
                parts = moved.between(first, last, (numbers - start) / (stop - start))
                for planes, part in zip(made, parts):
                    moving.lay(part, planes)
            votes = len(ballots[start].frames)
            return [Voted(number % count, planes, votes) for number, planes in zip(numbers, made)]

        numbered = zip(keys, frames)
        start = next(numbered)
        ring = chain([start], numbered, [(start[0] + count, start[1])])
        return chain.from_iterable(ordered_map(between, pairwise(ring)))


def _key_numbers(sampled: list[int], stride: int) -> list[int]:
    """As few as leave no gap over `stride` that the sampling did not have already."""
    keys = sampled[:1]
    for number, following in pairwise(sampled[1:]):
        if following - keys[-1] > stride:
            keys.append(number)
    return sorted({*keys, sampled[-1]})


class _MovingPart:
    """Where the picture changes with the cycle by more than a few levels."""

    def __init__(self, cycles: Cycles) -> None:
        whole, first = cycles.clip, int(np.isfinite(cycles.phase_rad).argmax())
        level = level_of(whole)
        swing = cv2.dilate(np.sqrt(_locked_variance(cycles).clip(0)) / level, np.ones((5, 5)))
        share = ((swing - _FAINT_LEVELS) / (_LARGE_LEVELS - _FAINT_LEVELS)).clip(0, 1)
        share = resized(cv2.blur(np.float32(share), (3, 3)), whole.size)
        self.clip: Clip | None = None
        if not share.any():
            return
        x, y, width, height = cv2.boundingRect(np.uint8(share > 0))
        margin = round(_MARGIN_PX * whole.size[0] / swing.shape[1])
        left, top = (max(corner - margin, 0) // 2 * 2 for corner in (x, y))
        right, bottom = ((corner + margin) // 2 * 2 for corner in (x + width, y + height))
        self._boxes, self.shares = [], []
        for plane in whole[first].planes:
            down, across = (round(a / b) for a, b in zip(share.shape, plane.shape))
            box = np.s_[top // down : bottom // down, left // across : right // across]
            self._boxes.append(box)
            self.shares.append(resized(share, plane.shape[::-1])[box].copy())

        def read(index: int) -> Frame:
            planes = zip(whole.read(index).convert(whole.format).planes, self._boxes)
            return Frame(tuple(np.ascontiguousarray(p[box]) for p, box in planes), whole.format)

        self.clip = replace(whole, read=read, size=read(whole.indices[first]).size)

    def lay(self, part: list[np.ndarray], planes: list[np.ndarray]) -> None:
        for moved, plane, box, share in zip(part, planes, self._boxes, self.shares):
            plane[box] += cv2.multiply(share, cv2.subtract(moved, plane[box]))


def _locked_variance(cycles: Cycles) -> np.ndarray:
    """Each place's covariance between frames that are next in phase, in its liveliest plane.

    Noise and passers-by differ between such frames. A thin, fast rope is in both.
    """
    clip, voters = cycles.clip, np.flatnonzero(np.isfinite(cycles.phase_rad))
    size = fitted_size(clip.size, _MAP_PIXELS)
    smalls = ordered_map(
        lambda frame: np.array([resized(plane, size) for plane in frame.planes], np.float32),
        (clip[index] for index in voters[np.argsort(cycles.phase_rad[voters] % TURN)]),
    )
    origin = next(smalls)
    last, total, products = np.zeros((3, *origin.shape), np.float32)
    for small in smalls:
        small -= origin
        total += small
        products += small * last
        last = small
    covariance = products / len(voters) - np.square(total / len(voters))
    return cv2.GaussianBlur(covariance.max(axis=0), (0, 0), 1)
