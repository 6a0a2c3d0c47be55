"""The settings that several jobs share. Each field is the config's key of that name."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, PlainValidator, model_validator

from slowframe.bounds import Flag, Seconds, Seed, Text, choice, exact, real, row_of, whole
from slowframe.errors import BadInput
from slowframe.limits import MAX_FACTOR, MAX_RATE_FPS, MAX_SIDE_PX
from slowframe.video.batch import result_name
from slowframe.video.codecs import suffix_for
from slowframe.video.frame import PixelFormat
from slowframe.video.output import Output
from slowframe.video.reading import Reading
from slowframe.video.scenes import STUDY_SIDE_PX, SYNTHETIC_PREFIX, Scene
from slowframe.video.source import Footage

Rate = Annotated[Fraction, exact(Fraction(1, 1000), MAX_RATE_FPS)]
Factor = Annotated[Fraction, exact(Fraction(1, MAX_FACTOR), MAX_FACTOR)]
Stride = Annotated[int, whole(2, MAX_FACTOR)]
FilePath = Annotated[Path, PlainValidator(lambda name: Path(str(name)))]
_Corner = Annotated[int, whole(0, MAX_SIDE_PX)]
_Side = Annotated[int, whole(1, MAX_SIDE_PX)]
_Region = tuple[_Corner, _Corner, _Side, _Side]
_Disturbance = Annotated[float, real(0, STUDY_SIDE_PX)]


class Settings(BaseModel, frozen=True, defer_build=True):
    def keys_used(self) -> set[str]:
        """The config's keys that shape a run with these settings."""
        return set(type(self).model_fields)


class SceneSettings(Settings, frozen=True, extra="forbid"):
    frames: Annotated[int, whole(1, 10**6)] | None
    cycles: Annotated[float, real(0, 10**6)] | None
    height: Annotated[int, whole(8, 4320)]
    noise: _Disturbance
    shake_px: _Disturbance
    occluder_px: _Disturbance
    seed: Seed


class InputSettings(Settings, frozen=True):
    input: Any
    """A name from the config, or what the Python API made of its argument."""
    start: Seconds | None
    end: Seconds | None
    input_fps: Rate | None
    deinterlace: Annotated[str, choice("auto", "true", "false")]
    scene: SceneSettings

    @model_validator(mode="after")
    def _check_stretch(self) -> Self:
        if self.end is not None and self.end <= (self.start or 0):
            raise BadInput(f"end={float(self.end):g} is not after the start; give a later time.")
        return self

    def keys_used(self) -> set[str]:
        given = SYNTHETIC_PREFIX if self.input is None else self.input  # a benchmark's default
        names = given if isinstance(given, list) else [given]
        rendered = any(isinstance(n, str) and n.startswith(SYNTHETIC_PREFIX) for n in names)
        return super().keys_used() - (set() if rendered else {"scene"})

    def footage(self) -> Footage:
        if isinstance(self.input, Footage):
            return self.input
        if self.input in (None, ""):
            raise BadInput("No INPUT was given; name a video file or a folder of pictures.")
        return self.footage_named(str(self.input))

    def footage_named(self, name: str) -> Path | Scene:
        if not name.startswith(SYNTHETIC_PREFIX) or Path(name).exists():
            return Path(name)
        chosen = {key: value for key, value in self.scene if value is not None}
        return replace(Scene.named(name.removeprefix(SYNTHETIC_PREFIX)), **chosen)

    def reading(self) -> Reading:
        deinterlace = {"auto": None, "true": True, "false": False}[self.deinterlace]
        start_s = self.start or Fraction(0)
        return Reading(start_s, self.end, self.input_fps, deinterlace)


class OutputSettings(Settings, frozen=True):
    output: Text | None
    into: FilePath | None
    overwrite: Flag
    codec: Text | None
    crf: Annotated[float, real(0, 63)] | None

    def named_output(self, *inputs: object) -> Output | None:
        """OUTPUT, or the first input's name in `into`, checked before any work."""
        if self.into is None:
            return None if self.output is None else self._checked(self.output, *inputs)
        if self.output is not None or not isinstance(inputs[0], Path):
            raise BadInput(
                "into= names each result after its input file; give files, and no OUTPUT."
            )
        if not inputs[0].exists():
            raise BadInput(
                f"'{inputs[0]}' does not exist; with into=, every file named is an INPUT."
            )
        self.into.mkdir(parents=True, exist_ok=True)
        return self._checked(
            str(self.into.absolute() / result_name(inputs[0], self.codec)), *inputs
        )

    def default_output(self, folder: Path | None, format: PixelFormat) -> Output | None:
        """In the run folder, if there is one, and of a type that holds the frames and the codec."""
        suffix = suffix_for(self.codec, ".mkv" if format.alpha or format.bits > 10 else ".mp4")
        return self._checked(str(folder / f"output{suffix}")) if folder else None

    def _checked(self, name: str, *inputs: object) -> Output:
        paths = [footage for footage in inputs if isinstance(footage, Path)]
        return Output.checked(name, paths, self.overwrite, self.codec, self.crf)


class RegionSettings(Settings, frozen=True):
    region: Annotated[_Region, row_of(4, "give [x,y,width,height] in pixels")] | None
