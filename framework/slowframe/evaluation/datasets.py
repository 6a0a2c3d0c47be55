"""Data sets of short sequences in the layouts that interpolation papers use, and motion masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted

from slowframe.errors import BadInput
from slowframe.video.frame import Frame
from slowframe.video.stills import read_picture

_UCF101 = ("frame_00.png", "frame_01_gt.png", "frame_02.png")
_VIMEO_LISTS = {"tri_testlist.txt": 3, "sep_testlist.txt": 7}
_MASK_FILE = "motion_mask.png"


@dataclass(frozen=True)
class Sequence:
    name: str
    files: tuple[Path, ...]


def find_sequences(root: Path) -> tuple[str, list[Sequence]] | None:
    """The layout's name and its sequences, or None if `root` is no data set."""
    for layout, finder in (("UCF101", _ucf101), ("Middlebury", _middlebury), ("Vimeo-90K", _vimeo)):
        if root.is_dir() and (sequences := finder(root)):
            for file in (file for sequence in sequences for file in sequence.files):
                if not file.is_file():
                    raise BadInput(f"The {layout} data set lacks '{file}'; restore that file.")
            return layout, sequences
    return None


def _ucf101(root: Path) -> list[Sequence]:
    first, truth, _ = _UCF101
    found = {path.parent for path in (*root.glob(truth), *root.glob(f"*/{truth}"))}
    if found:  # a sequence that lacks its truth is listed too, so that it is reported
        found |= {path.parent for path in root.glob(f"*/{first}")}
    return [Sequence(f.name, tuple(f / name for name in _UCF101)) for f in natsorted(found)]


def _middlebury(root: Path) -> list[Sequence]:
    sequences = []
    for truth in natsorted(
        [*root.glob("other-gt-interp/*/frame10i11.png"), *root.glob("*/frame10i11.png")]
    ):
        name = truth.parent.name
        data = root / "other-data" / name if truth.parent.parent != root else truth.parent
        sequences.append(Sequence(name, (data / "frame10.png", truth, data / "frame11.png")))
    return sequences


def _vimeo(root: Path) -> list[Sequence]:
    base = next((root / name for name in ("sequences", "target") if (root / name).is_dir()), root)
    listed = next((root / name for name in _VIMEO_LISTS if (root / name).is_file()), None)
    if listed:
        try:
            names = listed.read_text("utf-8-sig").replace("\\", "/").split()
        except UnicodeDecodeError as error:
            raise BadInput(f"'{listed}' is not UTF-8 text; save it as UTF-8.") from error
        if not names:
            raise BadInput(f"'{listed}' names no sequence; list one on each line.")
        length = _VIMEO_LISTS[listed.name]
    else:
        names = natsorted(
            path.parent.relative_to(base).as_posix() for path in base.glob("*/*/im1.png")
        )
        length = 7 if names and (base / names[0] / "im7.png").exists() else 3
    numbers = range(1, length + 1)
    return [Sequence(name, tuple(base / name / f"im{i}.png" for i in numbers)) for name in names]


def find_mask(
    masks: Path | None, name: str, beside: Path | None, size: tuple[int, int]
) -> np.ndarray | None:
    """Where to score: the bright pixels of one picture, of a folder's, or of the sequence's own."""
    if masks is None:
        path = beside / _MASK_FILE if beside else None
        if path is None or not path.is_file():
            return None
    else:
        places = (masks, masks / name / _MASK_FILE, masks / f"{name}.png")
        if (path := next((place for place in places if place.is_file()), None)) is None:
            raise BadInput(f"There is no mask for '{name}'; put one at '{places[1]}'.")
    picture = Frame.from_array(read_picture(path))
    if picture.size != size:
        raise BadInput(f"The mask '{path}' is not {size[0]}x{size[1]} like its frames; resize it.")
    level = picture.rgb().max(axis=2)
    return level > level.max() / 2
