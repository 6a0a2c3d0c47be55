from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import slowframe_builtin
from slowframe import BadInput
from slowframe.cli import main
from slowframe.registry import ENTRY_POINT_GROUP, Entry, Plugin, Registry


def discovered(*targets):
    return Registry.discover(EntryPoint("x", target, ENTRY_POINT_GROUP) for target in targets)


def test_plugins_lists_each_entry_with_its_package(capsys):
    assert main.run_command(["plugins"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    for entry in slowframe_builtin.plugin.entries:
        assert [entry.kind, entry.name, "slowframe"] in rows


def test_a_broken_plugin_is_reported_and_stops_no_other(monkeypatch, capsys):
    found = discovered("absent_module:plugin", "json:dumps", "slowframe_builtin:plugin")
    found.add(Plugin([Entry("loss", "ghost", "absent_module:Loss")]), "ghostly")
    monkeypatch.setattr(main, "registry", lambda: found)
    assert main.run_command(["plugins"]) == 0
    out, err = capsys.readouterr()
    assert "guided" in out and len(err.splitlines()) == 3 and "absent_module" in err
    with pytest.raises(BadInput, match="cannot be loaded"):
        found.load("loss", "ghost")


def test_a_duplicate_name_is_an_error(monkeypatch):
    found = discovered("slowframe_builtin:plugin")
    found.add(Plugin([Entry("loss", "huber", "json:dumps")]), "rival")
    with pytest.raises(BadInput, match=r"duplicate.*slowframe_builtin and rival"):
        found.load("loss", "huber")
    monkeypatch.setattr(main, "registry", lambda: found)
    assert main.run_command(["plugins"]) == 2


def test_a_folder_of_activation_options_is_reported(monkeypatch):
    Path("mine/activation").mkdir(parents=True)
    Path("mine/__init__.py").touch()
    monkeypatch.syspath_prepend(".")
    with pytest.raises(ValueError, match="no YAML"):
        Registry().add(Plugin([], "mine"), "mine")
