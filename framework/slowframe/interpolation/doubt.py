"""Doubt: how much of a made frame its two source frames fail to explain.

A true frame is its two neighbours, moved. A ghost, a tear or a smear is not, and a thing that is
missing shows where the neighbours have it. Only pictures are compared, so it judges any method.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from slowframe.bounds import Region
from slowframe.interpolation.plan import Plan
from slowframe.parallel import ordered_map
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized
from slowframe.video.warp import pixel_grid, quick_flow, warped

HIGH_DOUBT = 0.45
"""Above this, limbs and foliage in real footage were visibly torn or smeared."""
_PIXELS, _LEAST_SIDE_PX, _BLOCK_PX = 320 * 180, 32, 3
_MASKING_LEVELS = 10  # an error shows less where a block's own contrast is well above this
_BOX_PX, _MOST_BOX_SHARE = 448, 0.62  # the side of a close-up, and its most of the picture's


class Doubt(NamedTuple):
    value: float
    box: Region
    """Where it is greatest, in the frame's pixels."""


Judged = tuple[int, Frame, Doubt | None]
"""An output frame's number, the frame, and its doubt if it was made."""


def doubt_of(
    made: np.ndarray, sources: Sequence[np.ndarray], t: float, size: tuple[int, int]
) -> Doubt:
    """From small uint8 lumas of a frame of `size`, and of the sources that it lies `t` between.

    Each source is warped onto the frame by optical flow. A block's error is the mean of their two
    RMS differences, by their nearness in time, over its contrast. Doubt is the RMS of that
    in the worst box.
    """
    blocks = tuple(side // _BLOCK_PX for side in made.shape[::-1])
    own = made.astype(np.float32)
    errors, seen = zip(*(_unexplained(made, own, source, blocks) for source in sources))
    least = np.minimum(*errors)  # for what lies outside one source, the other answers alone
    error = least + sum(
        n * part * (each - least) for n, part, each in zip((1 - t, t), seen, errors)
    )
    contrast = np.sqrt(np.abs(resized(own * own, blocks) - np.square(resized(own, blocks))))
    squares = np.square(error / (contrast + _MASKING_LEVELS))
    side = max(1, min(_BOX_PX, 2 * round(_MOST_BOX_SHARE * min(size) / 2)))  # even, for chroma
    window = tuple(max(1, round(side * count / length)) for count, length in zip(blocks, size))
    worst = cv2.blur(squares, window, borderType=cv2.BORDER_CONSTANT).max()
    # Many boxes hold a small fault equally, so the one that is shown is centred on it.
    centred = cv2.stackBlur(squares, tuple(length | 1 for length in window))
    x, y = (
        min(max(2 * round((block + 0.5) * length / count / 2 - side / 4), 0), length - side)
        for block, length, count in zip(cv2.minMaxLoc(centred)[3], size, blocks)
    )
    return Doubt(round(max(float(worst), 0) ** 0.5, 4), (x, y, side, side))


def _unexplained(
    made: np.ndarray, own: np.ndarray, source: np.ndarray, blocks: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """For each block: the RMS warping error, and the share of it that lies within the source."""
    flow = quick_flow(made, source, cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    error = own - warped(source.astype(np.float32), flow)
    error -= np.float32(cv2.mean(error)[0])  # a fade is no error
    seen = cv2.inRange(pixel_grid(*made.shape) + flow, (-1, -1), made.shape[::-1])
    return np.sqrt(resized(error * error, blocks)), resized(seen, blocks) / np.float32(255)


def judged(
    frames: Iterable[Frame], numbers: Iterable[int], plan: Plan, shots: Sequence[Clip]
) -> Iterator[Judged]:
    """The output frames of these numbers, judged on all cores."""
    size = fitted_size(shots[0].size, _PIXELS, _LEAST_SIDE_PX)

    @lru_cache(2)
    def source(shot: int, position: int) -> np.ndarray:
        return shots[shot].luma(shots[shot][position], size)

    def judge(number: int, frame: Frame, sources: list[np.ndarray], t: float) -> Judged:
        made = shots[0].luma(frame, size)
        return number, frame, doubt_of(made, sources, min(t, 1), frame.size)

    def work() -> Iterator[Callable[[], Judged] | Judged]:
        for frame, number in zip(frames, numbers):
            if (step := plan.step(number)).copy is not None:
                yield number, frame, None
                continue
            position, t = shots[step.shot].locate(step.time_s)
            sources = [source(step.shot, position + side) for side in (0, 1)]
            yield partial(judge, number, frame, sources, t)

    return ordered_map(lambda task: task() if callable(task) else task, work())
