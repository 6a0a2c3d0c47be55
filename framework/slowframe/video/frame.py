"""A picture as it was decoded: its planes, its colour tags and its time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, cast

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation

from slowframe.errors import BadInput

# Colour tags are the code points of ITU-T H.273.
RGB_MATRIX, BT709, UNSPECIFIED, BT601 = 0, 1, 2, 6
SUBSAMPLINGS = {(1, 1): "444", (2, 1): "422", (2, 2): "420"}
_EXACT = (
    Interpolation.BICUBIC
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_LUMA_WEIGHTS = {BT709: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


@dataclass(frozen=True)
class PixelFormat:
    """What a frame's planes mean. They are Y, U, V or R, G, B or grey, then any alpha."""

    model: Literal["yuv", "rgb", "gray"] = "rgb"
    bits: int = 8
    alpha: bool = False
    subsampling: tuple[int, int] = (1, 1)
    full_range: bool = True
    matrix: int = RGB_MATRIX
    transfer: int = UNSPECIFIED
    primaries: int = UNSPECIFIED
    pixel_aspect: Fraction = Fraction(1)
    mastering: tuple[float, ...] = ()
    """HDR10's display: x and y of red, green, blue and white, then least and most cd/m²."""
    light_levels: tuple[int, ...] = ()
    """HDR10's MaxCLL and MaxFALL."""
    chroma_location: str | None = None
    """FFmpeg's name for where chroma samples lie, such as "topleft"."""

    @property
    def name(self) -> str:
        """FFmpeg's name for this planar layout."""
        a = "a" * self.alpha
        yuv = f"yuv{a}{SUBSAMPLINGS[self.subsampling]}p"
        stem = {"yuv": yuv, "rgb": f"gbr{a}p", "gray": "gray"}[self.model]
        return stem if self.bits == 8 else f"{stem}{self.bits}le"

    @property
    def dtype(self) -> type[np.unsignedinteger]:
        return np.uint8 if self.bits == 8 else np.uint16

    @property
    def black_and_span(self) -> tuple[int, int]:
        """The stored value of black, and from there to white."""
        unit = 2 ** (self.bits - 8)
        return (0, self.peak) if self.full_range else (16 * unit, 219 * unit)

    @property
    def peak(self) -> int:
        return 2**self.bits - 1

    @property
    def black(self) -> list[float]:
        """The value of black in each of the three colour planes."""
        return np.linalg.inv(_to_rgb(self))[:3, 3].tolist()

    def as_rgb(self, bits: int, alpha: bool = False) -> PixelFormat:
        layout = replace(self, model="rgb", bits=bits, alpha=alpha, subsampling=(1, 1))
        return replace(layout, full_range=True, matrix=RGB_MATRIX, chroma_location=None)


