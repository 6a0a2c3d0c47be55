"""DeepLLE's network for one fit (Nguyen, Kim, Kim and Lee, 2018)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from slowframe.fitting.module import ClipModule
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting


def position_matrix(times: Sequence[Fraction], nodes: Sequence[Fraction]) -> np.ndarray:
    """The relative position matrix: row i mixes the two nodes around `times[i]`, and sums to 1.

    With two nodes this is equation 5. More nodes give its blocks for several windows, which share
    the column of a shared node. Outside the nodes, the nearest line goes on.

    >>> position_matrix([1, 3], [0, 4]).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    matrix = np.zeros((len(times), len(nodes)), np.float32)
    for row, time in zip(matrix, times):
        left = min(max(sum(node <= time for node in nodes) - 1, 0), len(nodes) - 2)
        share = float((time - nodes[left]) / (nodes[left + 1] - nodes[left]))
        row[left : left + 2] = 1 - share, share
    return matrix


class LatentLine(ClipModule):
    """Encodes the nodes, and decodes any time from a point between their codes."""

    gains_from_mixed_precision = True
    references: Tensor

    def __init__(
        self,
        network: EncoderDecoder,
        fitting: Fitting,
        references: np.ndarray,
        times_s: Sequence[Fraction],
        nodes: Sequence[int],
    ) -> None:
        """`references` is (N, H, W, 3) on [0, 1], and `nodes` are positions among them."""
        super().__init__(fitting)
        self.network, self.times_s, self._nodes = network, times_s, list(nodes)
        pictures = torch.from_numpy(references).permute(0, 3, 1, 2)
        self.register_buffer("references", pictures, persistent=False)

    def batches(self) -> Iterator[int]:
        return repeat(0)

    def codes(self) -> Tensor:
        return self.network.encode(2 * self.references[self._nodes] - 1)[-1]

    @torch.no_grad()
    def settled_codes(self) -> Tensor:
        """For new frames: it turns dropout off, and uses the nodes' own batch statistics."""
        state = {name: value.clone() for name, value in self.network.named_buffers()}
        self.eval()
        for layer in self.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train()
        codes = self.codes()
        self.network.load_state_dict(state, strict=False)  # looking leaves no trace in the fit
        return codes

    def decoded(self, codes: Tensor, times_s: Sequence[Fraction]) -> Tensor:
        matrix = position_matrix(times_s, [self.times_s[node] for node in self._nodes])
        with torch.autocast(self.device.type, enabled=False):
            mixed = torch.tensordot(torch.from_numpy(matrix).to(self.device), codes.float(), 1)
        mixed = mixed.contiguous(memory_format=torch.channels_last)
        return self.network.decode([mixed], *self.references.shape[2:])


class ColourLine(LatentLine):
    """As published: it learns to decode each reference's colours."""

    def training_step(self, batch: int) -> Tensor:
        return self.logged_loss(self._colours(self.codes(), self.times_s), self.references)

    def pictures(self, times_s: Sequence[Fraction]) -> Iterator[np.ndarray]:
        """(H, W, 3) on [0, 1] for each time."""
        codes = self.settled_codes()
        for time_s in times_s:
            with torch.no_grad():
                picture = self._colours(codes, [time_s])[0].permute(1, 2, 0).cpu().numpy()
            yield picture

    def _colours(self, codes: Tensor, times_s: Sequence[Fraction]) -> Tensor:
        return torch.tanh(self.decoded(codes, times_s)) / 2 + 0.5
