"""Fitted weights on disk: a folder with `fit.json` and one `.npz` of plain arrays for each fit.

Version 2 of the format names the optimiser, leaves out the trainer, and names a DeepLLE window by
all of its planes. In version 3, `guided` corrects a prior. A method whose options changed migrates
them in its `migrated`, and a network whose shape changed does so in `ClipModule.migrated`.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from slowframe.errors import BadInput

FORMAT_VERSION = 3
MANIFEST = "fit.json"
Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class SavedFit:
    """A folder made by `save_fit=`."""

    folder: Path
    format_version: int
    method: dict[str, Any]
    """The method's option, which rebuilds the networks."""

    @classmethod
    def read(cls, folder: Path) -> "SavedFit":
        if not (folder / MANIFEST).is_file():
            raise BadInput(f"'{folder}' is not a saved fit; give a folder made by save_fit=.")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version, method = int(manifest["format_version"]), dict(manifest["method"])
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise damaged(folder, repr(error)) from error
        if version > FORMAT_VERSION:
            raise BadInput(f"The fit '{folder}' is from a newer slowframe; upgrade to load it.")
        if version == 1 and isinstance(method.get("fitting"), dict):
            # A saved fit never trains again, so any optimiser completes its settings.
            method["fitting"]["optimizer"] = {"name": "adam"}
        return cls(folder, version, method)

    def files(self) -> list[Path]:
        return [self.folder / MANIFEST, *sorted(self.folder.glob("*.npz"))]


@dataclass(frozen=True)
class FitStore:
    """Where a method keeps its fits. With no folder, nothing is kept.

    `saved` is a fit that the user gave: a name that it lacks is an error, never a new fit.
    """

    folder: Path | None = None
    saved: SavedFit | None = None

    @property
    def format_version(self) -> int:
        """The version by which the fits in this store are named."""
        return self.saved.format_version if self.saved else FORMAT_VERSION

    def load(self, name: str) -> Weights | None:
        folder = self.saved.folder if self.saved else self.folder
        if folder is None or not (path := folder / f"{name}.npz").exists():
            if self.saved:
                raise BadInput(
                    f"The saved fit '{folder}' was not made from these frames; "
                    "give the input and stretch that it was fitted to, or leave load_fit= out."
                )
            return None
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise BadInput(f"'{path}' is damaged or holds more than weights; fit again.") from error

    def save(self, name: str, weights: Weights) -> None:
        if self.folder is not None:
            self.folder.mkdir(exist_ok=True)
            unfinished = self.folder / f"{uuid4().hex}.unfinished"  # shards share the folder
            with unfinished.open("wb") as file:
                np.savez(file, **weights)  # type: ignore[arg-type, unused-ignore]
            unfinished.replace(self.folder / f"{name}.npz")


def write_manifest(folder: Path, method: Mapping[str, Any]) -> None:
    """Record the method's option, less the trainer, which belongs to a machine and not to a fit."""
    kept = dict(method)
    if "fitting" in kept:
        kept["fitting"] = {key: value for key, value in kept["fitting"].items() if key != "trainer"}
    manifest = {"format_version": FORMAT_VERSION, "method": kept}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def damaged(folder: Path, cause: str) -> BadInput:
    return BadInput(
        f"'{folder / MANIFEST}' is damaged, or needs a plugin that is not installed ({cause}); "
        "restore it, or fit again without load_fit=."
    )
