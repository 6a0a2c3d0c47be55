"""A sweep's tables and pictures, read from its jobs' result.json files."""

import json
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from slowframe.reporting.paired import Trial
from slowframe.reporting.report import Report, Spreadsheet
from slowframe.reporting.setups import Row, SetUp, add_heat_map
from slowframe.reporting.text import cell, printable, text_table
from slowframe.reporting.writer import REPORT_FILE, RESULT_FILE, write_report

TABLE_FILE = "sweep.csv"
_FOOTAGE_KEYS, _SEED_KEY = ("input", "scene.cycles"), "seed"
"""Keys whose values are trials of one set-up, not set-ups to compare."""
_FIGURES = ("metrics/", "template/", "interpolate/frames", "interpolate/most_doubt")
_SCORES = ("metrics/", "template/phase_error_deg", "template/explained")
"""The figures that say how good a result is. A mean of any other, over clips, means nothing."""
_SHOWN_CLIPS = 3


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
    refitted: int = 0
    skipped: bool = False
    output: str | None = None
    close_up: dict[str, str] | None = None

    @classmethod
    def read(cls, path: Path) -> "JobRecord":
        stored = json.loads(path.read_bytes())
        return cls(path.parent, **{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    @property
    def trial(self) -> Trial:
        footage = " ".join(cell(self.overrides.get(key)) for key in _FOOTAGE_KEYS).strip()
        return footage, str(self.overrides.get(_SEED_KEY))

    def figures(self, prefixes: str | tuple[str, ...]) -> dict[str, float | None]:
        return {k.partition("/")[2]: v for k, v in self.summary.items() if k.startswith(prefixes)}


def report_sweep(folder: Path, sweep_id: str) -> int:
    """Print and save the tables. The status is 0 if all jobs were done, else their gravest."""
    found = map(JobRecord.read, folder.rglob(RESULT_FILE))
    jobs = sorted((job for job in found if job.sweep_id == sweep_id), key=lambda job: job.job)
    if not jobs:
        return 0
    keys = dict.fromkeys(key for job in jobs for key in job.overrides)
    swept = [key for key in keys if len({str(job.overrides.get(key)) for job in jobs}) > 1]
    rows, setups = _rows(jobs, swept), _setups(jobs, swept)
    report = Report(folder, f"slowframe sweep: {len(rows)} jobs")
    print(text_table(rows))
    distinct = list({id(setup): setup for setup in setups}.values())
    first = next((setup for setup in distinct if setup.scores), None)
    if first:
        _compare(report, [first, *(setup for setup in distinct if setup is not first)], jobs)
        _add_close_ups(report, jobs, setups)
    report.table("sweep/jobs", "Jobs", rows)
    table = [row | (setup.columns(first) if first else {}) for row, setup in zip(rows, setups)]
    report.spreadsheets.append(Spreadsheet(TABLE_FILE, table))
    write_report(report, [], {}, None)
    if skipped := sum(job.skipped for job in jobs):
        print(f"Skipped, since their results exist: {skipped}. overwrite=true makes them again.")
    print(printable(f"Table: {folder / TABLE_FILE}"))
    print(printable(f"Report: {folder / REPORT_FILE}"))
    if failed := [job.status or 1 for job in jobs if job.status != 0]:
        message = f"slowframe: {len(failed)} of {len(rows)} jobs did not finish; see the table."
        print(message, file=sys.stderr)
    return min(failed, default=0)


def _rows(jobs: list[JobRecord], swept: list[str]) -> list[Row]:
    states = {0: "done", 3: "refused", None: "unfinished"}
    blank = dict.fromkeys(name for job in jobs for name in job.figures(_FIGURES))
    is_batch = any(job.overrides.get("into") for job in jobs)
    any_refitted = any(job.refitted for job in jobs)
    return [
        {
            "job": job.job,
            **{key: job.overrides.get(key) for key in swept},
            "status": "skipped" if job.skipped else states.get(job.status, "failed"),
            **({"refitted": job.refitted} if any_refitted else {}),
            **(blank | job.figures(_FIGURES)),
            "time_s": job.timings_s.get("total"),
            **({"output": job.output and Path(job.output).name} if is_batch else {}),
            "error": job.error,
        }
        for job in jobs
    ]


def _setups(jobs: list[JobRecord], swept: list[str]) -> list[SetUp]:
    """Each job's set-up, with the scores of all its trials."""
    names = [key for key in swept if key not in (*_FOOTAGE_KEYS, _SEED_KEY)]
    known: dict[str, SetUp] = {}
    setups = []
    for job in jobs:
        keys = {name: job.overrides.get(name) for name in names}
        setups.append(setup := known.setdefault(str(keys), SetUp(keys)))
        if job.status == 0:
            setup.add(job.trial, job.figures(_SCORES))
            setup.refitted += job.refitted > 0
    return setups


def _compare(report: Report, setups: list[SetUp], jobs: list[JobRecord]) -> None:
    first = setups[0]
    label = next(iter(first.keys), "method")
    blend = SetUp({label: "blend (baseline)"})
    for job in jobs:  # under the first set-up's own keys, which may choose the frames
        if job.status == 0 and all(job.overrides.get(k) == v for k, v in first.keys.items()):
            blend.add(job.trial, job.figures("baseline/"))
    rows = [{label: "this one"} | setup.row(first) for setup in (*setups, blend) if setup.scores]
    title = "Means, and in brackets the paired difference from the first row with its 95% interval"
    report.table("sweep/groups", "Set-ups", rows, f"{title}.")
    print(f"\n{title}:\n{text_table(rows)}")
    add_heat_map(report, setups, "psnr" if "psnr" in first.scores else next(iter(first.scores)))


def _add_close_ups(report: Report, jobs: list[JobRecord], setups: list[SetUp]) -> None:
    """The same place in the same frame from each set-up, for the first seed of a few clips."""
    shown = [(job, setup) for job, setup in zip(jobs, setups) if job.close_up]
    for clip in list(dict.fromkeys(job.trial[0] for job, _ in shown))[:_SHOWN_CLIPS]:
        pictures: dict[str, Path] = {}
        for job, setup in shown:
            if job.close_up and job.trial[0] == clip:
                pictures.setdefault("Truth", job.folder / job.close_up["truth"])
                pictures.setdefault(
                    setup.title or "Restored", job.folder / job.close_up["restored"]
                )
        for title, path in pictures.items():
            key = f"sweep/close_up_{len(report.items)}"
            report.picture(key, title, path.read_bytes(), Path(clip).name)
