"""A sweep's table, read from its jobs' result.json files."""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from slowframe.reporting.plots import plot
from slowframe.reporting.report import Report, Spreadsheet
from slowframe.reporting.text import cell, printable, text_table
from slowframe.reporting.writer import REPORT_FILE, RESULT_FILE, write_report

TABLE_FILE = "sweep.csv"
_REPLICATES = ("seed", "input", "scene.cycles")
"""Keys whose values are trials of one set-up, not set-ups to compare."""
_FIGURES = ("metrics/", "template/")
_WORST_JOBS = 3
Row = dict[str, Any]


@dataclass(frozen=True)
class JobRecord:
    """What a sweep's table needs of a job's result.json."""

    folder: Path
    overrides: dict[str, Any]
    summary: dict[str, float | None]
    timings_s: dict[str, float]
    status: int | None
    sweep_id: str | None = None
    job: int = 0
    error: str | None = None
    worst_frames_picture: str | None = None
    worst_psnr: float = np.inf

    @classmethod
    def read(cls, path: Path) -> "JobRecord":
        stored = json.loads(path.read_bytes())
        return cls(path.parent, **{f.name: stored[f.name] for f in fields(cls) if f.name in stored})


def report_sweep(folder: Path, sweep_id: str) -> int:
    """Print and save the table. The status is 0 if all jobs were done, else their gravest."""
    found = map(JobRecord.read, folder.rglob(RESULT_FILE))
    jobs = sorted((job for job in found if job.sweep_id == sweep_id), key=lambda job: job.job)
    if not jobs:
        return 0
    keys = dict.fromkeys(key for job in jobs for key in job.overrides)
    swept = [key for key in keys if len({str(job.overrides.get(key)) for job in jobs}) > 1]
    figures = {
        k: k.partition("/")[2] for job in jobs for k in job.summary if k.startswith(_FIGURES)
    }
    rows = [_row(job, swept, figures) for job in jobs]
    setups = [key for key in swept if key not in _REPLICATES]
    groups = _groups(rows, setups, list(figures.values())) if len(setups) < len(swept) else {}

    report = Report(folder, f"slowframe sweep: {len(rows)} jobs")
    report.table("sweep/jobs", "Jobs", rows)
    print(text_table(rows))
    if groups:
        over = " and ".join(key for key in swept if key in _REPLICATES)
        spread = [_with_spread(group) for group in groups.values()]
        report.table("sweep/groups", f"Mean ± standard deviation over {over}", spread)
        print(f"\nMean ± standard deviation over {over}:\n{text_table(spread)}")
    if figures:
        _add_heat_map(
            report, rows, setups, "psnr" if "psnr" in figures.values() else [*figures.values()][-1]
        )
    _add_worst_frames(report, jobs)
    table = [row | groups.get(_key(row, setups), {}) for row in rows]
    report.spreadsheets.append(Spreadsheet(TABLE_FILE, table))
    write_report(report, [], {}, None)
    print(
        printable(f"Table: {folder / TABLE_FILE}"),
        printable(f"Report: {folder / REPORT_FILE}"),
        sep="\n",
    )
    failed = [job.status or 1 for job in jobs if job.status != 0]
    if failed:
        print(
            f"slowframe: {len(failed)} of {len(rows)} jobs did not finish; see the table.",
            file=sys.stderr,
        )
    return min(failed, default=0)


def _row(job: JobRecord, swept: list[str], figures: dict[str, str]) -> Row:
    states = {0: "done", 3: "refused", None: "unfinished"}
    return {
        "job": job.job,
        **{key: job.overrides.get(key) for key in swept},
        "status": states.get(job.status, "failed"),
        **{name: job.summary.get(key) for key, name in figures.items()},
        "time_s": job.timings_s.get("total"),
        "error": job.error,
    }


def _key(row: Row, keys: list[str]) -> tuple[str, ...]:
    return tuple(str(row[key]) for key in keys)


def _groups(rows: list[Row], setups: list[str], figures: list[str]) -> dict[tuple[str, ...], Row]:
    members = defaultdict(list)
    for row in rows:
        members[_key(row, setups)].append(row)
    groups = {}
    for key, trials in members.items():
        group = {name: trials[0][name] for name in setups}
        group["trials"] = sum(trial["status"] == "done" for trial in trials)
        for figure in figures:
            values = [trial[figure] for trial in trials if trial[figure] is not None]
            group[f"{figure}_mean"] = float(mean(values)) if values else None
            group[f"{figure}_std"] = stdev(values) if len(values) > 1 else None
        groups[key] = group
    return groups


def _with_spread(group: Row) -> Row:
    shown = {}
    for key, value in group.items():
        if key.endswith("_mean"):
            name = key.removesuffix("_mean")
            spread = group[f"{name}_std"]
            shown[name] = cell(value) + ("" if spread is None else f" ± {spread:.2g}")
        elif not key.endswith("_std"):
            shown[key] = value
    return shown


def _add_heat_map(report: Report, rows: list[Row], setups: list[str], figure: str) -> None:
    """Activation by dropout where those were swept, otherwise the first two keys that were."""
    pair = ["activation", "dropout"] if {"activation", "dropout"} <= set(setups) else setups[:2]
    if len(pair) < 2:
        return
    down, across = (list(dict.fromkeys(cell(row[key]) for row in rows)) for key in pair)
    values = defaultdict(list)
    for row in rows:
        if row[figure] is not None:
            values[cell(row[pair[0]]), cell(row[pair[1]])].append(row[figure])
    grid = np.array([[mean(values[y, x] or [np.nan]) for x in across] for y in down], float)

    def draw(axes: Any) -> None:
        axes.imshow(grid, cmap="summer", aspect="auto")
        axes.set_xticks(range(len(across)), across)
        axes.set_yticks(range(len(down)), down)
        for (y, x), value in np.ndenumerate(grid):
            axes.text(x, y, cell(float(value)), ha="center", va="center")

    report.picture(
        "sweep/heat_map", f"Mean {figure} by {' and '.join(pair)}", plot(draw, *pair[::-1])
    )


def _add_worst_frames(report: Report, jobs: list[JobRecord]) -> None:
    for job in sorted(jobs, key=lambda job: job.worst_psnr)[:_WORST_JOBS]:
        if job.worst_frames_picture:
            picture = (job.folder / job.worst_frames_picture).read_bytes()
            title, caption = f"Worst frames of job {job.job}", "Truth, restored frame, error."
            report.picture(f"sweep/worst_{job.job}", title, picture, caption, wide=True)
