"""Any input as a clip. Opening reads it once from end to end, so a fault shows before the work."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile
from math import ceil
from pathlib import Path

import numpy as np

from slowframe.errors import BadInput
from slowframe.limits import check_length, check_size
from slowframe.parallel import WORKERS
from slowframe.progress import Progress
from slowframe.video import stills
from slowframe.video.arrays import FrameArray
from slowframe.video.clip import Clip
from slowframe.video.container import damaged, survey
from slowframe.video.decode import VideoFile
from slowframe.video.frame import Frame, PixelFormat, despeckled
from slowframe.video.scenes import SYNTHETIC_PREFIX, Scene
from slowframe.video.timing import regularize

ASSUMED_FPS = Fraction(25)
_CACHED_FRAMES = WORKERS + 10  # renderers read this far ahead of the frames that are copied
_NARROW_RANGE = 0.5  # 16-bit pictures that leave their top bit unused are stretched for analysis
_CAPTURE_TAG = "com.android.capture.fps"
Observer = Callable[[Frame], object]
Footage = Path | FrameArray | Scene


@dataclass(frozen=True)
class Reading:
    """How to read an input. `split_fields` makes a picture of each field of interlaced video."""

    start_s: Fraction = Fraction(0)
    end_s: Fraction | None = None
    input_fps: Fraction | None = None
    deinterlace: bool | None = None
    split_fields: bool = False


@dataclass(frozen=True)
class Source:
    """A clip whose times count from its first frame, and what else is known of the input."""

    clip: Clip
    rate_fps: Fraction
    interval_s: Fraction
    """The usual time from one picture to the next: half a frame's where fields were split."""
    rate_origin: str | None = "the file's frame rate"
    """How the rate is known; None where it is only assumed."""
    capture_fps: Fraction | None = None
    offset_s: Fraction = Fraction(0)
    """The first frame's time in the whole input."""
    time_scale: Fraction = Fraction(1)
    """The clip's seconds for each second of the file, where `input_fps=` overruled its rate."""
    audio: tuple[Path, Fraction] | None = None
    """The file with the sound, and the first frame's time on that file's clock."""
    files: tuple[Path, ...] = ()
    key_frames: tuple[int, ...] | None = None
    """Their positions in the clip, where a lossy codec predicts the other frames from them."""

    def clip_time(self, input_s: Fraction) -> Fraction:
        """A time as a player shows it for the input, as a time of the clip."""
        return (input_s - self.offset_s) * self.time_scale

    def input_time(self, clip_s: Fraction) -> Fraction:
        return self.offset_s + clip_s / self.time_scale

    @property
    def duration_s(self) -> Fraction:
        return self.clip.times_s[-1] + self.interval_s


def open_source(
    given: Footage,
    reading: Reading,
    progress: Progress,
    *observers: Observer,
) -> Source:
    """Open a file, folder, array or scene. `observers` see each frame, to save decoding again."""

    def observe(frame: Frame) -> None:
        for observer in observers:
            observer(frame)

    if isinstance(given, FrameArray):
        return _open_pictures(given.pixels, len(given), "the array", reading, progress, observe)
    if isinstance(given, Scene):
        return _open_pictures(given.frame, given.frames, "the scene", reading, progress, observe)
    try:
        return _open_path(given, reading, progress, observe)
    except OSError as error:
        raise BadInput(f"'{given}' cannot be read ({error.strerror}); check its path.") from error


def open_files(
    files: Sequence[Path],
    name: str,
    reading: Reading = Reading(),
    progress: Progress | None = None,
    observe: Observer = lambda frame: None,
) -> Source:
    """Picture files as the frames of a clip."""
    source = _open_pictures(
        lambda index: stills.read_picture(files[index]),
        len(files),
        f"'{name}'",
        reading,
        progress or Progress(),
        observe,
        lambda index: f"'{files[index]}'",
    )
    return replace(source, files=tuple(files))


