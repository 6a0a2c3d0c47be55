"""Where the output goes: checked before the work, and given its name only when it is whole."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from uuid import uuid4

import av
from filelock import FileLock, Timeout

from slowframe.errors import BadInput, SlowframeError
from slowframe.run import Run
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

    def usable_rate(self, rate_fps: Fraction, run: Run) -> Fraction:
        if self.suffix == ".gif" and rate_fps > GIF_MAX_FPS:
            run.note(f"GIF plays {GIF_MAX_FPS} frames a second at most, so that is its rate.")
            return GIF_MAX_FPS
        return rate_fps

    def sink(self, folder: Path, like: Clip, rate_fps: Fraction, count: int, run: Run) -> Sink:
        """A sink in the work folder for `count` frames like those of a clip."""
        source = like.format
        sink: Sink
        if self.suffix in CONTAINERS:
            encoding = choose_encoding(
                self.suffix, source, like.size, rate_fps, self.codec, self.crf
            )
            run.result["codec"] = encoding.codec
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
            run.note(f"This output cannot hold the input's {lost}; a .mkv or .tiff file does.")
        return sink

    @contextmanager
    def work_folder(self, key: str | None) -> Iterator[Path]:
        """A folder beside the output that outlasts an interruption, for the work named by `key`.

        It holds only what earlier runs with the same key left. Success and refusal remove it.
        Work with no key cannot be resumed, so nothing of it is ever left.
        """
        resumable, key = key is not None, key or uuid4().hex
        name = os.fsencode(self.path.name)
        stem = self.path.name if len(name) < 200 else hashlib.sha256(name).hexdigest()
        state = self.path.with_name(f".{stem}.slowframe")
        try:
            state.mkdir(exist_ok=True)
            with FileLock(state / "lock", timeout=0):
                for other in state.iterdir():
                    if other.is_dir() and other.name != key:
                        shutil.rmtree(other)
                (state / key).mkdir(exist_ok=True)
                yield state / key
        except Timeout:
            resumable = True  # the other run's
            raise BadInput(f"Another run is writing '{self.path}'; wait, or stop it.") from None
        except (OSError, av.FFmpegError) as error:
            raise BadInput(
                f"Writing '{self.path}' failed ({error.strerror}); "
                "make room or mend the cause, then run the same command to go on."
            ) from error
        except SlowframeError:
            resumable = False
            raise
        else:
            resumable = False
        finally:
            if not resumable:
                shutil.rmtree(state, ignore_errors=True)

    def publish(self, whole: Path) -> None:
        """Move the finished output from the work folder to its name."""
        try:
            self.check_replaceable()
        except BadInput as error:  # it appeared during the run, whose work is worth keeping
            raise FileExistsError(17, "something else now has that name") from error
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
