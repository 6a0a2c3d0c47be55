"""How well each guess explains the frames: the unfitted weights, and what the network is shown."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.field import Neighbourhood, blurred, inside, length
from slowframe_builtin.motion.guesses import Guesses, Side

_MEAN_RGB = np.array([[1, 1, 1, 0]], np.float32) / 3
_FLOOR = 2.0
_EDGE_ERROR, _EDGE_ERROR_PER_CELL, _UNSEEN_ERROR = 6, 1.4, 30
_SAME_LEVELS = 8

SHARED_CUES, SIDE_CUES = 11, 6
CUES = SHARED_CUES + 2 * SIDE_CUES
DIVERGENCE = 0
"""Cues are those of the guess, then each side's. Only this one changes sign with time."""


@dataclass(frozen=True)
class Evidence:
    """Arrays are on the grid, with a leading axis of guesses and then, for some, of sides."""

    guesses: Guesses
    offsets: np.ndarray
    seen: np.ndarray
    errors: np.ndarray
    weights: np.ndarray
    """Positive, and summing to 1 over guesses and sides."""


@dataclass(frozen=True)
class Cues:
    maps: np.ndarray
    """(guesses, h, w, CUES), each of about unit size."""
    outer_offsets: np.ndarray
    """(2, h, w, 2): the likeliest path, continued to the frames beyond the two sides."""
    outer_trust: np.ndarray
    """(2, h, w): near 1 where such a frame shows the same thing, 0 where there is none."""


def weigh(frames: Neighbourhood, guesses: Guesses) -> Evidence:
    """A guess weighs (its two samples' blurred difference + 2)^−2, on 0 to 255.

    Where a sample lies outside its frame it gets no weight, and the guess is judged by its distance
    from the first search's motion.
    """
    sides, velocities = guesses.sides, guesses.velocities
    offsets = np.array(
        [[guesses.offset(side, velocity) for side in sides] for velocity in velocities]
    )
    seen = np.array([[inside(offset) for offset in pair] for pair in offsets])
    thorough = frames.field.effort.thorough
    pictures = [
        frames.pictures[s.position].fine if thorough else frames.pictures[s.position].coarse
        for s in sides
    ]
    usual = (velocities[0] + velocities[1]) / 2
    errors, likelihoods = [], []
    for velocity, pair, (first, second) in zip(velocities, offsets, seen):
        before, after = (warped(p, flow_for(o, p.shape)) for p, o in zip(pictures, pair))
        error = _difference(before, after, frames.field.grid_size)
        blind = _EDGE_ERROR + _EDGE_ERROR_PER_CELL * length(velocity - usual)
        blind += _UNSEEN_ERROR * (1 - np.maximum(first, second))
        errors.append(blind + first * second * (error - blind))
        doubt = 0.8 * blurred(errors[-1], 1.2) + 0.2 * blurred(errors[-1], 3) + _FLOOR
        likelihoods.append(1 / np.square(doubt))
    nearness = np.array([1 - abs(side.lag) for side in sides], np.float32).clip(1e-6)[
        :, None, None
    ] * (seen + 1e-3)
    shares = np.array(likelihoods)
    weights = (shares / shares.sum(axis=0))[:, None] * (
        nearness / nearness.sum(axis=1, keepdims=True)
    )
    return Evidence(guesses, offsets, seen, np.array(errors), weights)


def describe(frames: Neighbourhood, evidence: Evidence) -> Cues:
    """Each guess's errors, its agreement with the flows and the frames beyond, and its company."""
    guesses, shares = evidence.guesses, evidence.weights.sum(axis=1)
    sides, size = guesses.sides, frames.field.grid_size
    samples = [
        [warped(frames.pictures[s.position].coarse, o) for s, o in zip(sides, pair)]
        for pair in evidence.offsets
    ]
    likeliest = np.einsum("khw,khwc->hwc", shares, np.array(guesses.velocities), optimize=False)
    backdrop = blurred(likeliest, 12)
    blend = _mixed([s for pair in samples for s in pair], evidence.weights.reshape(-1, *size[::-1]))
    gray = np.float32(cv2.cvtColor(blend, cv2.COLOR_RGBA2GRAY))
    texture = cv2.magnitude(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1)) / 8
    doubt = blurred((shares * evidence.errors).sum(axis=0), 1)

    maps = np.empty((len(shares), CUES, *size[::-1]), np.float32)
    for k, (velocity, error, cues) in enumerate(zip(guesses.velocities, evidence.errors, maps)):
        x, y = cv2.split(velocity)
        cues[DIVERGENCE] = 2 * np.tanh((cv2.Sobel(x, -1, 1, 0) + cv2.Sobel(y, -1, 0, 1)) * 0.375)
        cues[1] = np.log(shares[k] + 0.003) / 2 + 1
        cues[2:7] = [
            _levels(e) for e in (error, blurred(error, 1), blurred(error, 3), doubt, texture)
        ]
        cues[7:11] = [
            _cells(v)
            for v in (velocity - likeliest, velocity - backdrop, velocity / 4, guesses.bend)
        ]
        for s, (side, other) in enumerate((sides, sides[::-1])):
            offset, sample = evidence.offsets[k, s], samples[k][s]
            across = warped(frames.flow(side.position, other.position), offset)
            own = cues[SHARED_CUES + s * SIDE_CUES :]
            own[0] = own[1] = _cells(across - (other.lag - side.lag) * velocity)
            outer = error
            if side.beyond is not None:
                onward = side.onward(velocity)
                own[1] = _cells(warped(frames.flow(side.position, side.beyond), offset) - onward)
                outer = _difference(
                    sample, warped(frames.pictures[side.beyond].coarse, offset + onward), size
                )
            own[2:5] = [
                _levels(e)
                for e in (blurred(outer, 0.8), blurred(outer, 3), _difference(sample, blend, size))
            ]
            own[5] = 2 - 2 * evidence.seen[k, s]
    outer_offsets = np.array(
        [guesses.offset(side, likeliest) + side.onward(likeliest) for side in sides]
    )
    trust = [
        _outer_trust(frames, side, offset, blend) for side, offset in zip(sides, outer_offsets)
    ]
    return Cues(np.stack([cv2.merge(list(cues)) for cues in maps]), outer_offsets, np.array(trust))


def _outer_trust(
    frames: Neighbourhood, side: Side, offset: np.ndarray, blend: np.ndarray
) -> np.ndarray:
    if side.beyond is None:
        return np.zeros(blend.shape[:2], np.float32)
    error = _difference(
        warped(frames.pictures[side.beyond].coarse, offset), blend, frames.field.grid_size
    )
    return np.exp(-np.square(blurred(error, 1) / _SAME_LEVELS)) * inside(offset)


def _mixed(pictures: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    mixed, total = pictures[0], weights[0]
    for picture, weight in zip(pictures[1:], weights[1:]):
        mixed, total = cv2.blendLinear(mixed, picture, total + 1e-4, weight), total + weight
    return mixed


def _difference(first: np.ndarray, second: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.transform(np.float32(resized(cv2.absdiff(first, second), size)), _MEAN_RGB)


def _levels(error: np.ndarray) -> np.ndarray:
    return np.log((error + 1) * 0.25)


def _cells(vectors: np.ndarray) -> np.ndarray:
    return np.log(2 * length(vectors) + 0.3)
