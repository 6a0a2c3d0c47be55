"""The report's account of a run's fits."""

from dataclasses import asdict

import numpy as np

from slowframe.reporting.plots import plot
from slowframe.reporting.report import Report
from slowframe.run import Run

_MOST_FITS = 8  # more curves than this cannot be told apart
_CURVES = (
    ("fit/loss", "The fit", "loss"),
    ("fit/held_out_psnr", "Held-out frames during the fit", "PSNR (dB)"),
)


def describe_fit(run: Run, report: Report) -> None:
    summary = run.fit_summary
    report.fields |= {key: value for key, value in vars(summary).items() if value}
    for key, title, label in _CURVES:
        points = np.array([(row["fit/step"], row[key]) for row in run.history if key in row])
        if len(points):
            fits = np.split(points, np.flatnonzero(np.diff(points[:, 0]) <= 0) + 1)
            report.picture(f"{key}_curve", title, _curves(fits[:_MOST_FITS], label))
    if summary.held_out:
        caption = "Source frames that the fit never saw, restored from their neighbours."
        report.table("fit/held_out", "Held-out score", [asdict(summary.held_out)], caption)


def _curves(fits: list[np.ndarray], label: str) -> bytes:
    return plot(lambda axes: [axes.plot(*fit.T, ".-", ms=2, lw=1) for fit in fits], "step", label)