@dataclass(frozen=True, eq=False)
class Frame:
    """Planes are two-dimensional, contiguous and never written to."""

    planes: tuple[np.ndarray, ...]
    format: PixelFormat = PixelFormat()
    time_s: Fraction = Fraction(0)

    @classmethod
    def from_array(cls, pixels: np.ndarray, time_s: Fraction = Fraction(0)) -> Frame:
        """From uint8 or uint16 pixels: (H, W) grey, or (H, W, C) grey, RGB or either with alpha."""
        planes = [np.ascontiguousarray(p) for p in np.moveaxis(np.atleast_3d(pixels), 2, 0)]
        if len(planes) == 2:
            planes = planes[:1] * 2 + planes
        model: Literal["gray", "rgb"] = "gray" if len(planes) == 1 else "rgb"
        return cls(tuple(planes), PixelFormat(model, 8 * pixels.itemsize, len(planes) == 4), time_s)

    @classmethod
    def from_av(cls, frame: av.VideoFrame, format: PixelFormat) -> Frame:
        """From a PyAV frame whose layout is already `format`."""
        planes = [view.copy() for view in _views(frame, format)]
        return cls(tuple(planes), format)

    def to_av(self) -> av.VideoFrame:
        frame = av.VideoFrame(*self.size, self.format.name)
        for view, plane in zip(_views(frame, self.format), self.planes):
            view[:] = plane
        tag(frame, self.format)
        return frame

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.planes[0].shape[1], self.planes[0].shape[0]

    def at(self, time_s: Fraction) -> Frame:
        return replace(self, time_s=time_s)

    def cropped(self, x: int, y: int, width: int, height: int) -> Frame:
        """At an odd corner or size, chroma is first brought to full size."""
        if x + width > self.size[0] or y + height > self.size[1]:
            raise BadInput(
                f"region=[{x},{y},{width},{height}] reaches outside the "
                f"{self.size[0]}x{self.size[1]} picture; give one within it."
            )
        odd = any(value % 2 for value in (x, y, width, height))
        whole = self.convert(replace(self.format, subsampling=(1, 1))) if odd else self
        planes = []
        for number, plane in enumerate(whole.planes):
            across, down = whole.format.subsampling if number in (1, 2) else (1, 1)
            planes.append(
                plane[y // down : (y + height) // down, x // across : (x + width) // across].copy()
            )
        return replace(whole, planes=tuple(planes))

    def resized(self, size: tuple[int, int]) -> Frame:
        """At another width and height, in the same format."""
        if size == self.size:
            return self
        scaled = self.to_av().reformat(*size, interpolation=_EXACT)
        return Frame.from_av(scaled, self.format).at(self.time_s)

    def convert(self, format: PixelFormat) -> Frame:
        """The same picture in another layout, depth or range."""
        if format == self.format:
            return self
        planes = Frame.from_av(reformat(self.to_av(), format), format).planes
        return Frame(planes, format, self.time_s)

    def to_array(self) -> np.ndarray:
        """Grey (H, W), or RGB or RGBA (H, W, C), in 8 or 16 bits: what a picture file holds."""
        bits = 8 if self.format.bits == 8 else 16
        if self.format.model == "gray":
            return self.convert(replace(self.format, bits=bits, full_range=True)).planes[0]
        return np.dstack(self.convert(self.format.as_rgb(bits, self.format.alpha)).planes)

    @property
    def grey_planes(self) -> tuple[np.ndarray, ...]:
        """Those that hold its brightness."""
        return self.planes[: 3 if self.format.model == "rgb" else 1]

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """Float32 (H, W, 3) on [0, 1], at its own size or at `size`.

        Colours outside RGB's gamut are not clipped, so `with_rgb` can restore them.
        """
        planes = [resized(plane, size or self.size).astype(np.float32) for plane in self.planes[:3]]
        if self.format.model == "gray":
            planes *= 3
        return cv2.transform(cv2.merge(planes), _to_rgb(self.format)[:3])

    def with_rgb(self, rgb: np.ndarray) -> Frame:
        """This frame with its colours replaced by float RGB on [0, 1]; format and alpha stay."""
        mixed = cv2.transform(np.float32(rgb), np.linalg.inv(_to_rgb(self.format))[:3])
        colours = [mixed.mean(axis=2)] if self.format.model == "gray" else cv2.split(mixed)
        planes = [resized(new, old.shape[::-1]) for new, old in zip(colours, self.planes)]
        return self.with_planes([*planes, *self.planes[len(planes) :]])

    def with_planes(self, planes: list[np.ndarray]) -> Frame:
        """A frame of this format from planes of any number type, rounded and clipped."""
        dtype = self.format.dtype
        whole = [p if p.dtype == dtype else _rounded(p, self.format) for p in planes]
        return replace(self, planes=tuple(whole))


def despeckled(frame: Frame) -> Frame:
    """For analysis, without hot or dead pixels, which in 16-bit data can outshine the scene.

    Such a pixel stands out from all its neighbours by more than the range of the whole picture.
    """

    def cleaned(plane: np.ndarray) -> np.ndarray:
        level = cv2.min(cv2.max(plane, cv2.erode(plane, _AROUND)), cv2.dilate(plane, _AROUND))
        low, high = cv2.minMaxLoc(level)[:2]
        return np.where(cv2.absdiff(plane, level) > high - low, level, plane)

    if frame.format.bits < 16 or min(frame.planes[-1].shape) < 3:
        return frame
    return replace(frame, planes=tuple(map(cleaned, frame.planes)))


def to_bytes(rgb: np.ndarray) -> np.ndarray:
    """Floats on [0, 1] as uint8."""
    return np.clip(rgb * 255 + 0.5, 0, 255).astype(np.uint8)


def fitted_size(size: tuple[int, int], pixels: float, least: int = 1) -> tuple[int, int]:
    """`size` scaled down, never up, to about `pixels` in all; then each side is `least` or more."""
    scale = min(1.0, (pixels / (size[0] * size[1])) ** 0.5)
    return max(least, round(size[0] * scale)), max(least, round(size[1] * scale))


def resized(picture: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """At (width, height): about area averages going down, bilinear going up.

    OpenCV's area filter is fast only when it halves, so a bilinear step of under 1.5 does the rest.
    """
    ratios = [have / wanted for have, wanted in zip(picture.shape[1::-1], size)]
    if ratios == [1, 1]:
        return picture
    if max(ratios) < 1.5:
        return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)
    if min(ratios) < 1.5:
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if min(ratios) >= 3:
        half = picture.shape[1] // 2, picture.shape[0] // 2
        return resized(resized(picture, half), size)
    return cv2.resize(
        resized(picture, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA
    )


def usual_matrix(size: tuple[int, int]) -> int:
    """The YUV matrix that players assume for untagged video."""
    return BT709 if max(size) >= 1280 or min(size) > 576 else BT601


def tag(target: av.VideoFrame | av.VideoCodecContext, format: PixelFormat) -> None:
    target.colorspace = UNSPECIFIED if format.model == "gray" else format.matrix
    target.color_range = 2 if format.full_range else 1
    target.color_trc, target.color_primaries = format.transfer, format.primaries


def reformat(frame: av.VideoFrame, format: PixelFormat) -> av.VideoFrame:
    """Convert a tagged PyAV frame. Between YUV formats the matrix stays as it is."""
    from_rgb = frame.format.is_rgb or frame.format.has_palette
    matrix = {BT709: "ITU709", 9: "BT2020"}.get(format.matrix, "ITU601")
    return frame.reformat(
        format=format.name,
        dst_colorspace=matrix if from_rgb and format.model == "yuv" else None,
        dst_color_range=2 if format.full_range else 1,
        interpolation=_EXACT,
    )


def _rounded(plane: np.ndarray, format: PixelFormat) -> np.ndarray:
    whole = cv2.addWeighted(
        plane, 1, plane, 0, 0, dtype=cv2.CV_8U if format.bits == 8 else cv2.CV_16U
    )
    return whole if format.bits in (8, 16) else np.minimum(whole, format.peak)


def _views(frame: av.VideoFrame, format: PixelFormat) -> list[np.ndarray]:
    views = [
        np.frombuffer(cast(bytes, plane), format.dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]
    return [views[2], *views[:2], *views[3:]] if format.model == "rgb" else views


def _to_rgb(format: PixelFormat) -> np.ndarray:
    """The affine 4×4 matrix from stored values to RGB on [0, 1]."""
    unit = 2 ** (format.bits - 8)
    black, span = format.black_and_span
    levels, mixing = np.eye(4), np.eye(4)
    levels[:3, :3] /= span
    levels[:3, 3] = -black / span
    if format.model == "yuv":
        chroma_span = format.peak if format.full_range else 224 * unit
        levels[1, 1] = levels[2, 2] = 1 / chroma_span
        levels[1:3, 3] = -128 * unit / chroma_span
        red, blue = _LUMA_WEIGHTS.get(format.matrix, (0.299, 0.114))
        green = 1 - red - blue
        mixing[:3, :3] = [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    return mixing @ levels
