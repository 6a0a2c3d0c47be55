"""Bounds on settings and on the options of parts, written as `Annotated[int, whole(1, 9)]`."""

import re
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, ValidationError

from slowframe.errors import BadInput

Number = int | float | Fraction
Region = tuple[int, int, int, int]
"""x, y, width and height, in pixels."""
PATH_KEYS = ("input", "output", "into", "save_fit", "load_fit", "masks", "reference")


def whole(low: int, high: int) -> PlainValidator:
    """An int from `low` to `high`."""

    def check(value: object) -> int:
        parsed = _fraction(value)
        if parsed is None or parsed.denominator != 1 or not low <= parsed <= high:
            raise ValueError(f"give a whole number from {low} to {high}")
        return int(parsed)

    return PlainValidator(check)


def real(low: Number, high: Number) -> PlainValidator:
    """A float from `low` to `high`."""
    return PlainValidator(lambda value: float(_within(value, low, high)))


def exact(low: Number, high: Number) -> PlainValidator:
    """A Fraction from `low` to `high`, written as `2`, `2.5` or `60000/1001`."""
    return PlainValidator(lambda value: _within(value, low, high))


def choice(*choices: str) -> PlainValidator:
    """One of these words, in any case."""

    def check(value: object) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return str(value).lower()

    return PlainValidator(check)


def row_of(length: int, advice: str) -> BeforeValidator:
    """A list of `length` values, for a tuple. Any other shape is refused with `advice`."""

    def check(value: object) -> object:
        if not _is_row(value, length):
            raise ValueError(advice)
        return value

    return BeforeValidator(check)


def rows_of(length: int, advice: str) -> BeforeValidator:
    """A list of lists of `length` values each. Any other shape is refused with `advice`."""

    def check(value: object) -> object:
        if not (isinstance(value, list) and all(_is_row(row, length) for row in value)):
            raise ValueError(advice)
        return value

    return BeforeValidator(check)


def _is_row(value: object, length: int) -> bool:
    return isinstance(value, list) and len(value) == length


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("give true or false")
    return value


def _seconds(value: object) -> Fraction:
    parts = [_fraction(part) for part in str(value).split(":")]
    total = Fraction(0)
    for place, part in enumerate(parts):
        if (
            part is None
            or str(value).startswith("-")
            or place > 2
            or (place and not 0 <= part < 60)
        ):
            raise ValueError("give a time in seconds, such as 12.5, or as m:ss.s")
        total = 60 * total + part
    return total


Flag = Annotated[bool, PlainValidator(_flag)]
Text = Annotated[str, PlainValidator(str)]
"""Hydra reads a file named 2024 as a number, and this turns it back."""
Seconds = Annotated[Fraction, PlainValidator(_seconds)]
"""A time, written as seconds, `m:ss.s` or `h:mm:ss.s`."""
Seed = Annotated[int, whole(0, 2**32 - 1)]


def refusal(error: ValidationError, *prefix: str) -> BadInput:
    """The first fault as one sentence, which names its key as the command line writes it."""
    fault: Any = error.errors()[0]
    key = ".".join([*prefix, *(part for part in fault["loc"] if isinstance(part, str))])
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, BadInput):
        return cause
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        return BadInput(f"The setting {key} is missing, but this run needs it; give it a value.")
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return BadInput(f"There is no key {key!r}; remove it.")
    advice = cause or fault["msg"].replace("Input should be", "give", 1).lower()
    given = f"{key}={fault['input']}"
    if fault["loc"] and isinstance(fault["loc"][-1], int):
        given = f"The value {fault['input']} in {key}"
    return BadInput(f"{given} is impossible; {advice}.")


def _within(value: object, low: Number, high: Number) -> Fraction:
    parsed = _fraction(value)
    if parsed is None or not Fraction(str(low)) <= parsed <= Fraction(str(high)):
        raise ValueError(f"give a number within the limits {float(low):g} and {float(high):.10g}")
    return parsed


def _fraction(value: object) -> Fraction | None:
    """None for what is not a number, and for an exponent that would take ages to expand."""
    try:
        return None if re.search(r"e[+-]?\d{3}", str(value), re.I) else Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        return None
