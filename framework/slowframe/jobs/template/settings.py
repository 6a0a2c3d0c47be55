"""The keys of `template`."""

from fractions import Fraction
from math import ceil
from typing import Annotated, Any

from slowframe.bounds import Flag, choice, real, rows_of, whole
from slowframe.config.parts import Part, part
from slowframe.config.settings import InputSettings, OutputSettings, Rate, RegionSettings
from slowframe.errors import BadInput
from slowframe.limits import MAX_SIDE_PX, MAX_TEMPLATE_FRAMES
from slowframe.templates.study import CaptureRate
from slowframe.video.reading import Source
from slowframe.video.source import Footage

_Hertz = Annotated[float, real(1e-6, 1e9)]
_Place = Annotated[float, real(0, MAX_SIDE_PX)]


class TemplateSettings(InputSettings, OutputSettings, RegionSettings, frozen=True):
    frames: Annotated[int, whole(2, MAX_TEMPLATE_FRAMES)]
    fps: Rate | None
    capture_fps: _Hertz | None
    frequency_hz: _Hertz | None
    force: Flag
    amplify: Annotated[float, real(0, 1000)]
    magnify: Annotated[float, real(0, 10000)]
    rhythm: Annotated[int, whole(1, 100)]
    points: Annotated[list[tuple[_Place, _Place]], rows_of(2, "give [[x,y],...] in pixels")] | None
    px_per_mm: Annotated[float, real(1e-9, 1e9)] | None
    reference: Any
    """A name from the config, or what the Python API made of its argument."""
    recipe: Annotated[Part, part("recipe")]
    vote: Annotated[Part, part("vote")]
    fill: Annotated[str, choice("interpolate", "none")]
    method: Annotated[Part, part("method")]

    def check_points(self, size: tuple[int, int]) -> None:
        for x, y in self.points or ():
            if x >= size[0] or y >= size[1]:
                raise BadInput(
                    f"The point [{x:g},{y:g}] lies outside the {size[0]}x{size[1]} picture; "
                    "give x and then y, within it."
                )

    def reference_footage(self) -> Footage | None:
        if self.reference is None or isinstance(self.reference, Footage):
            return self.reference
        return self.footage_named(str(self.reference))

    def keys_used(self) -> set[str]:
        return super().keys_used() - ({"method"} if self.fill == "none" else set())

    def capture_rate(self, source: Source | None = None) -> CaptureRate:
        """The rate of filming: `capture_fps=`, else the capture tag, else the input's own rate."""
        if self.capture_fps is not None:
            return CaptureRate(self.capture_fps, "capture_fps")
        if source and source.capture_fps:
            return CaptureRate(float(source.capture_fps), "the file's capture tag")
        if source and source.rate_origin:
            return CaptureRate(float(source.rate_fps), source.rate_origin)
        if source is None and self.input_fps:
            return CaptureRate(float(self.input_fps), "input_fps")
        return CaptureRate()

    def signal_stretch(self, count: int) -> slice:
        """The samples from `start=` to `end=`, at `input_fps=` or else at `capture_fps=`."""
        if self.start is None and self.end is None:
            return slice(None)
        if (rate := self.input_fps or self.capture_fps) is None:
            raise BadInput("start= and end= need a signal's samples a second; add capture_fps=.")
        rate = Fraction(rate).limit_denominator(10**6)
        first, stop = (
            ceil((self.start or 0) * rate),
            count if self.end is None else ceil(self.end * rate),
        )
        if min(stop, count) - first < 2:
            raise BadInput(
                f"The stretch has under two samples of a signal of {float(count / rate):g} s; "
                "widen start= and end=."
            )
        return slice(first, stop)

    def rough_rate(self, rate: CaptureRate) -> float | None:
        """Cycles a frame, where the user knows the frequency."""
        if self.frequency_hz is None:
            return None
        if rate.fps is None:
            raise BadInput(
                "frequency_hz= needs the rate at which this was filmed; add capture_fps=."
            )
        return self.frequency_hz / rate.fps
