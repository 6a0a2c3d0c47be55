"""The order in time of a folder's pictures, from their names."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from natsort import natsorted, ns

from slowframe.errors import BadInput

_NUMBER = re.compile(r"([-+]?)(\d+)(?:\.(\d+))?")
_NOT_TIME = re.compile(r"(?<![a-z])(?:(c|ch|channel)|z|slice)[_-]?$", re.IGNORECASE)
_Key = tuple[Decimal | int, ...]


def in_order(files: Sequence[Path]) -> list[Path]:
    """By the numbers in their names, signs and decimals too; else in natural order."""
    files = natsorted(sorted(files), key=lambda path: path.stem, alg=ns.IGNORECASE)
    if len({_NUMBER.sub("#", path.stem).lower() for path in files}) > 1 or len(files) < 2:
        return list(files)
    fields = list(zip(*(_NUMBER.finditer(path.stem) for path in files)))
    varying = [field for field in fields if len({number[0] for number in field}) > 1]
    for number, *_ in varying if len(varying) > 1 else ():
        if axis := _NOT_TIME.search(number.string[: number.start()]):
            what = "channel" if axis[1] else "slice"
            raise BadInput(
                f"The names in '{files[0].parent}', such as '{files[0].name}', count {what}s as "
                f"well as time; put the pictures of one {what} into a folder of their own."
            )
    values = [_values(field, files) for field in varying]
    ranked = sorted(([column[i] for column in values], path) for i, path in enumerate(files))
    for (first, path), (second, other) in pairwise(ranked):
        if first == second:
            raise _ambiguous(path, other)
    return [path for _, path in ranked]


def _values(field: Sequence[re.Match[str]], files: Sequence[Path]) -> list[_Key]:
    """One number of each name. A dash in every name is no sign, unless another mark comes first."""
    marked = all(number.string[: number.start()].endswith(("_", " ", "=", "-")) for number in field)
    signed = marked or len({number[1] for number in field}) > 1
    signs = [-1 if signed and number[1] == "-" else 1 for number in field]
    parts = [(sign, number[2], number[3] or "") for sign, number in zip(signs, field)]
    decimals: list[_Key] = [(sign * Decimal(f"{whole}.{rest}0"),) for sign, whole, rest in parts]
    counters: list[_Key] = [(s * int(whole), s * int(rest or 0)) for s, whole, rest in parts]
    places = range(len(field))
    orders = [sorted(places, key=keys.__getitem__) for keys in (decimals, counters)]
    whole_or_padded = any(not rest or (len(rest) > 1 and rest[0] == "0") for *_, rest in parts)
    if whole_or_padded or orders[0] == orders[1]:
        return decimals
    # Is 1.10 before 1.9, or after it? The reading that steps evenly is meant.
    if len({b[0] - a[0] for a, b in pairwise(sorted(decimals))}) == 1:
        return decimals
    if all(b[0] != a[0] or b[1] - a[1] == 1 for a, b in pairwise(sorted(counters))):
        return counters
    raise _ambiguous(*next((files[a], files[b]) for a, b in zip(*orders) if a != b))


def _ambiguous(first: Path, second: Path) -> BadInput:
    return BadInput(
        f"The order of '{first}' and '{second.name}' is unclear; "
        "number the pictures 1, 2, 3 and so on."
    )
