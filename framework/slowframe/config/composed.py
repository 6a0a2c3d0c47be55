"""A composed config, and the typed settings that a job takes from it."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from slowframe.bounds import refusal
from slowframe.config.compose import compose, option_file
from slowframe.config.parts import Part
from slowframe.config.settings import Settings
from slowframe.errors import BadInput, first_line
from slowframe.progress import Progress

S = TypeVar("S", bound=Settings)
_NAMED_IN_YAML = ("optimizer", "recipe", "vote")
"""Groups whose option a YAML file may choose by a plain value, as in `vote: median`."""


class Config:
    def __init__(self, composed: DictConfig, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.overrides = parsed_overrides(words)
        for group in _NAMED_IN_YAML:
            if isinstance(composed.get(group), str):
                name = str(self.overrides.get(group, composed[group]))
                with open_dict(composed):
                    composed[group] = option_file(group, name) or {"name": name}
        self._unresolved = cast(dict[str, Any], OmegaConf.to_container(composed))
        try:
            self.values = cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
        except OmegaConfBaseException as error:
            cause = first_line(error)
            raise BadInput(f"A setting cannot be resolved: {cause}.") from error

    @classmethod
    def of(cls, *words: str) -> "Config":
        return cls(compose(words), words)

    def parse(self, kind: type[S], **given: object) -> S:
        """Check the keys that these settings name. Values that are `given` beat the config's."""
        try:
            return kind.model_validate({**self.values, "overrides": self.words, **given})
        except ValidationError as error:
            raise refusal(error) from error

    def part(self, kind: str) -> Part:
        return Part.of(kind, self.values[kind])

    def used(self, *settings: Settings) -> dict[str, Any]:
        """The keys that these settings use, and all that those refer to with `${...}`."""
        found: set[str] = set()
        waiting = [key for one in settings for key in one.keys_used()]
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                waiting += re.findall(r"(?<!\\)\$\{(\w+)[.}]", str(self._unresolved.get(key)))
        return {key: value for key, value in self.values.items() if key in found}

    def note_unused(self, progress: Progress, *settings: Settings) -> list[str]:
        """Tell the user which keys they set in vain, and return those."""
        used = self.used(*settings)
        known = {*used, "experiment", "hydra"}
        unused = [key for key in self.overrides if re.split(r"[./@]", key)[0] not in known]
        if unused:
            why = " A saved fit brings its own settings." if used.get("load_fit") else ""
            progress.note(f"This run does not use {', '.join(unused)}.{why}")
        return unused

    def as_yaml(self) -> str:
        """The resolved values, in the form in which OmegaConf reads them back unchanged."""
        return OmegaConf.to_yaml(_escaped(self.values))


def parsed_overrides(words: Sequence[str]) -> dict[str, Any]:
    parsed = OverridesParser.create().parse_overrides(list(words))
    values = {override.key_or_group: override.value() for override in parsed}
    return {k: v.replace(r"\${", "${") if isinstance(v, str) else v for k, v in values.items()}


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
