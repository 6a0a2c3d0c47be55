"""Pictures with the statistics of photographs, made from random numbers alone."""

import cv2
import numpy as np

_SIDE_PX = 512
_LEAVES = (30, 1500)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def texture(rng: np.random.Generator) -> np.ndarray:
    """Dead leaves (Lee et al., 2001): shapes whose sizes follow a power law, over one another.

    Each has its own colour and its own strength of fractal noise. Some pictures also get lines and
    a repeating pattern, as buildings and courts have.
    """
    canvas = np.full((_SIDE_PX, _SIDE_PX, 4), _paint(rng, 0.5), np.uint8)
    saturation, smallest = rng.uniform(0.1, 1), log_uniform(rng, 2, 30)
    radii = smallest / rng.uniform(0.002, 1, round(log_uniform(rng, *_LEAVES))) ** 0.7
    for radius in np.sort(radii.clip(max=_SIDE_PX / 3))[::-1]:
        box = (
            tuple(rng.uniform(0, _SIDE_PX, 2)),
            tuple(2 * radius * rng.uniform(0.3, 1, 2)),
            rng.uniform(0, 180),
        )
        if rng.random() < 0.7:
            cv2.ellipse(canvas, box, _paint(rng, saturation), -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(
                canvas, np.int32(cv2.boxPoints(box)), _paint(rng, saturation), cv2.LINE_AA
            )
    for _ in range(rng.choice([0, 0, 6, 30])):
        ends = rng.integers(-100, _SIDE_PX + 100, (2, 2))
        cv2.line(canvas, *ends, _paint(rng, saturation), rng.integers(1, 7), cv2.LINE_AA)
    if rng.random() < 0.35:
        left, top = rng.integers(0, _SIDE_PX // 2, 2)
        part = canvas[top : top + rng.integers(80, 256), left : left + rng.integers(80, 256)]
        part[:] = _paint(rng, saturation)
        part[lattice(part.shape[:2], rng)] = _paint(rng, saturation)
    strength = canvas[..., 3:] / np.float32(255) * np.float32(log_uniform(rng, 6, 70))
    grain = fractal_noise(_SIDE_PX, rng)[..., None] + 0.3 * np.dstack(
        [fractal_noise(_SIDE_PX, rng) for _ in range(3)]
    )
    shading = 15 * fractal_noise(_SIDE_PX, rng, 2)[..., None]
    colours = (canvas[..., :3] + strength * grain + shading).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA)


def fractal_noise(side: int, rng: np.random.Generator, slope: float | None = None) -> np.ndarray:
    """Float32 of unit deviation, whose amplitude falls as the frequency to the power −slope."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(side), np.fft.fftfreq(side))) + 2 / side
    spectrum = np.fft.rfft2(rng.normal(size=(side, side))) * np.exp(-np.square(frequency / 0.3))
    noise = np.fft.irfft2(spectrum / frequency ** (slope or rng.uniform(0.5, 1.5)))
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


def lattice(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Booleans: evenly spaced bars, in one direction or in both."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    spacing, duty = log_uniform(rng, 10, 70), rng.uniform(0.1, 0.5)
    across = rng.choice([0, duty]) > y / (spacing * rng.uniform(1, 3)) % 1
    return (x / spacing % 1 < duty) | across


def _paint(rng: np.random.Generator, saturation: float) -> list[float]:
    """A colour, and in the fourth channel the strength of its noise."""
    colour = rng.uniform(15, 240) + saturation * rng.normal(0, 45, 3)
    return [*colour.clip(0, 255), 255 * rng.random() ** 2]
