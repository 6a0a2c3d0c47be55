"""A smooth activation."""

from torch import nn


class Mish:
    gain = 2.21

    def __call__(self) -> nn.Module:
        return nn.Mish()
