"""What a file holds besides picture and sound. The output keeps it, or the run names it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import av

from slowframe.video.codecs import PRORES_TAGS
from slowframe.video.container import open_container, picture_stream
from slowframe.video.timecode import Timecode

_KEPT_TAGS = ("title", "creation_time", "date", "artist", "copyright", "comment", "description")
# What a program or a muxer writes of itself, and what would be untrue of the output.
_BOILERPLATE = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder|software|duration|timecode|"
    r"com\.android\..*|.*uid|.*umid"
)
_CAPTURE_TAG = "com.android.capture.fps"
_TRACKS = {"subtitle": "subtitles", "attachment": "attachments", "data": "data tracks"}
_SIDE_DATA = {
    "SPHERICAL": "360° mark",
    "STEREO3D": "3D mark",
    "A53_CC": "closed captions",
    "ICC_PROFILE": "ICC profile",
    "DYNAMIC_HDR_PLUS": "dynamic HDR data",
    "DOVI_RPU_BUFFER": "dynamic HDR data",
    "AMBIENT_VIEWING_ENVIRONMENT": "HDR viewing environment",
}
_PRORES_PROFILES = {tag: profile for profile, tag in PRORES_TAGS.items()}


@dataclass(frozen=True)
class Carried:
    tags: Mapping[str, str] = field(default_factory=dict)
    timecode: Timecode | None = None
    """Of the first frame that is used."""
    prores_profile: str | None = None
    pixel_size_um: tuple[float, float] | None = None
    interval_s: Fraction | None = None
    """The real time from one frame to the next, where it is known and even."""
    ome: bool = False
    others: tuple[str, ...] = ()
    """The names of what no output keeps."""


@dataclass(frozen=True)
class Header:
    """What a video file says of itself."""

    aspect: Fraction
    capture_fps: Fraction | None
    predicted: bool
    """Whether a lossy codec predicts frames from key frames."""
    has_sound: bool
    timecode: str
    carried: Carried

    @classmethod
    def of(cls, path: Path) -> "Header":
        with open_container(path) as container:
            stream = picture_stream(container, path)
            tags = {key.lower(): value for key, value in container.metadata.items()}
            own = {key.lower(): value for key, value in stream.metadata.items()}
            others = [_track_name(s) for s in container.streams if s.index != stream.index]
            if container.chapters():
                others.append("chapters")
            others += _tag_names([key for key in tags if key not in _KEPT_TAGS])
            timecodes = [
                m.get("timecode") for m in (own, tags, *(s.metadata for s in container.streams))
            ]
            codec = stream.codec_context.codec
            with_prores = codec.name == "prores"
            carried = Carried(
                tags={key: tags[key] for key in _KEPT_TAGS if key in tags},
                prores_profile=_PRORES_PROFILES.get(stream.codec_tag) if with_prores else None,
                others=tuple(filter(None, others)),
            )
            return cls(
                aspect=stream.sample_aspect_ratio or Fraction(1),
                capture_fps=_capture_rate((own | tags).get(_CAPTURE_TAG, "")),
                predicted=codec.lossy and not codec.intra_only,
                has_sound=bool(container.streams.audio),
                timecode=next(filter(None, timecodes), ""),
                carried=carried,
            )

    def carried_by(self, first: av.VideoFrame, offset_s: Fraction, rate_fps: Fraction) -> Carried:
        """With what the stretch's first picture holds, `offset_s` into the file."""
        marks = [name for key, name in _SIDE_DATA.items() if first.side_data.get(key) is not None]
        timecode = Timecode.parsed(self.timecode, rate_fps)
        return replace(
            self.carried,
            timecode=timecode and timecode.later(offset_s),
            others=tuple(dict.fromkeys([*self.carried.others, *marks])),
        )


def _track_name(stream: av.stream.Stream) -> str | None:
    if stream.type == "video":
        cover = stream.disposition & av.stream.Disposition.attached_pic
        return "cover art" if cover else "other picture tracks"
    if stream.type == "audio":
        return "sound in an unknown codec" if stream.codec_context is None else None
    return None if "timecode" in stream.metadata else _TRACKS.get(stream.type)


def _tag_names(keys: list[str]) -> list[str]:
    """How the run names the tags that it drops. A location is private, so it is one of them."""
    others = [key for key in keys if not _BOILERPLATE.fullmatch(key)]
    return ["location" if "location" in key else "other tags" for key in others]


def _capture_rate(text: str) -> Fraction | None:
    with suppress(ValueError, ZeroDivisionError):
        return max(Fraction(text), Fraction(0)) or None
    return None
