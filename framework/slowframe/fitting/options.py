"""The settings that every fitted method shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from slowframe.contracts import Loss, Schedule

ACTIVATIONS = ("lrelu", "relu", "elu", "selu")


@dataclass(frozen=True)
class Fitting:
    steps: int
    lr: float
    seed: int
    loss: Loss
    schedule: Schedule
    trainer: Mapping[str, Any]
    """The `trainer` group: `accelerator`, `precision`, `callbacks` and other Trainer arguments."""
