"""Where the output goes: checked before the work, and given its name only when it is whole."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from slowframe.errors import BadInput
from slowframe.progress import Progress
from slowframe.video.carried import Carried
from slowframe.video.clip import Clip
from slowframe.video.codecs import CONTAINERS, check_codec, choose_encoding, pipe_encoding
from slowframe.video.frame import BT601, PixelFormat, usual_matrix
from slowframe.video.sinks import GIF_MAX_FPS, Brightened, PictureSink, PipeSink, Sink, VideoSink
from slowframe.video.stacks import TIFF_SUFFIXES
from slowframe.video.work_folder import scratch_folder, work_folder

PIPE = "-"
SUFFIXES = (*CONTAINERS, ".gif", *TIFF_SUFFIXES)
_MOST_LINKS = 40  # in a chain; the system follows no more
_MOST_SENSOR_BITS, _FAINT_SHARE = 14, 1 / 8
_BT601_PAL = 5  # the same matrix as BT601, under another code point
_LAST_SDR_TRANSFER = 15  # PQ and HLG follow it


class OutputExists(BadInput):
    """OUTPUT is there already, and may not be replaced."""


@dataclass(frozen=True)
class Output:
    """A file, or with an empty `suffix` a folder of PNGs."""

    path: Path
    suffix: str
    overwrite: bool
    codec: str | None = None
    crf: float | None = None

    @classmethod
    def checked(
        cls,
        name: str,
        inputs: Sequence[Path],
        overwrite: bool,
        codec: str | None,
        crf: float | None,
    ) -> "Output":
        if name == PIPE:
            check_codec("", codec, crf)
            if os.isatty(1):
                raise BadInput(
                    "OUTPUT - writes raw frames; pipe it into an encoder, as in | ffmpeg -i -."
                )
            return Pipe(Path(PIPE), "", overwrite)
        is_folder = name.endswith(("/", os.sep))
        suffix = "" if is_folder else Path(name).suffix.lower()
        if not is_folder and suffix not in SUFFIXES:
            raise BadInput(
                f"The output '{name}' has no known type; end it in one of {', '.join(SUFFIXES)}, "
                "or in / for a folder of PNGs."
            )
        output = cls(Path(name).resolve(), suffix, overwrite, check_codec(suffix, codec, crf), crf)
        try:
            if output.path.exists() and any(p.exists() and output._holds(p) for p in inputs):
                raise BadInput(f"The output '{name}' is the input; give it another name.")
            output.check_replaceable()
            tempfile.TemporaryFile(dir=output.path.parent).close()
        except OSError as error:
            raise BadInput(
                f"The output '{name}' cannot be written ({error.strerror}); "
                "choose a folder that exists and is writable."
            ) from error
        return output

    def _holds(self, input: Path) -> bool:
        """Whether replacing it would take away the input, or a picture that the input links to."""
        links = [path for path in input.iterdir() if path.is_symlink()] if input.is_dir() else []
        for path in (input, *links):
            for _ in range(_MOST_LINKS):
                path = path.parent.resolve() / path.name
                if path.is_relative_to(self.path) or not path.is_symlink():
                    break
                path = path.parent / path.readlink()
            if path.is_relative_to(self.path) or path.resolve().is_relative_to(self.path):
                return True
        return self.path.samefile(input)

    def check_replaceable(self) -> None:
        if not self.path.exists():
            return
        if not self.overwrite:
            raise OutputExists(f"'{self.path}' exists; choose another name or add overwrite=true.")
        if not (self.path.is_file() if self.suffix else self.path.is_dir()):
            kind = "file" if self.suffix else "folder"
            raise BadInput(f"'{self.path}' exists and is not a {kind}; choose another name.")
        if self.suffix:
            return
        for child in self.path.iterdir():
            if not (re.fullmatch(r"\d+\.png", child.name) and child.is_file()):
                raise BadInput(
                    f"'{self.path}' holds '{child.name}', so it is not replaced; "
                    "only a folder of numbered PNGs is, so choose another."
                )

    def work_folder(self, key: str | None) -> AbstractContextManager[Path]:
        """For what is unfinished. With a key it outlasts a stopped run, for one of the same key."""
        return scratch_folder(self.path) if key is None else work_folder(self.path, key)

    def usable_rate(self, rate_fps: Fraction, progress: Progress) -> Fraction:
        if self.suffix == ".gif" and rate_fps > GIF_MAX_FPS:
            progress.note(f"GIF plays {GIF_MAX_FPS} frames a second at most, so that is its rate.")
            return GIF_MAX_FPS
        return rate_fps

    def sink(
        self,
        folder: Path,
        like: Clip,
        rate_fps: Fraction,
        count: int,
        progress: Progress,
        carried: Carried,
    ) -> Sink:
        """A sink in the work folder for `count` frames like a clip's. It says what is lost."""
        source = like.format
        sink, held, hdr10 = self._sink(folder, like, rate_fps, count, carried)
        bits, alpha = held.bits, held.alpha
        if lost := self._left_out(like, carried, hdr10):
            progress.note(f"The output leaves out the input's {', '.join(dict.fromkeys(lost))}.")
        if bits < source.bits or alpha < source.alpha:
            kind = f"{source.bits}-bit depth" if bits < source.bits else "alpha channel"
            progress.note(f"This output cannot hold the input's {kind}; a .mkv or .tiff file does.")
        if bits < source.bits and (shown := _shown_range(like)):
            progress.note("Values are scaled so that {} is black and {} is white.".format(*shown))
            return Brightened(sink, *shown)
        return sink

    def _left_out(self, like: Clip, carried: Carried, holds_hdr10: bool) -> list[str]:
        """The names of what the input has besides its pixels, and this output cannot hold."""
        source, lost = like.format, list(carried.others)
        if self.suffix not in CONTAINERS:
            lost += ["date" if tag == "creation_time" else tag for tag in carried.tags]
            if carried.timecode:
                lost.append("timecode")
        if source.pixel_aspect != 1 and self.suffix in ("", *TIFF_SUFFIXES):
            lost.append("pixel shape")
        if isinstance(self, Pipe) and _has_unusual_colours(like):
            lost.append("colour tags")
        if (source.mastering or source.light_levels) and not holds_hdr10:
            lost.append("HDR10 data")
        if carried.pixel_size_um and self.suffix not in TIFF_SUFFIXES:
            lost.append("pixel size")
        return lost

    def _sink(
        self, folder: Path, like: Clip, rate_fps: Fraction, count: int, carried: Carried
    ) -> tuple[Sink, PixelFormat, bool]:
        """The sink, the richest format that it holds, and whether it holds HDR10's data."""
        if self.suffix in CONTAINERS:
            encoding = choose_encoding(
                self.suffix, like.format, like.size, rate_fps, self.codec, self.crf
            )
            encoding = replace(encoding, prores_profile=carried.prores_profile)
            return (
                VideoSink(folder, encoding, count, carried),
                encoding.format,
                encoding.holds_hdr10,
            )
        carried = replace(carried, ome=carried.ome or ".ome" in self.path.suffixes)
        held = PixelFormat(bits=8 if self.suffix == ".gif" else 16, alpha=True)
        return PictureSink(folder, self.suffix, rate_fps, count, carried), held, False

    def publish(self, whole: Path) -> None:
        """Move the finished output from the work folder to its name."""
        self.check_replaceable()  # something may have taken the name during the run
        if self.suffix:
            with whole.open("r+b") as file:
                os.fsync(file.fileno())
        if self.suffix or not self.path.exists():
            whole.replace(self.path)
            return
        earlier = self.path.replace(whole.with_name("earlier"))
        try:
            whole.replace(self.path)
        except BaseException:
            if not self.path.exists():
                earlier.replace(self.path)
            raise


