"""The report's account of what was measured: waveforms, maps, rhythms and the comparison."""

from dataclasses import asdict, fields
from fractions import Fraction
from typing import Any

import numpy as np

from slowframe.reporting.plots import plot
from slowframe.reporting.preview import add_video
from slowframe.reporting.report import Report, Spreadsheet
from slowframe.templates.folding import Folding
from slowframe.templates.measure.rate_map import Peaks
from slowframe.templates.measure.survey import Survey
from slowframe.templates.result import Comparison, Point, Template, Waveform
from slowframe.templates.signals.fourier import TURN

_MOST_PLOTTED = 6
_IN_STEP_FPS = Fraction(16)


def add_measured_figures(template: Template, report: Report) -> None:
    if len(template.rhythms) > 1:
        periods = ", ".join(f"{one.period_frames:.4g}" for one in template.rhythms)
        report.lines.append(
            f"There are {len(template.rhythms)} rhythms, of {periods} frames. This is number "
            f"{template.rhythm}; rhythm= folds another."
        )
    report.lines += [_sentence(point) for point in template.points[:_MOST_PLOTTED]]
    rows = [row for n, wave in enumerate(template.waveforms, 1) for row in _rows(n, wave)]
    if rows:
        report.spreadsheets.append(Spreadsheet("waveform.csv", rows))
    values = vars(template.points[0]).copy() if template.points else {}
    if comparison := template.comparison:
        values |= vars(comparison)
        report.lines.append(_verdict(comparison))
    for name in (
        "travel_px",
        "travel_mm",
        "brightness_range",
        "differs",
        "distance",
        "threshold",
        "rate_ratio",
    ):
        if values.get(name) is not None:
            report.figures[f"template/{name}"] = values[name]


def add_measured_pictures(result: Folding, report: Report) -> None:
    template = result.template
    if result.in_step:
        caption = (
            "The reference on the left and this recording on the right, in place and in phase."
        )
        add_video(
            report,
            "template/comparison",
            "Beside the reference",
            result.in_step,
            _IN_STEP_FPS,
            caption,
        )
    if template.waveforms:
        _add_waveforms(template, report)
    if result.survey:
        _add_maps(result, result.survey, report)
    if template.points:
        report.table("template/points", "Points", [asdict(point) for point in template.points])
    if len(template.rhythms) > 1:
        rows = [{"rhythm": n} | asdict(one) for n, one in enumerate(template.rhythms, 1)]
        report.table("template/rhythms", "Rhythms", rows)


def _sentence(point: Point) -> str:
    where, light = f"The point ({point.x:g}, {point.y:g})", f"{point.brightness_range:.3g} levels"
    if point.travel_px is None:
        return f"{where} cannot be followed; the brightness there varies by {light}."
    real = "" if point.travel_mm is None else f" = {point.travel_mm:.3g} mm"
    return (
        f"{where} travels {point.travel_px:.3g} px{real} at {round(point.direction_deg or 0)}°, "
        f"and its brightness varies by {light}."
    )


def _verdict(comparison: Comparison) -> str:
    unit = " px" if comparison.unit == "px" else " of the picture's contrast"
    size = (
        f"{comparison.distance:.2g}{unit}, where up to {comparison.threshold:.2g} is no difference"
    )
    verdict = f"It moves as the reference does: within {size}."
    if comparison.differs:
        verdict = (
            f"It DIFFERS from the reference in the region {list(comparison.region)}: by {size}."
        )
    return f"{verdict} Its rate is {comparison.rate_ratio:.4g} times the reference's."


def _rows(number: int, wave: Waveform) -> list[dict[str, Any]]:
    """A value that is unknown leaves its cell empty."""
    names = [
        f.name for f in fields(wave) if f.name == "time_s" or getattr(wave, f.name) is not None
    ]
    columns = [
        np.broadcast_to(np.array(getattr(wave, n), float), wave.phase_deg.shape) for n in names
    ]
    return [
        {"point": number}
        | {n: None if np.isnan(v) else float(f"{v:.7g}") for n, v in zip(names, row)}
        for row in zip(*columns)
    ]


