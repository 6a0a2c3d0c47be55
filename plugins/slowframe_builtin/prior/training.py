"""Training the prior on rendered scenes. It never sees a photograph."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pixel_unshuffle
from torch.utils.data import DataLoader, Dataset

from slowframe.fitting.module import ClipModule
from slowframe.fitting.options import Fitting
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.prior.batch import Batch
from slowframe_builtin.prior.network import Prior
from slowframe_builtin.prior.samples import Sample, scene_sample
from slowframe_builtin.prior.textures import texture

_TEXTURES = 400
_BATCH_SCENES, _REMEMBERED_SCENES = 3, 800  # a batch is drawn from the latest scenes
_STEPS_A_SCENE = 2
EPSILON_LEVELS = 8  # of Charbonnier's loss: with less, a ball counts for too little beside noise
_EDGES, _DECISIVENESS = 0.3, 0.8


class PriorTraining(ClipModule):
    threads = 1  # the other core renders scenes

    def __init__(self, fitting: Fitting, effort: Effort) -> None:
        super().__init__(fitting)
        self.prior, self._effort = Prior(), effort

    def batches(self) -> Iterator[Batch]:
        rng, latest = (
            np.random.default_rng(self.fitting.seed),
            deque[Sample](maxlen=_REMEMBERED_SCENES),
        )
        scenes = _Scenes(self._effort, self.fitting.seed)
        for sample in DataLoader(
            scenes, None, sampler=count(), num_workers=1, collate_fn=_itself, prefetch_factor=8
        ):
            latest.append(sample)
            for chosen in rng.integers(len(latest), size=(_STEPS_A_SCENE, _BATCH_SCENES)):
                yield Batch([latest[index] for index in chosen])

    def training_step(self, batch: Batch) -> Tensor:
        """The loss has four terms, in levels.

        They are the error of the rendered picture; that of its differences between neighbouring
        pixels, which charges for ragged edges; that of the mean of the candidates' colours, whose
        gradient is exact; and the mean of the candidates' own errors, without which a blur would
        be the safest answer.
        """
        weights = self.prior(batch.contested).weights()
        made, flat = batch.rendered(weights), weights.flatten(1)
        edges = sum((made - batch.truth).diff(dim=axis).abs().mean() for axis in (2, 3))
        errors = batch.colours - batch.contested.from_grid(pixel_unshuffle(batch.truth, 2))[:, None]
        of_mean = (torch.bmm(flat[:, None], errors).square() + EPSILON_LEVELS**2).sqrt().mean(dim=2)
        own = flat * (torch.linalg.vecdot(errors, errors) / errors.shape[2] + 1).sqrt()
        by_cell = (of_mean.sum() + _DECISIVENESS * own.sum()) / np.prod(batch.contested.shape)
        return self.logged_loss(made / 255, batch.truth / 255, scale=255) + _EDGES * edges + by_cell

    def weights(self) -> dict[str, np.ndarray]:
        """In half precision, which loses nothing that shows."""
        return {name: value.cpu().half().numpy() for name, value in self.prior.state_dict().items()}


class _Scenes(Dataset[Sample]):
    """Without end. Each scene follows from the seed and its number."""

    def __init__(self, effort: Effort, seed: int) -> None:
        self._effort, self._seed = effort, seed

    @cached_property
    def _textures(self) -> list[np.ndarray]:
        return [texture(np.random.default_rng([self._seed, 0, n])) for n in range(_TEXTURES)]

    def __getitem__(self, number: int) -> Sample:
        rng = np.random.default_rng([self._seed, 1, number])
        return scene_sample(self._textures, self._effort, rng)


def _itself(sample: Any) -> Any:
    """Torch's own collation would turn its arrays into tensors."""
    return sample
