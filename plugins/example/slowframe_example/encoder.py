"""An encoder that widens its view by dilation, and halves the size once."""

from torch import Tensor, nn

from slowframe.fitting.network import activation_layer


class Dilated(nn.Module):
    def __init__(self, in_channels: int, width: int, activation: str) -> None:
        super().__init__()
        self.channels, self.strides = [width, width], [1, 2]
        self.fine = nn.Sequential(
            nn.Conv2d(in_channels, width, 3, padding=1), activation_layer(activation)
        )
        self.coarse = nn.Sequential(
            nn.Conv2d(width, width, 3, stride=2, padding=2, dilation=2),
            activation_layer(activation),
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        fine = self.fine(pictures)
        return [fine, self.coarse(fine)]
