"""Finding cuts and repeated frames from thumbnails, in one pass and constant memory."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise, takewhile

import cv2
import numpy as np

from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, resized

_DETAIL_SIZE = (160, 96)  # small movers still change a pixel, and a codec's noise averages out
_THUMBNAIL_SIZE = (80, 48)  # a cut shows in the layout alone, and flow is cheap at this size

# A mismatch is what motion and exposure leave unexplained, as a share of the pictures' contrast.
_CUT_MISMATCH = 0.22  # ordinary motion stays under this
_CUT_STANDS_OUT = 2.5  # times its neighbours, since a fast pan mismatches in every frame
_LONE_CUT_MISMATCH = 0.4  # with no neighbours to compare, more is asked
_FLAT_CONTRAST = 0.02  # of the full range: below it, a picture has no pattern to match
_LEAST_OVERLAP = 0.45  # a shift that leaves less of the picture in view could match anything

_LONGEST_FLASH = 3  # frames; a flash gun lights one or two, and a longer change is a shot
_FLASH_AREA = 0.7  # a flash lights most of the picture
_FLASH_RETURN = 0.6  # of the flash's own mismatch: the frames on its two sides match better

_LONGEST_REPEAT = 5  # frames; animation and rate conversion repeat fewer, and a still lasts longer
_LONGEST_REPEAT_S = Fraction(1, 4)  # the same at low frame rates
_REPEAT_SHARE = 0.12  # of the motion around it: slower real motion does not begin so abruptly
_CODEC_NOISE = 8 / 255  # the most by which a codec changes a repeated frame's thumbnail
_VISIBLE_MOTION = 4 / 255  # amid less motion than this, a repeat cannot be seen to stutter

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
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._recent: deque[np.ndarray] = deque(maxlen=_LONGEST_FLASH + 1)
        self._details: deque[np.ndarray] = deque(maxlen=_LONGEST_REPEAT + 2)
        self._changes: list[float] = []
        """For each frame, the largest change of any small patch since the frame before."""
        self._returns: list[float] = []
        """The same since the pose before the last, which is small where a change was undone."""
        self._mismatches: list[float] = []
        self._flashes: set[int] = set()
        self._low, self._high, self._deep = np.inf, -np.inf, False

    def observe(self, frame: Frame) -> None:
        detail = frame.rgb(_DETAIL_SIZE)
        thumbnail = resized(detail, _THUMBNAIL_SIZE)
        self._low, self._high = min(self._low, detail.min()), max(self._high, detail.max())
        self._deep = frame.format.bits == 16
        self._measure_change(detail)
        wanted = self._find_cuts and self._recent
        self._mismatches.append(self._mismatch(self._recent[-1], thumbnail) if wanted else 0.0)
        self._find_flash(thumbnail)
        self._recent.append(thumbnail)
        self._details.append(detail)

    def _measure_change(self, detail: np.ndarray) -> None:
        def since(frames: int) -> float:
            earlier = self._details[-min(frames, len(self._details))] if self._details else detail
            return float(cv2.norm(detail, earlier, cv2.NORM_INF) / self._span)

        change, recent = since(1), reversed(self._changes[-_LONGEST_REPEAT:])
        held = len(list(takewhile(lambda earlier: earlier < _REPEAT_SHARE * change, recent)))
        self._changes.append(change)
        self._returns.append(since(held + 2) if held else change)

    @property
    def _span(self) -> float:
        """The range of values that counts as full; 16-bit stacks often use little of theirs."""
        return max(float(self._high - self._low), 1e-4) if self._deep else 1.0

    def _find_flash(self, thumbnail: np.ndarray) -> None:
        """Frames brighter or darker all over than both sides, where those sides match."""
        if self._mismatches[-1] < _CUT_MISMATCH:
            return
        now = len(self._mismatches) - 1
        for length in range(1, len(self._recent)):
            before, middle = self._recent[-length - 1], list(self._recent)[-length:]
            lit = np.mean([m.mean(2) > np.maximum(before, thumbnail).mean(2) for m in middle])
            returned = _FLASH_RETURN * self._mismatches[-1]
            if lit > _FLASH_AREA and self._mismatch(before, thumbnail) < returned:
                self._flashes.update(range(now - length, now + 1))

    def _mismatch(self, first: np.ndarray, second: np.ndarray) -> float:
        """What motion and exposure leave unexplained, as a share of the pictures' contrast."""
        floor = _FLAT_CONTRAST * self._span
        spreads = [float(cv2.meanStdDev(picture)[1].mean()) for picture in (first, second)]
        means = [np.float32(cv2.mean(picture)[:3]) for picture in (first, second)]
        plain = float(cv2.absdiff(first, second).mean() / (np.mean(spreads) + floor))
        if plain < _CUT_MISMATCH / 4:
            return plain
        # A change of exposure keeps hue, so one gain and one offset serve all three channels.
        levels = [(mean.mean(), spread + floor) for mean, spread in zip(means, spreads)]
        a, b = ((p - np.float32(m)) / np.float32(s) for p, (m, s) in zip((first, second), levels))
        left = self._unexplained(a, b)
        if min(spreads) < floor:  # a flat picture has no pattern to recognise under other light
            left = max(left, float(np.abs(means[0] - means[1]).mean()) / (5 * floor))
        return min(plain, left)

    def _unexplained(self, first: np.ndarray, second: np.ndarray) -> float:
        a, b = (
            np.clip(128 + 50 * p.mean(axis=2), 0, 255).astype(np.uint8) for p in (first, second)
        )
        width, height = _THUMBNAIL_SIZE
        grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        shift = np.float32(cv2.phaseCorrelate(np.float32(a), np.float32(b))[0])
        flow = cv2.GaussianBlur(self._flow.calc(a, b, None), (0, 0), 2)
        errors = []
        for moved in (grid + flow, grid + shift):
            seen = ((moved > -1) & (moved < (width, height))).all(axis=2)
            warped = cv2.remap(second, moved, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            if seen.mean() > _LEAST_OVERLAP:
                errors.append(float(cv2.absdiff(first, warped)[seen].mean()))
        return min(errors, default=np.inf)

    def shots(self, clip: Clip, interval_s: Fraction, remake_repeats: bool = True) -> Shots:
        """Split the clip that was observed, whose frames are usually `interval_s` apart."""
        repeats = self.repeats(clip.times_s)
        cuts = self._cuts(repeats)
        remade = repeats if remake_repeats else []
        return Shots(_split(clip, interval_s, cuts, remade), cuts, remade)

    def _cuts(self, repeats: Sequence[int]) -> list[int]:
        """Frames that begin a shot: a mismatch that stands out from those around it.

        A fast pan mismatches in frame after frame. Repeats match perfectly, so they are no measure.
        """
        moving = sorted(set(range(1, len(self._mismatches))) - set(repeats))
        values = [self._mismatches[index] for index in moving]
        found = []
        for at, (index, value) in enumerate(zip(moving, values)):
            if value < _CUT_MISMATCH or index in self._flashes:
                continue
            around = sorted(values[max(at - 2, 0) : at] + values[at + 1 : at + 3])
            # The largest is left out: it may be the other end of a very short shot.
            usual = around[-2] if len(around) > 2 else min(around, default=0.0)
            if value > (_CUT_STANDS_OUT * usual if around else _LONE_CUT_MISMATCH):
                found.append(index)
        return found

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
            if inside > _CODEC_NOISE or not brief:
                break
            # A clip's first frame has no change before it; the motion a little later stands in.
            before = changes[start - 1] if start > 1 else max(changes[end + 1 : end + 7], default=0)
            motion = min(before, changes[end])
            # A swing shows one pose twice as it turns, and a lamp stays lit for some frames. Both
            # are then back where they were.
            turns = self._returns[end] < 3 * _REPEAT_SHARE * motion
            if motion > _VISIBLE_MOTION and inside < _REPEAT_SHARE * motion and not turns:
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
    return [clip.select(positions) for _, positions in groupby(kept, key=shot_of.__getitem__)]
