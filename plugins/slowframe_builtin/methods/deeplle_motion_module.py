"""DeepLLE's latent line decoded to motion, and fitted by rebuilding references from one another."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe_builtin.methods.deeplle_module import LatentLine
from slowframe_builtin.motion.grid import blurred

OUTPUTS, REDUCTION = 4, 4
"""The x and y of velocity and of acceleration, at a quarter of the size."""
_UNIT_PX = 8
# Large motion is found on small, blurred pictures first: how small, and for what share of steps.
_PYRAMID = {16: 0.12, 8: 0.13, 4: 0.2, 2: 0.27, 1: 0.28}
# The finest pictures lose some of their shading, which changes with the light.
_EDGE_SHARE, _EDGE_PX = 0.5, 2


class MotionLine(LatentLine):
    """What is at a pixel at some time is Δ·V + Δ²·A/2 away from it, Δ mean gaps later."""

    def __init__(
        self,
        network: EncoderDecoder,
        fitting: Fitting,
        references: np.ndarray,
        times_s: Sequence[Fraction],
        nodes: Sequence[int],
        smoothness: float,
        steadiness: float,
    ) -> None:
        network.start_at_zero()
        super().__init__(network, fitting, references, times_s, nodes)
        self._smoothness, self._steadiness = smoothness, steadiness
        self.gap_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
        pairs = [pair for i in range(len(times_s) - 1) for pair in ((i, i + 1), (i + 1, i))]
        self._rebuilt, self._sources = map(list, zip(*pairs))
        self._lags = [float((times_s[j] - times_s[i]) / self.gap_s) for i, j in pairs]
        self._levels = [_level(references, factor) for factor in _PYRAMID]
        self._loss_scale = self._scale_of_loss()

    def motion(self, codes: Tensor, times_s: Sequence[Fraction]) -> tuple[Tensor, Tensor]:
        """V and A, each (N, 2, h, w), in pixels of the references. Two frames show no A."""
        velocity, acceleration = (_UNIT_PX * self.decoded(codes, times_s).contiguous()).chunk(2, 1)
        return velocity, acceleration * (len(self.times_s) > 2)

    def training_step(self, batch: int) -> Tensor:
        done = self.global_step / self.fitting.steps
        level = sum(done >= end for end in accumulate(_PYRAMID.values()))
        pictures = self._levels[min(level, len(_PYRAMID) - 1)].to(self.device)
        velocity, acceleration = self.motion(self.codes(), self.times_s)
        with torch.autocast(self.device.type, enabled=False):
            error = self.logged_loss(
                *self.rebuilt(pictures, velocity, acceleration), self._loss_scale
            )
            both = torch.cat([velocity, acceleration], dim=1) / _UNIT_PX
            variation = sum((both.diff(dim=d).square() + 1e-6).sqrt().mean() for d in (2, 3))
            terms = {
                "fit/loss_smoothness": self._smoothness * variation,
                "fit/loss_steadiness": self._steadiness * both[:, 2:].diff(dim=0).abs().mean(),
            }
        self.log_dict(terms)
        return error + sum(terms.values())

    def rebuilt(
        self, pictures: Tensor, velocity: Tensor, acceleration: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each picture from each neighbour, and its truth. What leaves the picture is no error."""
        lags = torch.tensor(self._lags, device=self.device)[:, None, None, None]
        offsets = lags * velocity[self._rebuilt] + lags**2 / 2 * acceleration[self._rebuilt]
        offsets = nn.functional.interpolate(offsets, pictures.shape[2:], mode="bilinear")
        sides = torch.tensor(self.references.shape[:1:-1], device=self.device)
        identity = torch.eye(2, 3, device=self.device)[None]
        places = nn.functional.affine_grid(identity, [1, 1, *pictures.shape[2:]], False)
        places = places + offsets.permute(0, 2, 3, 1) * (2 / sides)
        made = nn.functional.grid_sample(
            pictures[self._sources], places, "bilinear", "border", False
        )
        truth, seen = pictures[self._rebuilt], places.abs().amax(dim=3)[:, None] < 1
        return torch.where(seen, made, truth), truth

    def _scale_of_loss(self) -> float:
        """So that any loss weighs against smoothness as the absolute error does."""
        here, there = self._levels[-1][..., 1:], self._levels[-1][..., :-1]
        rise = float(self.fitting.loss(there, here) - self.fitting.loss(here, here))
        return float((there - here).abs().mean()) / rise if rise > 1e-9 else 1.0


def _level(references: np.ndarray, factor: int) -> Tensor:
    pictures = references if factor == 1 else np.stack([blurred(p, factor / 2) for p in references])
    if factor <= 2:
        shading = np.stack([blurred(picture, _EDGE_PX) for picture in pictures])
        pictures = (1 + _EDGE_SHARE) * (pictures - _EDGE_SHARE * shading)
    planar = torch.from_numpy(pictures).permute(0, 3, 1, 2).contiguous()
    return nn.functional.avg_pool2d(planar, min(factor, REDUCTION))
