"""The report's account of doubt: frames.csv, a timeline, and the worst places at full size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slowframe.bounds import Region
from slowframe.interpolation.doubt import HIGH_DOUBT, Judged
from slowframe.interpolation.frame_log import NEIGHBOURING_GAPS, FrameLog, FrameRecord, gap_of
from slowframe.interpolation.plan import Plan
from slowframe.reporting.plots import png
from slowframe.reporting.report import Report, Spreadsheet
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe.video.timing import clock_time

SHOWN_PLACES = 3
_BOX_COLUMNS = ("x", "y", "width", "height")
_COLUMNS = ("frame", "source_time_s", "origin", "doubt", *_BOX_COLUMNS)
_WIDTH, _HEIGHT, _LEFT, _FOOT, _TICKS = 1100, 150, 44, 24, 8
_GUTTER_PX = 4


class CloseUps:
    """The doubtful places of the worst frames so far, each between its two source frames."""

    def __init__(self, plan: Plan, shots: Sequence[Clip]) -> None:
        self._plan, self._shots = plan, shots
        self._worst: dict[tuple[int, int], tuple[float, int, list[Frame]]] = {}
        """By gap: the doubt and the number of its worst frame, and the three parts."""

    def tap(self, frames: Iterable[Judged]) -> Iterator[Judged]:
        for number, frame, doubt in frames:
            if doubt:
                gap = gap_of(number, self._plan, self._shots)
                rival = gap if gap in self._worst else self._least_doubtful()
                if rival is None or doubt.value > self._worst[rival][0]:
                    self._worst.pop(rival or gap, None)
                    self._worst[gap] = doubt.value, number, self._parts(number, frame, doubt.box)
            yield number, frame, doubt

    def of(self, record: FrameRecord, render: Callable[[int], Frame]) -> np.ndarray:
        """Float RGB. `render` makes a frame that did not pass the tap."""
        assert record.box
        kept = {number: parts for _, number, parts in self._worst.values()}.get(record.frame)
        parts = kept or self._parts(record.frame, render(record.frame), record.box)
        before, made, after = map(self._shots[0].picture, parts)
        gutter = np.ones((len(made), _GUTTER_PX, 3), np.float32)
        return np.hstack([before, gutter, made, gutter, after])

    def _least_doubtful(self) -> tuple[int, int] | None:
        """The gap to give up, once enough are kept that each place can rule out its neighbours."""
        if len(self._worst) < SHOWN_PLACES * (2 * NEIGHBOURING_GAPS + 1):
            return None
        return min(self._worst, key=lambda gap: self._worst[gap][0])

    def _parts(self, number: int, frame: Frame, box: Region) -> list[Frame]:
        shot, position = gap_of(number, self._plan, self._shots)
        three = self._shots[shot][position], frame, self._shots[shot][position + 1]
        return [each.cropped(*box) for each in three]


def describe_doubt(
    log: FrameLog, worst: Sequence[FrameRecord], close_ups: dict[int, np.ndarray], report: Report
) -> None:
    report.spreadsheets.append(Spreadsheet("frames.csv", map(_row, log), _COLUMNS))
    if not worst:
        return
    report.figures["interpolate/most_doubt"] = worst[0].doubt
    caption = (
        f"For each new frame, by its time in the input. Above {HIGH_DOUBT}, in red, something may "
        "be torn or missing. frames.csv has every value."
    )
    report.picture("interpolate/doubt", "Doubt", _timeline(log), caption, wide=True)
    for rank, record in enumerate(worst, 1):
        if (picture := close_ups.get(record.frame)) is not None:
            title = f"Doubt {record.doubt:.2f} at {clock_time(record.source_time_s)}"
            caption = f"Frame {record.frame} at full size, between its two source frames."
            key = f"interpolate/doubtful_{rank}"
            report.picture(key, title, png(picture), caption, wide=True, full_size=True)
    if bad_s := sorted(r.source_time_s for r in worst if r.doubt > HIGH_DOUBT):
        times = ", ".join(map(clock_time, bad_s))
        high = takewhile(lambda record: record.doubt > HIGH_DOUBT, log.most_doubtful())
        more = sum(1 for _ in high) - len(bad_s)
        report.lines.append(
            f"Check the new frames at {times} of the input; the report shows them."
            + f" Its timeline marks {more} more such places." * (more > 0)
        )


def _row(record: FrameRecord) -> dict[str, Any]:
    values = record.frame, round(float(record.source_time_s), 9), record.origin, record.doubt
    return dict(zip(_COLUMNS, (*values, *(record.box or ()))))


def _timeline(log: FrameLog) -> bytes:
    """Drawn with Pillow: importing Matplotlib would add a tenth to a quick run."""
    times_s, doubts = np.array([(float(r.source_time_s), r.doubt) for r in log]).T
    span, floor = _WIDTH - _LEFT - 1, _HEIGHT - _FOOT
    length_s, top = float(np.ptp(times_s)) or 1, max(1.1 * doubts.max(), 2 * HIGH_DOUBT)
    heights = np.zeros(span + 1)
    np.maximum.at(heights, np.rint((times_s - times_s[0]) / length_s * span).astype(int), doubts)
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    half = min(int(0.4 * span / len(doubts)), 8)
    for x in np.flatnonzero(heights):
        corners = _LEFT + x - half, floor * (1 - heights[x] / top), _LEFT + x + half, floor
        draw.rectangle(corners, "#c0392b" if heights[x] > HIGH_DOUBT else "#5b7fa6")
    for doubt in (0, HIGH_DOUBT):
        y = floor * (1 - doubt / top)
        draw.line((_LEFT, y, _WIDTH, y), "#566173")
        draw.text((_LEFT - 6, y), f"{doubt:g}", "#1d2430", font, "rm")
    for tick in range(_TICKS):
        x = _LEFT + span * tick / _TICKS
        draw.line((x, floor, x, floor + 5), "#566173")
        label = clock_time(times_s[0] + length_s * tick / _TICKS)
        draw.text((x, floor + 8), label, "#1d2430", font, "mt")
    return png(np.asarray(image) / 255)
