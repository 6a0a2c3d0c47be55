"""Decoders: a pyramid of features in, raw channels at full size out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
from torch import Tensor, nn

from slowframe.bounds import real
from slowframe.fitting.network import ActivationName, activation_layer, he_initialize
from slowframe_builtin.encoders import FourWidths, Width, Widths, convolution_pair

Dropout = Annotated[float, real(0, 0.99)]


class Light(nn.Module):
    """Sums the pyramid from the top down, then mixes with 1×1 convolutions."""

    def __init__(
        self,
        channels: Sequence[int],
        strides: Sequence[int],
        out_channels: int,
        width: Width,
        activation: ActivationName,
        dropout: Dropout,
    ) -> None:
        super().__init__()
        self.sides = nn.ModuleList(
            nn.Identity() if count == width else nn.Conv2d(count, width, 1) for count in channels
        )
        self.steps = [coarse // fine for fine, coarse in pairwise([1, *strides])]
        self.mix = nn.Sequential(
            nn.Conv2d(width, width, 1), activation_layer(activation), nn.Dropout(dropout)
        )
        self.head = nn.Conv2d(width, out_channels, 1)
        he_initialize(self, activation)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        total = None
        for level, side, step in reversed(list(zip(pyramid, self.sides, self.steps, strict=True))):
            total = side(level) if total is None else total + side(level)
            if step > 1:
                total = nn.functional.interpolate(total, scale_factor=step, mode="bilinear")
        return self.head(self.mix(total))


class Doubling(nn.Module):
    """For each width two 3×3 convolutions, with bilinear doubling between, and dropout at the end.

    It reads the deepest level only. What the widths leave of its stride is made up at the end.
    """

    def __init__(
        self,
        channels: Sequence[int],
        strides: Sequence[int],
        out_channels: int,
        widths: Widths,
        activation: ActivationName,
        dropout: Dropout,
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        self.stride = strides[-1]
        for level, (before, after) in enumerate(pairwise([channels[-1], *widths])):
            if level and self.stride % 2 == 0:
                layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
                self.stride //= 2
            layers += convolution_pair(before, after, activation)
        self.blocks = nn.Sequential(*layers, nn.Dropout(dropout))
        self.head = nn.Conv2d(widths[-1], out_channels, 3, padding=1)
        he_initialize(self, activation)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        made = self.head(self.blocks(pyramid[-1]))
        if self.stride == 1:
            return made
        return nn.functional.interpolate(made, scale_factor=self.stride, mode="bilinear")


class Paper(nn.Module):
    """DeepLLE's: four blocks of bicubic upsampling and 3, 5, 7 and 9 convolutions of 5×5.

    Dropout follows the last two. It reads the deepest level only; where that has a stride under
    16, the first blocks do not upsample.
    """

    DEPTHS = (3, 5, 7, 9)

    def __init__(
        self,
        channels: Sequence[int],
        strides: Sequence[int],
        out_channels: int,
        widths: FourWidths,
        activation: ActivationName,
        dropout: Dropout,
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before, stride = channels[-1], strides[-1]
        for block, (depth, width) in enumerate(zip(self.DEPTHS, widths)):
            if (factor := stride // 2 ** (len(self.DEPTHS) - 1 - block)) > 1:
                layers.append(Bicubic(factor))
                stride //= factor
            for _ in range(depth):
                layers += [nn.Conv2d(before, width, 5, padding=2), activation_layer(activation)]
                before = width
            if block >= 2:
                layers.append(nn.Dropout(dropout))
        self.blocks = nn.Sequential(*layers)
        self.head = nn.Conv2d(before, out_channels, 5, padding=2)
        he_initialize(self, activation)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        return self.head(self.blocks(pyramid[-1]))


class Bicubic(nn.Module):
    """Torch's bicubic upsampling as two matrix products, which a CPU does several times faster."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        down, across = (self._matrix(side, features.device) for side in (height, width))
        rows = down @ features.permute(0, 2, 3, 1).reshape(batch, height, width * channels)
        return (across @ rows.unflatten(2, (width, channels))).permute(0, 3, 1, 2)

    def _matrix(self, side: int, device: torch.device) -> Tensor:
        identity = torch.eye(side, device=device)[None, None]
        return nn.functional.interpolate(identity, (side * self.factor, side), mode="bicubic")[0, 0]
