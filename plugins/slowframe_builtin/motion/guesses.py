"""Several guesses at the path of whatever is at each place at a time between two frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.field import Neighbourhood, once
from slowframe_builtin.motion.grid import blurred, length, scaled, unweighted
from slowframe_builtin.motion.movers import backdrop_flow
from slowframe_builtin.motion.transport import Movers, matched_movers, movers_at

REACH = 3
"""How many frames beyond the gap, on each side, shape a path."""
_CAMERA_TAPS = (0.01, -0.025, 0.03, 0.03, -0.025, 0.01)
_LONE_ACCELERATION, _UNSEEN_CAMERA = 0.6, 0.3
_SLOWER = 0.6  # the guess that stands in where a shot has no neighbouring gap
_SHARP_TURN, _SHARP_TURN_CELLS = 0.8, 2  # a change of velocity in one gap: a share of it, and more
_MOST_COVER = 0.97  # so that the other guesses keep some weight for a fit to raise


@dataclass(frozen=True)
class Side:
    """The frame on one side of the gap, and the frame beyond it if there is one."""

    position: int
    lag: float
    """From the wanted time to this frame's, in gaps."""
    acceleration: np.ndarray
    beyond: int | None
    stride: float
    """From this frame's time to that of the frame beyond, in gaps: negative before the gap."""

    def onward(self, velocity: np.ndarray) -> np.ndarray:
        """The flow to the frame beyond, for something that crosses the gap at `velocity`."""
        reach = abs(self.stride)
        return self.stride * velocity + reach * (1 + reach) / 2 * self.acceleration


@dataclass(frozen=True)
class Guesses:
    """A guess is at `bend + side.lag · velocity` from its place, in the frame on each side."""

    sides: tuple[Side, Side]
    velocities: list[np.ndarray]
    bends: list[np.ndarray]
    movers: tuple[Movers, Movers] | None = None
    cover: np.ndarray | None = None
    """From 0 to 1: how much of each place the movers cover. The last guess is then theirs."""

    def offset(self, side: Side, guess: int) -> np.ndarray:
        return self.bends[guess] + side.lag * self.velocities[guess]


def search_flows(frames: Neighbourhood, first: int, second: int) -> None:
    for search in range(len(frames.field.effort.searches)):
        frames.flow(first, second, search)
        frames.flow(second, first, search)
    _camera_shake(frames, first, second)


def search_gap(frames: Neighbourhood, first: int, second: int) -> None:
    """Find all that the guesses need of a gap and that does not depend on the time within it."""
    search_flows(frames, first, second)
    if frames.field.effort.movers:
        matched_movers(frames, first, second)


def make_guesses(
    frames: Neighbourhood, first: int, second: int, share: float, curved: bool = True
) -> Guesses:
    """Each search both ways, the neighbouring gaps' motion continued, none, and the movers'.

    Movers get `curved` paths of their own, for which the neighbouring gaps are matched too.
    """
    search_gap(frames, first, second)
    effort, velocities = frames.field.effort, []
    for search in range(len(effort.searches)):
        velocities.append(carried(frames.flow(first, second, search), share))
        velocities.append(-carried(frames.flow(second, first, search), 1 - share))
    mean = (velocities[0] + velocities[1]) / 2
    sides = _sides(frames, first, second, share, mean)
    # A cubic through four frames, as Lagrange's formula gives it.
    acceleration = ((2 - share) * sides[0].acceleration + (1 + share) * sides[1].acceleration) / 6
    bend = share * (1 - share) * (acceleration + 4 * _camera_shake(frames, first, second))
    if effort.thorough:
        velocities += [_continued(frames, *pair) for pair in zip(sides, velocities)]
    bends = [bend] * len(velocities)
    # What stands still before a moving scene, as lettering does, has no part in that scene's shake.
    velocities.append(np.zeros_like(bend))
    bends.append(scaled(bend, np.exp(-length(mean))))
    if not effort.movers:
        return Guesses(sides, velocities, bends)
    backdrop = (backdrop_flow(frames, first, second) - backdrop_flow(frames, second, first)) / 2
    movers = matched_movers(frames, first, second)
    own = [
        _mover_acceleration(frames, s, m) if curved else s.acceleration
        for s, m in zip(sides, movers)
    ]
    velocity, curve, mass = movers_at(movers, [share * (1 - share) / 2 * a for a in own], share)
    far = np.uint8(blurred(mass, 1.5) < 1e-3)
    velocities.append(cv2.copyTo(backdrop, far, velocity))
    bends.append(cv2.copyTo(bend, far, curve))
    return Guesses(sides, velocities, bends, movers, (2 * mass - 0.1).clip(0, _MOST_COVER))


