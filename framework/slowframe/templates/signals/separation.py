"""Motion apart from light, in each cell of a grid.

A small change of a picture I is −∇I·(u, v) + gain·I + offset, where the gain may slope across the
cell, as under a lamp to one side or the bands of a rolling shutter. Least squares gives the shift
(u, v) and the light, each free of the other. A cell has far less noise than a pixel, so this shows
a vibration of under a pixel, and a pulse of under a grey level.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from slowframe.video.frame import resized

CELLS = 12
"""On each side. A forehead, a string or a chest fills a few."""
SHIFT, LIGHT = np.s_[..., :2], np.s_[..., 2:]
"""A cell's channels: its shift in x and y, then its green, and its green against red and blue."""
_COLOURS = np.array([[0, 1, 0], [-0.5, 1, -0.5]], np.float32)  # blood absorbs green most
_BLOCK_FRAMES = (8, 25)
"""A block of frames shares the picture whose gradients are taken. Its length is drawn from this
range, since one length would be a rhythm."""
_FLAT = (1 / 255) ** 2  # a squared gradient below which a cell's shift is mostly noise


def separated(pictures: Iterable[np.ndarray]) -> np.ndarray:
    """(N, CELLS, CELLS, 4) from float RGB pictures, in units of their levels.

    A shift is scaled by the cell's texture, so that noise is alike in every cell.
    """
    steps = [np.zeros((1, CELLS * CELLS, 4), np.float32)]
    for block in _blocks(map(_in_cells, pictures)):
        grey = np.stack([each for each, _ in block], axis=1)
        colours = np.diff([each for _, each in block], axis=0)
        shifts, moved_light = _fitted(grey.mean(axis=1), np.diff(grey, axis=1))
        colours[..., 0] -= moved_light
        steps.append(np.concatenate([shifts, colours], axis=2))
    return np.concatenate(steps).cumsum(axis=0).reshape(-1, CELLS, CELLS, 4)


def _in_cells(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's grey pixels (cells, h, w), and its two mean colours."""
    height, width = (max(4, side // CELLS) for side in picture.shape[:2])
    picture = resized(picture, (CELLS * width, CELLS * height))
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (3, 3), 0.7)
    means = cv2.resize(picture, (CELLS, CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    cells = grey.reshape(CELLS, height, CELLS, width).swapaxes(1, 2)
    return cells.reshape(-1, height, width), means @ _COLOURS.T


def _blocks(
    frames: Iterator[tuple[np.ndarray, np.ndarray]],
) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """Each begins with the last frame of the one before."""
    block, rng = list(islice(frames, 1)), np.random.default_rng(0)
    while len(block := [block[-1], *islice(frames, rng.integers(*_BLOCK_FRAMES))]) > 1:
        yield block


def _fitted(mean: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of (cells, n, h, w) changes: the (n, cells, 2) shift, and the light it brings."""
    count, height, width = mean.shape
    y, x = np.meshgrid(
        *(np.linspace(-1, 1, n, dtype=np.float32) for n in (height, width)), indexing="ij"
    )
    slopes = np.stack(np.gradient(-mean, axis=(2, 1)), axis=1).reshape(count, 2, -1)
    light = np.stack([np.ones_like(mean), mean, mean * x, mean * y], axis=1).reshape(count, 4, -1)
    light = light.astype(float)
    normal = light @ light.swapaxes(1, 2) + 1e-9 * np.eye(4)
    own = (slopes - slopes @ light.swapaxes(1, 2) @ np.linalg.solve(normal, light)).astype(
        np.float32
    )
    texture = own @ own.swapaxes(1, 2) / own.shape[2] + _FLAT * np.eye(2, dtype=np.float32)
    products = own @ changes.reshape(count, -1, height * width).swapaxes(1, 2) / own.shape[2]
    shifts = np.linalg.solve(texture, products)
    scaled = products / np.sqrt(texture.diagonal(axis1=1, axis2=2))[..., None]
    return scaled.transpose(2, 0, 1), np.einsum("ca,can->nc", slopes.mean(axis=2), shifts)
