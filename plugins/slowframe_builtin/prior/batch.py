"""Some samples as tensors, and the pictures that given weights make of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pixel_shuffle

from slowframe_builtin.motion.layers import Layers
from slowframe_builtin.prior.network import Contested
from slowframe_builtin.prior.samples import Sample


class Batch:
    """Samples of one size. Colours are in levels.

    It is no dataclass, since Lightning would search through one at every step.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples, self.contested = samples, Contested.of([s.described for s in samples])
        self.colours = (
            torch.from_numpy(np.concatenate([s.colours for s in samples])).flatten(1, 2).float()
        )
        """(N, 2K, 12), as in a sample."""
        self.truth = torch.from_numpy(np.stack([s.truth for s in samples])).float()
        """(B, 3, H, W)."""

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        self.contested, self.colours, self.truth = (
            self.contested.to(device),
            self.colours.to(device),
            self.truth.to(device),
        )
        return self

    def rendered(self, weights: Tensor) -> Tensor:
        """(B, 3, H, W), by the renderer's own merging and warping of (N, K, 2) weights.

        Those are compiled, so the gradient is that of the weighted mean of the candidates' colours,
        which equals them to first order.
        """
        counts = [len(sample.described.cells) for sample in self._samples]
        pictures = []
        for sample, own in zip(self._samples, weights.detach().float().cpu().split(counts)):
            on_grid = sample.described.weights_on_grid(own.numpy())
            layers = Layers.merged(sample.paths, on_grid, sample.steps, [0, 1])
            pictures.append(layers.summed(dict(enumerate(sample.sides))))
        made = torch.from_numpy(np.array(pictures)).to(weights.device)
        if not weights.requires_grad:
            return made
        mean = torch.bmm(weights.flatten(1)[:, None], self.colours)[:, 0]
        return made + pixel_shuffle(self.contested.on_grid(mean - mean.detach()), 2)
