"""Rendered scenes, in which the frame between two others is known."""

from collections.abc import Sequence

import cv2
import numpy as np

from slowframe.video.warp import pixel_grid
from slowframe_builtin.prior.textures import log_uniform
from slowframe_builtin.prior.things import KINDS, Sprite, Stage, placed

SIZE = (352, 256)
_FRAME_TIMES = (-1.5, -0.5, 0.5, 1.5)
_THINGS = (2, 14)
_PACE_PX, _PAN_PX = (4, 50), (1, 45)  # in a gap


def film(
    textures: Sequence[np.ndarray], t: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Four frames as a camera would store them, and the clean one at `t` of the middle gap.

    All are uint8 RGB of `SIZE`. `textures` are RGBA pictures, from which everything is cut.
    """
    camera = rng.normal(0, log_uniform(rng, *_PAN_PX), 2) * [1, 0.4] * (rng.random() < 0.7)
    stage = Stage(np.array(SIZE), textures, camera, log_uniform(rng, *_PACE_PX), rng)
    chances = np.array([*KINDS.values()])
    kinds = rng.choice(len(KINDS), rng.integers(*_THINGS), p=chances / chances.sum())
    sprites = [_background(stage), *(sprite for kind in kinds for sprite in [*KINDS][kind](stage))]
    shutter = rng.choice([0, rng.uniform(0, 0.35), rng.uniform(0, 0.7)])
    gain, fade = (rng.uniform(0.4, 0.9), rng.normal(0, 0.1)) if rng.random() < 0.08 else (1, 0)
    softness, grey = rng.choice([0.1, rng.uniform(0.5, 2)]), rng.random() < 0.1

    def frame(time: float) -> np.ndarray:
        canvas = np.zeros((*SIZE[::-1], 4), np.uint8)
        for sprite in sprites:
            _draw(canvas, sprite, time, shutter)
        rgb = cv2.cvtColor(cv2.GaussianBlur(canvas, (0, 0), softness), cv2.COLOR_RGBA2RGB)
        rgb = rgb[..., [1, 1, 1]] if grey else rgb
        return cv2.convertScaleAbs(rgb, alpha=max(gain + fade * time, 0))

    noise = rng.choice([0, log_uniform(rng, 0.7, 8)], p=[0.25, 0.75])
    quality = rng.choice([0, rng.integers(30, 95)])
    return np.stack([_stored(frame(time), noise, quality, rng) for time in _FRAME_TIMES]), frame(
        t - 0.5
    )


def _background(stage: Stage) -> Sprite:
    """A plane under a camera that pans, shakes, zooms and sees it in perspective."""
    rng, speed = stage.rng, np.hypot(*stage.camera)
    shake = rng.normal(0, 0.15 * speed * rng.random(), 2)
    change = rng.normal(0, 0.002 * speed * rng.random() ** 2, (3, 3)) * [
        [1, 2, 0],
        [1, 2, 0],
        [0.003, 0.003, 0],
    ]
    size = (stage.size * 1.3 + 4 * np.abs(stage.camera)).astype(int)

    def pose(time: float) -> np.ndarray:
        where = stage.size / 2 + stage.camera * time + shake * time**2 / 2
        return placed(where) @ (np.eye(3) + change * time)

    water = stage.wobble(10) if rng.random() < 0.15 else None
    return Sprite(stage.skin(np.full(size[::-1], 255, np.uint8)), pose, water)


def _draw(canvas: np.ndarray, sprite: Sprite, time: float, shutter: float) -> None:
    """Lay the sprite over the canvas, blurred along its way while the shutter is open."""
    half = np.array(sprite.colours.shape[1::-1]) / 2
    pose = sprite.pose(time)
    streak = (sprite.pose(time + shutter / 2) - sprite.pose(time - shutter / 2))[:2, 2]
    corners = cv2.perspectiveTransform(
        np.array([[[-1, -1], [-1, 1], [1, -1], [1, 1]]]) * half, pose
    )[0]
    margin = np.abs(streak) / 2 + 2
    start, end = np.clip([corners.min(0) - margin, corners.max(0) + margin], 0, SIZE).astype(int)
    if (end <= start).any():
        return
    back = placed(half) @ np.linalg.inv(pose) @ placed(start)
    places = cv2.perspectiveTransform(
        pixel_grid(*SIZE[::-1])[: end[1] - start[1], : end[0] - start[0]], back
    )
    if sprite.wobble is not None:
        wobble = cv2.resize(
            sprite.wobble * np.float32(time),
            sprite.colours.shape[1::-1],
            interpolation=cv2.INTER_CUBIC,
        )
        places += cv2.remap(wobble, places, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    layer = cv2.remap(
        cv2.cvtColor(sprite.colours, cv2.COLOR_RGBA2mRGBA), places, None, cv2.INTER_LINEAR
    )
    if np.hypot(*streak) > 1.5:
        layer = _streaked(layer, streak)
    part = canvas[start[1] : end[1], start[0] : end[0]]
    clear = cv2.cvtColor(255 - cv2.extractChannel(layer, 3), cv2.COLOR_GRAY2RGBA)
    part[:] = cv2.add(cv2.multiply(part, clear, scale=1 / 255), layer)


def _streaked(layer: np.ndarray, streak: np.ndarray) -> np.ndarray:
    """The mean of 2, 4, 8 or more copies along a line, by averaging pairs in turn."""
    step = streak / 4
    while np.hypot(*step) > 0.35:
        there, back = (
            cv2.warpAffine(
                layer,
                placed(np.rint(s))[:2],
                layer.shape[1::-1],
                None,
                cv2.INTER_NEAREST,
                cv2.BORDER_REPLICATE,
            )
            for s in (step, -step)
        )
        layer, step = cv2.addWeighted(there, 0.5, back, 0.5, 0), step / 2
    return layer


def _stored(
    rgb: np.ndarray, noise: float, jpeg_quality: int, rng: np.random.Generator
) -> np.ndarray:
    grain = noise * rng.standard_normal(rgb.shape[:2], np.float32)
    rgb = cv2.add(rgb, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if not jpeg_quality:
        return rgb
    return cv2.imdecode(
        cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1], cv2.IMREAD_COLOR
    )
