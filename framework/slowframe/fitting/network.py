"""An encoder and a decoder as one network, and the layers that they share."""

from math import gcd
from typing import Annotated

import torch
from pydantic import PlainValidator
from torch import Tensor, nn

from slowframe.contracts import Activation, DecoderFactory, EncoderFactory
from slowframe.registry import registry

ActivationName = Annotated[
    str, PlainValidator(lambda name: registry().find("activation", str(name)).name)
]
"""The type of an option that is set to `${activation}`, so that it is checked before the work."""


def activation_layer(name: str) -> nn.Module:
    """A new layer of the registered activation of that name."""
    return _activation(name)()


def he_initialize(module: nn.Module, activation: str) -> None:
    """Give every convolution weights of the variance gain / fan-in, and no bias.

    That keeps the signal's size through this activation (He et al., 2015). ReLU's gain would double
    it in every SELU layer, and saturate a deep decoder.
    """
    gain = _activation(activation).gain
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.normal_(layer.weight, std=(gain / layer.weight[0].numel()) ** 0.5)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _activation(name: str) -> Activation:
    return registry().load("activation", name)()


class EncoderDecoder(nn.Module):
    """Takes any size. Without `skips`, the decoder sees the deepest level alone.

    The output is smaller than the input by `reduction`, as far as the encoder's strides allow.
    """

    def __init__(
        self,
        encoder: EncoderFactory,
        decoder: DecoderFactory,
        in_channels: int,
        out_channels: int,
        skips: bool = True,
        reduction: int = 1,
    ) -> None:
        super().__init__()
        self._levels = slice(0 if skips else -1, None)
        self.encoder = encoder(in_channels=in_channels)
        strides = list(self.encoder.strides)[self._levels]
        self.reduction = gcd(reduction, *strides)
        self.decoder = decoder(
            channels=list(self.encoder.channels)[self._levels],
            strides=[stride // self.reduction for stride in strides],
            out_channels=out_channels,
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, pictures: Tensor) -> list[Tensor]:
        stride = self.encoder.strides[-1]
        below, right = (-side % stride for side in pictures.shape[2:])
        if below or right:
            pictures = nn.functional.pad(pictures, (0, right, 0, below), mode="replicate")
        pyramid = self.encoder(pictures.contiguous(memory_format=torch.channels_last))
        return list(pyramid)[self._levels]

    def decode(self, pyramid: list[Tensor], height: int, width: int) -> Tensor:
        rows, columns = (-(-side // self.reduction) for side in (height, width))
        return self.decoder(pyramid)[..., :rows, :columns].float()

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decode(self.encode(pictures), *pictures.shape[2:])

    def start_at_zero(self) -> None:
        """Make the output zero, for a network that corrects an estimate."""
        for parameter in self.decoder.head.parameters():
            nn.init.zeros_(parameter)
