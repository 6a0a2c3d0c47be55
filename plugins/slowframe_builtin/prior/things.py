"""The things in a rendered scene. Each kind is a function that gives one or more sprites.

Lengths are in the scene's pixels, which are half the size of working pixels. Times are in gaps,
from 0 at the middle of the gap that is to be filled.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from string import ascii_letters, digits

import cv2
import numpy as np

from slowframe_builtin.prior.textures import fractal_noise, lattice, log_uniform

Pose = Callable[[float], np.ndarray]
"""For a time, the 3×3 matrix from a sprite's pixels, counted from its middle, to the scene's."""


@dataclass(frozen=True)
class Sprite:
    colours: np.ndarray
    """Uint8 RGBA. The fourth channel is its opacity."""
    pose: Pose
    wobble: np.ndarray | None = None
    """A few vectors, stretched over the sprite: how far it deforms in a gap."""


@dataclass(frozen=True)
class Stage:
    """What the things of one scene share."""

    size: np.ndarray
    textures: Sequence[np.ndarray]
    camera: np.ndarray
    """The velocity of the background."""
    pace: float
    """The usual speed of things against the background."""
    rng: np.random.Generator

    def skin(self, shape: np.ndarray) -> np.ndarray:
        """RGBA for a uint8 shape: a piece of some texture, from plain to vivid, in a new colour."""
        rng, source = self.rng, self.textures[self.rng.integers(len(self.textures))]
        zoom = log_uniform(rng, 0.6, 2)
        matrix = np.column_stack(
            [np.eye(2) * zoom, -zoom * rng.random(2) * source.shape[1::-1] / 2]
        )
        piece = cv2.warpAffine(source, matrix, shape.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        contrast = min(log_uniform(rng, 0.1, 4), 1)
        base = (rng.uniform(15, 250) + rng.normal(0, rng.choice([5, 45]), 3)).clip(0, 255)
        skin = cv2.transform(
            piece, np.column_stack([contrast * np.eye(4), [*(1 - contrast) * base, 0]])
        )
        skin[..., 3] = shape
        return skin

    def velocity(self, pace: float = 1) -> np.ndarray:
        """With the background, and on its own; or else followed by the camera."""
        own = self.rng.normal(0, 0.8 * pace * self.pace * log_uniform(self.rng, 0.4, 1.6), 2) * [
            1,
            0.6,
        ]
        return own + self.camera if self.rng.random() < 0.7 else own * self.rng.uniform(0, 0.5)

    def drift(self, velocity: np.ndarray, radius: float, turning: float = 1) -> Pose:
        """From anywhere: speeding up, turning, growing, and never quite predictably."""
        rng, speed = self.rng, min(np.hypot(*velocity), np.hypot(*velocity - self.camera)) + 0.3
        place, facing = (
            rng.uniform(-0.05, 1.05, 2) * self.size,
            turning * rng.uniform(-np.pi, np.pi),
        )
        acceleration, jerk = rng.normal(0, speed * rng.uniform(0, 0.3), (2, 2)) * [[1], [0.5]]
        spin, *growth = (turning * rng.normal(0, 0.25 * speed / radius, 3) * rng.random()).clip(
            -0.5, 0.5
        )

        def pose(time: float) -> np.ndarray:
            where = (
                place
                + velocity * time
                + acceleration * time**2 / 2
                + jerk * np.sin(2.5 * time) * time / 3
            )
            return placed(where, facing + spin * time, np.exp(0.5 * np.array(growth) * time))

        return pose

    def wobble(self, speed: float) -> np.ndarray:
        side = self.rng.integers(3, 9)
        return self.rng.normal(0, speed * self.rng.uniform(0, 0.2), (side, side, 2)).astype(
            np.float32
        )


def placed(where: np.ndarray, angle_rad: float = 0, scale: Iterable[float] = (1, 1)) -> np.ndarray:
    """The matrix that scales along x and y, turns, and then moves the origin to `where`."""
    cos, sin, (along, across) = math.cos(angle_rad), math.sin(angle_rad), scale
    return np.array(
        [[cos * along, -sin * across, where[0]], [sin * along, cos * across, where[1]], [0, 0, 1]]
    )


def body(stage: Stage) -> list[Sprite]:
    """A rounded or angular thing, often large, that deforms a little."""
    rng = stage.rng
    radius = log_uniform(rng, 18, 150)
    shape = np.zeros((2 * round(radius) + 6,) * 2, np.uint8)
    corners = np.int32(len(shape) / 2 + rng.uniform(-0.75, 0.75, (rng.integers(2, 9), 2)) * radius)
    cv2.fillConvexPoly(shape, cv2.convexHull(corners), 255, cv2.LINE_AA)
    cv2.polylines(
        shape, [corners], False, 255, max(1, round(radius * rng.uniform(0, 0.5))), cv2.LINE_AA
    )
    velocity = stage.velocity()
    return [Sprite(stage.skin(shape), stage.drift(velocity, radius), stage.wobble(stage.pace))]


def figure(stage: Stage) -> list[Sprite]:
    """A trunk with jointed limbs. They swing, and some fold away within a gap."""
    rng = stage.rng
    length = log_uniform(rng, 30, 180)
    trunk = _bar(stage, length, length * rng.uniform(0.1, 0.5))
    sprites = [
        Sprite(trunk, stage.drift(stage.velocity(0.5), length), stage.wobble(stage.pace / 2))
    ]
    for _ in range(rng.integers(1, 5)):
        parent, joint = sprites[0].pose, np.array([length * rng.uniform(-0.5, 0.5), 0])
        own = length * rng.uniform(0.4, 1)
        limb, depth = _bar(stage, own, own * log_uniform(rng, 0.08, 0.45)), len(sprites)
        for _ in range(rng.integers(1, 3)):
            parent, joint = _swing(parent, joint, own, stage), np.array([own / 2, 0])
            sprites.insert(depth, Sprite(limb, parent))
    order = rng.permutation(len(sprites))
    return [sprites[index] for index in order]


def _bar(stage: Stage, length: float, width: float) -> np.ndarray:
    half, middle = max(1, round(width / 2)), max(1, round(width / 2)) + 2
    shape = np.zeros((2 * middle + 1, round(length) + 2 * middle + 1), np.uint8)
    cv2.line(shape, (middle, middle), (middle + round(length), middle), 255, 2 * half, cv2.LINE_AA)
    return stage.skin(shape)


def _swing(parent: Pose, joint: np.ndarray, length: float, stage: Stage) -> Pose:
    rng = stage.rng
    angle, rate = rng.uniform(-2, 2), np.clip(rng.normal(0, stage.pace / length), -0.7, 0.7)
    change = rng.normal(0, 0.3 * abs(rate))
    lengths = rng.permutation([1, rng.uniform(0.15, 1)]) if rng.random() < 0.35 else [1, 1]

    def pose(time: float) -> np.ndarray:
        scale = np.array([np.interp(time, [-0.5, 0.5], lengths), 1])
        above = parent(time)
        root = above @ [*joint, 1]
        facing = np.arctan2(*above[1::-1, 0]) + angle + rate * time + change * time**2 / 2
        return placed(root[:2], facing, scale) @ placed(np.array([length / 2, 0]))

    return pose


def ball(stage: Stage) -> list[Sprite]:
    """Small and fast. It falls, and may start, stop or bounce at a frame."""
    rng = stage.rng
    radius = log_uniform(rng, 4, 22)
    shape = np.zeros((2 * round(radius) + 5,) * 2, np.uint8)
    cv2.circle(shape, (len(shape) // 2,) * 2, round(radius), 255, -1, cv2.LINE_AA)
    heading, speed = rng.normal(0, 0.8) + np.pi * rng.integers(2), log_uniform(rng, 12, 170)
    velocity = speed * np.array([np.cos(heading), np.sin(heading)])
    gravity = np.array([0, rng.choice([0, rng.uniform(-0.1, 0.5)]) * min(speed, 50)])
    place = rng.uniform(0, 1, 2) * stage.size
    before, after = (rng.choice([1, 0, -0.8], p=[0.8, 0.12, 0.08]) for _ in range(2))

    def pose(time: float) -> np.ndarray:
        own = np.interp(
            time, [-2.5, -0.5, 0.5, 2.5], [-0.5 - 2 * before, -0.5, 0.5, 0.5 + 2 * after]
        )
        return placed(place + stage.camera * time + velocity * own + gravity * own**2 / 2)

    return [Sprite(stage.skin(shape), pose)]


def wire(stage: Stage) -> list[Sprite]:
    """A thin pole or ring."""
    rng = stage.rng
    radius, width = round(log_uniform(rng, 25, 140)), round(log_uniform(rng, 2, 14))
    if rng.random() < 0.5:
        colours = _bar(stage, 3 * radius, width)
    else:
        shape = np.zeros((2 * (radius + width) + 1,) * 2, np.uint8)
        colours = stage.skin(
            cv2.circle(shape, (radius + width,) * 2, radius, 255, width, cv2.LINE_AA)
        )
    return [Sprite(colours, stage.drift(stage.velocity(0.7), 2 * radius))]


def fence(stage: Stage) -> list[Sprite]:
    shape = np.uint8(255 * lattice(tuple(stage.rng.integers(60, 300, 2)), stage.rng))
    return [Sprite(stage.skin(cv2.blur(shape, (2, 2))), stage.drift(stage.velocity(0.7), 200, 0.1))]


def foliage(stage: Stage) -> list[Sprite]:
    """A crown full of holes, which sways and shows parallax."""
    rng, side = stage.rng, 2 * stage.rng.integers(40, 130)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    density = (
        fractal_noise(side, rng, rng.uniform(0.6, 1.4))
        + rng.uniform(0, 1)
        - 3 * (x * x + y * y) ** 2
    )
    shape = (255 * (3 * density).clip(0, 1)).astype(np.uint8)
    return [
        Sprite(
            stage.skin(shape), stage.drift(stage.velocity(0.6), side), stage.wobble(stage.pace / 2)
        )
    ]


def shadow(stage: Stage) -> list[Sprite]:
    """Soft and partly transparent, as a reflection or smoke is too."""
    (sprite,) = body(stage)
    colours = np.full_like(sprite.colours, stage.rng.choice([0, 0, 220]))
    soft = cv2.blur(
        sprite.colours[..., 3], (stage.rng.integers(3, 12),) * 2, borderType=cv2.BORDER_CONSTANT
    )
    colours[..., 3] = soft * stage.rng.uniform(0.15, 0.5)
    return [replace(sprite, colours=colours)]


def lettering(stage: Stage) -> list[Sprite]:
    """Lines of text that stand still or scroll, and may run off the picture."""
    rng = stage.rng
    scale, lines = log_uniform(rng, 0.5, 1.8), rng.integers(1, 4)
    shape = np.zeros((round(34 * scale * lines) + 4, rng.integers(80, 500)), np.uint8)
    for line in range(lines):
        words = "".join(rng.choice([*ascii_letters, *digits, *" " * 10], 50))
        corner = 2, round(scale * (34 * line + 25))
        cv2.putText(shape, words, corner, 0, scale, 255, max(1, round(2.5 * scale)), cv2.LINE_AA)
    colours = np.full((*shape.shape, 4), rng.choice([10, 245]), np.uint8)
    colours[..., 3] = shape
    velocity = np.eye(3, 2)[rng.integers(3)] * -log_uniform(rng, 2, 30)
    place = rng.uniform(0, 1, 2) * stage.size
    return [Sprite(colours, lambda time: placed(place + velocity * time))]


KINDS = {
    body: 5,
    figure: 5,
    ball: 4.5,
    wire: 3.5,
    fence: 0.6,
    foliage: 1.2,
    shadow: 1,
    lettering: 0.7,
}
"""With how often each appears."""
