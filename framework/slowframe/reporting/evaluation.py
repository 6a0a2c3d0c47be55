"""The reports of `evaluate` and `benchmark`."""

import numpy as np

from slowframe.evaluation.result import Benchmark, Evaluation, WorstFrame
from slowframe.reporting.plots import heat, png
from slowframe.reporting.report import Report, Spreadsheet, fields_of
from slowframe.video.frame import resized

_FULL_ERROR = 64 / 255  # an error this large glows at full brightness


def describe(result: Evaluation, report: Report) -> None:
    rows = [{"sequence": f.sequence, "frame": f.frame, **f.metrics} for f in result.frames]
    report.fields |= fields_of(result, "worst_frames", "close_up") | {"frames": rows}
    report.figures |= {f"metrics/{name}": value for name, value in result.metrics.items()}
    report.figures |= {f"baseline/{name}": value for name, value in result.baseline.items()}
    report.merit = result.metrics.get("psnr", next(iter(result.metrics.values()), None))
    report.headline = [
        {"method": result.method, **result.metrics},
        {"method": "blend (baseline)", **result.baseline},
    ]
    report.lines.append(f"Scored {len(rows)} held-out frames.")
    report.table("evaluate/scores", "Mean scores", report.headline)
    _add_worst_frames(result.worst_frames, report)
    if result.close_up is not None:  # for a sweep's report
        report.fields["close_up"] = paths = {}
        for name, picture in zip(("truth", "restored"), result.close_up):
            (path := report.media_path(f"evaluate/{name}", ".png")).write_bytes(png(picture))
            paths[name] = path.relative_to(report.folder).as_posix()
    report.table("evaluate/frames", "Each frame", rows)
    report.spreadsheets.append(Spreadsheet("frames.csv", rows))


def describe_benchmark(result: Benchmark, report: Report) -> None:
    report.fields |= fields_of(result)
    report.headline = result.rows
    if result.suite == "quality":
        report.merit = float(result.rows[-1]["psnr"])
    report.table("benchmark/rows", f"Benchmark: {result.suite}", result.rows)
    report.spreadsheets.append(Spreadsheet("benchmark.csv", result.rows))


def _add_worst_frames(worst: list[WorstFrame], report: Report) -> None:
    strips = [
        np.hstack([truth, made, np.float32(heat(error.mean(axis=2) / _FULL_ERROR, truth))])
        for truth, made, error in (frame.picture for frame in worst)
    ]
    width = strips[0].shape[1]
    stacked = np.vstack([resized(s, (width, max(1, len(s) * width // s.shape[1]))) for s in strips])
    which = "; ".join(f"{f.sequence} frame {f.frame}, {f.psnr:.1f} dB" for f in worst)
    caption = f"Truth, restored frame, error. From the top: {which}."
    path = report.picture("evaluate/worst_frames", "Worst frames", png(stacked), caption, wide=True)
    report.fields["worst_frames_picture"] = path.relative_to(report.folder).as_posix()
    report.fields["worst_psnr"] = worst[0].psnr
