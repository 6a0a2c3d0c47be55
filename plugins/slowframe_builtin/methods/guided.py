"""The default method: motion compensation whose blend is chosen by a network fitted to the clip."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from slowframe.bounds import real, whole
from slowframe.contracts import DecoderFactory, EncoderFactory, Renderer
from slowframe.fitting.device import device_of
from slowframe.fitting.options import Fitting
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.motion.guesses import search_flows
from slowframe_builtin.motion.renderer import MotionRenderer
from slowframe_builtin.motion.torch_kernel import warp_on

_FIT_NAME = "guided"


@dataclass
class Guided:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    effort: Effort
    lessons: Annotated[int, whole(1, 1000)]
    """How many source frames become training samples."""
    staged: Annotated[int, whole(0, 1000)]
    """How many synthetic samples join them."""
    crops: Annotated[int, whole(1, 10000)]
    strength: Annotated[float, real(0, 2)]
    threads: Annotated[int, whole(1, 1024)] = 1

    def fit(self, shots: Sequence[Clip], run: Run) -> Renderer:
        motion = MotionRenderer(self.effort, warp=warp_on(device_of(self.fitting, run)))
        if run.fits.load(_FIT_NAME) is None:
            if not (learnable := any(len(shot) > 2 for shot in shots)):
                run.note("There was nothing to fit: that takes three frames in a row.")
            if not learnable or not self.fitting.steps:
                return motion
        # Lightning takes seconds to import. Movers wait: numba imports too, and two threads that
        # import at once can deadlock.
        with motion.searching_ahead(shots, search_flows):
            from slowframe_builtin.methods.guided_fit import fitted
        return fitted(self, _FIT_NAME, motion, shots, run)
