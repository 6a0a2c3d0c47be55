"""The streaming loop: a plan, shots and a renderer become output frames."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby

from slowframe.contracts import Renderer
from slowframe.interpolation.plan import Plan
from slowframe.registry import broken_contract
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame

_STEPS_AT_ONCE = 4096  # bounds the plan in memory; a renderer starts afresh for each batch


def rendered(renderer: Renderer, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
    """A renderer's frames at these times, each held to the contract."""
    made = iter(renderer.render(shot, times_s) if times_s else ())
    for time_s in times_s:
        frame = next(made, None)
        if not isinstance(frame, Frame) or (frame.size, frame.format) != (shot.size, shot.format):
            rule = "it must yield one Frame of the shot's size and format for each time"
            raise broken_contract(renderer, rule)
        yield frame.at(time_s)


def stream_frames(
    plan: Plan, shots: Sequence[Clip], renderer: Renderer, wanted: range
) -> Iterator[Frame]:
    """The output frames of these numbers. Each carries its time in the source."""
    for start in range(0, len(wanted), _STEPS_AT_ONCE):
        numbers = wanted[start : start + _STEPS_AT_ONCE]
        for index, group in groupby(map(plan.step, numbers), key=lambda step: step.shot):
            shot, steps = shots[index], list(group)
            made = rendered(renderer, shot, [step.time_s for step in steps if step.copy is None])
            for step in steps:
                yield next(made) if step.copy is None else shot[step.copy].at(step.time_s)
