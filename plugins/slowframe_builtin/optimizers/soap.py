"""SOAP (Vyas et al., 2024): Adam in the eigenvectors of each weight matrix's gradients.

The cues of `guided` are strongly correlated, and what counts lies in their small differences. Adam
takes about twice the steps to find those.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor

from slowframe.bounds import whole
from slowframe_builtin.optimizers.adam import Decay
from slowframe_builtin.optimizers.base import MatrixOptimizer, adam_direction

_FIRST_REFRESH = 2  # a layer under a head that starts at zero has its first gradient at step 2


@dataclass
class Soap:
    betas: tuple[Decay, Decay]
    refresh_steps: Annotated[int, whole(1, 10**6)]
    largest_side: Annotated[int, whole(0, 10**5)]

    def __call__(self, parameters: Iterable[torch.nn.Parameter], lr: float) -> "SOAP":
        return SOAP(parameters, {"lr": lr, **vars(self)})


class SOAP(MatrixOptimizer):
    """The mean square is kept along the eigenvectors, and the mean as it is.

    As in the paper, a side longer than `largest_side` keeps its own axes.
    """

    def direction(self, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> Tensor:
        step, betas = state["step"], group["betas"]
        if step == 1:
            state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
            state["axes"] = {
                side: torch.eye(length, device=gradient.device)
                for side, length in enumerate(gradient.shape)
                if 1 < length <= group["largest_side"]
            }
            state["products"] = {side: 1e-12 * axes for side, axes in state["axes"].items()}
        axes = state["axes"]
        for side, products in state["products"].items():
            rows = gradient.T if side else gradient
            products.addmm_(rows, rows.T, beta=betas[1])
            if (step - _FIRST_REFRESH) % group["refresh_steps"] == 0 and products.isfinite().all():
                old, axes[side] = axes[side], torch.linalg.eigh(products.double())[1].float()
                state["square"] = _turned(state["square"], {side: (old.T @ axes[side]).square()})
        state["mean"].lerp_(gradient, 1 - betas[0])
        state["square"].lerp_(_turned(gradient, axes).square(), 1 - betas[1])
        along_axes = adam_direction(_turned(state["mean"], axes), state["square"], betas, step)
        return _turned(along_axes, {side: matrix.T for side, matrix in axes.items()})


def _turned(matrix: Tensor, axes: dict[int, Tensor]) -> Tensor:
    """In the basis that the columns of `axes` give for its rows (0) and for its columns (1)."""
    matrix = axes[0].T @ matrix if 0 in axes else matrix
    return matrix @ axes[1] if 1 in axes else matrix
