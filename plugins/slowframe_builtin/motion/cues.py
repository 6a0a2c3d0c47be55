"""What the network is shown of each guess: maps on the grid, each of about unit size."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.warp import warped
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.field import Neighbourhood
from slowframe_builtin.motion.grid import blurred, difference, gray, inside, length

_SIDES = ("before", "after")
_OF_A_SIDE = (
    "flow_mismatch",  # from the flow found at the sample's own place, across the gap
    "onward_mismatch",  # the same into the next gap
    "outer_error",  # the sample against the frame beyond, along the guess's path
    "wide_outer_error",
    "off_blend",  # the sample against the unfitted blend
    "outside",
)
CUES = (
    "divergence",  # of the velocity: negative where something is being covered
    "share",  # of the unfitted weight
    "error",  # between the guess's two samples
    "near_error",
    "wide_error",
    "blend_error",  # the mean error of all guesses, by their shares
    "texture",
    "off_likeliest",  # the velocity's distance from the mean of all guesses
    "off_backdrop",  # and from that mean far around
    "speed",
    "bend",
    *(f"{side}_{name}" for side in _SIDES for name in _OF_A_SIDE),
    "cover",  # by movers: positive for their own guess, and negative for the others
    *(f"{side}_mover" for side in _SIDES),  # whether the sample lies on one
)
"""The channels, in order. Saved fits depend on it."""
_SAME_LEVELS = 8


@dataclass(frozen=True)
class Cues:
    maps: np.ndarray
    """(guesses, h, w, len(CUES))."""
    outer_offsets: np.ndarray
    """(2, h, w, 2): the likeliest path, continued to the frames beyond the two sides."""
    outer_trust: np.ndarray
    """(2, h, w): near 1 where such a frame shows the same thing, 0 where there is none."""


def reversal() -> tuple[list[int], list[int]]:
    """The order and signs of the channels that turn cues into those of the gap run backwards."""
    other = dict(zip(_SIDES, _SIDES[::-1]))
    parts = (name.partition("_") for name in CUES)
    order = [CUES.index(other.get(side, side) + dash + rest) for side, dash, rest in parts]
    return order, [-1 if name == "divergence" else 1 for name in CUES]


def describe(frames: Neighbourhood, evidence: Evidence) -> Cues:
    guesses, shares = evidence.guesses, evidence.weights.sum(axis=1)
    sides, size = guesses.sides, frames.field.grid_size
    pair = frames.pair(sides[0].position, sides[1].position)
    samples = [[warped(p.coarse, o) for p, o in zip(pair, both)] for both in evidence.offsets]
    likeliest = np.einsum("khw,khwc->hwc", shares, np.array(guesses.velocities), optimize=False)
    backdrop = blurred(likeliest, 12)
    blend = _mixed([s for both in samples for s in both], evidence.weights.reshape(-1, *size[::-1]))
    luma = np.float32(gray(blend))
    cover = np.zeros_like(luma) if guesses.cover is None else guesses.cover
    common = {
        "texture": _levels(
            length(cv2.merge([cv2.Sobel(luma, -1, 1, 0), cv2.Sobel(luma, -1, 0, 1)])) / 8
        ),
        "blend_error": _levels(blurred((shares * evidence.errors).sum(axis=0), 1)),
    }
    maps = np.empty((len(shares), *size[::-1], len(CUES)), np.float32)
    for k, (velocity, error) in enumerate(zip(guesses.velocities, evidence.errors)):
        x, y = cv2.split(velocity)
        cues = common | {
            "divergence": 2 * np.tanh((cv2.Sobel(x, -1, 1, 0) + cv2.Sobel(y, -1, 0, 1)) * 0.375),
            "share": np.log(shares[k] + 0.003) / 2 + 1,
            "error": _levels(error),
            "near_error": _levels(blurred(error, 1)),
            "wide_error": _levels(blurred(error, 3)),
            "off_likeliest": _cells(velocity - likeliest),
            "off_backdrop": _cells(velocity - backdrop),
            "speed": _cells(velocity / 4),
            "bend": _cells(guesses.bends[k]),
            "cover": cover * (2 if k == len(maps) - 1 else -2),
        }
        for s, side in enumerate(_SIDES):
            own = _of_side(frames, evidence, k, s, samples[k][s], blend)
            cues |= {f"{side}_{name}": value for name, value in own.items()}
        cv2.merge([cues[name] for name in CUES], maps[k])
    outer = np.array([guesses.bends[0] + s.lag * likeliest + s.onward(likeliest) for s in sides])
    trust = [_outer_trust(frames, s.beyond, offset, blend) for s, offset in zip(sides, outer)]
    return Cues(maps, outer, np.array(trust))


def _of_side(
    frames: Neighbourhood, evidence: Evidence, k: int, s: int, sample: np.ndarray, blend: np.ndarray
) -> dict[str, np.ndarray]:
    """The cues of guess k's sample on side s."""
    guesses, offset, size = evidence.guesses, evidence.offsets[k, s], frames.field.grid_size
    side, other, velocity = guesses.sides[s], guesses.sides[1 - s], guesses.velocities[k]
    across = warped(frames.flow(side.position, other.position), offset)
    mismatch = onward_mismatch = _cells(across - (other.lag - side.lag) * velocity)
    outer = evidence.errors[k]
    if side.beyond is not None:
        onward = side.onward(velocity)
        onward_mismatch = _cells(warped(frames.flow(side.position, side.beyond), offset) - onward)
        outer = difference(
            sample, warped(frames.pictures[side.beyond].coarse, offset + onward), size
        )
    return {
        "flow_mismatch": mismatch,
        "onward_mismatch": onward_mismatch,
        "outer_error": _levels(blurred(outer, 0.8)),
        "wide_outer_error": _levels(blurred(outer, 3)),
        "off_blend": _levels(difference(sample, blend, size)),
        "outside": 2 - 2 * evidence.seen[k, s],
        "mover": 2 * warped(guesses.movers[s].mask, offset) if guesses.movers else 0 * outer,
    }


def _outer_trust(
    frames: Neighbourhood, beyond: int | None, offset: np.ndarray, blend: np.ndarray
) -> np.ndarray:
    if beyond is None:
        return np.zeros(blend.shape[:2], np.float32)
    error = difference(warped(frames.pictures[beyond].coarse, offset), blend, blend.shape[1::-1])
    return np.exp(-np.square(blurred(error, 1) / _SAME_LEVELS)) * inside(offset)


def _mixed(pictures: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    mixed, total = pictures[0], weights[0]
    for picture, weight in zip(pictures[1:], weights[1:]):
        mixed, total = cv2.blendLinear(mixed, picture, total + 1e-4, weight), total + weight
    return mixed


def _levels(error: np.ndarray) -> np.ndarray:
    return np.log((error + 1) * 0.25)


def _cells(vectors: np.ndarray) -> np.ndarray:
    return np.log(2 * length(vectors) + 0.3)
