"""Muon (Jordan et al., 2024): momentum whose singular values are all brought near 1.

Torch's own takes two-dimensional weights only, so it cannot train a convolution or a bias.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor

from slowframe.bounds import whole
from slowframe_builtin.optimizers.adam import Decay
from slowframe_builtin.optimizers.base import EPSILON, MatrixOptimizer, adam_direction

_QUINTIC = (3.4445, -4.7750, 2.0315)  # the authors' Newton-Schulz polynomial, steepest at zero
_ADAM_STEP_RMS = 0.2  # at this size, a learning rate that suits Adam suits Muon (Liu et al., 2025)


@dataclass
class Muon:
    momentum: Decay
    iterations: Annotated[int, whole(1, 99)]
    betas: tuple[Decay, Decay]
    """Of Adam, which takes the biases and other vectors."""

    def __call__(self, parameters: Iterable[torch.nn.Parameter], lr: float) -> "MUON":
        return MUON(parameters, {"lr": lr, **vars(self)})


class MUON(MatrixOptimizer):
    def direction(self, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> Tensor:
        if state["step"] == 1:
            state["mean"] = torch.zeros_like(gradient)
        if gradient.shape[1] == 1:
            betas, square = group["betas"], state.setdefault("square", torch.zeros_like(gradient))
            state["mean"].lerp_(gradient, 1 - betas[0])
            square.lerp_(gradient.square(), 1 - betas[1])
            return adam_direction(state["mean"], square, betas, state["step"])
        state["mean"].lerp_(gradient, 1 - group["momentum"])
        nesterov = gradient.lerp(state["mean"], group["momentum"])
        scale = _ADAM_STEP_RMS * max(gradient.shape) ** 0.5
        return scale * _orthogonalized(nesterov, group["iterations"])


def _orthogonalized(matrix: Tensor, iterations: int) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalized(matrix.T, iterations).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=EPSILON)
    for _ in range(iterations):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
