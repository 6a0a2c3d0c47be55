"""Picture files as frames."""

import re
from collections import Counter
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from slowframe.errors import BadInput
from slowframe.limits import check_size
from slowframe.video.container import VIDEO_SUFFIX
from slowframe.video.ordering import in_order
from slowframe.video.stacks import TIFF_SUFFIXES, TiffStack, naming_failures, upright

PICTURE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".webp",
    ".pgm",
    ".ppm",
    ".pnm",
    *TIFF_SUFFIXES,
)
_UNREAD = re.compile(r"\.(dpx|exr|dng|cr[23]|nef|arw|heic|avif|jp2|jxl|tga|dcm|fits?|gif)")


def list_pictures(folder: Path) -> list[Path]:
    """A folder's pictures in order, less hidden files and all that is no picture."""
    files = [path for path in folder.iterdir() if path.name[0] != "." and not path.is_dir()]
    pictures = [path for path in files if path.suffix.lower() in PICTURE_SUFFIXES]
    others = Counter(
        path.suffix.lower() for path in files if path.suffix.lower() not in PICTURE_SUFFIXES
    )
    for suffix, count in others.most_common():
        if count > len(pictures) and VIDEO_SUFFIX.fullmatch(suffix):
            raise BadInput(f"'{folder}' holds videos; to convert each of them, add into=FOLDER.")
        if count > len(pictures) and (_UNREAD.fullmatch(suffix) or not pictures):
            raise BadInput(
                f"'{folder}' holds {suffix or 'nameless'} files, which slowframe does not read as "
                "frames; give a folder of PNG, TIFF or JPEG pictures."
            )
    return in_order(pictures)


def read_picture(path: Path) -> np.ndarray:
    """Upright pixels in 8 or 16 bits, shaped as `Frame.from_array` takes them."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        stack = TiffStack(path, alone=True)
        if len(stack) > 1:
            raise BadInput(f"'{path}' is a stack of pictures itself; give it as the input.")
        return stack.read(0)
    formats = ["PNG", "JPEG", "BMP", "WEBP", "PPM"]
    with naming_failures(path), Image.open(path, formats=formats) as image:
        check_size(*image.size)
        if image.format == "PNG":  # Pillow would cut these two from 16 bits to 8
            pixels = imagecodecs.png_decode(path.read_bytes())
        elif image.format == "PPM":
            pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels[:]
        else:
            pixels = np.asarray(image if image.mode in ("L", "RGBA") else image.convert("RGB"))
        # Asking a PNG without them for its tags would decode it a second time.
        tagged = image.format != "PNG" or "exif" in image.info
        return upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1) if tagged else 1)


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))
