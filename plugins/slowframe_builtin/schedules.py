"""Factors on the learning rate."""

import math
from typing import Annotated

from slowframe.bounds import real

Share = Annotated[float, real(0, 1)]


class Constant:
    def __call__(self, step: int, steps: int) -> float:
        return 1.0


class Halving:
    """Halved at each of the shares `at` of the fit. The paper's: 2,500 and 3,750 of 5,000."""

    def __init__(self, at: list[Share]) -> None:
        self._shares = at

    def __call__(self, step: int, steps: int) -> float:
        return 0.5 ** sum(step >= share * steps for share in self._shares)


class Cosine:
    """Half a cosine from 1 to 0, after rising over the share `warmup` of the fit."""

    def __init__(self, warmup: Share) -> None:
        self._warmup = warmup

    def __call__(self, step: int, steps: int) -> float:
        rise = min(1.0, (step + 1) / max(1.0, self._warmup * steps))
        return rise * (1 + math.cos(math.pi * step / steps)) / 2
