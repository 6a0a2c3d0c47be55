"""Losses between RGB batches on [0, 1], each with a weight."""

from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor, nn

from slowframe.bounds import real
from slowframe.errors import BadInput

Weight = Annotated[float, real(0, 1e9)]
Delta = Annotated[float, real(1e-9, 1e9)]
_SSIM_WINDOW = 11  # Wang et al.'s


@dataclass
class _Term:
    weight: Weight

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        raise NotImplementedError

    def terms(self, made: Tensor, truth: Tensor) -> dict[str, Tensor]:
        return {type(self).__name__.lower(): self(made, truth)}


@dataclass
class Huber(_Term):
    """The mean of e²/2 where |e| ≤ δ, and of δ(|e| − δ/2) beyond."""

    delta: Delta

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        return self.weight * nn.functional.huber_loss(made, truth, delta=self.delta)


@dataclass
class Charbonnier(_Term):
    """The mean of √(e² + ε²): the absolute error, made smooth at zero."""

    epsilon: Delta

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        return self.weight * ((made - truth).square() + self.epsilon**2).sqrt().mean()


class Gradient(_Term):
    """The mean absolute difference of the Sobel gradients."""

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        from kornia.filters import spatial_gradient  # slow to import, and the default needs none

        return self.weight * spatial_gradient(made - truth).abs().mean()


class Ssim(_Term):
    """Minus the mean SSIM of the BT.601 luma, in a Gaussian window of 11 pixels or what fits."""

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        from kornia.color import rgb_to_y
        from kornia.metrics import ssim

        window = min(_SSIM_WINDOW, 2 * min(made.shape[2:]) - 1)
        return -self.weight * ssim(rgb_to_y(made), rgb_to_y(truth), window).mean()


class Paper:
    """DeepLLE's equation 9: the weighted sum of the three."""

    def __init__(self, huber: Weight, delta: Delta, gradient: Weight, ssim: Weight) -> None:
        parts = (Huber(huber, delta), Gradient(gradient), Ssim(ssim))
        self._parts = [part for part in parts if part.weight]
        if not self._parts:
            raise BadInput("All the weights of loss=paper are zero; raise one of them.")

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        return torch.stack([*self.terms(made, truth).values()]).sum()

    def terms(self, made: Tensor, truth: Tensor) -> dict[str, Tensor]:
        return {k: term for part in self._parts for k, term in part.terms(made, truth).items()}
