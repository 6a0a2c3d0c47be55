"""A sweep's set-ups: their scores, their differences from the first, and a heat map of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, stdev
from typing import Any

import numpy as np

from slowframe.reporting.paired import Difference, Trial, paired_difference
from slowframe.reporting.plots import plot
from slowframe.reporting.report import Report
from slowframe.reporting.text import cell

Row = dict[str, Any]


@dataclass
class SetUp:
    """The jobs that differ only in their clip or seed."""

    keys: Row
    """The swept keys that make it what it is."""
    scores: dict[str, dict[Trial, float]] = field(default_factory=dict)
    """By figure."""
    trials: int = 0
    refitted: int = 0

    @property
    def title(self) -> str:
        return " ".join(f"{key}={cell(value)}" for key, value in self.keys.items())

    def add(self, trial: Trial, figures: dict[str, float | None]) -> None:
        self.trials += 1
        for name, value in figures.items():
            if value is not None:
                self.scores.setdefault(name, {})[trial] = value

    def difference(self, first: "SetUp", figure: str) -> Difference | None:
        return paired_difference(self.scores.get(figure, {}), first.scores.get(figure, {}))

    def columns(self, first: "SetUp") -> Row:
        """For the spreadsheet."""
        row: Row = {"trials": self.trials}
        for figure, scores in self.scores.items():
            row[f"{figure}_mean"] = float(mean(scores.values()))
            row[f"{figure}_std"] = stdev(scores.values()) if len(scores) > 1 else None
            if difference := self.difference(first, figure):
                row[f"{figure}_diff"] = difference.mean
                row[f"{figure}_diff_margin"] = difference.margin
        return row

    def row(self, first: "SetUp") -> Row:
        """For people: the first's means, and each other's mean and difference from it."""
        row: Row = self.keys | {"trials": self.trials}
        if self.refitted:
            row["refitted"] = self.refitted
        for figure, scores in self.scores.items():
            row[figure] = cell(float(mean(scores.values())))
            if self is not first and (difference := self.difference(first, figure)):
                row[figure] += f" ({difference})"
        return row


def add_heat_map(report: Report, setups: Sequence[SetUp], figure: str) -> None:
    """Where exactly two keys were swept. Only a difference clear of the noise has colour."""
    first = setups[0]
    if len(first.keys) != 2:
        return
    y_key, x_key = first.keys
    down, across = (list(dict.fromkeys(cell(s.keys[key]) for s in setups)) for key in first.keys)
    cells = {}
    for setup in setups:
        place = down.index(cell(setup.keys[y_key])), across.index(cell(setup.keys[x_key]))
        cells[place] = setup.difference(first, figure)
    grid = np.zeros((len(down), len(across)))
    for place, difference in cells.items():
        grid[place] = difference.mean if difference and difference.is_clear else 0

    def draw(axes: Any) -> None:
        reach = 1.6 * np.abs(grid).max() or 1  # pale enough for black figures
        axes.imshow(grid, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
        axes.set_xticks(range(len(across)), across)
        axes.set_yticks(range(len(down)), down)
        for (y, x), difference in cells.items():
            text = "first" if (y, x) == (0, 0) else str(difference or "")
            axes.text(x, y, text, ha="center", va="center")

    caption = (
        "A cell has colour only where its 95% interval leaves out zero. "
        "That takes several clips, or seeds as in seed=0,1,2."
    )
    title = f"Difference in {figure} from the first set-up"
    report.picture("sweep/heat_map", title, plot(draw, x_key, y_key), caption)
