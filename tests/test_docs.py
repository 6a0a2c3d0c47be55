"""The manual's commands and code run, at toy size."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from media import pan, write_video
from slowframe.evaluation.scenes import Scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    if page.suffix == ".txt":
        lines = page.read_text("utf-8").partition("Examples:")[2].splitlines()
    else:
        lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    split = [
        shlex.split(line, comments=True) for line in lines if line.strip().startswith("slowframe ")
    ]
    return [words[1:] for words in split]


def shrunk(words):
    line = " ".join(words)
    toy = ["metrics=[psnr]", "frames=4", "scene.height=32", f"steps={int('save_fit' in line)}"]
    if "deeplle" in line or "table2" in line:
        toy += ["encoder.widths=[2,2,2,2]", "decoder.widths=[2,2,2,2]", "region=null"]
    return words if words[0] == "plugins" else [*words, *toy]


@pytest.fixture
def footage():
    write_video("clip.mp4", pan(8), rate=2)
    fan = Scene("fan", frames=20, cycles=3.1, height=48)
    write_video("fan.mp4", np.stack([fan.frame(index) for index in range(20)]))


@pytest.mark.parametrize(
    "page",
    [page for page in (*PAGES, ROOT / "framework/slowframe/cli/help.txt") if commands(page)],
    ids=lambda page: page.name,
)
def test_commands(command, footage, page):
    for words in commands(page):
        assert command(*shrunk(words)).out


def test_python(footage):
    (code,) = blocks(ROOT / "docs/python.md", "python")
    exec(code, {})
    assert Path("smooth.mp4").exists()


def test_the_plugin_guide_shows_the_tested_example():
    files = [
        p for p in (ROOT / "plugins/example").rglob("*") if p.suffix in (".py", ".yaml", ".toml")
    ]
    shown = blocks(ROOT / "docs/plugins.md", "(?:python|yaml|toml)")
    assert len(shown) == 5
    for code in shown:
        assert any(code in file.read_text("utf-8") for file in files)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower()
