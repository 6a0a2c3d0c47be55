"""report.html: one file, with its pictures and videos inside it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Literal

import jinja2

from slowframe.reporting.text import Rows, cell, columns_of

REPORT_FILE = "report.html"
_MOST_ROWS = 500


@dataclass(frozen=True)
class Item:
    kind: Literal["picture", "video", "table"]
    key: str
    """Its name in W&B."""
    title: str
    caption: str = ""
    path: Path = Path()
    rows: Rows = ()
    rate_fps: float = 0
    wide: bool = False


@dataclass
class Page:
    folder: Path
    title: str
    lines: list[str] = field(default_factory=list)
    """What the run made, in a few sentences. They are printed as well."""
    items: list[Item] = field(default_factory=list)

    def media_path(self, key: str, suffix: str) -> Path:
        (self.folder / "media").mkdir(exist_ok=True)
        return self.folder / "media" / (key.replace("/", "_") + suffix)

    def picture(
        self, key: str, title: str, png: bytes, caption: str = "", wide: bool = False
    ) -> None:
        path = self.media_path(key, ".png")
        path.write_bytes(png)
        self.items.append(Item("picture", key, title, caption, path, wide=wide))

    def video(self, key: str, title: str, path: Path, rate_fps: float, caption: str = "") -> None:
        self.items.append(Item("video", key, title, caption, path, rate_fps=rate_fps, wide=True))

    def table(self, key: str, title: str, rows: Rows, caption: str = "") -> None:
        self.items.append(Item("table", key, title, caption, rows=rows, wide=True))

    def write(
        self, notes: Sequence[str], timings_s: Mapping[str, float], error: str | None
    ) -> None:
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters |= {"cell": cell, "columns": columns_of, "inline": _inline}
        layout = resources.files("slowframe.reporting").joinpath("layout.html").read_text("utf-8")
        html = environment.from_string(layout).render(
            page=self, notes=notes, timings_s=timings_s, error=error, most_rows=_MOST_ROWS
        )
        (self.folder / REPORT_FILE).write_text(html, "utf-8")


def _inline(path: Path) -> str:
    kind = {".png": "image/png", ".mp4": "video/mp4"}[path.suffix]
    return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}"
