"""SOAP (Vyas et al., 2024): Adam in the eigenvectors of each weight matrix's gradients.

The cues of `guided` are strongly correlated, and what counts lies in their small differences. Adam
takes about twice the steps to find those.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.98
_REFRESH_STEPS = 10
LARGEST_SIDE = 512
"""Beyond this, a weight matrix's eigenvectors cost more than they save."""


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (w for w in group["params"] if w.grad is not None):
                    gradient = weight.grad.reshape(len(weight) if weight.ndim else 1, -1)
                    moments = self.state[weight].get("moments") or _Moments(gradient)
                    self.state[weight]["moments"] = moments
                    weight.sub_(moments.direction(gradient).view(weight.shape), alpha=group["lr"])
        return loss


class _Moments:
    """Of one matrix. The mean square is kept along the axes, the mean as it is."""

    def __init__(self, like: Tensor) -> None:
        self._steps, self._mean, self._square = 0, torch.zeros_like(like), torch.zeros_like(like)
        self._axes = [torch.eye(side, device=like.device) for side in like.shape]
        self._products = [1e-12 * identity for identity in self._axes]

    def direction(self, gradient: Tensor) -> Tensor:
        self._steps += 1
        for side, rows in enumerate((gradient, gradient.T)):
            self._products[side].addmm_(rows, rows.T, beta=_SQUARE_DECAY)
            if self._steps % _REFRESH_STEPS == 2 and self._products[side].isfinite().all():
                old, self._axes[side] = (
                    self._axes[side],
                    torch.linalg.eigh(self._products[side].double())[1].float(),
                )
                turn = (self._axes[side].T @ old).square()
                self._square = self._square @ turn.T if side else turn @ self._square
        left, right = self._axes
        self._mean.lerp_(gradient, 1 - _MEAN_DECAY)
        self._square.lerp_((left.T @ gradient @ right).square(), 1 - _SQUARE_DECAY)
        mean = left.T @ self._mean @ right / (1 - _MEAN_DECAY**self._steps)
        spread = (self._square / (1 - _SQUARE_DECAY**self._steps)).sqrt() + 1e-8
        return left @ (mean / spread) @ right.T
