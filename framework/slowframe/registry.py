"""Registries of swappable parts, filled from the `slowframe.plugins` entry points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from slowframe.errors import BadInput, PluginFailed

ENTRY_POINT_GROUP = "slowframe.plugins"
KINDS = (
    "method",
    "encoder",
    "decoder",
    "activation",
    "loss",
    "optimizer",
    "schedule",
    "flow",
    "recipe",
    "period",
    "persistence",
    "vote",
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
    owners: dict[str, str] = field(default_factory=dict)
    """The installed package that each plugin's top-level module belongs to."""

    @classmethod
    def discover(cls, points: Iterable[EntryPoint]) -> "Registry":
        registry = cls()
        for point in points:
            package = point.dist.name if point.dist else point.module
            try:
                registry.add(point.load(), package)
                registry.owners[point.module.partition(".")[0]] = package
            except (Exception, SystemExit) as error:
                registry.problems.append(f"The plugin {package} is broken: {error!r}.")
        return registry

    def add(self, plugin: Plugin, package: str) -> None:
        if not isinstance(plugin, Plugin) or not all(isinstance(e, Entry) for e in plugin.entries):
            raise TypeError("its entry point must name a slowframe.registry.Plugin of entries")
        if plugin.config_package:
            if resources.files(plugin.config_package).joinpath("activation").is_dir():
                # Hydra would take the key activation= for that group, whoever registered the name.
                raise ValueError("an activation has no YAML, so remove the folder conf/activation")
            self.config_packages.append(plugin.config_package)
        self.entries += [(entry, package) for entry in plugin.entries]

    def names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(entry.name for entry, _ in self.entries if entry.kind == kind))

    def find(self, kind: str, name: str) -> Entry:
        """The entry of that name, in any case."""
        wanted = kind, name.lower()
        found = [(e, package) for e, package in self.entries if (e.kind, e.name.lower()) == wanted]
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
        entry = self.find(kind, name)
        try:
            return resolve_name(entry.target)
        except Exception as error:
            raise BadInput(
                f"The {kind} {entry.name!r} of {dict(self.entries)[entry]} cannot be loaded "
                f"({error}); mend that package or use another."
            ) from error

    def owner_of(self, module: str, attribute: str = "") -> str | None:
        """Whose code a module's attribute is, in words, or None if it is no plugin's."""
        within = [pair for pair in self.entries if pair[0].target.startswith(f"{module}:")]
        named = [pair for pair in within if pair[0].target == f"{module}:{attribute}"] or within
        if len(named) == 1:
            ((entry, package),) = named
            return f"The {entry.kind} {entry.name!r} of the plugin {package}"
        owner = named[0][1] if named else self.owners.get(module.partition(".")[0])
        return owner and f"The plugin {owner}"


@cache
def registry() -> Registry:
    """The registry of this environment."""
    return Registry.discover(entry_points(group=ENTRY_POINT_GROUP))


def broken_contract(part: object, rule: str) -> PluginFailed:
    """The error for a part that returned something else than its kind must."""
    maker = part if hasattr(part, "__qualname__") else type(part)
    owner = registry().owner_of(maker.__module__, maker.__name__)  # type: ignore[attr-defined]
    return PluginFailed(f"{owner or repr(maker)} broke its contract: {rule}.")
