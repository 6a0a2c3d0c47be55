"""Where the output goes: checked before the work, and given its name only when it is whole."""

import os
import re
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from slowframe.errors import BadInput
from slowframe.progress import Progress
from slowframe.video.clip import Clip
from slowframe.video.codecs import CONTAINERS, check_codec, choose_encoding
from slowframe.video.sinks import GIF_MAX_FPS, PictureSink, Sink, VideoSink
from slowframe.video.stills import TIFF_SUFFIXES

SUFFIXES = (*CONTAINERS, ".gif", *TIFF_SUFFIXES)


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
        cls, name: str, input: Path | None, overwrite: bool, codec: str | None, crf: float | None
    ) -> "Output":
        is_folder = name.endswith(("/", os.sep))
        suffix = "" if is_folder else Path(name).suffix.lower()
        if not is_folder and suffix not in SUFFIXES:
            raise BadInput(
                f"The output '{name}' has no known type; end it in one of {', '.join(SUFFIXES)}, "
                "or in / for a folder of PNGs."
            )
        output = cls(Path(name).resolve(), suffix, overwrite, check_codec(suffix, codec, crf), crf)
        try:
            if input and input.exists() and output.path.exists():
                holds_input = is_folder and input.resolve().is_relative_to(output.path)
                if holds_input or output.path.samefile(input):
                    raise BadInput(f"The output '{name}' is the input; give it another name.")
            output.check_replaceable()
            tempfile.TemporaryFile(dir=output.path.parent).close()
        except OSError as error:
            raise BadInput(
                f"The output '{name}' cannot be written ({error.strerror}); "
                "choose a folder that exists and is writable."
            ) from error
        return output

    def check_replaceable(self) -> None:
        if not self.path.exists():
            return
        if not self.overwrite:
            raise BadInput(f"'{self.path}' exists; choose another name or add overwrite=true.")
        if not (self.path.is_file() if self.suffix else self.path.is_dir()):
            kind = "file" if self.suffix else "folder"
            raise BadInput(f"'{self.path}' exists and is not a {kind}; choose another name.")
        for child in [] if self.suffix else self.path.iterdir():
            if not (re.fullmatch(r"\d+\.png", child.name) and child.is_file()):
                raise BadInput(
                    f"'{self.path}' holds '{child.name}', so it is not replaced; "
                    "only a folder of numbered PNGs is, so choose another."
                )

    def usable_rate(self, rate_fps: Fraction, progress: Progress) -> Fraction:
        if self.suffix == ".gif" and rate_fps > GIF_MAX_FPS:
            progress.note(f"GIF plays {GIF_MAX_FPS} frames a second at most, so that is its rate.")
            return GIF_MAX_FPS
        return rate_fps

    def sink(
        self, folder: Path, like: Clip, rate_fps: Fraction, count: int, progress: Progress
    ) -> Sink:
        """A sink in the work folder for `count` frames like those of a clip."""
        source = like.format
        sink: Sink
        if self.suffix in CONTAINERS:
            encoding = choose_encoding(
                self.suffix, source, like.size, rate_fps, self.codec, self.crf
            )
            sink, bits, alpha = (
                VideoSink(folder, encoding, count),
                encoding.format.bits,
                encoding.format.alpha,
            )
        else:
            sink = PictureSink(folder, self.suffix, rate_fps, count)
            bits, alpha = 8 if self.suffix == ".gif" else 16, True
        if bits < source.bits or alpha < source.alpha:
            lost = f"{source.bits}-bit depth" if bits < source.bits else "alpha channel"
            progress.note(f"This output cannot hold the input's {lost}; a .mkv or .tiff file does.")
        return sink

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
