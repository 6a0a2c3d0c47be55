"""The settings that several tasks read in the same way."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from slowframe.config.settings import Settings, seconds, whole
from slowframe.errors import BadInput
from slowframe.evaluation.scenes import SYNTHETIC_PREFIX, Scene
from slowframe.fitting.options import ACTIVATIONS
from slowframe.limits import MAX_RATE_FPS, MAX_SIDE_PX
from slowframe.video.frame import PixelFormat
from slowframe.video.output import Output
from slowframe.video.source import Reading

READING_KEYS = ("start", "end", "input_fps", "deinterlace")
OUTPUT_KEYS = ("output", "overwrite", "codec", "crf")
LEAST_RATE = Fraction(1, 1000)
Input = Path | np.ndarray | Scene


def check_shared_keys(settings: Settings) -> None:
    settings.choice("activation", ACTIVATIONS)
    settings.number("dropout", 0, Fraction(99, 100))
    settings.whole("steps", 0, 10**8)
    settings.whole("seed", 0, 2**32 - 1)
    settings.number("lr", 1e-12, 1e6)


def scene_keys(settings: Settings) -> list[str]:
    return ["scene"] if str(settings["input"]).startswith(SYNTHETIC_PREFIX) else []


def input_of(settings: Settings, name: object = None) -> Path | Scene:
    """The file, folder or scene that `name`, or else `input=`, stands for."""
    text = settings.text("input") if name is None else str(name)
    if not text:
        raise BadInput("No INPUT was given; name a video file or a folder of pictures.")
    if text.startswith(SYNTHETIC_PREFIX) and not Path(text).exists():
        return Scene.checked(text.removeprefix(SYNTHETIC_PREFIX), **settings["scene"])
    return Path(text)


def reading_of(settings: Settings, split_fields: bool = False) -> Reading:
    start_s = Fraction(0) if settings["start"] is None else seconds("start", settings["start"])
    end_s = None if settings["end"] is None else seconds("end", settings["end"])
    if end_s is not None and end_s <= start_s:
        raise BadInput(f"end={settings['end']} is not after the start; give a later time.")
    deinterlace = {"auto": None, "true": True, "false": False}
    return Reading(
        start_s,
        end_s,
        settings.optional("input_fps", LEAST_RATE, MAX_RATE_FPS),
        deinterlace[settings.choice("deinterlace", list(deinterlace))],
        split_fields,
    )


def output_of(settings: Settings, given: Input, name: str) -> Output:
    crf = settings.optional("crf", 0, 63)
    return Output.checked(
        name,
        given if isinstance(given, Path) else None,
        settings.flag("overwrite"),
        settings.text("codec"),
        None if crf is None else float(crf),
    )


def named_output(settings: Settings, given: Input) -> Output | None:
    name = settings.text("output")
    return None if name is None else output_of(settings, given, name)


def default_output(settings: Settings, given: Input, folder: Path, format: PixelFormat) -> Output:
    """In the run folder, of a type that holds the input's depth and alpha, and the codec."""
    suffix = {"prores": "mov", "ffv1": "mkv"}.get(str(settings["codec"]).lower())
    suffix = suffix or ("mkv" if format.alpha or format.bits > 10 else "mp4")
    return output_of(settings, given, str(folder / f"output.{suffix}"))


def region_of(settings: Settings) -> tuple[int, int, int, int] | None:
    region = settings["region"]
    if region is None:
        return None
    if not isinstance(region, list) or len(region) != 4:
        raise BadInput(f"region={region} is impossible; give [x,y,width,height] in pixels.")
    x, y = (whole("region's corner", value, 0, MAX_SIDE_PX) for value in region[:2])
    width, height = (whole("region's side", value, 1, MAX_SIDE_PX) for value in region[2:])
    return x, y, width, height
