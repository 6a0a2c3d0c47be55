"""The report's account of doubt: frames.csv, a timeline, and the worst places at full size."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slowframe.interpolation.doubt import HIGH_DOUBT, FrameLog, FrameRecord
from slowframe.reporting.plots import png
from slowframe.reporting.report import Report, Spreadsheet
from slowframe.video.frame import Frame
from slowframe.video.timing import clock_time

_BOX_COLUMNS = ("x", "y", "width", "height")
_COLUMNS = ("frame", "source_time_s", "origin", "doubt", *_BOX_COLUMNS)
_WIDTH, _HEIGHT, _LEFT, _FOOT, _TICKS = 1100, 150, 44, 24, 8
_GUTTER_PX = 4


class CloseUps:
    """Keeps some output frames' doubtful places, each between its two source frames."""

    def __init__(self, log: FrameLog, wanted: Sequence[FrameRecord]) -> None:
        self._log, self._boxes = log, {record.frame: record.box for record in wanted}
        self.pictures: dict[int, np.ndarray] = {}

    def unseen(self) -> list[int]:
        return sorted(self._boxes.keys() - self.pictures.keys())

    def tap(self, frames: Iterable[Frame], numbers: Iterable[int]) -> Iterator[Frame]:
        """Pass through the output frames of these numbers."""
        for frame, number in zip(frames, numbers):
            if box := self._boxes.get(number):
                x, y, width, height = box
                shot = self._log.shots[self._log.plan.step(number).shot]
                position, _ = shot.locate(frame.time_s)
                three = shot[position], frame, shot[position + 1]
                parts = [shot.picture(each)[y : y + height, x : x + width] for each in three]
                gutter = np.ones((height, _GUTTER_PX, 3), np.float32)
                self.pictures[number] = np.hstack([parts[0], gutter, parts[1], gutter, parts[2]])
            yield frame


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
        report.lines.append(f"Check the new frames at {times} of the input; the report shows them.")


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
