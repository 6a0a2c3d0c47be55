"""Which codec, layout and options a video file gets, so that it loses nothing that it can hold."""

import os
from dataclasses import dataclass, replace
from fractions import Fraction

import av
from av.container import OutputContainer

from slowframe.errors import BadInput
from slowframe.video.frame import PixelFormat, tag, usual_matrix

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
_ALIASES = {"h265": "hevc", "x265": "hevc", "x264": "h264", "avc": "h264"}
_MATROSKA_MAX_FPS = 1000
PRORES_TAGS = {
    "proxy": "apco",
    "lt": "apcs",
    "standard": "apcn",
    "hq": "apch",
    "4444": "ap4h",
    "4444xq": "ap4x",
}


@dataclass(frozen=True)
class _Codec:
    encoder: str
    containers: tuple[str, ...]
    crf: int | None = None
    """The quality that looks lossless, for codecs that take one."""
    worst_crf: int = 51
    least_side: int = 1


_CODECS = {
    "h264": _Codec("libx264", ("mp4", "mov", "matroska"), crf=12),
    "hevc": _Codec("libx265", ("mp4", "mov", "matroska"), crf=14, least_side=16),
    "vp9": _Codec("libvpx-vp9", ("mp4", "matroska", "webm"), crf=10, worst_crf=63),
    "av1": _Codec("libsvtav1", ("mp4", "matroska", "webm"), crf=10, worst_crf=63, least_side=32),
    "prores": _Codec("prores_ks", ("mov", "matroska")),
    "ffv1": _Codec("ffv1", ("matroska",)),
    "rawvideo": _Codec("rawvideo", ("yuv4mpegpipe",)),
}


@dataclass(frozen=True)
class Encoding:
    container: str
    codec: str
    crf: float | None
    format: PixelFormat
    size: tuple[int, int]
    """That of the frames, unless their pixels had to be made square."""
    rate_fps: Fraction
    prores_profile: str | None = None

    @property
    def codec_tag(self) -> str | None:
        """Copying packets loses it. Apple's players take only this one for HEVC."""
        if self.codec == "prores":
            return PRORES_TAGS[self._options()["profile"]]
        return "hvc1" if self.codec == "hevc" and self.container != "matroska" else None

    @property
    def holds_hdr10(self) -> bool:
        return self.codec in ("h264", "hevc", "av1")

    def add_stream(self, container: OutputContainer) -> av.VideoStream:
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no other switch for its banner
        options = self._options()
        if self.format.chroma_location:
            options["chroma_sample_location"] = self.format.chroma_location
        stream = container.add_stream(_CODECS[self.codec].encoder, self.rate_fps, options)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height = self.size
        context.pix_fmt = self.format.name
        context.time_base = stream.time_base = 1 / self.rate_fps
        context.sample_aspect_ratio = self.format.pixel_aspect
        context.thread_type = "AUTO"
        tag(context, self.format)
        return stream

    def _options(self) -> dict[str, str]:
        crf = f"{self.crf or 0:g}"
        # Equal quality for every frame type: the usual ratios starve every other frame, and those
        # are the new ones.
        even = "ipratio=1.1:pbratio=1.0"
        match self.codec:
            case "h264":
                params = f"stitchable=1:bframes=0:{even}{self._hdr10('x264')}"
                return {"crf": crf, "preset": "superfast", "x264-params": params}
            case "hevc":
                params = f"log-level=none:open-gop=0:{even}{self._hdr10('x265')}"
                return {"crf": crf, "preset": "veryfast", "x265-params": params}
            case "av1":
                params = f"tune=1{self._hdr10('svt')}"
                return {
                    "crf": f"{max(1, round(self.crf or 0))}",
                    "preset": "10",
                    "svtav1-params": params,
                }
            case "vp9":
                speed = {"deadline": "good", "cpu-used": "5", "row-mt": "1", "auto-alt-ref": "0"}
                return {"crf": f"{round(self.crf or 0)}", "b": "0", **speed}
            case "prores":
                full_chroma, own = self.format.subsampling == (1, 1), self.prores_profile
                if own and own.startswith("4444") == full_chroma:
                    return {"profile": own}
                return {"profile": "4444" if full_chroma else "hq"}
        return {}

    def _hdr10(self, dialect: str) -> str:
        """HDR10's data as an encoder's parameters, each with its leading colon."""
        display_key, light_key, chroma_unit, light_unit = {
            "x264": ("mastering-display", "cll", 50000, 10000),
            "x265": ("master-display", "max-cll", 50000, 10000),
            "svt": ("mastering-display", "content-light", 1, 1),
        }[dialect]
        params = ""
        if self.format.mastering:
            units = [chroma_unit] * 8 + [light_unit] * 2
            scaled = [v if u == 1 else round(v * u) for v, u in zip(self.format.mastering, units)]
            layout = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})"
            params += f":{display_key}={layout.format(*scaled)}"
        if self.format.light_levels:
            params += ":{}={},{}".format(light_key, *self.format.light_levels)
        return params


def suffix_for(codec: str | None, preferred: str) -> str:
    """The preferred type of file, unless it cannot hold the codec."""
    known = _CODECS.get(_plain_name(codec)) if codec else None
    if known is None or CONTAINERS.get(preferred.lower()) in known.containers:
        return preferred
    return next(
        (s for s, container in CONTAINERS.items() if container in known.containers), preferred
    )


