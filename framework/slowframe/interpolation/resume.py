"""The key under which a stopped run's work is found again."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any


def work_key(files: Iterable[Path], settings: Mapping[str, Any]) -> str:
    """A digest of the files' content, the settings and our version."""
    digest = hashlib.sha256(json.dumps([version("slowframe"), settings], default=str).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]