def _open_path(path: Path, reading: Reading, progress: Progress, observe: Observer) -> Source:
    if path.is_dir():
        return open_files(stills.list_pictures(path), str(path), reading, progress, observe)
    if not path.exists():
        raise BadInput(
            f"'{path}' does not exist; give a local video file, a folder of pictures "
            f"or {SYNTHETIC_PREFIX}NAME."
        )
    if not path.is_file() or not path.stat().st_size:
        raise BadInput(f"'{path}' is empty or not a regular file; give a video file.")
    if path.suffix.lower() in stills.TIFF_SUFFIXES:
        stack = stills.TiffStack(path)
        source = _open_pictures(stack.read, len(stack), f"'{path}'", reading, progress, observe)
    else:
        source = _open_video(path, reading, progress, observe)
    return replace(source, files=(path,))


def _open_pictures(
    pixels: Callable[[int], np.ndarray],
    count: int,
    name: str,
    reading: Reading,
    progress: Progress,
    observe: Observer,
    name_of: Callable[[int], str] = lambda index: f"Picture {index + 1}",
) -> Source:
    rate = reading.input_fps or ASSUMED_FPS
    stop = count if reading.end_s is None else min(count, ceil(reading.end_s * rate))
    indices = range(ceil(reading.start_s * rate), stop)
    _check_count(len(indices), name, reading)
    read = lru_cache(_CACHED_FRAMES)(lambda index: Frame.from_array(pixels(index)))
    size = read(indices[0]).size
    check_size(*size)

    def frames() -> Iterator[Frame]:
        for index in indices:
            if (frame := read(index)).size != size:
                raise BadInput(
                    f"{name_of(index)} is {frame.size[0]}x{frame.size[1]}, but the pictures before "
                    f"it are {size[0]}x{size[1]}; remove or resize it."
                )
            yield frame.at(index / rate)

    seen = _Inspection(frames(), len(indices), progress, observe)
    clip = seen.clip(read, indices, [position / rate for position in range(len(indices))])
    origin = "input_fps" if reading.input_fps else None
    return Source(clip, rate, 1 / rate, origin, offset_s=indices[0] / rate)


def _open_video(path: Path, reading: Reading, progress: Progress, observe: Observer) -> Source:
    packets, breaks_s = survey(path)
    file = VideoFile(path, reading.deinterlace, reading.split_fields)
    if breaks_s is not None and (reading.end_s is None or reading.end_s > breaks_s):
        # Decoding may fail a little sooner, and the message's time has to work as end=.
        whole_s = (frame.time_s for frame, _ in file.frames(breaks_s - 1))
        raise damaged(path, max(takewhile(lambda time_s: time_s <= breaks_s, whole_s), default=0))
    if file.interlaced:
        progress.note("The input is interlaced; the output is progressive.")
    if file.telecined:
        progress.note("The input is telecined film; its own frames and rate are restored.")
    whole = not reading.start_s and reading.end_s is None
    slack_s = min(file.tick_s / 2, Fraction(1, 1000))
    key_times_s: list[Fraction] = []

    def frames() -> Iterator[Frame]:
        for frame, is_key in file.frames(reading.start_s):
            if reading.end_s is not None and frame.time_s + slack_s >= reading.end_s:
                return
            if is_key:
                key_times_s.append(frame.time_s)
            if frame.time_s + slack_s >= reading.start_s:
                yield frame

    if whole:
        check_length(packets)
    seen = _Inspection(
        frames(), packets * file.pictures_per_frame if whole else None, progress, observe
    )
    _check_count(len(seen.times_s), f"'{path}'", reading)
    claimed = [rate * file.pictures_per_frame for rate in file.claimed_fps]
    times_s, picture_rate = regularize(seen.times_s, file.tick_s, [*claimed, *file.claimed_fps])
    read = lru_cache(_CACHED_FRAMES)(_Cursor(file, seen.times_s, key_times_s))
    first_s, rate_fps = seen.times_s[0], picture_rate / file.pictures_per_frame
    scale = rate_fps / (reading.input_fps or rate_fps)
    keys = tuple(bisect_right(seen.times_s, key_s) - 1 for key_s in key_times_s if key_s >= first_s)
    source = Source(
        seen.clip(read, range(len(times_s)), [scale * time_s for time_s in times_s]),
        rate_fps=rate_fps / scale,
        interval_s=scale / picture_rate,
        offset_s=first_s,
        time_scale=scale,
        audio=(path, file.origin_s + first_s) if file.has_audio else None,
        key_frames=keys if file.predicted and len(keys) < len(times_s) else None,
    )
    if reading.input_fps:
        return replace(source, rate_origin="input_fps")
    return replace(source, capture_fps=_capture_rate(file.tags.get(_CAPTURE_TAG, "")))


