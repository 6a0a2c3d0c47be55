"""Any input as a clip. Opening reads the stretch once, so a fault shows before the work."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import ceil
from pathlib import Path

import numpy as np

from slowframe.errors import BadInput
from slowframe.limits import check_size
from slowframe.progress import Progress
from slowframe.video import stills
from slowframe.video.arrays import FrameArray
from slowframe.video.carried import Carried
from slowframe.video.frame import Frame
from slowframe.video.input_file import InputFile
from slowframe.video.reading import CachedFrames, Inspection, Observer, Reading, Source
from slowframe.video.scenes import SYNTHETIC_PREFIX, Scene
from slowframe.video.stacks import TIFF_SUFFIXES, TiffStack
from slowframe.video.video_source import open_video

ASSUMED_FPS = Fraction(25)
_PLAYABLE_FPS = (Fraction(1, 2), 1000)
Footage = Path | FrameArray | Scene


@dataclass(frozen=True)
class _Pictures:
    """Any input whose frames can be had by number, and have no times of their own."""

    pixels: Callable[[int], np.ndarray]
    count: int
    name: str
    name_of: Callable[[int], str] = lambda index: f"Picture {index + 1}"
    carried: Carried = field(default_factory=Carried)
    counts: bool = True
    """Whether 16-bit values may be a sensor's counts, which use only part of that range."""


def open_source(
    given: Footage, reading: Reading, progress: Progress, observe: Observer = lambda frame: None
) -> Source:
    """Open a file, folder, array or scene. `observe` sees each frame, to save decoding again."""
    if isinstance(given, FrameArray):
        pictures = _Pictures(given.pixels, len(given), "the array", counts=not given.floats)
    elif isinstance(given, Scene):
        pictures = _Pictures(given.frame, given.frames, "the scene")
    else:
        try:
            return _open_path(given, reading, progress, observe)
        except OSError as error:
            raise BadInput(
                f"'{given}' cannot be read ({error.strerror}); check its path."
            ) from error
    return _open_pictures(pictures, reading, progress, observe)


def open_files(files: Sequence[Path], name: str) -> Source:
    """Picture files as the frames of a clip."""
    return _open_pictures(_picture_files(files, name), Reading(), Progress(), lambda frame: None)


def _open_path(path: Path, reading: Reading, progress: Progress, observe: Observer) -> Source:
    if path.is_dir():
        files = _picture_files(stills.list_pictures(path), str(path))
        return _open_pictures(files, reading, progress, observe)
    if not path.exists():
        raise BadInput(
            f"'{path}' does not exist; give a local video file, a folder of pictures "
            f"or {SYNTHETIC_PREFIX}NAME."
        )
    if not path.is_file() or not path.stat().st_size:
        raise BadInput(f"'{path}' is empty or not a regular file; give a video file.")
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return open_video(path, reading, progress, observe)
    file, stack = InputFile.at(path), TiffStack(path)

    def page(index: int) -> np.ndarray:
        file.check_unchanged()
        return stack.read(index)

    pages = _Pictures(page, len(stack), f"'{path}'", carried=stack.carried)
    return _open_pictures(pages, reading, progress, observe)


def _picture_files(paths: Sequence[Path], name: str) -> _Pictures:
    files = [InputFile.at(path) for path in paths]

    def picture(index: int) -> np.ndarray:
        files[index].check_unchanged()
        return stills.read_picture(paths[index])

    tiffs = paths and paths[0].suffix.lower() in TIFF_SUFFIXES
    carried = TiffStack(paths[0], alone=True).carried if tiffs else Carried()
    return _Pictures(picture, len(paths), f"'{name}'", lambda i: f"'{paths[i]}'", carried)


def _open_pictures(
    pictures: _Pictures, reading: Reading, progress: Progress, observe: Observer
) -> Source:
    interval_s = pictures.carried.interval_s
    real_fps = 1 / interval_s if interval_s else None
    if reading.input_fps:
        rate, rate_origin, capture_fps = reading.input_fps, "input_fps", None
    elif real_fps and _PLAYABLE_FPS[0] <= real_fps <= _PLAYABLE_FPS[1]:
        rate, rate_origin, capture_fps = real_fps, "the stack's interval", None
    else:
        rate, rate_origin, capture_fps = ASSUMED_FPS, None, real_fps
    stop = pictures.count
    if reading.end_s is not None:
        stop = min(stop, ceil(reading.end_s * rate))
    stretch = range(ceil(reading.start_s * rate), stop)
    reading.check_count(len(stretch), pictures.name)
    reading.check_extent(len(stretch), len(stretch) / rate)
    first, checksums = Frame.from_array(pictures.pixels(stretch[0])), list[int]()
    check_size(*(size := first.size))

    def picture(index: int) -> Frame:
        frame = first if index == stretch[0] else Frame.from_array(pictures.pixels(index))
        if frame.size != size:
            raise BadInput(
                f"{pictures.name_of(index)} is {frame.size[0]}x{frame.size[1]}, but the pictures "
                f"before it are {size[0]}x{size[1]}; remove or resize it."
            )
        return reading.framed(frame)

    read = CachedFrames(picture)

    def checked(index: int) -> Frame:
        checksums.extend(zlib.crc32(plane.data) for plane in read(index).planes)
        return read(index).at(index / rate)

    def frames() -> Iterator[Frame]:
        yield from map(checked, stretch)
        if reading.frame_after and stop < pictures.count:
            with suppress(BadInput):
                yield checked(stop)

    seen = Inspection(frames(), len(stretch), progress, observe)
    indices = range(stretch.start, stretch.start + len(seen.times_s))
    clip = seen.clip(read, indices, [position / rate for position in range(len(indices))])
    if capture_fps:
        progress.note(
            f"The stack's frames are {float(1 / capture_fps):.4g} s apart, and count as "
            f"{ASSUMED_FPS} a second for playing, start= and end=."
        )
    return Source(
        replace(clip, counts=pictures.counts),
        frames=len(stretch),
        duration_s=len(stretch) / rate,
        rate_fps=rate,
        interval_s=1 / rate,
        checksums=checksums,
        rate_origin=rate_origin,
        capture_fps=capture_fps,
        offset_s=stretch[0] / rate,
        carried=pictures.carried,
    )
