"""The one place where config becomes objects."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from slowframe.config.settings import number, whole
from slowframe.errors import BadInput, SlowframeError
from slowframe.fitting.options import Fitting
from slowframe.registry import KINDS, registry

_FACTORIES = ("encoder", "decoder")  # a method calls these with its channel counts


def build(kind: str, node: Mapping[str, Any]) -> Any:
    """The part that `node["name"]` names, called with the node's other keys.

    A key that is itself a kind, such as a method's `encoder`, is built first, at any depth.
    """
    if not isinstance(node, Mapping) or "name" not in node:
        raise BadInput(f"The {kind} option has no name; choose one with {kind}=NAME.")
    target = registry().load(kind, node["name"])
    arguments = {key: _argument(key, value) for key, value in node.items() if key != "name"}
    label = f"{kind} {node['name']!r}"
    try:
        inspect.signature(target).bind_partial(**arguments)
    except TypeError as error:
        raise BadInput(f"The {label} {error}; remove that key.") from error
    make = partial(_make, label, target, **arguments)
    return make if kind in _FACTORIES else make()


def _argument(key: str, value: Any) -> Any:
    if key == "fitting":
        return Fitting(
            steps=whole("steps", value["steps"], 0, 10**8),
            lr=float(number("lr", value["lr"], 1e-12, 1e6)),
            seed=whole("seed", value["seed"], 0, 2**32 - 1),
            loss=build("loss", value["loss"]),
            schedule=build("schedule", value["schedule"]),
            trainer=value["trainer"],
        )
    if isinstance(value, list):
        return [_argument("", item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if key in KINDS and "name" in value:
        return build(key, value)
    return {inner: _argument(inner, item) for inner, item in value.items()}


def _make(label: str, target: Callable[..., Any], /, **arguments: Any) -> Any:
    try:
        return target(**arguments)
    except SlowframeError:
        raise
    except (TypeError, ValueError) as error:
        raise BadInput(f"The {label} cannot use its settings ({error}); correct them.") from error
