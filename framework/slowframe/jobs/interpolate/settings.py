"""The keys of `interpolate`."""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any

from pydantic import field_validator

from slowframe.bounds import Flag, Seconds, choice, real, rows_of, whole
from slowframe.config.parts import Part, part
from slowframe.config.settings import (
    Factor,
    FilePath,
    InputSettings,
    OutputSettings,
    Rate,
    RegionSettings,
)
from slowframe.errors import BadInput
from slowframe.interpolation.timemap import Ramp
from slowframe.limits import check_length
from slowframe.video.reading import Reading, Source
from slowframe.video.timing import clock_time

_Ramps = list[tuple[Seconds, Seconds, Factor]]
_NOT_IN_THE_FRAMES = {
    "input",
    "output",
    "into",
    "overwrite",
    "audio",
    "save_fit",
    "load_fit",
    "trainer",
    "shards",
}
"""Keys that may change between a stopped run and the one that goes on from it."""


class InterpolateSettings(InputSettings, OutputSettings, RegionSettings, frozen=True):
    slow: Factor | None
    fps: Rate | None
    ramp: Annotated[_Ramps, rows_of(3, "give [[start,end,factor],...] in seconds")] | None
    extrapolate: Annotated[int, whole(0, 100)]
    loop: Flag
    scale: Annotated[float, real(0.001, 100)]
    shards: Annotated[int, whole(1, 10000)]
    repeats: Annotated[str, choice("remake", "keep")]
    cuts: Annotated[str, choice("hold", "ignore")]
    audio: Annotated[str, choice("keep", "none")]
    method: Annotated[Part, part("method")]
    save_fit: FilePath | None
    load_fit: FilePath | None
    trainer: dict[str, Any]
    """Where a saved fit runs. A new fit has its trainer in `method`."""

    @field_validator("ramp")
    @classmethod
    def _check_order(cls, ramp: list[tuple[Fraction, ...]] | None) -> object:
        edges = [time_s for start, end, _ in sorted(ramp or []) for time_s in (start, end)]
        if any(start >= end for start, end in zip(edges[::2], edges[1::2])):
            raise BadInput("A stretch of ramp= ends before it starts; give [start,end,factor].")
        if edges != sorted(edges):
            raise BadInput("The stretches of ramp= overlap; give each time one factor.")
        return ramp

    def keys_used(self) -> set[str]:
        """A saved fit brings its own method."""
        return super().keys_used() - {"method" if self.load_fit else "trainer"}

    def reading_for(self, with_sound: bool, frame_after: bool) -> Reading:
        def check_extent(frames: int, length_s: Fraction) -> None:
            least = self.factor * min([Fraction(1), *(factor for *_, factor in self.ramp or [])])
            check_length(int(least * (self.fps * length_s if self.fps else frames)))

        return replace(
            self.reading(),
            split_fields=True,
            sound=with_sound and self.audio == "keep",
            frame_after=frame_after and not (self.extrapolate or self.loop),
            region=self.region,
            scale=self.scale,
            check_extent=check_extent,
        )

    @property
    def factor(self) -> Fraction:
        return self.slow or Fraction(1 if self.fps or self.ramp else 2)

    @property
    def reframes(self) -> bool:
        return self.region is not None or self.scale != 1

    def shaping_the_frames(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in sorted(self.keys_used() - _NOT_IN_THE_FRAMES)}

    def ramps(self, source: Source) -> list[Ramp]:
        """In the clip's own time."""
        given = self.ramp or []
        ramps = [Ramp(source.clip_time(a), source.clip_time(b), factor) for a, b, factor in given]
        if any(ramp.start_s >= source.duration_s or ramp.end_s <= 0 for ramp in ramps):
            first = clock_time(source.offset_s)
            last = clock_time(source.input_time(source.duration_s))
            raise BadInput(
                f"A stretch of ramp= lies outside the clip, {first} to {last}; "
                "give times within it."
            )
        return ramps