def _add_waveforms(template: Template, report: Report) -> None:
    waves = template.waveforms[:_MOST_PLOTTED]
    unit, timed = "px" if waves[0].dx_mm is None else "mm", waves[0].time_s is not None

    def curves(*names: str) -> Any:
        def draw(axes: Any) -> None:
            for number, wave in enumerate(waves, 1):
                along = wave.time_s if timed else wave.phase_deg
                for name, style in zip(names, ("-", "--")):
                    values, spread = getattr(wave, name), getattr(wave, f"{name}_sd")
                    label = f"{number}: " * (len(waves) > 1) + name.partition("_")[0]
                    axes.plot(along, values, style, color=f"C{number - 1}", label=label)
                    axes.fill_between(
                        along, values - spread, values + spread, fc=f"C{number - 1}", alpha=0.2
                    )
            axes.legend(ncols=2, frameon=False)

        return draw

    x_label = "time in the cycle (s)" if timed else "phase (°)"
    caption = "The band is one standard deviation over cycles. waveform.csv has the values."
    if any(point.travel_px is not None for point in template.points[:_MOST_PLOTTED]):
        picture = plot(
            curves(f"dx_{unit}", f"dy_{unit}"), x_label, f"displacement ({unit}); y is down"
        )
        report.picture("template/waveform", "Displacement", picture, caption)
    picture = plot(curves("brightness"), x_label, "brightness (levels)")
    report.picture("template/brightness", "Brightness", picture, caption)


def _add_maps(result: Folding, survey: Survey, report: Report) -> None:
    """Over the mean picture, with axes in the recording's own pixels."""
    template, motion, (width, height) = result.template, survey.motion, survey.size
    whole = (-0.5, width - 0.5, height - 0.5, -0.5)

    def add(
        key: str, title: str, values: np.ndarray, shown: np.ndarray, label: str, **style: Any
    ) -> None:
        def draw(axes: Any) -> None:
            axes.imshow(survey.mean, "gray", extent=whole)
            image = axes.imshow(np.where(shown, values, np.nan), **{"extent": whole} | style)
            axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8)
            for number, point in enumerate(template.points, 1):
                axes.plot(point.x, point.y, "r+", ms=9)
                axes.annotate(number, (point.x, point.y), (4, 4), textcoords="offset points", c="r")
            axes.set(xlim=whole[:2], ylim=whole[2:])

        report.picture(f"template/{key}", title, plot(draw, "x (px)", "y (px)"))

    if motion.explains_change:
        travel, shown = motion.travel * survey.scale.mean(), motion.followed
        top = np.percentile(travel[shown], 99)
        add("moving", "Amplitude", travel, shown, "travel (px)", cmap="viridis", vmin=0, vmax=top)
        first = motion.series[1] - 1j * motion.series[2]
        main = np.linalg.eigh((first[shown].conj().T @ first[shown]).real)[1][:, 1]
        wave = first @ (main * np.sign(main.sum()))
    else:
        swing = np.sqrt(motion.swing)
        shown = swing > 0.2 * swing.max()
        add(
            "moving",
            "Amplitude",
            100 * swing,
            shown,
            "change of brightness (%)",
            cmap="viridis",
            vmin=0,
        )
        turning = np.exp(-1j * survey.phase_rad)
        real, imaginary = (
            np.einsum("n,nhw", t - t.mean(), survey.frames, dtype="f4", casting="same_kind")
            for t in (turning.real, turning.imag)
        )
        wave = real + 1j * imaginary
    peak_deg = np.degrees(-np.angle(wave) % TURN)
    add(
        "phase_map", "Phase", peak_deg, shown, "phase of the peak (°)", cmap="hsv", vmin=0, vmax=360
    )

    pictures, fps = result.study.pictures, template.capture_fps
    peaks = Peaks.of(pictures.mean(axis=3).reshape(len(pictures), -1), result.study.times)
    rates, clear = (part.reshape(pictures.shape[1:3]) for part in (peaks.rate, peaks.clear))
    x, y, wide, high = np.array(result.region or (0, 0, 1, 1)) * (width, height, width, height)
    fastest = min(2.2 / min(one.period_frames for one in template.rhythms), 0.5) * (fps or 1)
    label = "strongest rate (Hz)" if fps else "strongest rate (cycles a frame)"
    extent = (x - 0.5, x + wide - 0.5, y + high - 0.5, y - 0.5)
    add(
        "rate_map",
        "Rate",
        rates * (fps or 1),
        clear,
        label,
        cmap="turbo",
        vmin=0,
        vmax=fastest,
        extent=extent,
    )
