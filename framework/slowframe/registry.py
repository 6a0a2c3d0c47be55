"""Registries of swappable parts, filled from the `slowframe.plugins` entry points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from slowframe.errors import BadInput

ENTRY_POINT_GROUP = "slowframe.plugins"
KINDS = (
    "method",
    "encoder",
    "decoder",
    "loss",
    "schedule",
    "flow",
    "period",
    "persistence",
    "metric",
)


@dataclass(frozen=True)
class Entry:
    """One part. `target` is a `module:attribute` string, imported only when the part is used."""

    kind: str
    name: str
    target: str

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"{self.kind!r} is not one of the kinds {', '.join(KINDS)}")


@dataclass(frozen=True)
class Plugin:
    """What an entry point names: entries, and the package that holds their YAML options."""

    entries: Sequence[Entry]
    config_package: str | None = None


@dataclass
class Registry:
    """Every installed entry with its package, and what went wrong while finding them."""

    entries: list[tuple[Entry, str]] = field(default_factory=list)
    config_packages: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @classmethod
    def discover(cls, points: Iterable[EntryPoint]) -> "Registry":
        registry = cls()
        for point in points:
            package = point.dist.name if point.dist else point.module
            try:
                registry.add(point.load(), package)
            except (Exception, SystemExit) as error:
                registry.problems.append(f"The plugin {package} is broken: {error!r}.")
        return registry

    def add(self, plugin: Plugin, package: str) -> None:
        if not isinstance(plugin, Plugin) or not all(isinstance(e, Entry) for e in plugin.entries):
            raise TypeError("its entry point must name a slowframe.registry.Plugin of entries")
        if plugin.config_package:
            resolve_name(plugin.config_package)
            self.config_packages.append(plugin.config_package)
        self.entries += [(entry, package) for entry in plugin.entries]

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry, _ in self.entries if entry.kind == kind})

    def find(self, kind: str, name: str) -> Entry:
        found = [(e, package) for e, package in self.entries if (e.kind, e.name) == (kind, name)]
        if not found:
            choices = ", ".join(self.names(kind))
            raise BadInput(f"There is no {kind} named {name!r}; choose from {choices}.")
        if len(found) > 1:
            packages = " and ".join(package for _, package in found)
            raise BadInput(
                f"The {kind} {name!r} is a duplicate, registered by {packages}; "
                "uninstall or rename one."
            )
        return found[0][0]

    def load(self, kind: str, name: str) -> Any:
        target = self.find(kind, name).target
        try:
            return resolve_name(target)
        except Exception as error:
            raise BadInput(
                f"The {kind} {name!r} cannot be loaded ({error}); mend its package or use another."
            ) from error


@cache
def registry() -> Registry:
    """The registry of this environment."""
    return Registry.discover(entry_points(group=ENTRY_POINT_GROUP))
