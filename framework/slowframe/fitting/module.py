"""The base of per-clip LightningModules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lightning
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from slowframe.errors import BadInput
from slowframe.fitting.options import Fitting
from slowframe.fitting.store import Weights


class ClipModule(lightning.LightningModule):
    """Subclasses write `batches` and `training_step`, which returns the loss."""

    gains_from_mixed_precision = False
    """Small networks are faster in float32, so `precision=auto` asks."""

    def __init__(self, fitting: Fitting) -> None:
        super().__init__()
        self.fitting = fitting

    def batches(self) -> Iterator[Any]:
        """One batch for each step, without end."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        fused = self.trainer.precision != "16-mixed"
        return torch.optim.Adam(self.parameters(), self.fitting.lr, fused=fused)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        fitting, optimizer = self.fitting, self.optimizer()
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: fitting.schedule(min(step, fitting.steps - 1), fitting.steps)
        )
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def weights(self) -> Weights:
        return {name: value.detach().cpu().numpy() for name, value in self.state_dict().items()}

    def load_weights(self, weights: Weights) -> None:
        try:
            self.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
        except (RuntimeError, TypeError) as error:
            raise BadInput("The saved weights are for another network; fit again.") from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers start from `seed`, and the caller's are put back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
