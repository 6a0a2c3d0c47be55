"""What the optimisers that treat each weight as a matrix share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

EPSILON = 1e-8  # Adam's, so that a gradient of zero gives a step of zero


class MatrixOptimizer(torch.optim.Optimizer):
    """A convolution's weight is a matrix with a row for each output channel."""

    def direction(self, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> Tensor:
        """The step for a unit learning rate. `state["step"]` counts from 1."""
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (w for w in group["params"] if w.grad is not None):
                    gradient = weight.grad.reshape(len(weight) if weight.ndim else 1, -1)
                    state = self.state[weight]
                    state["step"] = state.get("step", 0) + 1
                    direction = self.direction(gradient, state, group)
                    weight.sub_(direction.reshape(weight.shape), alpha=group["lr"])
        return loss


def adam_direction(mean: Tensor, square: Tensor, betas: tuple[float, float], step: int) -> Tensor:
    """From running means of the gradient and of its square, both of which began at zero."""
    spread = (square / (1 - betas[1] ** step)).sqrt() + EPSILON
    return mean / (1 - betas[0] ** step) / spread
