"""The correction of `guided`: a small network, shared by all candidates and fitted to a clip."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from math import prod

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from slowframe.fit_store import Weights
from slowframe.fitting.module import ClipModule
from slowframe.fitting.network import EncoderDecoder
from slowframe_builtin.methods.guided import INPUTS, Guided
from slowframe_builtin.motion.features import LEAST_SHARE
from slowframe_builtin.prior.batch import Batch
from slowframe_builtin.prior.network import Contested

_OUTPUTS = 2  # for each candidate: a logit, and a preference for the side before
_MOST_LOGIT = 3.0


class Correction(ClipModule):
    trust: Tensor
    """The share of the correction that the check on held-out samples allowed."""

    def __init__(self, method: Guided) -> None:
        super().__init__(method.fitting)
        names = INPUTS if method.inputs is None else method.inputs
        self._channels = [(*INPUTS, None).index(name) for name in names]
        self.network = EncoderDecoder(method.encoder, method.decoder, len(names), _OUTPUTS)
        self.network.start_at_zero()
        self._stride, self._strength, self.threads = method.stride, method.strength, method.threads
        self.register_buffer("trust", torch.ones(()))
        self.lessons: Sequence[Sequence[Batch]] = ()
        """Kinds of sample as the prior weighs them, which take turns."""

    def migrated(self, weights: Weights, format_version: int) -> Weights:
        """Up to version 2 there were more outputs, for blur and for the frames beyond the gap."""
        head = "network.decoder.head."
        return {k: v[:_OUTPUTS] if k.startswith(head) else v for k, v in weights.items()}

    def forward(self, given: Contested) -> Contested:
        """The same cells, with corrected logits."""
        given = given.to(self.device)
        count, (grids, rows, columns) = given.logits.shape[1], given.shape
        small = given.thinned(self._stride)
        prior = (small.weights() + LEAST_SHARE).log() / 2 + 1
        shown = torch.cat([small.features, prior, torch.zeros_like(prior)], dim=2)
        pictures = shown.new_zeros(count, prod(small.shape), len(self._channels))
        pictures[:, small.cells] = shown[..., self._channels].transpose(0, 1)
        raw = self.network(
            pictures.view(-1, *small.shape[1:], len(self._channels)).permute(0, 3, 1, 2)
        )
        raw = raw.unflatten(0, (count, grids)).permute(1, 3, 4, 0, 2).flatten(3).permute(0, 3, 1, 2)
        raw = interpolate(raw, scale_factor=self._stride, mode="bilinear")[..., :rows, :columns]
        both, side = given.from_grid(raw).unflatten(1, (count, _OUTPUTS)).unbind(2)
        change = _MOST_LOGIT * (torch.stack([both + side, both - side], dim=2) / _MOST_LOGIT).tanh()
        return given._replace(
            logits=given.logits + (1 if self.training else self._strength * self.trust) * change
        )

    def batches(self) -> Iterator[Batch]:
        rng = np.random.default_rng(self.fitting.seed)
        for kind in cycle(kind for kind in self.lessons if kind):
            yield kind[rng.integers(len(kind))]

    def training_step(self, batch: Batch) -> Tensor:
        made = batch.rendered(self(batch.contested).weights())
        # Scaled back to levels: on [0, 1] the gradients would sink under Adam's epsilon.
        return self.logged_loss(made / 255, batch.truth / 255, scale=255**2)
