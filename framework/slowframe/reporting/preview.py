"""Small videos for the report, of bounded size however long the run is."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from slowframe.reporting.report import Report
from slowframe.video.clip import Clip
from slowframe.video.codecs import choose_encoding
from slowframe.video.frame import Frame, fitted_size, to_bytes
from slowframe.video.sinks import encode

# These keep a report to a few megabytes, and within what a browser plays smoothly.
MOST_FRAMES, _PIXELS, _CRF, _MOST_FPS = 96, 427 * 240, 23, Fraction(60)
_MOST_LOOP_FRAMES = 240


def preview_size(clip: Clip) -> tuple[int, int]:
    """Even sides and square pixels."""
    shown = round(clip.size[0] * clip.format.pixel_aspect) or 1, clip.size[1]
    width, height = fitted_size(shown, _PIXELS, least=16)
    return width - width % 2, height - height % 2


def loop_preview(cycle: Clip, rate_fps: Fraction) -> tuple[list[np.ndarray], Fraction]:
    """A whole cycle as small pictures, and the rate at which they play as long as it does."""
    step, size = -(-len(cycle) // _MOST_LOOP_FRAMES), preview_size(cycle)
    shown = [to_bytes(cycle.picture(cycle[number], size)) for number in range(0, len(cycle), step)]
    return shown, rate_fps / step


def add_video(
    report: Report,
    key: str,
    title: str,
    pictures: Sequence[np.ndarray],
    rate_fps: Fraction,
    caption: str,
) -> None:
    frames = Clip.from_array(np.asarray(pictures))
    rate_fps = min(max(rate_fps, Fraction(1)), _MOST_FPS)
    path = report.media_path(key, ".mp4")
    encode(path, choose_encoding(".mp4", frames.format, frames.size, rate_fps, crf=_CRF), frames)
    report.video(key, title, path, float(rate_fps), caption)


class SideBySide:
    """The source beside the result, in one video so that they cannot fall out of step."""

    def __init__(self, source: Clip, skip: int = 0) -> None:
        self._source, self._size, self._skip = source, preview_size(source), skip
        self.pictures: list[np.ndarray] = []

    def tap(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Pass frames through, keeping some. Their times must be the source's."""
        shown, before = -1, np.empty(0)
        for number, frame in enumerate(frames):
            if number >= self._skip and len(self.pictures) < MOST_FRAMES:
                position, share = self._source.locate(frame.time_s)
                if (position := position + (share >= 1)) != shown:
                    shown, before = position, self._small(self._source[position])
                same = frame.time_s == self._source.times_s[position]
                self.pictures.append(np.hstack([before, before if same else self._small(frame)]))
            yield frame

    def _small(self, frame: Frame) -> np.ndarray:
        return to_bytes(self._source.picture(frame, self._size))
