"""The base of per-clip LightningModules."""

from collections.abc import Iterator
from typing import Any

import lightning
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from slowframe.errors import BadInput
from slowframe.fit_store import Weights
from slowframe.fitting.device import seeded
from slowframe.fitting.options import Fitting

__all__ = ["ClipModule", "seeded"]


class ClipModule(lightning.LightningModule):
    """Subclasses write `batches` and `training_step`, which returns the loss."""

    gains_from_mixed_precision = False
    """Small networks are faster in float32, so `precision=auto` asks."""
    threads: int | None = None
    """Torch's threads during the fit, if not its own choice. They wait for one another at every
    operation, so on a busy machine a small network is many times faster with one."""

    def __init__(self, fitting: Fitting) -> None:
        super().__init__()
        self.fitting = fitting

    def batches(self) -> Iterator[Any]:
        """One batch for each step, without end."""
        raise NotImplementedError

    def logged_loss(self, made: Tensor, truth: Tensor, scale: float = 1.0) -> Tensor:
        """`scale` times the chosen loss in float32, with each term logged as `fit/loss_NAME`."""
        loss = self.fitting.loss
        with torch.autocast(self.device.type, enabled=False):
            if not hasattr(loss, "terms"):
                return scale * loss(made.float(), truth)
            terms = {name: scale * term for name, term in loss.terms(made.float(), truth).items()}
        self.log_dict({f"fit/loss_{name}": term for name, term in terms.items()})
        return torch.stack([*terms.values()]).sum()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        fitting = self.fitting
        optimizer = fitting.optimizer(self.parameters(), fitting.lr)
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: fitting.schedule(min(step, fitting.steps - 1), fitting.steps)
        )
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def weights(self) -> Weights:
        return {name: value.detach().cpu().numpy() for name, value in self.state_dict().items()}

    def migrated(self, weights: Weights, format_version: int) -> Weights:
        """Weights that were saved in that version of the format, for the present network."""
        return weights

    def load_weights(self, weights: Weights) -> None:
        try:
            self.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
        except (RuntimeError, TypeError) as error:
            raise BadInput("The saved weights are for another network; fit again.") from error
