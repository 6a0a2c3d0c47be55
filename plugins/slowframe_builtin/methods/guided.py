"""The default method: a trained prior weighs candidate paths, and a fit to the clip corrects it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from slowframe.bounds import choice, real, whole
from slowframe.contracts import DecoderFactory, EncoderFactory, Renderer
from slowframe.fitting.options import Fitting
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe_builtin.methods.guided_formats import current_options
from slowframe_builtin.motion.features import FEATURES
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.motion.renderer import MotionRenderer

_FIT_NAME = "guided"
INPUTS = (*FEATURES, "before_prior", "after_prior")
"""What the correction can be shown: the features, and the prior's weight for each side."""


@dataclass
class Guided:
    encoder: EncoderFactory
    decoder: DecoderFactory
    fitting: Fitting
    effort: Effort
    lessons: Annotated[int, whole(1, 1000)]
    """How many source frames become samples."""
    staged: Annotated[int, whole(0, 1000)]
    """How many scenes, rendered from pieces of them, join those."""
    strength: Annotated[float, real(0, 2)]
    stride: Annotated[int, whole(1, 8)]
    """The correction looks at every so many cells."""
    inputs: list[Annotated[str, choice(*INPUTS)] | None] | None
    """Its channels in order, with None for an empty one; or None for all."""
    threads: Annotated[int, whole(1, 1024)] = 1

    def __post_init__(self) -> None:
        self.effort = replace(self.effort, matching=True)  # the prior knows no other candidates

    @staticmethod
    def migrated(options: dict[str, Any], format_version: int) -> dict[str, Any]:
        return current_options(options, format_version)

    def fit(self, shots: Sequence[Clip], run: Run) -> Renderer:
        motion, stored = MotionRenderer(self.effort), run.fits.load(_FIT_NAME) is not None
        learns = not stored and self.fitting.steps > 0 and any(len(shot) > 2 for shot in shots)
        if self.fitting.steps and not (stored or learns):
            run.note("There was nothing to fit: that takes three frames in a row.")
        with run.stage("sample"):
            from slowframe_builtin.methods.guided_samples import Lessons

            lessons = Lessons.of(shots, self) if learns else None
        # Torch takes a second to import, and Lightning two more. A resumed run may start anywhere.
        with motion.searching_ahead([] if stored or run.watch else shots):
            from slowframe_builtin.methods.guided_renderer import GuidedRenderer

            if not (stored or learns):
                return GuidedRenderer(motion)
            from slowframe_builtin.methods.guided_fit import fitted

            return fitted(self, _FIT_NAME, lessons, motion, shots, run)
