"""What the template job ends with: a template and the means to report on it, or a refusal."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import numpy as np

from slowframe.errors import NotPeriodic
from slowframe.templates.measure.survey import Survey
from slowframe.templates.result import Ingredients, Template
from slowframe.templates.study import Study


@dataclass(frozen=True)
class Folding:
    template: Template
    study: Study
    output: Path | None = None
    codec: str | None = None
    region: tuple[float, ...] | None = None
    """The part that was studied, as x, y, width and height in shares of the frame."""
    preview: list[np.ndarray] = field(default_factory=list)
    """The cycle as small pictures."""
    preview_fps: Fraction = Fraction(1)
    survey: Survey | None = None
    in_step: list[np.ndarray] = field(default_factory=list)
    """The reference beside this recording."""


class NoTemplate(NotPeriodic):
    """A recipe's refusal, which is its cause, with what result.json says of the attempt."""

    ingredients: Ingredients
    input_frames: int
