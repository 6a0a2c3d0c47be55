"""The report of `interpolate`."""

from slowframe.interpolation.result import Interpolation
from slowframe.reporting.doubt import describe_doubt
from slowframe.reporting.preview import add_video
from slowframe.reporting.report import Report, fields_of
from slowframe.video.timing import clock_time


def describe(result: Interpolation, report: Report) -> None:
    report.fields |= fields_of(result, "pixels", "preview", "log", "close_ups")
    report.figures |= {"interpolate/frames": result.frames, "interpolate/cuts": len(result.cuts)}
    report.lines += [
        f"Made {result.frames} frames from {result.input_frames} with {result.method}: "
        f"{float(result.duration_s):.2f} s at {float(result.fps):.5g} fps. "
        f"Cuts held: {len(result.cuts)}. Repeats remade: {len(result.repeats)}.",
        f"Output: {result.output}",
    ]
    if result.log:
        describe_doubt(result.log, result.doubtful, result.close_ups, report)
    if pictures := result.preview:
        caption = f"Source on the left, result on the right; {len(pictures)} frames."
        add_video(report, "interpolate/preview", "Source and result", pictures, result.fps, caption)
    cuts = [{"frame": cut, "time": clock_time(s)} for cut, s in zip(result.cuts, result.cuts_s)]
    report.table("interpolate/cut_list", "Cuts", cuts)