def _mover_acceleration(frames: Neighbourhood, side: Side, movers: Movers) -> np.ndarray:
    """From their matches in both neighbouring frames. A sharp turn is a bounce or a false match."""
    if side.beyond is None:
        return side.acceleration
    ends, reach = sorted((side.position, side.beyond)), abs(side.stride)
    onward = matched_movers(frames, *ends)[ends.index(side.position)]
    found = (movers.flow + onward.flow / reach) * (2 / (1 + reach))
    turn = length(found) / (_SHARP_TURN * length(movers.flow) + _SHARP_TURN_CELLS)
    trust = onward.mass * np.exp(-np.square(np.square(turn)))
    weighted = cv2.merge([*cv2.split(scaled(found - side.acceleration, trust)), trust])
    return side.acceleration + unweighted(blurred(weighted, 1.5), 0.02)


def _continued(frames: Neighbourhood, side: Side, searched: np.ndarray) -> np.ndarray:
    """The velocity of what goes on as it moved in the gap beyond this side."""
    if side.beyond is None:
        return _SLOWER * searched
    flow = frames.flow(side.position, side.beyond)
    crossing = (flow - side.onward(np.zeros_like(flow))) / side.stride
    sign = -np.sign(side.stride).item()
    return sign * carried(sign * crossing, abs(side.lag))


def carried(flow: np.ndarray, share: float) -> np.ndarray:
    """The flow of whatever has come `share` of its way to each place, by two fixed-point steps."""
    return warped(flow, -share * warped(flow, -share * flow))


def _sides(
    frames: Neighbourhood, first: int, second: int, share: float, mean: np.ndarray
) -> tuple[Side, Side]:
    step, gap_s = second - first, frames.seconds(first, second)
    ends = ((first, -share, first - step), (second, 1 - share, second + step))
    found = [frames.acceleration(position, step) for position, _, _ in ends]
    here = [
        None if a is None else gap_s**2 * warped(a[0], lag * mean)
        for a, (_, lag, _) in zip(found, ends)
    ]
    known = [acceleration for acceleration in here if acceleration is not None]
    stand_in = _LONE_ACCELERATION * known[0] if known else np.zeros_like(mean)
    before, after = (
        Side(
            position,
            lag,
            own if own is not None and len(known) == 2 else stand_in,
            None if own is None else beyond,
            1.0 if own is None else frames.seconds(position, beyond) / gap_s,
        )
        for own, (position, lag, beyond) in zip(here, ends)
    )
    return before, after


@once
def _camera_shake(frames: Neighbourhood, first: int, second: int) -> np.ndarray | float:
    """What a windowed sinc through eight frames adds to the cubic, for the picture as a whole.

    Hand-held shake comes close to the frame rate, where a cubic falls short. Local accelerations
    are too noisy for this.
    """
    positions = range(first - REACH + 1, second + REACH)
    gap_s = frames.seconds(first, second)
    gaps = [p for p in range(first - REACH, second + REACH) if {p, p + 1} <= frames.pictures.keys()]
    if second != first + 1 or any(abs(frames.seconds(p, p + 1) / gap_s - 1) > 0.1 for p in gaps):
        return 0.0
    found = {p: a[1] for p in positions if (a := frames.acceleration(p, 1)) is not None}
    if not found:
        return 0.0
    taps = dict.fromkeys(found, 0.0)
    for position, tap in zip(positions, _CAMERA_TAPS):
        nearest = min(found, key=lambda p: abs(p - position))
        taps[nearest] += tap * _UNSEEN_CAMERA ** abs(nearest - position)
    return sum((gap_s**2 * tap * found[p] for p, tap in taps.items()), 0.0)