def _plain_name(codec: str) -> str:
    name = codec.lower().replace(".", "")
    return _ALIASES.get(name, name)


def check_codec(suffix: str, codec: str | None, crf: float | None) -> str | None:
    """The codec's plain name, once it is known to suit the file type."""
    if suffix not in CONTAINERS:
        if codec is not None or crf is not None:
            raise BadInput("codec= and crf= apply to MP4, MOV, MKV and WebM only; leave them out.")
        return None
    if codec is None:
        return None
    name = _plain_name(codec)
    choices = [key for key, known in _CODECS.items() if CONTAINERS[suffix] in known.containers]
    if name not in choices:
        elsewhere = " or write a .mkv file" if name in _CODECS else ""
        raise BadInput(
            f"A {suffix} file cannot hold codec={codec}; "
            f"choose from {', '.join(choices)}{elsewhere}."
        )
    return name


def choose_encoding(
    suffix: str,
    source: PixelFormat,
    size: tuple[int, int],
    rate_fps: Fraction,
    codec: str | None = None,
    crf: float | None = None,
) -> Encoding:
    container = CONTAINERS[suffix]
    name = check_codec(suffix, codec, crf) or _default_codec(container, source, size)
    known = _CODECS[name]
    if min(size) < known.least_side:
        raise BadInput(f"{name} needs frames of {known.least_side} pixels a side; use codec=h264.")
    if crf is not None and (known.crf is None or crf > known.worst_crf):
        takes = "no crf" if known.crf is None else f"a crf from 0 to {known.worst_crf}"
        raise BadInput(f"The codec {name} takes {takes}; change crf= or codec=.")
    if container in ("matroska", "webm") and rate_fps > _MATROSKA_MAX_FPS:
        raise BadInput(f"{suffix} holds {_MATROSKA_MAX_FPS} frames a second at most; lower fps=.")
    rate_fps = rate_fps if rate_fps.numerator < 2**24 else rate_fps.limit_denominator(1001)
    layout = _layout(name, container, source, size)
    # PyAV cannot tag these containers with a pixel's shape, and only two codecs hold it themselves.
    if container in ("matroska", "webm") and name not in ("h264", "hevc"):
        size, layout = square_size(size, layout), replace(layout, pixel_aspect=Fraction(1))
    return Encoding(container, name, known.crf if crf is None else crf, layout, size, rate_fps)


def pipe_encoding(source: PixelFormat, size: tuple[int, int], rate_fps: Fraction) -> Encoding:
    layout = replace(source, alpha=False)
    if source.model != "yuv":
        layout = replace(_layout("h264", "mp4", source, size), bits=source.bits)
    return Encoding(
        "yuv4mpegpipe", "rawvideo", None, layout, size, rate_fps.limit_denominator(1001)
    )


def square_size(size: tuple[int, int], format: PixelFormat) -> tuple[int, int]:
    """The size at which square pixels show the same shape. One side grows, so nothing is lost."""
    (width, height), aspect = size, format.pixel_aspect
    if aspect > 1:
        return 2 * round(width * aspect / 2), height
    return size if aspect == 1 else (width, 2 * round(height / aspect / 2))


def _default_codec(container: str, source: PixelFormat, size: tuple[int, int]) -> str:
    deep, odd = source.bits > 8, bool(size[0] % 2 or size[1] % 2)
    hevc, av1 = (deep and min(size) >= _CODECS[name].least_side for name in ("hevc", "av1"))
    if container == "matroska":
        return "ffv1" if source.alpha or source.bits > 10 else "hevc" if hevc else "h264"
    if container == "mov":
        return "prores" if source.alpha or deep or odd else "h264"
    if container == "webm":
        return "av1" if av1 and not source.alpha else "vp9"
    # Browsers play H.264 only in 8-bit 4:2:0, which cannot have an odd size.
    return "hevc" if hevc else "vp9" if odd and not deep else "h264"


def _layout(codec: str, container: str, source: PixelFormat, size: tuple[int, int]) -> PixelFormat:
    if codec == "ffv1":  # it has planar RGB from 10 bits up; `encode` packs 8-bit RGB
        return source
    yuv = source
    if source.model != "yuv":
        matrix = 9 if source.primaries == 9 else usual_matrix(size)
        yuv = replace(source, model="yuv", subsampling=(2, 2), full_range=False, matrix=matrix)
    odd = size[0] % 2 or size[1] % 2
    if codec == "prores":
        fine = source.alpha or odd or (source.model != "gray" and source.subsampling == (1, 1))
        return replace(yuv, bits=10, subsampling=(1, 1) if fine else (2, 1), full_range=False)
    subsampling = yuv.subsampling if container == "matroska" else (2, 2)
    if codec in ("vp9", "av1"):
        subsampling = (2, 2)
    elif odd:
        subsampling = (1, 1)
    bits = min(
        source.bits, {"vp9": 8, "hevc": 12 if container == "matroska" else 10}.get(codec, 10)
    )
    alpha = source.alpha and codec == "vp9" and container != "mp4"
    return replace(yuv, bits=bits, subsampling=subsampling, alpha=alpha)
