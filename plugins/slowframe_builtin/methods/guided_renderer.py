"""Rendering with the prior's weights, and with a fit's correction of them. It runs on the CPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import torch

from slowframe.errors import FitFailed
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.motion.evidence import Evidence
from slowframe_builtin.motion.features import describe
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.prior.network import Contested, stored_prior


class GuidedRenderer:
    def __init__(
        self, motion: MotionRenderer, correct: Callable[[Contested], Contested] | None = None
    ) -> None:
        self._motion, self._prior, self._correct = (
            replace(motion, choose=self._weights),
            stored_prior(),
            correct,
        )

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        threads = torch.get_num_threads()
        for frame in self._motion.render(shot, times_s):
            torch.set_num_threads(threads)
            yield frame

    def _weights(self, evidence: Evidence) -> np.ndarray:
        torch.set_num_threads(1)  # each core already has a frame of its own
        described = describe(evidence)
        with torch.no_grad():
            weighed = self._prior(Contested.of([described]))
            weights = (self._correct(weighed) if self._correct else weighed).weights().cpu().numpy()
        if not np.isfinite(weights).all():
            raise FitFailed("The fit diverged: its weights are not numbers; lower lr=.")
        return described.weights_on_grid(weights)
