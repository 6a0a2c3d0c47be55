"""Fitted weights on disk: a folder with `fit.json` and one `.npz` of plain arrays for each fit."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slowframe.errors import BadInput

FORMAT_VERSION = 1
MANIFEST = "fit.json"
Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class FitStore:
    """Where a method keeps its fits. With no folder, nothing is kept.

    `saved` is a fit that the user gave: a name that it lacks is an error, never a new fit.
    """

    folder: Path | None = None
    saved: Path | None = None

    def load(self, name: str) -> Weights | None:
        folder = self.saved or self.folder
        if folder is None or not (path := folder / f"{name}.npz").exists():
            if self.saved:
                raise BadInput(
                    f"The saved fit '{self.saved}' was not made from these frames; "
                    "give the input and stretch that it was fitted to, or leave load_fit= out."
                )
            return None
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise BadInput(f"'{path}' is damaged or holds more than weights; fit again.") from error

    def save(self, name: str, weights: Weights) -> None:
        if self.folder is not None:
            self.folder.mkdir(exist_ok=True)
            unfinished = self.folder / "unfinished.npz"
            np.savez(unfinished, **weights)  # type: ignore[arg-type, unused-ignore]
            unfinished.replace(self.folder / f"{name}.npz")


def write_manifest(folder: Path, method: Mapping[str, Any]) -> None:
    """Record the settings that rebuild the networks."""
    manifest = {"format_version": FORMAT_VERSION, "method": method}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The method settings of a saved fit."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version, method = int(manifest["format_version"]), dict(manifest["method"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(
            f"'{folder}' is not a saved fit; give a folder made by save_fit=."
        ) from error
    if version > FORMAT_VERSION:
        raise BadInput(f"The fit '{folder}' is from a newer slowframe; upgrade to load it.")
    return method
