"""A record of every output frame: its time, where it came from, and its doubt."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal
from uuid import uuid4

import numpy as np

from slowframe.bounds import Region
from slowframe.interpolation.doubt import Judged
from slowframe.interpolation.plan import Plan
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe.video.reading import Source

NEIGHBOURING_GAPS = 2
"""Frames up to this many gaps apart show the same fault."""
_ROW = np.dtype([("frame", "<i8"), ("doubt", "<f8"), ("box", "<i4", 4)])


@dataclass(frozen=True)
class FrameRecord:
    """An output frame. Its doubt is 0 unless it was made."""

    frame: int
    source_time_s: Fraction
    origin: Literal["source", "made", "held"]
    doubt: float = 0.0
    box: Region | None = None


@dataclass(frozen=True)
class DoubtJournal:
    """Doubts beside the stored frames, so that those of a stopped run or a shard are not lost."""

    folder: Path

    def noted(self, frames: Iterable[Judged]) -> Iterator[Frame]:
        """Pass the frames on, each after its doubt is written."""
        with ExitStack() as stack:
            file = None
            for number, frame, doubt in frames:
                if doubt:
                    path = self.folder / f"{uuid4().hex}.doubt"
                    file = file or stack.enter_context(path.open("wb", buffering=0))
                    file.write(np.array((number, *doubt), _ROW).tobytes())
                yield frame

    def read(self, count: int) -> np.ndarray:
        """A row for each of `count` output frames."""
        rows = np.zeros(count, _ROW)
        for path in self.folder.glob("*.doubt"):
            found = np.fromfile(path, _ROW)  # it leaves out a last row that was cut short
            rows[found["frame"]] = found
        return rows


@dataclass(frozen=True)
class FrameLog:
    source: Source
    shots: Sequence[Clip]
    plan: Plan
    doubts: np.ndarray
    """As `DoubtJournal.read` gives them."""

    def __iter__(self) -> Iterator[FrameRecord]:
        return map(self.record, range(self.plan.count))

    def record(self, number: int) -> FrameRecord:
        step = self.plan.step(number)
        time_s = self.source.input_time(step.time_s)
        if step.copy is not None:
            own = self.shots[step.shot].times_s[step.copy] == step.time_s
            return FrameRecord(number, time_s, "source" if own else "held")
        row = self.doubts[number]
        return FrameRecord(number, time_s, "made", float(row["doubt"]), tuple(row["box"].tolist()))

    def most_doubtful(self) -> Iterator[FrameRecord]:
        """Made frames, the worst first, and no two from neighbouring gaps."""
        shown: set[tuple[int, int]] = set()
        doubts = self.doubts["doubt"]
        for number in np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts)].tolist():
            shot, gap = gap_of(number, self.plan, self.shots)
            if (shot, gap) not in shown:
                shown |= {(shot, gap + k) for k in range(-NEIGHBOURING_GAPS, NEIGHBOURING_GAPS + 1)}
                yield self.record(number)


def gap_of(number: int, plan: Plan, shots: Sequence[Clip]) -> tuple[int, int]:
    """The shot of a made frame, and the position in it of the source frame before."""
    step = plan.step(number)
    return step.shot, shots[step.shot].locate(step.time_s)[0]
