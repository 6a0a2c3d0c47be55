"""The W&B dashboards as code. Nothing is sent until `slowframe dashboards` asks for it."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from slowframe.errors import BadInput, first_line

_METRICS = ("psnr", "ssim", "vif", "dlm", "nqm")


def save_dashboards(words: Sequence[str]) -> list[str]:
    """Make the dashboards in the project ENTITY/PROJECT, and return their addresses."""
    if len(words) != 1 or not (name := re.fullmatch(r"([^/]+)/([^/]+)", words[0])):
        raise BadInput("Name your W&B project, as in: slowframe dashboards my-team/slowframe.")
    if find_spec("wandb_workspaces") is None:
        raise BadInput("Dashboards need one more package; run pip install wandb-workspaces.")
    import wandb

    try:
        return [f"{space.name}: {space.save().url}" for space in workspaces(name[1], name[2])]
    except wandb.Error as error:
        cause = first_line(error)
        raise BadInput(f"W&B refused ({cause}); run wandb login, and check the name.") from error


def workspaces(entity: str, project: str) -> list[Any]:
    """Fitting, ablation and templates, not yet saved."""
    import wandb_workspaces.reports.v2 as wr
    import wandb_workspaces.workspaces as ws

    def curve(key: str, x: str = "fit/step", **options: Any) -> Any:
        return wr.LinePlot(title=key, x=x, y=[key], **options)

    def bars(*keys: str, by: str | None = None) -> Any:
        grouping = {"groupby": wr.Config(by), "groupby_rangefunc": "stddev"} if by else {}
        return wr.BarPlot(title=keys[0] + (f" by {by}" if by else ""), metrics=[*keys], **grouping)

    def media(*keys: str) -> list[Any]:
        return [wr.MediaBrowser(title=key, media_keys=[key]) for key in keys]

    def table(key: str) -> Any:
        return wr.WeavePanelSummaryTable(table_name=key)

    def parallel(settings: Sequence[str], figure: str) -> Any:
        axes = [*map(wr.Config, settings), wr.SummaryMetric(figure)]
        return wr.ParallelCoordinatesPlot([wr.ParallelCoordinatesPlotColumn(a) for a in axes])

    stages = [f"time/{stage}_s" for stage in ("total", "read", "sample", "fit", "render")]
    swept = ("method", "activation", "dropout", "steps", "lr", "loss", "schedule")
    pictures = ("similarity", "persistence", "circle", "phase", "slices", "rivals")
    layouts = {
        "fitting": {
            "Curves": [curve("fit/loss"), curve("fit/lr"), curve("fit/held_out_psnr")],
            "Outcome": [bars("fit/gain_db"), bars(*stages), *media("interpolate/preview")],
        },
        "ablation": {
            "Scores": [bars(f"metrics/{name}", f"baseline/{name}") for name in _METRICS],
            "Settings": [
                parallel(swept, "metrics/psnr"),
                *(bars("metrics/psnr", by=key) for key in ("activation", "dropout", "experiment")),
            ],
            "Frames": [
                curve("frame/psnr", "frame/number"),
                *media("evaluate/worst_frames"),
                table("evaluate/frames"),
            ],
        },
        "templates": {
            "Cycle": [
                *media("template/loop"),
                *(bars(f"template/{key}") for key in ("period_frames", "cycles", "confidence")),
            ],
            "Analysis": media(*(f"template/{key}" for key in pictures)),
            "Irregularity": [
                *media("template/deviation", "template/differences", "template/moving"),
                table("template/cycle_list"),
            ],
            "Robustness": [
                parallel(
                    ("scene_noise", "scene_shake_px", "scene_occluder_px", "alpha", "window"),
                    "template/phase_error_deg",
                )
            ],
        },
    }
    return [
        ws.Workspace(
            entity=entity,
            project=project,
            name=f"slowframe {name}",
            sections=[
                ws.Section(name=title, panels=p, is_open=True) for title, p in layout.items()
            ],
        )
        for name, layout in layouts.items()
    ]
