"""Picture files as frames: folders of stills, and multi-page TIFF."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from natsort import natsorted, ns
from PIL import Image, ImageOps

from slowframe.errors import BadInput, SlowframeError
from slowframe.limits import check_size

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".pgm", ".ppm", *TIFF_SUFFIXES)


def list_pictures(folder: Path) -> list[Path]:
    """A folder's pictures in natural order, less hidden files and all that is no picture."""
    pictures = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    return natsorted(sorted(pictures), key=lambda path: path.stem, alg=ns.IGNORECASE)


def read_picture(path: Path) -> np.ndarray:
    """Upright pixels in 8 or 16 bits, shaped as `Frame.from_array` takes them."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        stack = TiffStack(path)
        if len(stack) > 1:
            raise BadInput(f"'{path}' is a stack of pictures itself; give it as the input.")
        return stack.read(0)
    with _reading(path), Image.open(path, formats=["PNG", "JPEG", "BMP", "WEBP", "PPM"]) as image:
        check_size(*image.size)
        if image.format == "PNG":  # Pillow would cut 16-bit colour to 8
            return imagecodecs.png_decode(path.read_bytes())
        upright = ImageOps.exif_transpose(image)
        if upright.mode == "I":
            return np.asarray(upright, np.uint16)
        return np.asarray(upright if upright.mode in ("L", "RGBA") else upright.convert("RGB"))


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))


class TiffStack:
    """The pages of a TIFF file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _reading(path):
            self._file = tifffile.TiffFile(path)
            self._pages = [page.index for page in self._file.pages if not page.is_reduced]
            series = self._file.series[0]
            stacked = [n for n, axis in zip(series.shape, series.axes) if axis not in "YXS"]
            self._file.filehandle.close()
        if sum(n > 1 for n in stacked) > 1 or np.prod(stacked) > len(self._pages):
            raise BadInput(
                f"'{path}' has the axes {series.axes} in {len(self._pages)} pages, not one page "
                "for each time; export one channel and one slice, or a folder of pictures."
            )

    def __len__(self) -> int:
        return len(self._pages)

    def read(self, index: int) -> np.ndarray:
        with _reading(self._path, f" at page {index + 1}"):
            self._file.filehandle.open()
            try:
                page = self._file.pages[self._pages[index]]
                check_size(page.imagewidth, page.imagelength)
                pixels = page.asarray()
                if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
                    pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels]
            finally:
                self._file.filehandle.close()
        if pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        if pixels.dtype not in (np.uint8, np.uint16) or page.photometric not in (0, 1, 2, 3, 6):
            raise BadInput(
                f"'{self._path}' holds {pixels.dtype} {page.photometric.name} samples; "
                "save it as unsigned 8-bit or 16-bit grey or RGB."
            )
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = ~pixels
        return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels


@contextmanager
def _reading(path: Path, where: str = "") -> Iterator[None]:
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
            f"'{path}' is truncated, damaged or no picture{where}; replace or remove it."
        ) from error
    finally:
        tifffile.logger().removeFilter(refuse_errors)
