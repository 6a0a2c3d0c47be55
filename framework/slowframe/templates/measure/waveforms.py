"""Displacement and brightness through the cycle at chosen points, and their spread over cycles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowframe.bounds import Region
from slowframe.contracts import Cycles
from slowframe.templates.measure.motion import CyclicMotion, near
from slowframe.templates.measure.patch import Trace, cut_out, followed
from slowframe.templates.measure.survey import Survey, grey, middle_frames
from slowframe.templates.result import Point, Waveform
from slowframe.templates.signals.fourier import (
    basis,
    fit_series,
    harmonics_for,
    target_phases,
    wrapped,
)
from slowframe.templates.signals.trend import without_trend

RADIUS_PX = 8
"""Of a patch, in a survey's pixels."""
_MOST_FRAMES, _MOST_HARMONICS, _MOST_RADIUS_PX = 2000, 24, 48
_PLAIN = 2 / 255  # a patch with less contrast is widened
_SPREAD_RAD = 0.35  # the phases around each over which its spread is taken
_STILL_PX = 0.3  # a place with no path of its own that seems to move more is being passed over
_FINE = 720  # phases at which a waveform's extremes are sought


@dataclass(frozen=True)
class Wave:
    """Values of shape (N, C) as a Fourier series of their phase, and what that leaves."""

    series: np.ndarray
    rest: np.ndarray
    phase_rad: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, phase_rad: np.ndarray) -> "Wave":
        """Outliers are tamed, and a harmonic that is no larger than noise would be is dropped."""
        level, harmonics = values.mean(axis=0), harmonics_for(phase_rad, _MOST_HARMONICS)
        design = basis(phase_rad, harmonics)
        values = tamed = (values - level).astype(np.float32)
        for _ in range(2):
            fitted = design @ fit_series(tamed, phase_rad, harmonics)
            rest = without_trend(values - fitted, phase_rad)
            reach = 5 * np.median(np.abs(rest), axis=0)
            tamed = fitted + rest.clip(-reach, reach)
        series = fit_series(tamed, phase_rad, harmonics).astype(float)
        noise = 4 * rest.clip(-reach, reach).var(axis=0) / max(len(rest) - len(series), 1)
        for first in range(3, len(series), 2):
            power = np.square(series[first : first + 2]).sum(axis=0) + 1e-30
            series[first : first + 2] *= (1 - (3 * noise / power) ** 2).clip(0)
        series[0] += level
        return cls(series, rest, phase_rad)

    def at(self, phase_rad: np.ndarray) -> np.ndarray:
        return basis(phase_rad, len(self.series) // 2) @ self.series

    def about_mean(self, phase_rad: np.ndarray) -> np.ndarray:
        return self.at(phase_rad) - self.series[0]

    def spread(self, phase_rad: np.ndarray) -> np.ndarray:
        """The standard deviation of single frames around each phase."""
        away = np.square(wrapped(phase_rad[:, None] - self.phase_rad) / _SPREAD_RAD)
        weights = np.exp((away.min(axis=1, keepdims=True) - away) / 2)
        return np.sqrt(weights @ np.square(self.rest) / weights.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Probe:
    """A patch, and where it is expected in each of some frames."""

    guesses: np.ndarray
    radius: int
    home: int
    most_px: float = np.inf
    """The most by which it may stray from there, as a standard deviation."""

    @classmethod
    def at(
        cls, motion: CyclicMotion, place: tuple[int, int], phase_rad: np.ndarray, scale: np.ndarray
    ) -> "Probe":
        """For frames that are `scale` times as large as the motion's."""
        x, y = place
        guesses = (place + motion.offsets(phase_rad, place) + 0.5) * scale - 0.5
        for radius in (RADIUS_PX, 2 * RADIUS_PX, 3 * RADIUS_PX):
            patch = motion.picture[max(y - radius, 0) : y + radius, max(x - radius, 0) : x + radius]
            if (patch - near(patch)).std() > _PLAIN:
                break
        home = int(np.abs(wrapped(phase_rad - motion.phase_rad)).argmin())
        radius = min(round(radius * max(scale.mean(), 1) ** 0.5), _MOST_RADIUS_PX)
        return cls(guesses, radius, home)

    def cut(self, number: int, picture: np.ndarray) -> np.ndarray:
        return cut_out(picture, np.rint(self.guesses[number]).astype(int), self.radius)

    def trace(self, cut_outs: Sequence[np.ndarray]) -> Trace:
        return followed(np.array(cut_outs, np.float32), self.guesses, self.home, self.most_px)


@dataclass(frozen=True)
class Gauge:
    """How a recording's points are measured."""

    count: int
    """The phases of a waveform."""
    period_s: float | None
    mm_per_px: np.ndarray | None
    """Across and down."""

    def measure(
        self,
        cycles: Cycles,
        survey: Survey,
        points: Sequence[tuple[float, float]] | None,
        region: Region | None,
    ) -> list[tuple[Point, Waveform]]:
        """At full size. With no points, at the place of the region that moves most."""
        motion, chosen = survey.motion, middle_frames(cycles, _MOST_FRAMES)
        if points:
            places = [motion.place_with_mean(survey.from_pixels(np.array(p))) for p in points]
        else:
            x, y, width, height = region or (0, 0, *survey.size)
            within = survey.to_pixels(motion.mean_places) - (x, y)
            inside = ((within > -1) & (within < (width, height))).all(axis=2)
            places = motion.liveliest(1, RADIUS_PX, inside)
            x, y = places[0]
            mean = motion.mean_places[y, x] if motion.explains_change else np.array([x, y])
            points = [
                tuple(np.rint(survey.to_pixels(mean)).clip(0, np.array(survey.size) - 1).tolist())
            ]
        phase_rad = cycles.phase_rad[chosen]
        moving = [Probe.at(motion, place, phase_rad, survey.scale) for place in places]
        fixed = [
            Probe(np.tile(p, (len(chosen), 1)), m.radius, m.home, _STILL_PX)
            for p, m in zip(points, moving)
        ]
        traces = _traces(cycles, chosen, moving)
        # What cannot be followed along the expected path may stand still, and has a brightness.
        lost = [k for k, trace in enumerate(traces) if trace.shifts is None]
        for k, trace in zip(lost, _traces(cycles, chosen, [fixed[k] for k in lost])):
            traces[k] = trace
        peak = cycles.clip.format.peak
        return [self._result(p, trace, phase_rad, peak) for p, trace in zip(points, traces)]

    def _result(
        self, point: tuple[float, float], trace: Trace, phase_rad: np.ndarray, peak: int
    ) -> tuple[Point, Waveform]:
        phases, fine = target_phases(self.count), target_phases(_FINE)
        light = Wave.of(peak * trace.brightness[:, None], phase_rad)
        shift = spread = np.full((self.count, 2), np.nan)
        travel_px = direction_deg = travel_mm = None
        if trace.shifts is not None:
            wave = Wave.of(trace.shifts, phase_rad)
            shift, spread = wave.about_mean(phases), wave.spread(phases)
            path = wave.about_mean(fine)
            travel_px, direction_deg = _travel(path)
            travel_mm = None if self.mm_per_px is None else _travel(path * self.mm_per_px)[0]
        columns = {"dx_px": shift[:, 0], "dy_px": shift[:, 1], "brightness": light.at(phases)[:, 0]}
        spreads = [*spread.T, light.spread(phases)[:, 0]]
        if self.mm_per_px is not None:
            columns |= dict(zip(("dx_mm", "dy_mm"), (shift * self.mm_per_px).T))
            spreads += list((spread * self.mm_per_px).T)
        columns |= {f"{name}_sd": values for name, values in zip(list(columns), spreads)}
        time_s = self.period_s * np.arange(self.count) / self.count if self.period_s else None
        return (
            Point(*point, travel_px, direction_deg, float(np.ptp(light.at(fine))), travel_mm),
            Waveform(np.degrees(phases), time_s, **columns),
        )


def _traces(cycles: Cycles, chosen: np.ndarray, probes: Sequence[Probe]) -> list[Trace]:
    cut_outs: list[list[np.ndarray]] = [[] for _ in probes]
    for number, index in enumerate(chosen if probes else ()):
        planes = (frame := cycles.clip[index]).grey_planes
        for probe, kept in zip(probes, cut_outs):
            kept.append(grey(tuple(probe.cut(number, plane) for plane in planes), frame))
    return [probe.trace(kept) for probe, kept in zip(probes, cut_outs)]


def _travel(path: np.ndarray) -> tuple[float, float]:
    """From end to end along its main direction, and that direction in degrees from x towards y."""
    main = np.linalg.eigh(path.T @ path)[1][:, 1]
    degrees = float(np.degrees(np.arctan2(main[1], main[0])))
    return float(np.ptp(path @ main)), (degrees + 45) % 180 - 45
