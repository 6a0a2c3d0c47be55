"""Interlaced and telecined video, and the filters that make whole pictures of it."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, pairwise
from typing import Literal

import av
import cv2
import numpy as np

from slowframe.video.filters import filtered

Fields = Literal["progressive", "telecined", "interlaced"]
NTSC_FPS = Fraction(30000, 1001)
LEAD_IN: dict[Fields, int] = {"progressive": 0, "interlaced": 2, "telecined": 12}
FRAMES_TO_JUDGE = 31  # about a second, in which something will have moved
_MOST_COMBED = 0.25  # a flag is overruled only clearly, since combing is worse than softness
_REPEATED_FIELD = 0.4  # of another field's squared change; a codec's noise keeps it from 0


def whole_pictures(
    pictures: Iterator[av.VideoFrame], fields: Fields, split: bool
) -> Iterator[av.VideoFrame]:
    """Their times count from the file's first picture. With `split`, each field becomes one.

    After `LEAD_IN` pictures, the result is the same wherever they begin.
    """
    if fields == "progressive":
        return pictures
    if fields == "interlaced":
        return filtered(pictures, ("bwdif", f"mode=send_{'field' if split else 'frame'}:deint=all"))
    # One frame in five is dropped by count, so `fps` makes counts follow times, from a whole cycle.
    first = next(pictures)
    cycle_s = round(first.time * NTSC_FPS) // 5 * 5 / NTSC_FPS
    return filtered(
        chain([first], pictures),
        ("fps", f"fps={NTSC_FPS}:start_time={float(cycle_s)}"),
        ("fieldmatch", "combmatch=full:cthresh=14"),
        ("bwdif", "mode=send_frame:deint=interlaced"),  # for a field that an edit left alone
        ("decimate", ""),
        rate_fps=NTSC_FPS,
    )


def judged_fields(sample: list[av.VideoFrame], flagged: bool, ntsc: bool) -> Fields:
    """What some pictures in a row really are. Cameras flag progressive ones as interlaced too."""
    if ntsc and _repeats_fields(sample):
        return "telecined"
    if not flagged:
        return "progressive"
    judged = filtered(sample, ("idet", ""))
    votes = Counter(f.metadata.get("lavfi.idet.multiple.current_frame") for f in judged)
    clear = votes["tff"] + votes["bff"] < _MOST_COMBED * votes["progressive"]
    return "progressive" if clear else "interlaced"


def _repeats_fields(pictures: list[av.VideoFrame]) -> bool:
    """Whether, at one place in every five, the top field changes far less than at the others."""
    fields = [p.to_ndarray(format="gray")[::2] for p in pictures]
    changes = [cv2.norm(a, b, cv2.NORM_L2SQR) for a, b in pairwise(fields)]
    cycles = np.reshape(changes[: len(changes) // 5 * 5], (-1, 5))
    if len(cycles) < 2:
        return False
    shares = np.sort(np.median(cycles / (cycles.sum(axis=1, keepdims=True) + 1), axis=0))
    return bool(shares[0] < _REPEATED_FIELD * shares[1])
