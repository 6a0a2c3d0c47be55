"""Motion compensation with no fit, and no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.motion.renderer import MotionRenderer


@dataclass
class Flow:
    effort: Effort

    def fit(self, shots: Sequence[Clip], run: Run) -> MotionRenderer:
        return MotionRenderer(self.effort)
