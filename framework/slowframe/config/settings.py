"""The composed config as checked values, and which of its keys a run uses."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from slowframe.errors import BadInput

Number = int | float | Fraction


class Settings:
    def __init__(self, config: DictConfig) -> None:
        self._raw = cast(dict[str, Any], OmegaConf.to_container(config))
        try:
            self.values = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
        except OmegaConfBaseException as error:
            raise BadInput(
                f"A setting cannot be resolved: {str(error).splitlines()[0]}."
            ) from error

    def __getitem__(self, key: str) -> Any:
        if key not in self.values:
            raise BadInput(f"The setting {key} was removed, but this run needs it.")
        return self.values[key]

    def text(self, key: str) -> str | None:
        return None if self[key] is None else str(self[key])

    def flag(self, key: str) -> bool:
        if not isinstance(self[key], bool):
            raise BadInput(f"{key}={self[key]} is impossible; give true or false.")
        return self[key]

    def choice(self, key: str, choices: Sequence[str]) -> str:
        value = str(self[key]).lower()
        if value not in choices:
            raise BadInput(f"{key}={self[key]} is unknown; choose from {', '.join(choices)}.")
        return value

    def whole(self, key: str, low: int, high: int) -> int:
        return whole(key, self[key], low, high)

    def number(self, key: str, low: Number, high: Number) -> Fraction:
        return number(key, self[key], low, high)

    def optional(self, key: str, low: Number, high: Number) -> Fraction | None:
        return None if self[key] is None else self.number(key, low, high)

    def reachable(self, keys: Iterable[str]) -> set[str]:
        """These top-level keys, and all that they refer to with `${...}`."""
        found, waiting = set(), list(keys)
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                waiting += re.findall(r"(?<!\\)\$\{(\w+)[.}]", str(self._raw.get(key)))
        return found


def number(name: str, value: object, low: Number, high: Number) -> Fraction:
    """An exact number from `2`, `2.5` or `60000/1001`."""
    parsed = _fraction(str(value))
    if parsed is None or not low <= parsed <= high:
        raise BadInput(
            f"{name}={value} is impossible; give a number from {float(low):g} to the limit of "
            f"{float(high):.10g}."
        )
    return parsed


def whole(name: str, value: object, low: int, high: int) -> int:
    parsed = _fraction(str(value))
    if parsed is None or parsed.denominator != 1 or not low <= parsed <= high:
        raise BadInput(f"{name}={value} is impossible; give a whole number from {low} to {high}.")
    return int(parsed)


def seconds(name: str, value: object) -> Fraction:
    """A time from seconds, `m:ss.s` or `h:mm:ss.s`."""
    parts = [_fraction(part) for part in str(value).split(":")]
    total = Fraction(0)
    for place, part in enumerate(parts):
        if (
            part is None
            or str(value).startswith("-")
            or len(parts) > 3
            or (place and not 0 <= part < 60)
        ):
            raise BadInput(f"{name}={value} is no time; give seconds, such as 12.5, or m:ss.s.")
        total = 60 * total + part
    return total


def _fraction(text: str) -> Fraction | None:
    try:
        return None if re.search(r"e[+-]?\d{3}", text, re.I) else Fraction(text)
    except (ValueError, ZeroDivisionError):
        return None
