"""Small grey clips whose motion is known exactly."""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

HEIGHT, WIDTH = 64, 88
Y, X = np.mgrid[:HEIGHT, :WIDTH]
TURN = 2 * np.pi


def ground(seed=0):
    rough = gaussian_filter(np.random.default_rng(seed).normal(size=Y.shape), 1.5)
    return 100 + 25 * rough / rough.std()


def moved(picture, dx):
    return map_coordinates(picture, [Y, X - dx], mode="mirror")


def disc(x, y, radius):
    return (radius + 0.5 - np.hypot(X - x, Y - y)).clip(0, 1)


def painted(picture, cover, level=235):
    return picture + cover * (level - picture)


def circling(turns):
    """A bright disc that goes round the middle of the picture."""
    places = zip(44 + 18 * np.cos(TURN * turns), 32 + 18 * np.sin(TURN * turns))
    return painted(ground(), np.stack([disc(x, y, 6) for x, y in places]))


def shot(frames, noise=1.0):
    grain = np.random.default_rng(0).normal(0, noise, np.shape(frames))
    return np.uint8(np.rint(frames + grain).clip(0, 255))
