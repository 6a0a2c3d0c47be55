"""The one writer of a run: result.json, the spreadsheets, report.html, the logger, the terminal."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from fractions import Fraction
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from slowframe.reporting.console import ConsoleRun
from slowframe.reporting.report import Report
from slowframe.reporting.text import cell, columns_of, printable, text_table, write_csv
from slowframe.run import Run

FORMAT_VERSION = 1
RESULT_FILE, REPORT_FILE, TRACEBACK_FILE = "result.json", "report.html", "traceback.txt"
_MOST_ROWS = 500  # of a table in the report; its spreadsheet has them all


@dataclass
class Outcome:
    """What result.json says of any job."""

    overrides: dict[str, Any]
    task: str | None = None
    input: Any = None
    unused_keys: list[str] = field(default_factory=list)
    status: int | None = None
    """None until the job has ended."""
    error: str | None = None
    sweep_id: str | None = None
    job: int | None = None
    skipped: bool = False
    """Whether a batch found its result there already."""


def write_run(outcome: Outcome, run: ConsoleRun, report: Report, show: bool) -> None:
    try:
        write_result(outcome, run, report)
        write_report(report, run.notes, run.timings_s, outcome.error)
    finally:
        timings = {f"time/{name}_s": seconds for name, seconds in run.timings_s.items()}
        run.tracker.finish(report.figures | timings, report.items, outcome.status or 0)
    if show and outcome.status == 0:
        if report.headline:
            print(text_table(report.headline))
        for line in [*report.lines, f"Report: {report.folder / REPORT_FILE}"]:
            print(printable(line))


def write_result(outcome: Outcome, run: Run, report: Report) -> None:
    """Strict JSON: a value that is not a number is written as null."""
    result = {
        "format_version": FORMAT_VERSION,
        "slowframe_version": version("slowframe"),
        **vars(outcome),
        "output": None,
        **report.fields,
        "summary": report.figures,
        "notes": run.notes,
        "timings_s": run.timings_s,
    }
    unfinished = report.folder / f"{RESULT_FILE}.unfinished"
    unfinished.write_text(json.dumps(_plain(result), indent=1, allow_nan=False), "utf-8")
    unfinished.replace(report.folder / RESULT_FILE)


def write_report(
    report: Report, notes: Sequence[str], timings_s: Mapping[str, float], error: str | None
) -> None:
    """The spreadsheets, and one HTML file with its pictures and videos inside it."""
    for sheet in report.spreadsheets:
        write_csv(report.folder / sheet.name, sheet.rows, sheet.columns)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"cell": cell, "columns": columns_of, "inline": _inline}
    layout = resources.files("slowframe.reporting").joinpath("layout.html").read_text("utf-8")
    html = environment.from_string(layout).render(
        page=report, notes=notes, timings_s=timings_s, error=error, most_rows=_MOST_ROWS
    )
    (report.folder / REPORT_FILE).write_text(html, "utf-8")


def _inline(path: Path) -> str:
    kind = {".png": "image/png", ".mp4": "video/mp4"}[path.suffix]
    return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict) or is_dataclass(value):
        items = value if isinstance(value, dict) else vars(value)
        return {key: _plain(item) for key, item in items.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    return str(value) if isinstance(value, Path) else value
