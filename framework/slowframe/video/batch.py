"""Many inputs, each with a result of its own name in one folder."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from slowframe.errors import BadInput
from slowframe.video.codecs import suffix_for
from slowframe.video.container import VIDEO_SUFFIX
from slowframe.video.output import SUFFIXES
from slowframe.video.stacks import TIFF_SUFFIXES, TiffStack
from slowframe.video.stills import PICTURE_SUFFIXES

_PICTURES_A_VIDEO = 2  # a camera leaves a thumbnail or two beside each; more are frames


def result_name(input: Path, codec: str | None) -> str:
    """The input's name, with its own extension if that type can be written with the codec."""
    if input.is_dir():
        return input.resolve().name + suffix_for(codec, ".mp4")
    preferred = input.suffix if input.suffix.lower() in SUFFIXES else ".mp4"
    return input.stem + suffix_for(codec, preferred)


def batch_of(names: Sequence[str], codec: str | None) -> list[str]:
    """The inputs, with the files of each folder of videos. No two may share a result's name."""
    inputs = [found for name in names for found in _videos_in(name)]
    owners: dict[str, str] = {}
    for name in inputs:
        if (result := result_name(Path(name), codec)).casefold() in owners:
            raise BadInput(
                f"'{owners[result.casefold()]}' and '{name}' would both become '{result}'; "
                "rename one, or convert them into different folders."
            )
        owners[result.casefold()] = name
    return inputs


def _videos_in(name: str) -> list[str]:
    """Anything but a folder of videos or of stacks is one input."""
    files = sorted(p for p in Path(name).glob("[!.]*") if not p.is_dir())
    videos = [path for path in files if VIDEO_SUFFIX.fullmatch(path.suffix.lower())]
    tiffs = [path for path in files if path.suffix.lower() in TIFF_SUFFIXES]
    with suppress(BadInput):  # the job says what is wrong with it
        if tiffs and len(TiffStack(tiffs[0])) > 1:
            videos += tiffs
    pictures = sum(path.suffix.lower() in PICTURE_SUFFIXES for path in set(files) - set(videos))
    if videos and pictures <= _PICTURES_A_VIDEO * len(videos):
        return [str(path) for path in videos]
    return [name]
