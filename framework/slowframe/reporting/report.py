"""A result as people and programs get it: fields, figures, sentences, tables and pictures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from slowframe.reporting.text import Rows


@dataclass(frozen=True)
class Item:
    kind: Literal["picture", "video", "table"]
    key: str
    """Its name in the logger."""
    title: str
    caption: str = ""
    path: Path = Path()
    rows: Rows = ()
    rate_fps: float = 0
    wide: bool = False
    full_size: bool = False
    """Whether a picture is shown pixel for pixel where there is room, and never enlarged."""


@dataclass(frozen=True)
class Spreadsheet:
    name: str
    rows: Iterable[Mapping[str, Any]]
    columns: tuple[str, ...] = ()
    """For a table that may have no rows, or too many to hold at once."""


@dataclass
class Report:
    folder: Path
    title: str
    fields: dict[str, Any] = field(default_factory=dict)
    """The job's own part of result.json."""
    figures: dict[str, float] = field(default_factory=dict)
    """The numbers by which runs compare, under their names in the logger."""
    merit: float | None = None
    """The figure that an optimising sweeper seeks, signed so that higher is better."""
    headline: Rows = ()
    """A table that is printed."""
    lines: list[str] = field(default_factory=list)
    """What the run made, in a few sentences. They are printed as well."""
    items: list[Item] = field(default_factory=list)
    spreadsheets: list[Spreadsheet] = field(default_factory=list)
    headings: dict[int, str] = field(default_factory=dict)
    """By the number of the item that follows each."""

    def heading(self, title: str) -> None:
        self.headings[len(self.items)] = title

    def media_path(self, key: str, suffix: str) -> Path:
        (self.folder / "media").mkdir(exist_ok=True)
        return self.folder / "media" / (key.replace("/", "_") + suffix)

    def picture(
        self,
        key: str,
        title: str,
        png: bytes,
        caption: str = "",
        *,
        wide: bool = False,
        full_size: bool = False,
    ) -> Path:
        path = self.media_path(key, ".png")
        path.write_bytes(png)
        self.items.append(
            Item("picture", key, title, caption, path, wide=wide, full_size=full_size)
        )
        return path

    def video(self, key: str, title: str, path: Path, rate_fps: float, caption: str = "") -> None:
        self.items.append(Item("video", key, title, caption, path, rate_fps=rate_fps, wide=True))

    def table(self, key: str, title: str, rows: Rows, caption: str = "") -> None:
        self.items.append(Item("table", key, title, caption, rows=rows, wide=True))


def fields_of(result: object, *without: str) -> dict[str, Any]:
    return {key: value for key, value in vars(result).items() if key not in without}
