"""A smooth L1 loss."""

from torch import Tensor


class Charbonnier:
    def __init__(self, epsilon: float) -> None:
        self.epsilon = epsilon

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        return ((made - truth).square() + self.epsilon**2).sqrt().mean()
