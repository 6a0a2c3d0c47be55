"""Losses between RGB batches on [0, 1], each with a weight."""

from dataclasses import dataclass

from torch import Tensor, nn

from slowframe.config.settings import number

_SSIM_WINDOW = 11


@dataclass
class _Weighted:
    weight: float

    def __post_init__(self) -> None:
        self.weight = float(number("A loss's weight", self.weight, 0, 1e9))


@dataclass
class Huber(_Weighted):
    """The mean of e²/2 where |e| ≤ δ, and of δ(|e| − δ/2) beyond."""

    delta: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self.delta = float(number("loss.delta", self.delta, 1e-9, 1e9))

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        return self.weight * nn.functional.huber_loss(made, truth, delta=self.delta)


class Gradient(_Weighted):
    """The mean absolute difference of the Sobel gradients."""

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        from kornia.filters import spatial_gradient  # slow to import, and the default needs none

        return self.weight * spatial_gradient(made - truth).abs().mean()


class Ssim(_Weighted):
    """Minus the mean SSIM of the BT.601 luma, in a Gaussian window of 11 pixels or what fits."""

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        from kornia.color import rgb_to_y
        from kornia.metrics import ssim

        window = min(_SSIM_WINDOW, 2 * min(made.shape[2:]) - 1)
        return -self.weight * ssim(rgb_to_y(made), rgb_to_y(truth), window).mean()


class Paper:
    """DeepLLE's equation 9: the weighted sum of the three."""

    def __init__(self, huber: float, delta: float, gradient: float, ssim: float) -> None:
        terms = (Huber(huber, delta), Gradient(gradient), Ssim(ssim))
        self._terms = [term for term in terms if term.weight]
        if not self._terms:
            raise ValueError("all its weights are zero")

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        first, *others = (term(made, truth) for term in self._terms)  # type: ignore[operator]
        return sum(others, first)
