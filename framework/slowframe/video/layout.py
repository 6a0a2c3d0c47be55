"""How a decoded picture is stored and turned, and its planes as we hold them."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import av.logging
import cv2
import numpy as np

from slowframe.video.container import logged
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


@dataclass(frozen=True)
class Layout:
    """That of a stretch's first picture, to which the others are brought."""

    stored: PixelFormat
    shown: PixelFormat
    turn: tuple[bool, int, int]

    @classmethod
    def of(cls, first: av.VideoFrame, aspect: Fraction) -> "Layout":
        turn = _turn_of(first)
        stored = _format_of(first, transposed=turn[0])
        if turn == (False, 1, 1) and stored.subsampling != (1, 1):  # turning moves it elsewhere
            stored = replace(stored, chroma_location=_chroma_location(first))
        return cls(stored, replace(stored, pixel_aspect=1 / aspect if turn[0] else aspect), turn)

    def upright(self, picture: av.VideoFrame, time_s: Fraction) -> Frame:
        if picture.format.name.replace("yuvj", "yuv") != self.stored.name:
            if self.stored.model == "yuv":
                tag(picture, self.stored)
            picture = reformat(picture, self.stored)
        planes = Frame.from_av(picture, self.stored).planes
        transposed, step_x, step_y = self.turn
        if transposed:
            planes = tuple(cv2.transpose(plane) for plane in planes)
        turned = tuple(np.ascontiguousarray(plane[::step_y, ::step_x]) for plane in planes)
        return Frame(turned, self.shown, time_s)


def _chroma_location(frame: av.VideoFrame) -> str | None:
    """PyAV does not tell it, but this filter logs it."""
    with logged(av.logging.INFO) as lines:
        list(filtered([frame], ("showinfo", "checksum=0")))
    found = re.search(r"\bcl:(left|center|topleft|top|bottomleft|bottom)\b", str(lines))
    return found[1] if found else None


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
