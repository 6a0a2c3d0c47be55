"""What is asked of an input, and what is known of it once every frame has been seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from slowframe.bounds import Region
from slowframe.errors import BadInput
from slowframe.limits import check_length, check_size
from slowframe.parallel import WORKERS, ordered_map
from slowframe.progress import Progress
from slowframe.video.carried import Carried
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, PixelFormat, despeckled
from slowframe.video.sound import Sound

_CACHED_FRAMES = 2 * WORKERS + 10  # renderers read this far ahead of the frames that are written
_NARROW_RANGE = 0.5  # 16-bit pictures that leave their top bit unused are stretched for analysis
Observer = Callable[[Frame], object]


@dataclass(frozen=True)
class Reading:
    start_s: Fraction = Fraction(0)
    end_s: Fraction | None = None
    input_fps: Fraction | None = None
    deinterlace: bool | None = None
    split_fields: bool = False
    """Whether each field of interlaced video becomes a picture."""
    sound: bool = False
    frame_after: bool = False
    """Whether the clip ends with the frame that follows the stretch, if that can be read."""
    check_extent: Callable[[int, Fraction], None] = lambda frames, length_s: None
    """Refuses a stretch that is too long, before it is decoded."""
    region: Region | None = None
    scale: float = 1

    def framed(self, frame: Frame) -> Frame:
        """Cropped, and then resized to even sides, which every codec takes."""
        part = frame.cropped(*self.region) if self.region else frame
        if self.scale == 1:
            return part
        width, height = (2 * max(1, round(side * self.scale / 2)) for side in part.size)
        check_size(width, height)
        return part.resized((width, height))

    def check_count(self, count: int, name: str) -> None:
        check_length(count)
        if count < 2:
            held = "only one frame" if count else "no frames"
            if self.start_s or self.end_s is not None:
                raise BadInput(f"The chosen stretch of {name} has {held}; widen start= and end=.")
            raise BadInput(f"At least two frames are needed, and {name} has {held}.")


@dataclass(frozen=True)
class Source:
    """A clip whose times count from its first frame, and what else is known of the input."""

    clip: Clip
    frames: int
    """Of the stretch. The clip may hold one more."""
    duration_s: Fraction
    rate_fps: Fraction
    interval_s: Fraction
    """The usual time from one picture to the next: half a frame's where fields were split."""
    checksums: Sequence[int]
    """Of the stretch's content, by which stored work is known to belong to it."""
    rate_origin: str | None = "the file's frame rate"
    """How the rate is known; None where it is only assumed."""
    capture_fps: Fraction | None = None
    """The real rate, where the input plays at another."""
    offset_s: Fraction = Fraction(0)
    """The first frame's time in the whole input."""
    time_scale: Fraction = Fraction(1)
    """The clip's seconds for each second of the file, where `input_fps=` overruled its rate."""
    has_sound: bool = False
    sound: Sound | None = None
    """Checked for damage, if it was asked for."""
    carried: Carried = field(default_factory=Carried)
    key_frames: tuple[int, ...] | None = None
    """Their positions in the clip, where a lossy codec predicts the other frames from them."""

    def clip_time(self, input_s: Fraction) -> Fraction:
        """A time as a player shows it for the input, as a time of the clip."""
        return (input_s - self.offset_s) * self.time_scale

    def input_time(self, clip_s: Fraction) -> Fraction:
        return self.offset_s + clip_s / self.time_scale


class CachedFrames:
    """Keeps the latest frames that were read. It is pickled without them."""

    def __init__(self, read: Callable[[int], Frame]) -> None:
        self._read, self._cached = read, lru_cache(_CACHED_FRAMES)(read)

    def __call__(self, index: int) -> Frame:
        return self._cached(index)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return CachedFrames, (self._read,)


class Inspection:
    """One look at every frame: their times, and the plainest format that holds them all."""

    def __init__(
        self, frames: Iterable[Frame], total: int | None, progress: Progress, observe: Observer
    ):
        self.times_s: list[Fraction] = []
        self._formats: set[PixelFormat] = set()
        self._translucent, self._low, self._high = False, 1.0, 0.0

        def look(frame: Frame) -> None:
            self._add(frame)
            observe(frame)

        with progress.stage("read", total) as advance:
            # One thread looks at the frames, in order, while this one decodes.
            for _ in ordered_map(look, frames, 1):
                advance()

    def _add(self, frame: Frame) -> None:
        self._size, peak = frame.size, frame.format.peak
        self.times_s.append(frame.time_s)
        self._formats.add(frame.format)
        check_length(len(self.times_s))
        if frame.format.alpha and not self._translucent:
            self._translucent = bool(frame.planes[3].min() < peak)
        if frame.format.bits == 16:
            for plane in despeckled(frame).grey_planes:
                self._low = min(self._low, float(plane.min() / peak))
                self._high = max(self._high, float(plane.max() / peak))

    def clip(self, read: Callable[[int], Frame], indices: range, times_s: list[Fraction]) -> Clip:
        depths = {format.bits for format in self._formats}
        format = max(self._formats, key=lambda format: format.model != "gray")
        format = replace(format, bits=max(depths), alpha=self._translucent)
        narrow = depths == {16} and 0 < self._high - self._low < _NARROW_RANGE
        levels = (self._low, self._high) if narrow else (0.0, 1.0)
        return Clip(read, indices, times_s, self._size, format, levels)