class _Cursor:
    """Reads a video file by frame number: onwards where it can, from a key frame where it must."""

    def __init__(self, file: VideoFile, times_s: list[Fraction], keys_s: list[Fraction]) -> None:
        self._file, self._times_s, self._keys_s = file, times_s, keys_s
        self._frames: Iterator[tuple[Frame, bool]] = iter(())
        self._at_s: Fraction | None = None

    def __call__(self, index: int) -> Frame:
        wanted_s = self._times_s[index]
        before = bisect_right(self._keys_s, wanted_s) - 1
        key_s = self._keys_s[before] if before >= 0 and self._file.seekable else Fraction(0)
        if self._at_s is None or wanted_s <= self._at_s or key_s > self._at_s + 1:
            self._frames = self._file.frames(key_s)
        for frame, _ in self._frames:
            self._at_s = frame.time_s
            if frame.time_s == wanted_s:
                return frame
        raise BadInput(f"'{self._file.path}' changed while it was being read; run this again.")


class _Inspection:
    """One look at every frame: their times, and the plainest format that holds them all."""

    def __init__(
        self, frames: Iterable[Frame], total: int | None, progress: Progress, observe: Observer
    ):
        self.times_s: list[Fraction] = []
        self._formats: set[PixelFormat] = set()
        self._translucent, self._low, self._high = False, 1.0, 0.0
        with progress.stage("read", total) as advance:
            for frame in frames:
                self._add(frame)
                observe(frame)
                advance()

    def _add(self, frame: Frame) -> None:
        self._size, peak = frame.size, frame.format.peak
        self.times_s.append(frame.time_s)
        self._formats.add(frame.format)
        check_length(len(self.times_s))
        if frame.format.alpha and not self._translucent:
            self._translucent = bool(frame.planes[3].min() < peak)
        if frame.format.bits == 16:
            for plane in despeckled(frame).planes[: 3 if frame.format.model == "rgb" else 1]:
                self._low = min(self._low, float(plane.min() / peak))
                self._high = max(self._high, float(plane.max() / peak))

    def clip(self, read: Callable[[int], Frame], indices: range, times_s: list[Fraction]) -> Clip:
        depths = {format.bits for format in self._formats}
        format = max(self._formats, key=lambda format: format.model != "gray")
        format = replace(format, bits=max(depths), alpha=self._translucent)
        narrow = depths == {16} and 0 < self._high - self._low < _NARROW_RANGE
        levels = (self._low, self._high) if narrow else (0.0, 1.0)
        return Clip(read, indices, times_s, self._size, format, levels)


def _check_count(count: int, name: str, reading: Reading) -> None:
    check_length(count)
    if count < 2:
        held = "only one frame" if count else "no frames"
        if reading.start_s or reading.end_s is not None:
            raise BadInput(f"The chosen stretch of {name} has {held}; widen start= and end=.")
        raise BadInput(f"At least two frames are needed, and {name} has {held}.")


def _capture_rate(text: str) -> Fraction | None:
    try:
        return max(Fraction(text), Fraction(0)) or None
    except (ValueError, ZeroDivisionError):
        return None
