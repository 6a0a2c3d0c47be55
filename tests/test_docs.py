"""The manual's commands and code run, at toy size."""

import ast
import re
import shlex
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from media import pan, write_video
from slowframe.video.scenes import Scene

ROOT = Path(__file__).parents[1]
GUIDE = ROOT / "docs/plugins.md"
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
    toy += ["fill=none"] * (words[0] == "template")
    if ("deeplle" in line or "table2" in line) and "deeplle_motion" not in line:
        toy += ["encoder.widths=[2,2,2,2]", "decoder.widths=[2,2,2,2]", "region=null"]
    if "metrics=" in line:
        del toy[0]
    return words if words[0] == "plugins" else [*words, *toy]


@pytest.fixture
def footage():
    write_video("clip.mp4", pan(8), rate=2)
    fan = Scene("fan", frames=32, cycles=4.9, height=48)
    write_video("fan.mp4", np.stack([fan.frame(index) for index in range(32)]))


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
    shown = blocks(GUIDE, "(?:python|yaml|toml)")
    assert len(shown) == 8
    for code in shown:
        assert any(code in file.read_text("utf-8") for file in files)


def test_plugins_import_only_what_the_guide_lists_and_all_of_that_exists():
    rows = re.findall(r"^\| `(slowframe[\w.]*)` \| (.*?) \|", GUIDE.read_text("utf-8"), re.M)
    listed = {(module, name) for module, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert all(hasattr(import_module(module), name) for module, name in listed)
    trees = [ast.parse(path.read_text("utf-8")) for path in (ROOT / "plugins").rglob("*.py")]
    imported = {
        (getattr(node, "module", alias.name), alias.name)
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    ours = {pair for pair in imported if pair[0].partition(".")[0] == "slowframe"}
    assert ours and not ours - listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower()
