"""The network of `guided`. One small net, shared by all guesses, corrects their blend."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from slowframe.fitting.module import ClipModule
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe_builtin.motion.evidence import CUES, DIVERGENCE, SHARED_CUES, SIDE_CUES
from slowframe_builtin.motion.lessons import Lesson

OUTPUTS = 5
"""For each guess: a logit, a preference for one side, and the three of `Lesson.extras`."""
_EXTRA_RANGES = (1.0, 0.5, 0.3)
_CROP_CELLS, _EDGE_WEIGHT = 16, 5
_SIDES_SWAPPED = [
    *range(SHARED_CUES),
    *range(CUES - SIDE_CUES, CUES),
    *range(SHARED_CUES, CUES - SIDE_CUES),
]
Batch = tuple[Tensor, Tensor, Tensor, Tensor, Tensor]


class Chooser(ClipModule):
    betas = (0.9, 0.98)

    def __init__(self, network: EncoderDecoder, fitting: Fitting, crops: int) -> None:
        super().__init__(fitting)
        network.start_at_zero()
        self.network, self._crops = network, crops
        self.lessons: Sequence[Lesson] = ()

    def forward(
        self, cues: Tensor, log_weights: Tensor, strength: float = 1.0
    ) -> tuple[Tensor, Tensor]:
        """Weights (B, guesses, 2, h, w) and amounts of the extras (B, 3, h, w), on the grid."""
        raw = self.network(cues.flatten(0, 1)).contiguous().unflatten(0, cues.shape[:2])
        logits = torch.stack([raw[:, :, 0] + raw[:, :, 1], raw[:, :, 0] - raw[:, :, 1]], dim=2)
        weights = (log_weights + strength * logits).flatten(1, 2).softmax(dim=1).view_as(logits)
        amounts = (raw[:, :, 2:] * weights.detach().sum(dim=2, keepdim=True)).sum(dim=1).tanh()
        return weights, strength * amounts * amounts.new_tensor(_EXTRA_RANGES)[:, None, None]

    def restored(self, batch: Batch, strength: float = 1.0) -> Tensor:
        cues, log_weights, samples, extras, _ = batch
        weights, amounts = self(cues, log_weights, strength)
        mix = interpolate(
            torch.cat([weights.flatten(1, 2), amounts], dim=1), scale_factor=2, mode="bilinear"
        )
        return (mix[:, :, None] * torch.cat([samples.flatten(1, 2), extras], dim=1)).sum(dim=1)

    def training_step(self, batch: Batch) -> Tensor:
        made = self.restored(batch)
        with torch.autocast(self.device.type, enabled=False):
            # Levels, not [0, 1]: on that scale the gradients would sink under Adam's epsilon.
            return 255**2 * self.fitting.loss(made.float() / 255, batch[-1] / 255)

    def batches(self) -> Iterator[Batch]:
        """Crops drawn where the error is, mirrored in space and in time."""
        rng = np.random.default_rng(self.fitting.seed)
        places, chances = _crop_chances(self.lessons)
        while True:
            chosen = places[np.searchsorted(chances, rng.random(self._crops) * chances[-1])]
            crops = [_crop(self.lessons[index], top, left) for index, top, left in chosen]
            cues, log_weights, samples, extras, truth = (
                torch.from_numpy(np.stack(p)).float() for p in zip(*crops)
            )
            if rng.random() < 0.5:
                cues, log_weights, samples = (
                    cues[:, :, _SIDES_SWAPPED],
                    log_weights.flip(2),
                    samples.flip(2),
                )
                cues[:, :, DIVERGENCE] *= -1
            axes = [axis for axis in (-1, -2) if rng.random() < 0.5]
            yield (
                cues.flip(axes),
                log_weights.flip(axes),
                samples.flip(axes),
                extras.flip(axes),
                truth.flip(axes),
            )

    @torch.no_grad()
    def errors(self, lesson: Lesson, strength: float) -> tuple[float, float]:
        """The mean squared error of a whole lesson, unfitted and fitted."""
        parts = (lesson.cues, lesson.log_weights, lesson.samples, lesson.extras, lesson.truth)
        a, b, c, d, truth = (torch.from_numpy(part).to(self.device).float()[None] for part in parts)
        before, after = (self.restored((a, b, c, d, truth), s) - truth for s in (0, strength))
        return float(before.square().mean()), float(after.square().mean())


def _crop(lesson: Lesson, top: int, left: int) -> tuple[np.ndarray, ...]:
    cells = np.s_[..., top : top + _CROP_CELLS, left : left + _CROP_CELLS]
    pixels = np.s_[..., 2 * top : 2 * (top + _CROP_CELLS), 2 * left : 2 * (left + _CROP_CELLS)]
    return (
        lesson.cues[cells],
        lesson.log_weights[cells],
        lesson.samples[pixels],
        lesson.extras[pixels],
        lesson.truth[pixels],
    )


def _crop_chances(lessons: Sequence[Lesson]) -> tuple[np.ndarray, np.ndarray]:
    """Every crop as (lesson, top, left), and the running sum of their chances."""
    places, chances = [], []
    for index, lesson in enumerate(lessons):
        rows, columns = lesson.cues.shape[2:]
        error = np.square(np.float32(lesson.unfitted) - lesson.truth).mean(axis=0)
        error = cv2.resize(error, (columns, rows), interpolation=cv2.INTER_AREA)
        error = cv2.blur(error, (_CROP_CELLS, _CROP_CELLS), anchor=(0, 0))
        chance = np.sqrt(
            np.abs(error[: rows - _CROP_CELLS + 1, : columns - _CROP_CELLS + 1]) + 1e-3
        )
        chance[[0, -1]] *= _EDGE_WEIGHT  # fewer crops cover the edges
        chance[:, [0, -1]] *= _EDGE_WEIGHT
        tops, lefts = np.indices(chance.shape, np.int16).reshape(2, -1)
        places.append(np.column_stack([np.full_like(tops, index), tops, lefts]))
        chances.append(chance.ravel())
    return np.concatenate(places), np.concatenate(chances).cumsum(dtype=float)
