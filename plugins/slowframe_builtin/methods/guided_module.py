"""The network of `guided`. One small net, shared by all guesses, corrects their blend."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import cv2
import numpy as np
import torch
from torch import Tensor

from slowframe.fit_store import Weights
from slowframe.fitting.module import ClipModule
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe_builtin.motion.cues import reversal
from slowframe_builtin.motion.samples import TrainingSample

OUTPUTS = 3
"""For each guess: a logit, a preference for one side, and how much of the outer frames to add."""
_MOST_OUTER = 0.3  # more brings halos
_CROP_CELLS = 16  # a little over what the default network sees at once
_EDGE_WEIGHT = 5  # a cell at the picture's edge lies in far fewer crops than one within
_NOISE_FLOOR = 1.0  # squared levels: a frame with less error than this is not worth more crops
_ENOUGH_CELLS = 20_000  # on fewer, a fit learns its samples by heart
_VERSION_1_OUTPUTS = [0, 1, 4]  # the other two were amounts of blur
Crop = tuple[TrainingSample, slice, slice]
Batch = tuple[Tensor, ...]
"""Cues, log weights, colours, outer and truth, as in a training sample but with a leading axis."""


class Chooser(ClipModule):
    trust: Tensor

    def __init__(self, network: EncoderDecoder, fitting: Fitting, crops: int, threads: int) -> None:
        super().__init__(fitting)
        network.start_at_zero()
        self.network, self._crops, self.threads = network, crops, threads
        self.register_buffer("trust", torch.ones(()))
        self.sample_sets: Sequence[Sequence[TrainingSample]] = ()
        """Kinds of training sample, which get equal shares of every batch."""

    def train_on(self, real: Sequence[TrainingSample], synthetic: Sequence[TrainingSample]) -> None:
        """A few small frames are learnt by heart, so less of the correction is then applied."""
        self.sample_sets = real, synthetic
        self.trust.fill_(min(1, sum(sample.error.size for sample in real) / _ENOUGH_CELLS) ** 0.5)

    def migrated(self, weights: Weights, format_version: int) -> Weights:
        """Version 1 lacked the last cues, which now get no weight, and had two more outputs."""
        if format_version > 1:
            return weights
        migrated = dict(weights)
        for name, new in self.state_dict().items():
            if (old := weights.get(name)) is None:
                continue
            if name.startswith("network.decoder.head.") and len(old) > max(_VERSION_1_OUTPUTS):
                migrated[name] = old[_VERSION_1_OUTPUTS]
            elif old.ndim == new.ndim == 4 and (more := new.shape[1] - old.shape[1]) > 0:
                migrated[name] = np.pad(old, ((0, 0), (0, more), (0, 0), (0, 0)))
        return migrated

    def forward(
        self, cues: Tensor, log_weights: Tensor, strength: float = 1.0
    ) -> tuple[Tensor, Tensor]:
        """Weights (B, guesses, 2, h, w) and the amount of the outer frames (B, 1, h, w)."""
        strength *= 1 if self.training else float(self.trust)
        pictures = cues.flatten(0, 1).permute(0, 3, 1, 2)
        # One large guess at a time stays in the CPU's cache.
        together = len(pictures) if self.training or self.device.type != "cpu" else 1
        raw = torch.cat([self.network(part).contiguous() for part in pictures.split(together)])
        both, side, outer = raw.unflatten(0, cues.shape[:2]).split(1, dim=2)
        logits = log_weights + strength * torch.cat([both + side, both - side], dim=2)
        weights = logits.flatten(1, 2).softmax(dim=1).view_as(logits)
        amount = (outer * weights.detach().sum(dim=2, keepdim=True)).sum(dim=1).tanh()
        return weights, strength * _MOST_OUTER * amount

    def restored(self, batch: Batch, strength: float = 1.0) -> Tensor:
        cues, log_weights, colours, outer, _ = batch
        weights, amount = self(cues, log_weights, strength)
        return (weights[:, :, :, None] * colours).flatten(1, 2).sum(dim=1) + amount * outer

    def training_step(self, batch: Batch) -> Tensor:
        # Scaled back to levels: on [0, 1] the gradients would sink under Adam's epsilon.
        return self.logged_loss(self.restored(batch) / 255, batch[-1] / 255, scale=255**2)

    def batches(self) -> Iterator[Batch]:
        """Half of them are reversed in time."""
        rng = np.random.default_rng(self.fitting.seed)
        draws = cycle([_crops(samples, rng) for samples in self.sample_sets if samples])
        order, signs = map(torch.tensor, reversal())
        while True:
            crops = [next(draw) for draw in islice(draws, self._crops)]
            cues, log_weights, colours, outer, truth = _batch(crops)
            if rng.random() < 0.5:
                cues = cues[..., order] * signs
                log_weights, colours = log_weights.flip(2), colours.flip(2)
            yield cues, log_weights, colours, outer, truth

    @torch.no_grad()
    def errors(self, sample: TrainingSample, strength: float) -> tuple[float, float]:
        """The mean squared error of a whole sample, unfitted and fitted."""
        batch = tuple(part.to(self.device) for part in _batch([(sample, np.s_[:], np.s_[:])]))
        before, after = (self.restored(batch, s) - batch[-1] for s in (0, strength))
        return float(before.square().mean()), float(after.square().mean())


def _batch(crops: Sequence[Crop]) -> Batch:
    parts = [
        (
            x.cues[:, rows, columns],
            *(p[..., rows, columns] for p in (x.log_weights, x.colours, x.outer, x.truth)),
        )
        for x, rows, columns in crops
    ]
    return tuple(torch.from_numpy(np.stack(part)).float() for part in zip(*parts))


def _crops(samples: Sequence[TrainingSample], rng: np.random.Generator) -> Iterator[Crop]:
    """Drawn where the error is, for its sample: hard frames count no more than easy ones."""
    chances = []
    for sample in samples:
        error = cv2.blur(sample.error, (_CROP_CELLS, _CROP_CELLS), anchor=(0, 0))
        chance = np.sqrt(np.abs(error[: 1 - _CROP_CELLS, : 1 - _CROP_CELLS]) + 1e-3)
        chance[[0, -1]] *= _EDGE_WEIGHT
        chance[:, [0, -1]] *= _EDGE_WEIGHT
        chances.append(chance / (sample.error.mean() + _NOISE_FLOOR))
    running = np.concatenate(chances, axis=None).cumsum(dtype=float)
    starts = np.cumsum([0, *(chance.size for chance in chances)])
    while True:
        place = np.searchsorted(running, rng.random() * running[-1])
        index = np.searchsorted(starts, place, "right") - 1
        top, left = divmod(place - starts[index], chances[index].shape[1])
        yield samples[index], slice(top, top + _CROP_CELLS), slice(left, left + _CROP_CELLS)
