"""Composing the config: plugins on Hydra's search path, and Hydra's complaints in plain words."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from slowframe.errors import BadInput, first_line
from slowframe.registry import registry

CONFIG_PATH, CONFIG_NAME = "pkg://slowframe.conf", "config"
CONFIG_ERRORS = (HydraException, OmegaConfBaseException)
FILE_ENDING = re.compile(r"(\.(mp4|m4v|mov|mkv|webm|avi|gif|tiff?)|/)$", re.IGNORECASE)


class PluginSearchPath(SearchPathPlugin):
    """Adds every plugin's YAML package."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        present = {element.path for element in search_path.get_path()}
        for package in registry().config_packages:
            if (path := f"pkg://{package}") not in present:
                search_path.append(package, path, anchor=SearchPathQuery(provider="main"))


def config_loader() -> ConfigLoaderImpl:
    """A loader of our own, so a caller's Hydra app is left as it is."""
    search_path = create_config_search_path(CONFIG_PATH)
    PluginSearchPath().manipulate_search_path(search_path)
    return ConfigLoaderImpl(search_path)


def compose(overrides: Sequence[str] = ()) -> DictConfig:
    if isinstance(overrides, str):
        raise BadInput(f"Overrides are a list; write [{overrides!r}].")
    try:
        config = config_loader().load_configuration(
            CONFIG_NAME, list(overrides), RunMode.RUN, from_shell=False
        )
    except CONFIG_ERRORS as error:
        raise explain(error, overrides) from error
    with open_dict(config):
        del config["hydra"]
    return config


def quoted(text: str) -> str:
    """Any text as a Hydra value that stays that text."""
    literal = re.sub(r"(\\*)\$\{", lambda found: 2 * found[1] + r"\${", text)
    return QuotedString("./???" if literal == "???" else literal, Quote.single).with_quotes()


def option_file(group: str, name: str) -> DictConfig | None:
    """The content of one option of a group, if there is such a file."""
    loader, path = config_loader(), f"{group}/{name}"
    found = loader.repository.load_config(path) if loader.repository.config_exists(path) else None
    return cast(DictConfig, found.config) if found else None


def explain(error: Exception, overrides: Sequence[str]) -> BadInput:
    """One sentence for an error of Hydra's."""
    text = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return BadInput(
            f"There is no {group} named {name!r}; choose from {', '.join(error.options)}."
        )
    if isinstance(error, OverrideParseException):
        return BadInput(
            f"Hydra cannot parse {error.override}; write key=value, and put a value with unusual "
            "characters in quotes, as in \"key='value'\"."
        )
    if found := re.match(r"Could not override '([^']+)'", text):
        groups = config_loader().list_groups("")
        options = [
            o for o in overrides if re.fullmatch(r"\w+=\w+", o) and o.split("=")[0] in groups
        ]
        known = sorted({*_dotted(OmegaConf.to_container(compose(options))), *groups})
        by_leaf = [key for key in known if key.rpartition(".")[2] == found[1]]
        close = by_leaf or get_close_matches(found[1], known, 1)
        advice = f"did you mean {close[0]}?" if close else "slowframe --help lists the keys."
        if any(o.startswith(f"{found[1]}=") and FILE_ENDING.search(o) for o in overrides):
            advice += " For a file of that name, put ./ before it."
        return BadInput(f"There is no key {found[1]!r}; {advice}")
    if found := re.match(r"Ambiguous value for argument '(.*)'", text):
        return BadInput(
            f"{found[1]} has several values; put a list in brackets, "
            "as in region=[0,0,64,48], or add --multirun to sweep them."
        )
    return BadInput(f"The settings cannot be composed: {first_line(error)}.")


def _dotted(node: Any, prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
