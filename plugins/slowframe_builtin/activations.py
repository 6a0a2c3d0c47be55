"""Activations. Each `gain` is 1 / E[f(z)²] for a standard normal z."""

from torch import nn

_LEAK = 0.1  # the DeepLLE paper's slope


class LeakyRelu:
    gain = 2 / (1 + _LEAK**2)

    def __call__(self) -> nn.Module:
        return nn.LeakyReLU(_LEAK)


class Relu:
    gain = 2.0

    def __call__(self) -> nn.Module:
        return nn.ReLU()


class Elu:
    gain = 1.55

    def __call__(self) -> nn.Module:
        return nn.ELU()


class Selu:
    gain = 1.0

    def __call__(self) -> nn.Module:
        return nn.SELU()


class Gelu:
    gain = 2.35

    def __call__(self) -> nn.Module:
        return nn.GELU()
