"""One run of each kind, as the browser and W&B get it."""

import json
import os
import re
import shutil
import socket
import tempfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from logs import logged, records
from media import pan, write_folder
from slowframe.cli.main import run_command
from slowframe.reporting.dashboards import workspaces

pytestmark = pytest.mark.xdist_group("reports")
HOSTILE = "<img src=x onerror=alert(1)>{{7*7}}"
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    cut = write_folder(root / HOSTILE, np.concatenate([pan(10), pan(4, seed=5)]))
    short = write_folder(root / "short", pan(5))
    small = ["scene.height=48", "scene.frames=60", "scene.cycles=8.2", "frames=12", "method=flow"]
    sweep = ["--multirun", "activation=relu,elu", "dropout=0,0.5", "metrics=[psnr]"]
    jobs = {
        "interpolate": ["interpolate", cut, "steps=4"],
        "template": ["template", "synthetic:fan", *small],
        "refusal": ["template", cut, "logger=none"],
        "evaluate": ["evaluate", short, "steps=4", "watch_every=2"],
        "sweep": ["evaluate", short, "steps=2", *sweep],
    }
    for name, words in jobs.items():
        folders = [f"hydra.{mode}.dir={root / name}" for mode in ("run", "sweep")]
        assert run_command([*map(str, words), *folders]) == (3 if name == "refusal" else 0)
    return root


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize(
    ("name", "headings"),
    [
        ("interpolate", ["Source and result", "The fit", "Held-out score", "Cuts"]),
        (
            "template",
            ["One cycle", "Persistence diagram (H1)", "Space-time slices", "Rival periods"],
        ),
        ("refusal", ["Self-similarity"]),
        ("evaluate", ["Mean scores", "Worst frames"]),
        ("sweep", ["Jobs", "Difference in psnr from the first set-up"]),
    ],
)
def test_report_in_a_browser(runs, browser, name, headings):
    page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))
    address = (runs / name / "report.html").as_uri()
    page.on("request", lambda r: r.url == address or r.url.startswith("data:") or trouble.append(r))
    page.goto(address)
    assert set(headings) <= set(page.locator("h2").all_inner_texts())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (HOSTILE in page.inner_text("h1")) == (name in ("interpolate", "refusal"))
    if name in ("interpolate", "template"):
        page.locator("video").scroll_into_view_if_needed()
        page.wait_for_function("() => document.querySelector('video').currentTime > 0")
        page.locator("input").fill("5")
        for button, number in (("next", 7), ("back", 6), ("back", 5)):
            page.click(f"button.{button}")
            expect(page.locator("output")).to_contain_text(f"frame {number} of")
        page.click("button.play")
        expect(page.locator("button.play")).to_have_text("Pause")
    assert trouble == []


def panel_keys(panel):
    named = [getattr(panel, field, None) for field in ("x", "groupby", "table_name")]
    named += [key for field in ("y", "metrics", "media_keys") for key in getattr(panel, field, [])]
    named += [column.metric for column in getattr(panel, "columns", [])]
    return {getattr(key, "name", key) for key in named if key}


def test_every_panel_shows_something_that_is_logged(runs):
    jobs = {
        "fitting": ["interpolate", "evaluate"],
        "ablation": ["evaluate"],
        "templates": ["template"],
    }
    for space, (name, kinds) in zip(workspaces("entity", "project"), jobs.items(), strict=True):
        known = {key for kind in kinds for part in logged(runs / kind)[1:] for key in part}
        assert name in space.name
        for panel in (panel for section in space.sections for panel in section.panels):
            assert set() < panel_keys(panel) <= known


def test_every_logged_name_is_documented(runs):
    documented = set(re.findall(r"`([\w/]+)`", (ROOT / "docs/wandb.md").read_text()))
    names = {
        key for kind in ("interpolate", "template", "evaluate") for key in logged(runs / kind)[2]
    }
    families = ("_", "time/", "metrics/", "baseline/", "frame/", "fit/loss_")
    assert {name for name in names if not name.startswith(families)} <= documented


def test_one_job_is_one_run_grouped_by_sweep(runs):
    jobs = [logged(runs / "sweep" / str(job)) for job in range(4)]
    assert (
        len(list((runs / "sweep").rglob("*.wandb"))) == len({run.run_id for run, _, _ in jobs}) == 4
    )
    assert len({run.run_group for run, _, _ in jobs} - {""}) == 1
    _, config, values = jobs[3]
    assert (config["activation"], config["dropout"], config["method"]) == ("elu", 0.5, "guided")
    result = json.loads((runs / "sweep/3/result.json").read_bytes())
    assert float(values["metrics/psnr"]) == result["metrics"]["psnr"]


@pytest.mark.parametrize("kind", ["interpolate", "template", "evaluate"])
def test_an_offline_run_stands_alone_and_holds_nothing_of_the_machine(runs, kind):
    (folder,) = (runs / kind / "wandb").glob("offline-run-*")
    paths = list(folder.rglob("*"))
    assert not any(path.is_symlink() for path in paths)
    stored = b"".join(path.read_bytes() for path in paths if path.is_file())
    for private in (
        tempfile.gettempdir() + "/",
        ROOT,
        f"{Path.home()}/.",
        f'"{socket.gethostname()}"',
    ):
        assert os.fsencode(private) not in stored
    found = list(records(next(folder.glob("*.wandb"))))
    assert not any(record.HasField("artifact") for record in found)
    named = [file.path for record in found for file in record.files.files]
    assert any(name.endswith(".table.json") for name in named)
    assert all((folder / "files" / name).is_file() for name in named if name.startswith("media"))


def test_dashboards_command(monkeypatch, capsys):
    saved = []
    space = type(workspaces("a", "b")[0])
    monkeypatch.setattr(space, "save", lambda self: saved.append(self._to_model()) or self)
    monkeypatch.setattr(space, "url", property(lambda self: f"{self.entity}/{self.project}"))
    assert run_command(["dashboards", "team/films"]) == 0
    assert len(saved) == capsys.readouterr().out.count("team/films") == 3
    assert run_command(["dashboards"]) == 2
