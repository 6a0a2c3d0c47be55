"""Comparing a sweep's set-ups like with like: by their differences on the same clips and seeds."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mean, stdev

from scipy.special import stdtrit

Trial = tuple[str, str]
"""What was filmed, and the seed."""
Scores = Mapping[Trial, float]
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float | None
    """Half the width of its confidence interval. One trial has none."""

    @property
    def is_clear(self) -> bool:
        return self.margin is not None and abs(self.mean) > self.margin

    def __str__(self) -> str:
        return f"{self.mean:+.3g}" + ("" if self.margin is None else f" ± {self.margin:.2g}")


def paired_difference(scores: Scores, first: Scores) -> Difference | None:
    """Student's interval over the trials that both finished.

    Seeds on one clip are not independent evidence about other clips. So with several clips each
    counts once, with the mean of its seeds; with one, the interval is over its seeds.
    """
    by_clip = defaultdict(list)
    for trial in scores.keys() & first.keys():
        by_clip[trial[0]].append(scores[trial] - first[trial])
    groups = list(by_clip.values())
    values = groups[0] if len(groups) == 1 else [mean(group) for group in groups]
    if len(values) < 2:
        return Difference(values[0], None) if values else None
    quantile = float(stdtrit(len(values) - 1, (1 + _CONFIDENCE) / 2))
    return Difference(mean(values), quantile * stdev(values) / len(values) ** 0.5)