class Pipe(Output):
    """YUV4MPEG on standard output."""

    def check_replaceable(self) -> None:
        """There is nothing to replace."""

    @contextmanager
    def work_folder(self, key: str | None) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)

    def _sink(
        self, folder: Path, like: Clip, rate_fps: Fraction, count: int, carried: Carried
    ) -> tuple[Sink, PixelFormat, bool]:
        encoding = pipe_encoding(like.format, like.size, rate_fps)
        return PipeSink(encoding), encoding.format, False

    def publish(self, whole: Path) -> None:
        """The frames have gone already."""


def _has_unusual_colours(clip: Clip) -> bool:
    """Whether a player would take them wrongly without their tags."""
    format, usual = clip.format, usual_matrix(clip.size)
    same = (_BT601_PAL, BT601) if usual == BT601 else (usual,)
    return format.transfer > _LAST_SDR_TRANSFER or (
        format.model == "yuv" and format.matrix not in same
    )


def _shown_range(clip: Clip) -> tuple[int, int] | None:
    """The 16-bit values to show as black and white, where a sensor's counts would look black.

    That is the range of the bits in use, or the values' own if they fill little even of that.
    """
    low, high = (round(level * clip.format.peak) for level in clip.levels)
    top = 2 ** high.bit_length() - 1
    if not clip.counts or clip.levels == (0, 1):
        return None
    if high - low < _FAINT_SHARE * top:
        return low, high
    return (0, top) if high.bit_length() <= _MOST_SENSOR_BITS else None
