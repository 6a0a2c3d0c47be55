"""Encoders: pictures in, a pyramid of features out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from slowframe.bounds import whole
from slowframe.fitting.network import ActivationName, activation_layer, he_initialize

Width = Annotated[int, whole(1, 8192)]
Widths = Annotated[list[Width], Field(min_length=1)]
FourWidths = Annotated[list[Width], Field(min_length=4, max_length=4)]


def convolution_pair(
    before: int, after: int, activation: str, kernel: int = 3, stride: int = 1
) -> list[nn.Module]:
    return [
        nn.Conv2d(before, after, kernel, stride, kernel // 2),
        activation_layer(activation),
        nn.Conv2d(after, after, kernel, padding=kernel // 2),
        activation_layer(activation),
    ]


class _Pyramid(nn.Module):
    def __init__(self, levels: Sequence[nn.Module], activation: str) -> None:
        super().__init__()
        self.levels = nn.ModuleList(levels)
        he_initialize(self, activation)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        pyramid = [pictures]
        for level in self.levels:
            pyramid.append(level(pyramid[-1]))
        return pyramid[1:]


class Light(_Pyramid):
    """Two 1×1 convolutions at full size; then for each further width, half the size and two 3×3."""

    def __init__(self, in_channels: int, widths: Widths, activation: ActivationName) -> None:
        levels = [nn.Sequential(*convolution_pair(in_channels, widths[0], activation, kernel=1))]
        levels += [
            nn.Sequential(nn.AvgPool2d(2), *convolution_pair(before, after, activation))
            for before, after in pairwise(widths)
        ]
        super().__init__(levels, activation)
        self.channels, self.strides = widths, [2**level for level in range(len(widths))]


class Strided(_Pyramid):
    """Pixels unshuffled by 2; then for each width, two 3×3 convolutions that halve the size."""

    def __init__(self, in_channels: int, widths: Widths, activation: ActivationName) -> None:
        levels = [
            nn.Sequential(
                *([] if level else [nn.PixelUnshuffle(2)]),
                *convolution_pair(before, after, activation, stride=2),
            )
            for level, (before, after) in enumerate(pairwise([4 * in_channels, *widths]))
        ]
        super().__init__(levels, activation)
        self.channels, self.strides = widths, [4 * 2**level for level in range(len(widths))]


class ResNet18(_Pyramid):
    """He et al.'s ResNet-18 without its pooling and classifier, so of stride 16."""

    def __init__(self, in_channels: int, widths: FourWidths, activation: ActivationName) -> None:
        stem = [*_normalized(in_channels, widths[0], 7, 2), activation_layer(activation)]
        levels = [
            nn.Sequential(
                *([] if level else stem),
                _Residual(before, after, 2 if level else 1, activation),
                _Residual(after, after, 1, activation),
            )
            for level, (before, after) in enumerate(pairwise([widths[0], *widths]))
        ]
        super().__init__(levels, activation)
        self.channels, self.strides = widths, [2, 4, 8, 16]


class _Residual(nn.Module):
    def __init__(self, before: int, after: int, stride: int, activation: str) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_normalized(before, after, 3, stride),
            activation_layer(activation),
            *_normalized(after, after, 3, 1),
        )
        self.stride = stride
        self.shortcut = nn.Sequential(*(_normalized(before, after, 1, 1) if stride > 1 else []))
        self.activation = activation_layer(activation)

    def forward(self, features: Tensor) -> Tensor:
        # The same as a 1×1 convolution with a stride, whose gradient can hang oneDNN on a CPU with
        # AVX2 when there are fewer than eight channels.
        picked = features[..., :: self.stride, :: self.stride]
        return self.activation(self.body(features) + self.shortcut(picked))


def _normalized(before: int, after: int, kernel: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(after),
    ]
