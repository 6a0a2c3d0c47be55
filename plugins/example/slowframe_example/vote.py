"""A vote that averages the frames near each phase."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from slowframe.bounds import real
from slowframe.contracts import Cycles, Voted
from slowframe.run import Run


@dataclass
class NearbyMean:
    width_frames: Annotated[float, real(0.01, 10)]

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterator[Voted]:
        for number in range(count):
            turns = cycles.phase_rad / (2 * np.pi) - number / count
            away_frames = np.abs(turns - np.rint(turns)) * cycles.period_frames
            near = np.flatnonzero(away_frames <= self.width_frames)  # NaN is never near
            if len(near):
                voters = [cycles.clip[index].planes for index in near]
                means = [np.mean(planes, axis=0) for planes in zip(*voters)]
                yield Voted(number, means, votes=len(np.unique(np.rint(turns[near]))))
