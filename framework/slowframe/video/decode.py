"""A video file's pictures in order: progressive, upright and tagged."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np

from slowframe.errors import BadInput
from slowframe.limits import check_size
from slowframe.video.container import damaged, open_container, picture_stream
from slowframe.video.filters import filtered
from slowframe.video.frame import (
    SUBSAMPLINGS,
    UNSPECIFIED,
    Frame,
    PixelFormat,
    reformat,
    tag,
    usual_matrix,
)

_FRAMES_TO_JUDGE_INTERLACING = 30  # about a second, in which something will have moved
_MOST_COMBED = 0.25  # a flag is overruled only clearly, since combing is worse than softness
_REPEATED_FIELD = 0.4  # of another field's squared change; a codec's noise keeps it from 0
_INVERSE_TELECINE = (
    ("fieldmatch", "combmatch=full:cthresh=14"),
    ("bwdif", "mode=send_frame:deint=interlaced"),  # what an edit left without a partner
    ("decimate", ""),
)


class VideoFile:
    """A decoder that can start anywhere. Frame times count from the first picture."""

    def __init__(self, path: Path, deinterlace: bool | None, split_fields: bool) -> None:
        self.path = path
        with open_container(path) as container:
            stream = picture_stream(container, path)
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.tick_s = stream.time_base or Fraction(1, 1000)
            self.claimed_fps = [r for r in (stream.guessed_rate, stream.average_rate) if r]
            self.seekable = container.format.name.startswith(("mov", "matroska"))
            codec = stream.codec_context.codec
            self.predicted = codec.lossy and not codec.intra_only
            self.has_audio = bool(container.streams.audio)
            self.tags = {**stream.metadata, **container.metadata}
            aspect = stream.sample_aspect_ratio or Fraction(1)
        self.origin_s = Fraction(0)
        if (first := next(self._decoded(), None)) is None:
            raise BadInput(f"'{path}' has no frame that can be decoded; give a complete video.")
        self.origin_s = (first.pts or 0) * self.tick_s
        self._size = first.width, first.height
        self._turn = _turn_of(first)
        self._stored = _format_of(first, transposed=self._turn[0])
        self._format = replace(self._stored, pixel_aspect=1 / aspect if self._turn[0] else aspect)
        fields = self._judged_fields() if first.interlaced_frame and deinterlace is None else None
        self.telecined = fields == "telecined"
        self.interlaced = bool(deinterlace) or fields == "interlaced"
        self.pictures_per_frame = 2 if self.interlaced and split_fields else 1
        self._stored_fps = min(self.claimed_fps, default=Fraction(25))
        if self.telecined:
            self.claimed_fps = [self._stored_fps * Fraction(4, 5)]
        self.seekable &= not (self.interlaced or self.telecined)

    def frames(self, from_s: Fraction = Fraction(0)) -> Iterator[tuple[Frame, bool]]:
        """Each picture and whether it is a key frame, starting at `from_s` or somewhat before."""
        pictures = self._decoded(from_s if self.seekable else Fraction(0))
        if self.interlaced:
            mode = "send_field" if self.pictures_per_frame == 2 else "send_frame"
            pictures = filtered(pictures, ("bwdif", f"mode={mode}:deint=all"))
        if self.telecined:
            pictures = filtered(pictures, *_INVERSE_TELECINE, rate_fps=self._stored_fps)
        for picture in pictures:
            time_s = (picture.pts or 0) * (picture.time_base or self.tick_s) - self.origin_s
            if (picture.width, picture.height) != self._size:
                raise BadInput(
                    f"'{self.path}' changes its frame size at {float(time_s):.2f} s; "
                    "pick one side of that with start= or end=."
                )
            yield Frame(self._upright(picture), self._format, time_s), picture.key_frame

    def _upright(self, picture: av.VideoFrame) -> tuple[np.ndarray, ...]:
        if picture.format.name.replace("yuvj", "yuv") != self._stored.name:
            if self._stored.model == "yuv":
                tag(picture, self._stored)
            picture = reformat(picture, self._stored)
        planes = Frame.from_av(picture, self._stored).planes
        transposed, step_x, step_y = self._turn
        if transposed:
            planes = tuple(cv2.transpose(plane) for plane in planes)
        return tuple(np.ascontiguousarray(plane[::step_y, ::step_x]) for plane in planes)

    def _decoded(self, from_s: Fraction = Fraction(0)) -> Iterator[av.VideoFrame]:
        """Frames with rising timestamps, made up from the frame rate where the file has none."""
        step = max(1, round(1 / ((self.claimed_fps or [Fraction(25)])[0] * self.tick_s)))
        last: int | None = None
        try:
            for frame in self._raw(from_s):
                if frame.is_corrupt:
                    raise av.InvalidDataError(0, "concealed damage")
                if frame.pts is None or (last is not None and frame.pts < last):
                    frame.pts = 0 if last is None else last + step
                frame.time_base = self.tick_s
                if frame.pts != last:
                    last = frame.pts
                    yield frame
        except av.FFmpegError as error:
            reached_s = from_s if last is None else last * self.tick_s - self.origin_s
            raise damaged(self.path, reached_s) from error

    def _raw(self, from_s: Fraction) -> Iterator[av.VideoFrame]:
        with open_container(self.path) as container:
            stream = picture_stream(container, self.path)
            decoder = stream.codec_context
            tags = {key.lower(): value for key, value in stream.metadata.items()}
            if tags.get("alpha_mode") == "1" and decoder.name in ("vp8", "vp9"):
                name = "libvpx" if decoder.name == "vp8" else "libvpx-vp9"  # only these see alpha
                decoder = av.CodecContext.create(name, "r")  # type: ignore[assignment]
            # Frame threads would hide the flag that marks concealed damage.
            decoder.thread_type = "SLICE"
            decoder.options = {"err_detect": "crccheck+explode"}
            if from_s > 0:
                container.seek(int((from_s + self.origin_s) / self.tick_s), stream=stream)
            # AVI stamps packets in decoding order, so its frames take their times in that order.
            stamps: list[int | None] | None = [] if container.format.name == "avi" else None
            frame, started = None, container.format.name not in ("mpegts", "mpeg")
            for packet in container.demux(stream):
                started = started or packet.is_keyframe  # a broadcast begins amid a group
                if not packet.size and packet.pts is not None and frame is not None:
                    frame.pts = packet.pts  # Theora's way to repeat a frame
                    yield frame
                elif packet.size and started:
                    if stamps is not None:
                        stamps.append(packet.dts)
                    for frame in decoder.decode(packet):
                        yield _stamped(frame, stamps)
            for frame in decoder.decode(None):
                yield _stamped(frame, stamps)

    def _judged_fields(self) -> Literal["progressive", "telecined", "interlaced"]:
        """What pictures flagged as interlaced really are. Cameras flag progressive ones too."""
        sample = list(islice(self._decoded(), _FRAMES_TO_JUDGE_INTERLACING))
        if _repeats_fields(sample):
            return "telecined"
        judged = filtered(sample, ("idet", ""))
        votes = Counter(f.metadata.get("lavfi.idet.multiple.current_frame") for f in judged)
        clear = votes["tff"] + votes["bff"] < _MOST_COMBED * votes["progressive"]
        return "progressive" if clear else "interlaced"


def _repeats_fields(pictures: list[av.VideoFrame]) -> bool:
    """Whether, at one place in every five, the top field changes far less than at the others."""
    fields = [p.to_ndarray(format="gray")[::2] for p in pictures]
    changes = [cv2.norm(a, b, cv2.NORM_L2SQR) for a, b in pairwise(fields)]
    cycles = np.reshape(changes[: len(changes) // 5 * 5], (-1, 5))
    if len(cycles) < 2:
        return False
    shares = np.sort(np.median(cycles / (cycles.sum(axis=1, keepdims=True) + 1), axis=0))
    return bool(shares[0] < _REPEATED_FIELD * shares[1])


def _stamped(frame: av.VideoFrame, stamps: list[int | None] | None) -> av.VideoFrame:
    if stamps:
        frame.pts = stamps.pop(0)
    return frame


def _turn_of(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """The display matrix as: whether to transpose, then the steps along x and y."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    along_x, along_y = (c, b) if transposed else (a, d)
    return transposed, -1 if along_x < 0 else 1, -1 if along_y < 0 else 1


