"""A video file's frames by number, in one forward pass for all who read near one another."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from math import prod

from slowframe.parallel import WORKERS
from slowframe.video.frame import Frame
from slowframe.video.video_file import Picture, VideoFile

# A renderer reads a few output frames ahead of those that are copied, and at a lowered rate each of
# them spans several pictures.
_MOST_KEPT, _KEPT_PIXELS = 10 * (WORKERS + 4), 48 * 1920 * 1080
_CURSORS = 2  # so that a plugin which reads further ahead than that does not seek for every frame


class FrameReader:
    """It decodes onwards where it can, and from a key frame where that is nearer."""

    def __init__(self, file: VideoFile, times_s: list[Fraction]) -> None:
        self._file, self._times_s = file, times_s
        self._cursors: list[tuple[Fraction, Iterator[Picture]]] = []
        self._passed = deque[Picture](maxlen=min(_MOST_KEPT, _KEPT_PIXELS // prod(file.size)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return FrameReader, (self._file, self._times_s)

    def __call__(self, number: int) -> Frame:
        wanted_s = self._times_s[number]
        kept = next((picture for picture in self._passed if picture.time_s == wanted_s), None)
        return self._file.frame(kept or self._decoded(wanted_s))

    def _decoded(self, wanted_s: Fraction) -> Picture:
        near_s = self._file.key_time_s(wanted_s) - 1  # a seek costs about a second of decoding
        if usable := [cursor for cursor in self._cursors if near_s <= cursor[0] < wanted_s]:
            self._cursors.remove(cursor := max(usable, key=lambda cursor: cursor[0]))
            pictures = cursor[1]
        else:
            pictures = self._file.pictures(wanted_s)
        while True:
            self._passed.append(picture := next(pictures))
            if picture.time_s >= wanted_s:
                break
        self._cursors = [(wanted_s, pictures), *self._cursors][:_CURSORS]
        return picture
