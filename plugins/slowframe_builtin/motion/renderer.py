"""Rendering by motion compensation, on all cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, takewhile

import numpy as np

from slowframe.parallel import WORKERS, ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, despeckled
from slowframe.video.warp import flow_for, warped
from slowframe_builtin.motion.evidence import Evidence, weigh
from slowframe_builtin.motion.field import Effort, Field, Neighbourhood
from slowframe_builtin.motion.grain import grain_map, regrained
from slowframe_builtin.motion.grid import blurred
from slowframe_builtin.motion.guesses import REACH, Guesses, make_guesses, search_gap
from slowframe_builtin.motion.kernel import warp_and_sum
from slowframe_builtin.motion.overlay import find_overlay
from slowframe_builtin.motion.strays import with_strays
from slowframe_builtin.motion.synthesis import Layers, Warp

Work = tuple[list[Neighbourhood], dict[int, Frame], int, float, Fraction]
_MOST_GAPS_AHEAD = 144  # each holds about four megabytes
_DETAIL_CELLS = 0.3


def unfitted(frames: Neighbourhood, evidence: Evidence) -> Layers:
    return Layers.of(evidence, evidence.weights, frames.field.cell_px)


@dataclass(frozen=True)
class MotionRenderer:
    effort: Effort
    choose: Callable[[Neighbourhood, Evidence], Layers] = unfitted
    warp: Warp = warp_and_sum
    guess: Callable[[Neighbourhood, int, int, float], Guesses] = make_guesses
    regrain: bool = True
    _searched: dict[Clip, Field] = field(default_factory=dict)

    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        fields = [self._searched.pop(shot, None) or Field(shot, self.effort)]
        if scale := self.effort.second_scale:
            fields.append(Field(shot, self.effort, scale=scale))

        def loaded() -> Iterator[Work]:
            for time_s in times_s:
                first, share = shot.locate(time_s)
                scales = [motion.load(_around(first)) for motion in fields]
                near = {p: shot[p] for p in scales[0].pictures}
                yield scales, near, first, share, time_s

        return ordered_map(self._frame, loaded())

    @contextmanager
    def searching_ahead(
        self, shots: Sequence[Clip], find: Callable[[Neighbourhood, int, int], None] = search_gap
    ) -> Iterator[None]:
        """Let the spare cores search the first gaps meanwhile. Nothing else may read the shots."""
        done = threading.Event()

        def loaded() -> Iterator[tuple[Neighbourhood, int, int]]:
            for shot in shots:
                motion = self._searched.setdefault(shot, Field(shot, self.effort))
                for first in range(len(shot) - 1):
                    yield motion.load(_around(first), keep_earlier=True), first, first + 1

        def search() -> None:
            gaps = takewhile(lambda _: not done.is_set(), islice(loaded(), _MOST_GAPS_AHEAD))
            list(ordered_map(lambda gap: find(*gap), gaps, WORKERS - 1))

        with ThreadPoolExecutor(1) as background:
            if WORKERS > 1:
                background.submit(search)  # rendering meets any failure again, and reports it
            try:
                yield
            finally:
                done.set()

    def _blend(self, around: Neighbourhood, first: int, share: float) -> tuple[Evidence, Layers]:
        evidence = weigh(around, self.guess(around, first, first + 1, share))
        layers = self.choose(around, evidence)
        return evidence, with_strays(around, evidence, layers) if self.effort.movers else layers

    def _frame(self, work: Work) -> Frame:
        (around, *others), frames, first, share, time_s = work
        if not 0 < share < 1:
            return frames[first + (share >= 1)].at(time_s)
        evidence, layers = self._blend(around, first, share)
        results = around.pictures[first].results
        overlay = results.get(find_overlay, lambda: find_overlay(around, frames, first))
        sources = frames | overlay.lifted if overlay else frames
        planes = layers.summed(sources, self.warp)
        for finer in others:
            detailed = self._blend(finer, first, share)[1].summed(sources, self.warp)
            planes = [_merged(*pair, around.field.grid_size[0]) for pair in zip(planes, detailed)]
        for index in range(len(frames[first].grey_planes) if self.regrain else 0):
            grains = [_grain(around, frames[p], p, index) for p in (first, first + 1)]
            before, after = (
                warped(grain, flow_for(offset, grain.shape))
                for grain, offset in zip(grains, evidence.offsets[0])
            )
            planes[index] = regrained(planes[index], (1 - share) * before + share * after)
        if overlay:
            overlay.laid_over(planes, (frames[first], frames[first + 1]), share)
        return frames[first].with_planes(planes).at(time_s)


def _around(first: int) -> range:
    return range(first - REACH, first + 2 + REACH)


def _merged(coarse: np.ndarray, fine: np.ndarray, columns: int) -> np.ndarray:
    """The mean of two planes, but with the fine one's detail: the mean's would be blurred."""
    return fine + blurred(coarse - fine, _DETAIL_CELLS * fine.shape[1] / columns) / 2


def _grain(around: Neighbourhood, frame: Frame, position: int, plane: int) -> np.ndarray:
    results = around.pictures[position].results
    return results.get((grain_map, plane), lambda: grain_map(despeckled(frame).planes[plane]))
