"""A fitted method: a cross-fade, and a network that learns what the cross-fade gets wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import torch
from torch import Tensor

from slowframe.contracts import DecoderFactory, EncoderFactory
from slowframe.fitting.callbacks import WatchHeldOut
from slowframe.fitting.module import ClipModule, seeded
from slowframe.fitting.network import EncoderDecoder
from slowframe.fitting.options import Fitting
from slowframe.fitting.trainer import fit
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size

_MOST_TRIPLETS, _FIT_PIXELS = 16, 160 * 90


def _tensor(frame: Frame, size: tuple[int, int] | None = None) -> Tensor:
    return torch.from_numpy(frame.rgb(size)).permute(2, 0, 1)[None]


class Corrector(ClipModule):
    """Learns to restore the middle frame of each triplet, and is the renderer afterwards."""

    def __init__(self, network: EncoderDecoder, fitting: Fitting, triplets: list[list[Tensor]]):
        super().__init__(fitting)
        network.start_at_zero()
        self.network, self._triplets = network, triplets

    def forward(self, before: Tensor, after: Tensor, share: float) -> Tensor:
        correction = self.network(torch.cat([before, after], dim=1) - 0.5)
        return torch.lerp(before, after, share) + 4 * share * (1 - share) * correction

    def batches(self) -> Iterator[list[Tensor]]:
        rng = np.random.default_rng(self.fitting.seed)
        while True:
            yield self._triplets[rng.integers(len(self._triplets))]

    def training_step(self, batch: list[Tensor]) -> Tensor:
        before, middle, after = batch
        return self.logged_loss(self(before, after, 0.5), middle)

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        for time_s in times_s:
            position, share = shot.locate(time_s)
            before, after = (_tensor(shot[position + i]).to(self.device) for i in (0, 1))
            with torch.no_grad():
                rgb = self(before, after, share)[0].permute(1, 2, 0).cpu().numpy()
            yield shot[position].with_rgb(rgb).at(time_s)


@dataclass
class CorrectedBlend:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting

    def fit(self, shots: Sequence[Clip], run: Run) -> Corrector:
        middles = [(shot, position) for shot in shots for position in range(1, len(shot) - 1)]
        triplets = [
            [_tensor(shot[middle + i], fitted_size(shot.size, _FIT_PIXELS)) for i in (-1, 0, 1)]
            for shot, middle in middles[:: len(middles) // _MOST_TRIPLETS + 1]
        ]
        with seeded(self.fitting.seed):
            network = EncoderDecoder(self.encoder, self.decoder, in_channels=6, out_channels=3)
        corrector = Corrector(network, self.fitting, triplets)
        if triplets:
            fit(corrector, "example", run, [WatchHeldOut(run, shots, corrector)])
        else:
            run.note("There was nothing to fit: that takes three frames in a row.")
        return corrector.eval()
