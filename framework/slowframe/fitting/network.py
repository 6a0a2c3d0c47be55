"""An encoder and a decoder as one network, and the layers that they share."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from slowframe.config.settings import whole
from slowframe.contracts import DecoderFactory, EncoderFactory

LEAK = 0.1
_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "lrelu": partial(nn.LeakyReLU, LEAK),
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
}
_GAINS = {"lrelu": 2 / (1 + LEAK**2), "relu": 2, "elu": 1.55, "selu": 1}


def activation_layer(name: str) -> nn.Module:
    return _ACTIVATIONS[name.lower()]()


def checked_widths(widths: Sequence[int], count: int | None = None) -> list[int]:
    if not widths or len(widths) != (count or len(widths)):
        raise ValueError(f"it takes {count or 'one or more'} widths")
    return [whole("A network's width", width, 1, 8192) for width in widths]


def he_initialize(module: nn.Module, activation: str) -> None:
    """Weights of the variance that keeps the signal's size through this activation, and no bias.

    ReLU's variance would double the signal in every SELU layer, and saturate a deep decoder.
    """
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.normal_(
                layer.weight, std=(_GAINS[activation.lower()] / layer.weight[0].numel()) ** 0.5
            )
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class EncoderDecoder(nn.Module):
    """Takes any size. Without `skips`, the decoder sees the deepest level alone."""

    def __init__(
        self,
        encoder: EncoderFactory,
        decoder: DecoderFactory,
        in_channels: int,
        out_channels: int,
        skips: bool = True,
    ) -> None:
        super().__init__()
        self._levels = slice(0 if skips else -1, None)
        self.encoder = encoder(in_channels=in_channels)
        self.decoder = decoder(
            channels=list(self.encoder.channels)[self._levels],
            strides=list(self.encoder.strides)[self._levels],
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
        return self.decoder(pyramid)[..., :height, :width].float()

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decode(self.encode(pictures), *pictures.shape[2:])

    def start_at_zero(self) -> None:
        """Make the output zero, for a network that corrects an estimate."""
        for parameter in self.decoder.head.parameters():
            nn.init.zeros_(parameter)
