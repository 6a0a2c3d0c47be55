"""What a part may tell, and ask of, the run that it belongs to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from slowframe.fit_store import FitStore
from slowframe.progress import Progress

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

    from slowframe.contracts import Renderer
    from slowframe.video.clip import Clip


@dataclass(frozen=True)
class HeldOutScore:
    """The PSNR on frames that a fit never saw, without the fitted network and with it."""

    unfitted_psnr: float
    fitted_psnr: float
    gain_db: float


@dataclass
class FitSummary:
    """How the run's networks were fitted. A run that trained none leaves it empty."""

    device: str | None = None
    precision: str | None = None
    held_out: HeldOutScore | None = None
    reference_psnr: list[float] = field(default_factory=list)
    """For each network, how well it reproduces the frames that it was fitted to."""
    refitted: int = 0
    """How many fits collapsed, and were made again in another way."""


@dataclass(frozen=True)
class Watch:
    """An evaluation's wish to score an unfinished fit on the held-out frames of its shots."""

    every_steps: int
    psnr: Callable[[Sequence[Clip], Renderer], float]


class Run(Progress):
    """Adds curves and fits to the notes and timings. It keeps them all in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self.folder = folder
        """The run folder. The Python API has none."""
        self.shared_folder: Path | None = None
        """In a sweep, where its jobs keep what they have in common."""
        self.launch: Callable[[Sequence[Callable[[], None]]], list[str]] | None = None
        """Runs functions as jobs of Hydra's launcher, and gives the causes of any failures."""
        self.history: list[dict[str, float]] = []
        self.fits = FitStore()
        self.fit_summary = FitSummary()
        self.clips = 1
        """How many clips the method is fitted to in turn, for a forecast of the whole run."""
        self.watch: Watch | None = None

    def log(self, values: Mapping[str, float]) -> None:
        """Add a row to the run's curves. Within a LightningModule, use `self.log`."""
        self.history.append(dict(values))

    def loggers(self) -> list[Logger]:
        """The Lightning loggers that a Trainer should write to."""
        return []
