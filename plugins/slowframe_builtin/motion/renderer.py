"""Rendering by motion compensation, on all cores."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, takewhile
from math import prod

import numpy as np

from slowframe.parallel import WORKERS, ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, despeckled
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.acceleration import REACH
from slowframe_builtin.motion.candidates import candidates, prepare
from slowframe_builtin.motion.evidence import Evidence, weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood
from slowframe_builtin.motion.grain import grain_map, regrained
from slowframe_builtin.motion.layers import Layers
from slowframe_builtin.motion.overlay import beneath, find_overlay
from slowframe_builtin.motion.paths import Moment

Work = tuple[Moment, dict[int, Frame], Fraction]
_MOST_CELLS_AHEAD = 3_500_000  # each holds about 250 bytes
_SWITCH_INTERVAL_S = 1e-4


@dataclass(frozen=True)
class MotionRenderer:
    effort: Effort
    choose: Callable[[Evidence], np.ndarray] = Evidence.weights
    """Gives the (K, h, w, 2) weights of the candidates' two sides."""
    propose: Callable[[Moment], np.ndarray] = candidates
    exact: bool = False
    """Whether to follow the least motion, and to leave the grain as the warp gives it."""
    _searched: dict[Clip, Field] = field(default_factory=dict)

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        motion = self._searched.pop(shot, None) or Field(shot, self.effort)

        def loaded() -> Iterator[Work]:
            for time_s in times_s:
                first, t = shot.locate(time_s)
                around = motion.load(_around(first))
                yield (
                    Moment(around, first, first + 1, t),
                    {p: shot[p] for p in around.pictures},
                    time_s,
                )

        return ordered_map(self._frame, loaded())

    @contextmanager
    def searching_ahead(self, shots: Sequence[Clip]) -> Iterator[None]:
        """Let the spare cores search the first gaps meanwhile. Nothing else may read the shots."""
        done = threading.Event()

        def loaded() -> Iterator[tuple[Neighbourhood, int, int]]:
            for shot in shots:
                motion = self._searched.setdefault(shot, Field(shot, self.effort))
                for first in range(len(shot) - 1):
                    yield motion.load(_around(first), keep_earlier=True), first, first + 1

        def search() -> None:
            most = _MOST_CELLS_AHEAD // prod(Field(shots[0], self.effort).grid_size)
            gaps = takewhile(lambda _: not done.is_set(), islice(loaded(), most))
            list(ordered_map(lambda gap: prepare(*gap), gaps, WORKERS - 1))

        with _eager_switching(), ThreadPoolExecutor(1) as background:
            if WORKERS > 1 and shots:
                prepare(*next(loaded()))  # numba imports at its first call, and two threads that
                background.submit(search)  # import at once can deadlock
            try:
                yield
            finally:
                done.set()  # rendering meets any failure of the search again, and reports it

    def _frame(self, work: Work) -> Frame:
        moment, frames, time_s = work
        around, first, t = moment.frames, moment.first, moment.t
        if not 0 < t < 1:
            return frames[first + (t >= 1)].at(time_s)
        results = around.pictures[first].results
        overlay = results.get(find_overlay, lambda: find_overlay(around, frames, first))
        paths = self.propose(moment)
        if overlay and overlay.lettered is not None:
            paths = beneath(paths, overlay.lettered, moment)
        layers = Layers.merged(
            paths, self.choose(weigh(moment, paths)), moment.steps, [first, first + 1]
        )
        planes = layers.summed(frames | overlay.lifted if overlay else frames, self.exact)
        for index in range(0 if self.exact else len(frames[first].grey_planes)):
            before, after = (
                _grain(
                    around, frames[first + side], first + side, index, layers.layers[:, :, side, 1:]
                )
                for side in (0, 1)
            )
            planes[index] = regrained(planes[index], (1 - t) * before + t * after)
        if overlay:
            overlay.laid_over(planes, (frames[first], frames[first + 1]), t)
        return frames[first].with_planes(planes).at(time_s)


@contextmanager
def _eager_switching() -> Iterator[None]:
    """Beside a thread that imports, each call into a library would wait 5 ms to return."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(min(before, _SWITCH_INTERVAL_S))
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def _around(first: int) -> range:
    return range(first - REACH, first + 2 + REACH)


def _grain(
    around: Neighbourhood, frame: Frame, position: int, plane: int, offsets: np.ndarray
) -> np.ndarray:
    """The strength of a source frame's grain at the places that the offsets lead to."""
    results = around.pictures[position].results
    grain = results.get((grain_map, plane), lambda: grain_map(despeckled(frame).planes[plane]))
    return warped(grain, flow_for(offsets, grain.shape))
