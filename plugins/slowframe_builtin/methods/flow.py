"""Motion compensation with no fit, and no torch."""

from collections.abc import Mapping, Sequence
from typing import Any

from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.motion.renderer import MotionRenderer


class Flow:
    def __init__(self, effort: Mapping[str, Any]) -> None:
        self._effort = Effort.of(**effort)

    def fit(self, shots: Sequence[Clip], run: Run) -> MotionRenderer:
        return MotionRenderer(self._effort)
