"""TIFF stacks, read by their axes, and written with their frame interval and pixel size."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from math import isfinite, prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from slowframe.errors import BadInput, SlowframeError
from slowframe.limits import check_size
from slowframe.video.carried import Carried

TIFF_SUFFIXES = (".tif", ".tiff")
_TIME_AXES = "TIQ"  # the last two are tifffile's names for pages that are not described
_AXIS_NAMES = {"C": "channels", "Z": "slices"}
_SECONDS = {
    "s": 1,
    "sec": 1,
    "ms": 1e-3,
    "msec": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60,
    "h": 3600,
}
_MICRONS = {"um": 1, "micron": 1, "microns": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
_MOST_PLAIN_BYTES = 4e9


class TiffStack:
    """A TIFF file's pictures in time. With `alone`, any OME set that it belongs to is ignored."""

    def __init__(self, path: Path, alone: bool = False) -> None:
        self._path = path
        with naming_failures(path):
            self._file = file = tifffile.TiffFile(path, is_ome=False if alone else None)
            try:
                self._series = series = file.series[0]
                self._pages = series.pages
                described = series.kind in ("ome", "imagej")
                if not described and not set(series.axes) - set("YXS"):  # each page is a series
                    self._pages = [page for page in file.pages if not page.is_reduced]
                self._first, self._count = series.keyframe, len(self._pages)
                check_size(self._first.imagewidth, self._first.imagelength)
                if series.is_truncated:  # ImageJ's large stacks have one directory
                    self._count = series.size // self._first.size
                self.carried = _calibration(file)
                self._check_axes(others=len(file.series) - 1 if described else 0)
            finally:
                file.close()

    def _check_axes(self, others: int) -> None:
        for axis, length in zip(self._series.axes, self._series.shape):
            if length > 1 and axis not in f"YXS{_TIME_AXES}":
                name = _AXIS_NAMES.get(axis, f"values along {axis}")
                raise BadInput(
                    f"'{self._path}' has {length} {name}, which are not time; save just one of "
                    "them, or if they are time, make them frames in ImageJ's Image > Properties."
                )
        stacked = [n for axis, n in zip(self._series.axes, self._series.shape) if axis not in "YXS"]
        if others or sum(n > 1 for n in stacked) > 1 or prod(stacked) > self._count:
            raise BadInput(
                f"'{self._path}' holds several series, positions or channels, not one picture for "
                "each time; save just one of them."
            )

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return TiffStack, (self._path,)

    def __len__(self) -> int:
        return self._count

    def read(self, index: int) -> np.ndarray:
        first = self._first
        with naming_failures(self._path, f" at page {index + 1}"):
            pixels = self._stored(index)
        if first.photometric == tifffile.PHOTOMETRIC.PALETTE:
            # A microscope's false colours are only a way to show its values.
            plain = self._series.kind == "imagej"
            pixels = pixels if plain else (first.colormap.T >> 8).astype(np.uint8)[pixels]
        if pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        if pixels.dtype not in (np.uint8, np.uint16) or first.photometric not in (0, 1, 2, 3, 6):
            raise BadInput(
                f"'{self._path}' holds {pixels.dtype} {first.photometric.name} samples, which "
                "slowframe does not read; save it as unsigned 8-bit or 16-bit grey or RGB."
            )
        if first.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = ~pixels
        pixels = np.moveaxis(pixels, 0, -1) if first.axes == "SYX" else pixels
        return upright(pixels, first.tags.valueof("Orientation", 1))

    def _stored(self, index: int) -> np.ndarray:
        handle, first = self._file.filehandle, self._first
        handle.open()
        try:
            if not self._series.is_truncated:
                return self._pages[index].asarray()
            handle.seek(self._series.dataoffset + index * first.nbytes)
            stored = self._file.byteorder + first.dtype.char
            return handle.read_array(stored, first.size).reshape(first.shape)
        finally:
            handle.close()


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn a picture by its Orientation tag, which TIFF and Exif share."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    step_y = -1 if orientation in (3, 4, 7, 8) else 1
    step_x = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::step_y, ::step_x]


