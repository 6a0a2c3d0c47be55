"""How well each guess explains the two frames, and the weights that follow without a fit."""

from dataclasses import dataclass

import numpy as np

from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.grid import blurred, difference, inside, length
from slowframe_builtin.motion.guesses import Guesses

_FLOOR_LEVELS, _ALIKE_LEVELS = 2.0, 25.0
_EDGE_ERROR, _EDGE_ERROR_PER_CELL, _UNSEEN_ERROR = 6, 1.4, 30


@dataclass(frozen=True)
class Evidence:
    """Arrays are on the grid, with a leading axis of guesses and then, for some, of sides."""

    guesses: Guesses
    offsets: np.ndarray
    seen: np.ndarray
    errors: np.ndarray
    weights: np.ndarray
    """Positive, and summing to 1 over guesses and sides."""

    @property
    def certain(self) -> np.ndarray | float:
        """From 0 to 1: a mover is here, and looks the same in both frames. No fit may erase it."""
        if self.guesses.cover is None:
            return 0.0
        return self.guesses.cover * np.exp(-np.square(blurred(self.errors[-1], 1) / _ALIKE_LEVELS))


def weigh(frames: Neighbourhood, guesses: Guesses) -> Evidence:
    """A guess weighs (its two samples' blurred difference + 2)^−2, on 0 to 255.

    Where a sample lies outside its frame it gets no weight, and the guess is judged by its distance
    from the first search's motion. Movers get the share of the weight that they cover.
    """
    sides, velocities, field = guesses.sides, guesses.velocities, frames.field
    offsets = np.array([[guesses.offset(s, k) for s in sides] for k in range(len(velocities))])
    seen = np.array([[inside(offset) for offset in pair] for pair in offsets])
    pair = frames.pair(sides[0].position, sides[1].position)
    pictures = [p.fine if field.effort.thorough else p.coarse for p in pair]
    usual = (velocities[0] + velocities[1]) / 2
    errors, shares = np.empty((2, len(velocities), *usual.shape[:2]), np.float32)
    for k, (velocity, (first, second)) in enumerate(zip(velocities, seen)):
        before, after = (warped(p, flow_for(o, p.shape)) for p, o in zip(pictures, offsets[k]))
        blind = _EDGE_ERROR + _EDGE_ERROR_PER_CELL * length(velocity - usual)
        blind += _UNSEEN_ERROR * (1 - np.maximum(first, second))
        errors[k] = blind + first * second * (difference(before, after, field.grid_size) - blind)
        spread = 0.8 * blurred(errors[k], 1.2) + 0.2 * blurred(errors[k], 3) + _FLOOR_LEVELS
        shares[k] = 1 / np.square(spread)
    shares /= shares.sum(axis=0)
    nearness = np.array([1 - abs(side.lag) for side in sides], np.float32).clip(1e-6)
    by_side = nearness[:, None, None] * (seen + 1e-3)
    if guesses.cover is not None:
        shares *= 1 - guesses.cover
        shares[-1] += guesses.cover
    weights = by_side * (shares / by_side.sum(axis=1))[:, None]
    return Evidence(guesses, offsets, seen, errors, weights)
