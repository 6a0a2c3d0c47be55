"""Rendering by motion compensation, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame
from slowframe_builtin.motion.evidence import Evidence, weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood
from slowframe_builtin.motion.guesses import REACH, make_guesses
from slowframe_builtin.motion.kernel import warp_and_sum
from slowframe_builtin.motion.synthesis import Recipe, Warp, synthesize

Work = tuple[Neighbourhood, dict[int, Frame], int, float, Fraction]


@dataclass(frozen=True)
class MotionRenderer:
    effort: Effort
    correct: Callable[[Neighbourhood, Evidence], Recipe] | None = None
    """A fit's improvement on the unfitted recipe."""
    warp: Warp = warp_and_sum

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        field = Field(shot, self.effort)

        def loaded() -> Iterator[Work]:
            for time_s in times_s:
                first, share = shot.locate(time_s)
                around = field.load(range(first - REACH, first + 2 + REACH))
                near = {p: shot[p] for p in range(first - 1, first + 3) if p in around.pictures}
                yield around, near, first, share, time_s

        return ordered_map(self._frame, loaded())

    def _frame(self, work: Work) -> Frame:
        around, frames, first, share, time_s = work
        if not 0 < share < 1:
            return frames[first + (share >= 1)].at(time_s)
        evidence = weigh(around, make_guesses(around, first, first + 1, share))
        recipe = self.correct(around, evidence) if self.correct else Recipe.unfitted(evidence)
        low, high = around.field.shot.levels
        return synthesize(recipe, frames, share, high - low, self.warp).at(time_s)
