"""The prior's network. It needs torch, but not Lightning."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate

from slowframe_builtin.motion.candidates import KINDS
from slowframe_builtin.motion.features import FEATURES, Described

WEIGHTS_NAME = "weights"
_WIDTH, _SPREAD = 32, 8
_LEVELS = (32, 48, 64)


class Contested(NamedTuple):
    """The N contested cells of some grids of one size, as tensors."""

    features: Tensor
    """(N, K, F)."""
    logits: Tensor
    """(N, K, 2): of each candidate's two sides, as weighed so far."""
    cells: Tensor
    """(N,) flat indices."""
    shape: tuple[int, int, int]
    """How many grids, and their rows and columns."""

    @classmethod
    def of(cls, grids: Sequence[Described]) -> "Contested":
        rows, columns = grids[0].shape
        parts = [(d.features, d.logits, d.cells + n * rows * columns) for n, d in enumerate(grids)]
        features, logits, cells = (
            torch.from_numpy(np.concatenate(part) if len(part) > 1 else part[0])
            for part in zip(*parts)
        )
        return cls(features.float(), logits, cells, (len(grids), rows, columns))

    def to(self, device: torch.device) -> "Contested":
        return Contested(
            self.features.to(device), self.logits.to(device), self.cells.to(device), self.shape
        )

    def thinned(self, stride: int) -> "Contested":
        """The cells on every so many rows and columns, on grids that are so much smaller."""
        grids, rows, columns = self.shape
        shape = grids, -(-rows // stride), -(-columns // stride)
        grid, row, column = (
            self.cells // (rows * columns),
            self.cells // columns % rows,
            self.cells % columns,
        )
        (kept,) = ((row % stride == 0) & (column % stride == 0)).nonzero(as_tuple=True)
        cells = (grid * shape[1] + row // stride) * shape[2] + column // stride
        return Contested(self.features[kept], self.logits[kept], cells[kept], shape)

    def weights(self) -> Tensor:
        """(N, K, 2), summing to 1 in each cell."""
        return self.logits.flatten(1).softmax(dim=1).view_as(self.logits)

    def on_grid(self, values: Tensor) -> Tensor:
        """(B, C, h, w) from the (N, C) values of these cells, and zero elsewhere."""
        grid = values.new_zeros(*self.shape, values.shape[1])
        grid.view(-1, values.shape[1]).index_copy_(0, self.cells, values)
        return grid.permute(0, 3, 1, 2)

    def from_grid(self, grid: Tensor) -> Tensor:
        return grid.permute(0, 2, 3, 1).reshape(-1, grid.shape[1]).index_select(0, self.cells)


class Prior(nn.Module):
    """Weighs all candidates of each contested cell at once.

    Each candidate's features are embedded, and give a first vote. The embeddings, averaged by that
    vote, feed one U-Net, which so sees the scene once however many candidates there are. Each
    candidate is then judged by its embedding, by the same candidate in the cells around, and by the
    U-Net's context.
    """

    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Parameter(torch.zeros(len(KINDS), _WIDTH))
        self.first, self.second = nn.Linear(len(FEATURES), _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.vote = nn.Linear(_WIDTH, _SPREAD)
        self.around = nn.Parameter(0.1 * torch.randn(_SPREAD, 1, 5, 5))
        self.context = _UNet()
        self.own, self.neighbours = (
            nn.Linear(_WIDTH, _WIDTH),
            nn.Linear(_SPREAD, _WIDTH, bias=False),
        )
        self.judge, self.head = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 2)
        nn.init.zeros_(self.head.weight)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, given: Contested) -> Contested:
        """The same cells, with better logits."""
        embedded = self.second(self.first(given.features).add_(self.kinds).relu_()).relu_()
        spoken = self.vote(embedded)
        shares = (spoken[..., 0] + given.logits.sum(dim=2) / 2).T.softmax(dim=0).T
        context = self.context(given.on_grid(torch.bmm(shares[:, None], embedded)[:, 0]))
        spoken = given.on_grid(
            torch.cat([3 * shares[..., None], spoken[..., 1:]], dim=2).flatten(1)
        )
        kernels = self.around.repeat(len(self.kinds), 1, 1, 1)
        around = given.from_grid(conv2d(spoken, kernels, padding=2, groups=len(kernels)))
        hidden = self.own(embedded) + self.neighbours(around.unflatten(1, (-1, _SPREAD)))
        hidden = hidden.add_(given.from_grid(context)[:, None]).relu_()
        return given._replace(logits=given.logits + self.head(self.judge(hidden).relu_()))


class _UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise([_WIDTH, *_LEVELS]))
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 3, padding=1) for fine, coarse in pairs)
        self.across = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in _LEVELS)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.finest = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, groups=_WIDTH)
        self.mix = nn.Conv2d(_WIDTH, _WIDTH, 1)

    def forward(self, picture: Tensor) -> Tensor:
        levels = [picture]
        for down in self.down:
            levels.append(down(avg_pool2d(levels[-1], 2, ceil_mode=True)).relu_())
        levels[0] = self.finest(self.mix(picture))
        total = levels.pop()
        for across, up in zip(self.across[::-1], self.up[::-1]):
            finer = levels.pop()
            coarse = interpolate(up(across(total).relu_()), scale_factor=2, mode="bilinear")
            total = finer + coarse[..., : finer.shape[2], : finer.shape[3]]
        return total


@cache
def stored_prior() -> Prior:
    """With the weights that ship in the package, on the CPU."""
    with torch.random.fork_rng(devices=[]):
        prior = Prior()
    with resources.files(__package__).joinpath(f"{WEIGHTS_NAME}.npz").open("rb") as file:
        prior.load_state_dict(
            {name: torch.from_numpy(value) for name, value in np.load(file).items()}
        )
    return prior.requires_grad_(False).eval()
