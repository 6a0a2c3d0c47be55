"""The settings that every fitted method shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slowframe.contracts import Loss, Optimizer, Schedule


@dataclass(frozen=True)
class Fitting:
    steps: int
    lr: float
    seed: int
    loss: Loss
    optimizer: Optimizer
    schedule: Schedule
    accelerator: str
    """`auto`, `cpu` or `cuda`."""
    precision: str
    """`auto`, or any of Lightning's."""
    trainer_arguments: Callable[[], dict[str, Any]]
    """The user's other arguments for Lightning's Trainer, with new callbacks for each fit."""