def _format_of(frame: av.VideoFrame, transposed: bool) -> PixelFormat:
    """The planar format that holds a decoded frame without loss."""
    layout = frame.format
    depth = max(component.bits for component in layout.components)
    alpha = layout.has_palette or any(component.is_alpha for component in layout.components)
    depths = (8, 10, 16) if alpha else (8, 10, 12, 16)
    bits = next((bits for bits in depths if bits >= depth), 16)
    known = {"transfer": frame.color_trc, "primaries": frame.color_primaries}
    tags = {key: UNSPECIFIED if value in (0, 3) else value for key, value in known.items()}
    base = PixelFormat(bits=bits, transfer=tags["transfer"], primaries=tags["primaries"])
    if (display := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        ratios = np.frombuffer(bytes(display), np.int32)[:20].reshape(10, 2)
        if ratios[:, 1].all():
            base = replace(base, mastering=tuple((ratios[:, 0] / ratios[:, 1]).tolist()))
    if (light := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        base = replace(base, light_levels=tuple(np.frombuffer(bytes(light), np.uint32).tolist()))
    if layout.is_rgb or layout.has_palette or layout.is_bayer or len(layout.components) == 2:
        return replace(base, alpha=alpha)
    if len(layout.components) == 1:
        return replace(base, model="gray", full_range=frame.color_range != 1)
    subsampling = (16 // layout.chroma_width(16), 16 // layout.chroma_height(16))
    if subsampling not in SUBSAMPLINGS or (transposed and subsampling == (2, 1)):
        subsampling = (1, 1)
    untagged = frame.colorspace in (0, UNSPECIFIED, 3)
    matrix = usual_matrix((frame.width, frame.height)) if untagged else frame.colorspace
    full_range = frame.color_range == 2 or layout.name.startswith("yuvj")
    return replace(
        base,
        model="yuv",
        alpha=alpha,
        subsampling=subsampling,
        full_range=full_range,
        matrix=matrix,
    )