def _calibration(file: tifffile.TiffFile) -> Carried:
    interval_s = None
    sizes: list[float | None] = [None, None]
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        assert pixels is not None
        interval_s = _in_units(pixels.attrib, "TimeIncrement", _SECONDS, "s")
        planes = [_in_units(p.attrib, "DeltaT", _SECONDS, "s") for p in pixels.findall("{*}Plane")]
        if not interval_s and len(times_s := [time_s for time_s in planes if time_s]) > 1:
            interval_s = abs(float(np.median(np.diff(times_s))))
        sizes = [_in_units(pixels.attrib, f"PhysicalSize{axis}", _MICRONS, "um") for axis in "XY"]
    elif tags := file.imagej_metadata:
        interval_s = _in_units(tags, "finterval", _SECONDS, tags.get("tunit", "s"))
        if not interval_s and (rate := _in_units(tags, "fps", _SECONDS, "s")):
            interval_s = 1 / rate
        sides = [{"side": 1 / (dots or np.inf)} for dots in file.pages.first.resolution]
        sizes = [_in_units(side, "side", _MICRONS, tags.get("unit", "")) for side in sides]
    across, down = sizes
    return Carried(
        pixel_size_um=(across, down or across) if across else None,
        interval_s=Fraction(f"{interval_s:.9g}") if interval_s else None,
        ome=file.is_ome,
    )


def _in_units(
    values: Mapping[str, Any], key: str, units: Mapping[str, float], unit: str
) -> float | None:
    """A positive value, in the unit whose factor is 1. None if it or its unit is unknown."""
    unit = str(values.get(f"{key}Unit", unit))
    for micro in ("µ", "μ", "\\u00B5"):
        unit = unit.replace(micro, "u")
    try:
        value = float(values[key]) * units[unit]
    except (KeyError, ValueError):
        return None
    return value if isfinite(value) and value > 0 else None


def write_stack(path: Path, pictures: Iterator[np.ndarray], count: int, carried: Carried) -> None:
    """As an ImageJ stack; as OME-TIFF if the input was one, or ImageJ's format cannot hold it."""
    first = next(pictures)
    large, grey = first.nbytes * count > _MOST_PLAIN_BYTES, first.ndim == 2
    ome = carried.ome or large or not (grey or first[0, 0].nbytes == 3)
    metadata: dict[str, Any] = {"axes": "TYX" if grey else "TYXS"}
    if carried.interval_s:
        metadata["TimeIncrement" if ome else "finterval"] = float(carried.interval_s)
    if size := carried.pixel_size_um:
        metadata |= dict(zip(("PhysicalSizeX", "PhysicalSizeY"), size)) if ome else {"unit": "um"}
    with tifffile.TiffWriter(path, bigtiff=large, ome=ome, imagej=not ome) as tiff:
        tiff.write(
            chain([first], pictures),
            shape=(count, *first.shape),
            dtype=first.dtype,
            photometric="minisblack" if grey else "rgb",
            resolution=(1 / size[0], 1 / size[1]) if size and not ome else None,
            metadata=metadata,
        )


@contextmanager
def naming_failures(path: Path, where: str = "") -> Iterator[None]:
    """Name the file in any decoder's complaint. tifffile only logs a broken chain of pages."""

    def refuse_errors(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise OSError(record.getMessage())
        return False

    tifffile.logger().addFilter(refuse_errors)
    try:
        yield
    except SlowframeError:
        raise
    except Exception as error:
        raise BadInput(
            f"'{path}' cannot be read{where}: it is truncated, or in another format than its name "
            "says; replace or remove it."
        ) from error
    finally:
        tifffile.logger().removeFilter(refuse_errors)
