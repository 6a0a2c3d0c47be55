"""What the networks learn from: a moment's candidates, with the picture that they should give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, resized
from slowframe.video.warp import pixel_grid
from slowframe_builtin.motion.candidates import candidates
from slowframe_builtin.motion.evidence import weigh
from slowframe_builtin.motion.features import Described, describe
from slowframe_builtin.motion.field import Effort, Field
from slowframe_builtin.motion.paths import ACCELERATION, COVER, Moment
from slowframe_builtin.prior.scenes import SIZE, film

_CELL_PIXELS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float32)


@dataclass(frozen=True, eq=False)
class Sample:
    """Pictures are at the working size."""

    described: Described
    paths: np.ndarray
    steps: np.ndarray
    sides: Sequence[Frame]
    colours: np.ndarray
    """Uint8 (N, candidates, 2, 12): R, G and B of each cell's four pixels, by path and side."""
    truth: np.ndarray
    """Uint8 (3, H, W)."""

    @classmethod
    def of(cls, moment: Moment, truth: np.ndarray) -> "Sample":
        paths = candidates(moment)
        described = describe(weigh(moment, paths))
        pictures = [moment.frames.pictures[own].fine for own, _, _ in moment.sides]
        chosen = paths.reshape(len(paths), -1, paths.shape[-1])[:, described.cells].swapaxes(0, 1)
        corners = pixel_grid(*described.shape).reshape(-1, 1, 2)[described.cells]
        colours = np.empty((*chosen.shape[:2], 2, 12), np.uint8)
        for side, (time, bend) in enumerate(moment.steps[:2] if len(chosen) else ()):
            places = (
                corners + time * chosen[..., :ACCELERATION] + bend * chosen[..., ACCELERATION:COVER]
            )
            colours[:, :, side] = _sampled(pictures[side], 2 * places[:, :, None] + _CELL_PIXELS)
        sides = [Frame.from_array(picture[..., :3]) for picture in pictures]
        small = replace(described, features=described.features.astype(np.float16))
        return cls(
            small,
            paths,
            moment.steps,
            sides,
            colours,
            np.array(cv2.split(resized(truth, moment.frames.field.size))),
        )


def _sampled(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    parts = np.array_split(
        places.reshape(len(places), -1, 2), len(places) // 30000 + 1
    )  # OpenCV's limit
    found = [
        cv2.remap(picture, part, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        for part in parts
    ]
    planes = cv2.split(np.concatenate(found))[:3]
    return np.concatenate([plane.reshape(places.shape[:3]) for plane in planes], axis=2)


def scene_sample(
    textures: Sequence[np.ndarray], effort: Effort, rng: np.random.Generator
) -> Sample:
    """Of a new scene. Some lack a frame beyond the gap, as the ends of a shot do."""
    t = rng.choice([0.5, rng.uniform(0.06, 0.94)], p=[0.35, 0.65])
    frames, truth = film(textures, t, rng)
    start, end = int(rng.random() < 0.12), 4 - int(rng.random() < 0.12)
    effort = replace(effort, pixels=SIZE[0] * SIZE[1] // 4)
    around = Field(Clip.from_array(frames[start:end]), effort).load(range(4))
    return Sample.of(Moment(around, 1 - start, 2 - start, t), truth)
