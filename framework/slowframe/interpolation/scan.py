"""Finding cuts and repeated frames from thumbnails, in one pass and constant memory."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby, pairwise, takewhile

import cv2
import numpy as np

from slowframe.interpolation.cadence import evened
from slowframe.interpolation.mismatch import CUT_MISMATCH, VISIBLE_CHANGE, Comparer
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, despeckled

_DETAIL_SIZE = (160, 96)  # small movers still change a pixel, and a codec's noise averages out

_CUT_STANDS_OUT = 2.5  # times its neighbours, since a fast pan mismatches in every frame
_LONE_CUT_MISMATCH = 0.4  # with no moving neighbours to compare, more is asked

_LONGEST_FLASH = 3  # frames; a flash gun lights one or two, and a longer change is a shot
_FLASH_AREA = 0.7  # a flash lights most of the picture
_FLASH_RETURN = 0.6  # of the flash's own mismatch: the frames on its two sides match better

_LONGEST_REPEAT = 5  # frames; animation and rate conversion repeat fewer, and a still lasts longer
_LONGEST_REPEAT_S = Fraction(1, 4)  # the same at low frame rates
_REPEAT_SHARE = 0.12  # of the motion around it: slower real motion does not begin so abruptly
_CODEC_NOISE = 8 / 255  # the most by which a codec changes a repeated frame's thumbnail
_NOISY_WIDTH_PX, _MOST_NOISE = 640, 3  # in a narrower frame, less of that noise averages out

# A longer gap in the timestamps is a recorder that was paused, not frames that were dropped.
_PAUSE_S, _PAUSE_INTERVALS = Fraction(1, 2), 8


@dataclass(frozen=True)
class Shots:
    """A clip split at its cuts and pauses. `cuts` and `repeats` are positions in the whole."""

    clips: list[Clip]
    cuts: list[int]
    repeats: list[int]
    """The repeated frames that were left out, to be made anew."""

    @property
    def with_gaps(self) -> list[Clip]:
        """The shots that a method is fitted to: a lone frame has nothing to fill."""
        return [clip for clip in self.clips if len(clip) > 1]


class Scan:
    """Show it each frame in turn, then ask for its shots."""

    def __init__(self, find_cuts: bool = True) -> None:
        self._find_cuts = find_cuts
        self._compare = Comparer()
        self._details: deque[np.ndarray] = deque(maxlen=_LONGEST_REPEAT + 2)
        self._changes: list[float] = []
        """For each frame, the largest change of any small patch since the frame before."""
        self._returns: list[float] = []
        """The same since the pose before the last, which is small where a change was undone."""
        self._mismatches: list[float] = []
        self._jumps: dict[int, float] = {}
        """For each frame that ends a still, the mismatch of just the part that changed."""
        self._flashes: set[int] = set()
        self._low, self._high, self._noise = np.inf, -np.inf, _CODEC_NOISE

    def observe(self, frame: Frame, may_be_cut: bool = True) -> None:
        detail = despeckled(frame).rgb(_DETAIL_SIZE)
        if frame.format.bits == 16:  # such stacks often use little of their range
            self._low, self._high = min(self._low, detail.min()), max(self._high, detail.max())
            self._compare.span = max(float(self._high - self._low), 1e-4)
        self._noise = _CODEC_NOISE * min(max(_NOISY_WIDTH_PX / max(frame.size), 1), _MOST_NOISE)
        self._measure_change(detail)
        self._mismatches.append(0.0)
        if self._find_cuts and may_be_cut and self._details:
            self._measure_mismatch(self._details[-1], detail)
        self._details.append(detail)

    def _measure_change(self, detail: np.ndarray) -> None:
        def since(frames: int) -> float:
            earlier = self._details[-min(frames, len(self._details))] if self._details else detail
            return float(cv2.norm(detail, earlier, cv2.NORM_INF) / self._compare.span)

        change, recent = since(1), reversed(self._changes[-_LONGEST_REPEAT:])
        held = len(list(takewhile(lambda earlier: earlier < _REPEAT_SHARE * change, recent)))
        self._changes.append(change)
        self._returns.append(since(held + 2) if held else change)

    def _measure_mismatch(self, before: np.ndarray, detail: np.ndarray) -> None:
        now, compare = len(self._mismatches) - 1, self._compare
        self._mismatches[now] = max(
            compare.whole(before, detail), compare.in_window(before, detail)
        )
        if self._is_still(now - 1, beside=now):
            self._jumps[now] = compare.where_changed(before, detail)
        if self._mismatches[now] >= CUT_MISMATCH:
            self._find_flash(detail)

    def _is_still(self, index: int, beside: int) -> bool:
        """Whether a frame changes next to nothing, by the measure of its neighbour's change."""
        return self._changes[index] < min(self._noise, _REPEAT_SHARE * self._changes[beside])

    def _find_flash(self, detail: np.ndarray) -> None:
        """Frames brighter all over than both sides, where those sides match."""
        now, recent = len(self._mismatches) - 1, list(self._details)[-_LONGEST_FLASH - 1 :]
        for length in range(1, len(recent)):
            before, middle = recent[-length - 1], recent[-length:]
            lit = np.mean([m.mean(2) > np.maximum(before, detail).mean(2) for m in middle])
            returned = _FLASH_RETURN * self._mismatches[now]
            if lit > _FLASH_AREA and self._compare.whole(before, detail) < returned:
                self._flashes.update(range(now - length, now + 1))

    def shots(self, clip: Clip, interval_s: Fraction, remake_repeats: bool = True) -> Shots:
        """Split the clip that was observed, whose frames are usually `interval_s` apart."""
        repeats = set(self.repeats(clip.times_s))
        cuts = sorted((self._cuts(repeats) | self._slides(repeats)) - self._flashes)
        for cut in cuts:  # what repeats up to a cut is held anyway
            repeats -= set(takewhile(repeats.__contains__, range(cut - 1, 0, -1)))
        remade = sorted(repeats) if remake_repeats else []
        return Shots(_split(clip, interval_s, cuts, remade), cuts, remade)

    def _cuts(self, repeats: set[int]) -> set[int]:
        """Frames that begin a shot: a mismatch that stands out from those around it.

        A fast pan mismatches in frame after frame. Repeats match perfectly, so they are no measure.
        """
        moving = sorted(set(range(1, len(self._mismatches))) - repeats)
        values = [self._mismatches[index] for index in moving]
        found = set()
        for at, (index, value) in enumerate(zip(moving, values)):
            if value < CUT_MISMATCH:
                continue
            around = sorted(values[max(at - 2, 0) : at] + values[at + 1 : at + 3])
            # The largest is left out: it may be the other end of a very short shot.
            usual = around[-2] if len(around) > 2 else min(around, default=0.0)
            if value > (_CUT_STANDS_OUT * usual if around else _LONE_CUT_MISMATCH):
                found.add(index)
        return found

    def _slides(self, repeats: set[int]) -> set[int]:
        """Frames that go from one still to another by a change that no motion explains.

        Where the stills are as brief as an animation's drawings, the whole picture must change.
        """
        return {
            index
            for index, part in self._jumps.items()
            if 1 < index < len(self._changes) - 1 and self._is_still(index + 1, beside=index)
            if self._mismatches[index] > _LONE_CUT_MISMATCH
            or (part > CUT_MISMATCH and repeats.isdisjoint((index - 1, index + 1)))
        }

    def repeats(self, times_s: Sequence[Fraction]) -> list[int]:
        """Frames in a brief run that changes next to nothing, with motion before and after it."""
        found: list[int] = []
        start = 1
        while start < len(self._changes) - 1:
            length = self._repeat_length(start, times_s)
            found += range(start, start + length)
            start += length + 1
        # A long first run has no pose before it to tell by, so it needs others of its kind.
        return [] if len(found) > 1 and found[-1] == len(found) else found

    def _repeat_length(self, start: int, times_s: Sequence[Fraction]) -> int:
        changes = self._changes
        for end in range(start + 1, min(start + _LONGEST_REPEAT, len(changes) - 1) + 1):
            inside = max(changes[start:end])
            brief = end == start + 1 or times_s[end] - times_s[start] <= _LONGEST_REPEAT_S
            if inside > self._noise or not brief:
                break
            # A clip's first frame has no change before it; the motion a little later stands in.
            before = changes[start - 1] if start > 1 else max(changes[end + 1 : end + 7], default=0)
            motion = min(before, changes[end])
            # A swing shows one pose twice as it turns, and a lamp stays lit for some frames. Both
            # are then back where they were.
            turns = self._returns[end] < 3 * _REPEAT_SHARE * motion
            if motion > VISIBLE_CHANGE and inside < _REPEAT_SHARE * motion and not turns:
                return end - start
        return 0


def _split(
    clip: Clip, interval_s: Fraction, cuts: Sequence[int], repeats: Sequence[int]
) -> list[Clip]:
    """The clip without its repeats, split at cuts and where the recorder paused."""
    pause_s = max(_PAUSE_S, _PAUSE_INTERVALS * interval_s)
    pauses = {i for i, (a, b) in enumerate(pairwise(clip.times_s), 1) if b - a > pause_s}
    starts = sorted(pauses | set(cuts))
    kept = sorted(set(range(len(clip))) - (set(repeats) - pauses))
    shot_of = np.searchsorted(starts, np.arange(len(clip)), side="right")
    shots = [clip.select(positions) for _, positions in groupby(kept, key=shot_of.__getitem__)]
    if not repeats:
        return shots
    return [replace(shot, times_s=evened(shot.indices, shot.times_s)) for shot in shots]
