"""The path of every place through the cycle, from pictures that are averaged by phase."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from slowframe.parallel import ordered_map
from slowframe.templates.signals.fourier import TURN, basis, harmonics_for
from slowframe.video.frame import to_bytes
from slowframe.video.warp import pixel_grid, warped

_BINS, _MOST_HARMONICS = 24, 6
_BLUR_PX, _WINDOW_PX = 0.8, 3
_FLAT = (0.4 / 255) ** 2  # a squared gradient below which a shift is mostly noise
_PLAIN = (3 / 255) ** 2  # a variance of brightness below which a place tells little
_LARGE_PX = 0.6  # a smaller shift follows from the gradients alone, with less noise than flow has
_DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12
_FOLLOWED = 0.6  # the least trust of a place whose path counts
_LIVELY = 0.05  # of the largest change: less may be noise in a flat part


@dataclass(frozen=True)
class CyclicMotion:
    """Maps over the picture at one phase, `phase_rad`. Lengths are in its pixels."""

    phase_rad: float
    picture: np.ndarray
    series: np.ndarray
    """(2 · harmonics + 1, h, w, 2): how far each place is from here, as a series of the phase."""
    trust: np.ndarray
    """From 0 to 1: how well the place looks the same all along its path."""
    swing: np.ndarray
    """The variance of brightness that keeps to the cycle."""

    def offsets(self, phase_rad: np.ndarray, at: tuple[int, int] | None = None) -> np.ndarray:
        """For each phase: of all places, or of the one at (x, y)."""
        series = self.series if at is None else self.series[:, at[1], at[0]]
        return np.tensordot(basis(phase_rad, len(series) // 2), series, 1)

    @cached_property
    def mean_places(self) -> np.ndarray:
        return pixel_grid(*self.picture.shape) + self.series[0]

    @cached_property
    def travel(self) -> np.ndarray:
        """From end to end, for a sine of the same variance."""
        return 2 * np.sqrt(np.square(self.series[1:]).sum(axis=(0, 3)))

    @cached_property
    def followed(self) -> np.ndarray:
        """Where something visibly moves, and its path is known."""
        swing = near(self.swing)
        return (self.trust > _FOLLOWED) & (swing > _LIVELY * swing.max())

    @cached_property
    def explains_change(self) -> bool:
        """False for a rotor or a pulse, in which no place can be followed."""
        return bool(self.swing[self.followed].sum() > 0.1 * self.swing.sum())

    def liveliest(
        self, count: int, apart_px: int, among: np.ndarray | bool = True
    ) -> list[tuple[int, int]]:
        """The places that move most, or whose brightness changes most if none can be followed."""
        moves = self.explains_change
        merit = near(self.travel * self.followed * self.trust**4 if moves else self.swing) * among
        edge = min(apart_px, min(merit.shape) // 4)
        merit = np.pad(merit[edge:-edge, edge:-edge], edge).astype(np.float32)
        least, found = 0.02 * merit.max(), list[tuple[int, int]]()
        while not found or (len(found) < count and merit.max() > least):
            found.append(cv2.minMaxLoc(merit)[3])
            cv2.circle(merit, found[-1], apart_px, 0, -1)
        return found

    def smoothed(self, sigma_px: float) -> "CyclicMotion":
        """Places that are flat or not trusted take the paths of sure places near them."""
        contrast = _covariance(self.picture, self.picture)
        weights = (self.trust**4 * contrast / (contrast + _PLAIN))[..., None]
        total = near(weights, sigma_px)[..., None] + 0.01
        return replace(
            self, series=np.stack([near(weights * t, sigma_px) / total for t in self.series])
        )

    def unevenness(self, place: tuple[int, int], radius_px: int) -> float:
        """The mean squared difference of the paths around a place, as far as they are trusted."""
        box = tuple(slice(max(at - radius_px, 0), at + radius_px + 1) for at in place[::-1])
        away = np.square(pixel_grid(*self.trust.shape)[box] - place).sum(axis=2) / radius_px**2
        terms, weights = self.series[1:, *box], self.trust[box] ** 4 * np.exp(-1.5 * away) + 1e-9
        mean = np.einsum("khwc,hw->kc", terms, weights / weights.sum())[:, None, None]
        return float(np.average(np.square(terms - mean).sum(axis=(0, 3)), weights=weights)) / 2

    def place_with_mean(self, point: np.ndarray) -> tuple[int, int]:
        """What is at a point on average. A thing that passes counts before the backdrop."""
        away = np.linalg.norm(self.mean_places - point, axis=2)
        passes = self.followed & (self.travel > 2 * _WINDOW_PX) & (away < 1.5)
        return cv2.minMaxLoc(np.where(passes, away, away + 2))[2]


def near(values: np.ndarray, sigma_px: float = _WINDOW_PX) -> np.ndarray:
    return cv2.GaussianBlur(values.astype(np.float32, copy=False), (0, 0), sigma_px)


def cyclic_motion(frames: np.ndarray, phase_rad: np.ndarray) -> CyclicMotion:
    bins = np.rint(phase_rad / TURN * _BINS) % _BINS
    members = [np.flatnonzero(bins == number) for number in np.unique(bins)]
    phases = np.array([np.angle(np.exp(1j * phase_rad[each]).mean()) for each in members])
    pictures = np.stack(
        [near(frames[each].mean(axis=0, dtype=np.float32), _BLUR_PX) for each in members]
    )
    change = pictures - pictures.mean(axis=0)
    home = int(np.square(change).mean(axis=(1, 2)).argmin())
    guesses = _chained(pictures, home)
    fits = ordered_map(
        lambda k: _refined(pictures[home], pictures[k], guesses[k]), range(len(phases))
    )
    flows, errors = map(np.stack, zip(*fits))
    contrast = _covariance(pictures[home], pictures[home])
    # Noise differs from one phase to the next, and what keeps to the cycle does not.
    swing = (change * np.roll(change, 1, axis=0)).mean(axis=0).clip(0)
    trust = (1 - errors.mean(axis=0) / (contrast + _FLAT)).clip(0, 1)
    series = _denoised_series(flows, phases, harmonics_for(np.repeat(phases, 3), _MOST_HARMONICS))
    return CyclicMotion(float(phases[home]), pictures[home], series, trust, swing)


def _chained(pictures: np.ndarray, home: int) -> np.ndarray:
    """Large motion from the picture at `home` to each, step by step both ways round the cycle."""
    low, high = pictures.min(), pictures.max()
    greys, count = to_bytes((pictures - low) / (high - low + 1e-9)), len(pictures)
    flows = np.zeros((*pictures.shape, 2), np.float32)

    def follow(sign: int) -> None:
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setFinestScale(int(greys[0].size > 200 * 150))
        for step in range(1, (count + sign * (count % 2 == 0)) // 2 + 1):
            last, this = ((home + sign * k) % count for k in (step - 1, step))
            flows[this] = flows[last] + warped(
                search.calc(greys[last], greys[this], None), flows[last]
            )

    list(ordered_map(follow, (1, -1)))
    return flows


def _refined(
    home: np.ndarray, other: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lucas and Kanade's flow from a first guess, and the squared mismatch that it leaves."""

    def mismatch(flow: np.ndarray) -> np.ndarray:
        error = home - warped(other, flow, cv2.INTER_CUBIC)
        return _covariance(error, error)

    large = (cv2.magnitude(*cv2.split(flow)) > _LARGE_PX) & (mismatch(flow) < mismatch(0 * flow))
    flow = flow * large[..., None]
    for _ in range(1 + bool(large.any())):
        flow = np.rint(2 * flow) / 2  # at whole and half pixels, interpolation shifts nothing
        error = home - (moved := warped(other, flow, cv2.INTER_CUBIC))
        gx, gy = (cv2.filter2D((home + moved) / 2, -1, d) for d in (_DERIVATIVE, _DERIVATIVE.T))
        pairs = (gx, gx), (gx, gy), (gy, gy), (gx, error), (gy, error)
        xx, xy, yy, xe, ye = (_covariance(*pair) for pair in pairs)
        floor = _FLAT + 0.002 * (xx + yy)
        xx, yy = xx + floor, yy + floor
        step = cv2.merge([yy * xe - xy * ye, xx * ye - xy * xe]) / (xx * yy - xy**2)[..., None]
        flow = flow + step.clip(-1.5, 1.5)
    return flow, mismatch(flow)


def _covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In a window around each pixel. It ignores their levels, so light is not taken for motion."""
    return near(first * second) - near(first) * near(second)


def _denoised_series(flows: np.ndarray, phases: np.ndarray, harmonics: int) -> np.ndarray:
    """Each harmonic is kept by its share of power above the noise, as in a Wiener filter."""
    design = basis(phases, harmonics)
    solution = np.linalg.pinv(design, 0.05)
    series = np.tensordot(solution, flows, 1)
    rest = flows - np.tensordot(design, series, 1)
    noise = near(np.square(rest).sum(axis=(0, 3))) / max(len(phases) - len(series), 1)
    for first in range(1, len(series), 2):
        pair = series[first : first + 2]
        expected = 2 * noise * np.square(solution[first : first + 2]).sum()
        power = near(np.square(pair).sum(axis=(0, 3))) + 1e-12
        pair *= (1 - expected / power).clip(0, 1)[..., None]
    return series
