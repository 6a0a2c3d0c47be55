"""Adam (Kingma and Ba, 2015), from torch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import torch

from slowframe.bounds import Flag, real

Decay = Annotated[float, real(0, 0.999999)]


@dataclass
class Adam:
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    fused: Flag = True
    """One kernel for all parameters, which saves most of a small network's step."""

    def __call__(self, parameters: Iterable[torch.nn.Parameter], lr: float) -> torch.optim.Adam:
        return torch.optim.Adam(parameters, lr, self.betas, fused=self.fused)
