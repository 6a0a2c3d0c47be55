"""The one place where an option of the config becomes an object."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Annotated, Any, get_args, get_origin

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import BaseModel, ConfigDict, PlainValidator, TypeAdapter, ValidationError

from slowframe import contracts
from slowframe.bounds import Seed, Text, choice, real, refusal, whole
from slowframe.errors import BadInput, first_line
from slowframe.fitting.options import Fitting
from slowframe.interpolation.checked_flow import CheckedFlow
from slowframe.registry import KINDS, registry

Steps = Annotated[int, whole(0, 10**8)]
_GIVEN_LATER = {"encoder": ("in_channels",), "decoder": ("channels", "strides", "out_channels")}
"""Kinds that are built as factories, and the arguments that a method then calls them with."""


@dataclass(frozen=True)
class Part:
    """A registered part by its name, with the other keys of its option. It is plain data."""

    kind: str
    name: str
    options: dict[str, Any]

    @classmethod
    def of(cls, kind: str, option: object) -> "Part":
        """From a mapping with a `name`, or from the name alone."""
        keys = dict(option) if isinstance(option, Mapping) else {"name": option}
        if keys.get("name") is None:
            raise BadInput(f"The {kind} option has no name; choose one with {kind}=NAME.")
        return cls(kind, registry().find(kind, str(keys.pop("name"))).name, keys)

    @property
    def option(self) -> dict[str, Any]:
        return {"name": self.name, **self.options}

    def build(self) -> Any:
        """Call the entry's target. A key that is itself a kind is built first, at any depth."""
        target = registry().load(self.kind, self.name)
        arguments = self._checked(target, {k: _built(k, v) for k, v in self.options.items()})
        if self.kind in _GIVEN_LATER:
            return partial(target, **arguments)
        made = target(**arguments)
        return CheckedFlow(made) if self.kind == "flow" else made

    def _checked(self, target: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
        """Hold the arguments to the target's signature, and to the bounds in its annotations."""
        try:
            signature = inspect.signature(target, eval_str=True)
        except NameError:  # an annotation that is imported for the type checker alone
            signature = inspect.signature(target)
        try:
            signature.bind(**dict.fromkeys(_GIVEN_LATER.get(self.kind, ())) | arguments)
        except TypeError as error:
            raise BadInput(
                f"The {self.kind} {self.name!r} cannot take its keys ({error}); it takes "
                f"{', '.join(signature.parameters) or 'none'}."
            ) from error
        checked = dict(arguments)
        for key in arguments.keys() & signature.parameters.keys():
            hint = signature.parameters[key].annotation
            if getattr(hint, "__module__", None) == contracts.__name__:
                if isinstance(self.options[key], Mapping) and "name" in self.options[key]:
                    continue
                raise BadInput(f"{self.kind}.{key} names no part; set it to ${{{key}}}.")
            if _has_bounds(hint) or (is_dataclass(hint) and key != "fitting"):
                checked[key] = _validated(hint, arguments[key], self.kind, key)
        return checked


def part(kind: str) -> PlainValidator:
    """For a setting that names a part, as in `Annotated[Part, part("loss")]`."""
    return PlainValidator(partial(Part.of, kind))


def instantiated(option: Mapping[str, Any], key: str) -> Any:
    """An option with each mapping that has a `_target_` made into that object."""
    try:
        return instantiate(dict(option), _convert_="all")
    except InstantiationException as error:
        target = first_line(error).partition("'")[2].partition("'")[0]
        cause = first_line(error.__cause__ or error)
        raise BadInput(f"{key} cannot make {target} ({cause}); correct its keys.") from error


class _TrainerSettings(BaseModel, frozen=True, extra="allow"):
    accelerator: Annotated[str, choice("auto", "cpu", "cuda", "gpu")]
    precision: Text
    callbacks: list[dict[str, Any]]

    def arguments(self) -> dict[str, Any]:
        if not all("_target_" in callback for callback in self.callbacks):
            raise BadInput("Each of trainer.callbacks needs a _target_; add the class's name.")
        return instantiated({"callbacks": self.callbacks, **(self.model_extra or {})}, "trainer")


class _FitSettings(BaseModel, frozen=True):
    steps: Steps
    lr: Annotated[float, real(1e-12, 1e6)]
    seed: Seed
    loss: Annotated[Part, part("loss")]
    optimizer: Annotated[Part, part("optimizer")]
    schedule: Annotated[Part, part("schedule")]
    trainer: _TrainerSettings

    def build(self) -> Fitting:
        return Fitting(
            self.steps,
            self.lr,
            self.seed,
            self.loss.build(),
            self.optimizer.build(),
            self.schedule.build(),
            self.trainer.accelerator.replace("gpu", "cuda"),
            self.trainer.precision,
            self.trainer.arguments,
        )


def _built(key: str, value: Any) -> Any:
    if key == "fitting":
        try:
            return _FitSettings.model_validate(value).build()
        except ValidationError as error:
            raise refusal(error) from error
    if isinstance(value, list):
        return [_built("", item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if key in KINDS and "name" in value:
        return Part.of(key, value).build()
    return {inner: _built(inner, item) for inner, item in value.items()}


def _has_bounds(hint: Any) -> bool:
    return get_origin(hint) is Annotated or any(map(_has_bounds, get_args(hint)))


def _validated(hint: Any, value: Any, kind: str, key: str) -> Any:
    config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    try:  # within a mapping, so that the config reaches a dataclass and an error names the key
        return TypeAdapter(dict[str, hint], config=config).validate_python({key: value})[key]
    except ValidationError as error:
        raise refusal(error, kind) from error
