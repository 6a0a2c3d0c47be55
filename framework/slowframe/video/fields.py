"""Interlaced and telecined video, and the filters that make whole pictures of it."""

from collections import Counter
from itertools import pairwise
from typing import Literal

import av
import cv2
import numpy as np

from slowframe.video.filters import filtered

Fields = Literal["progressive", "telecined", "interlaced"]
FRAMES_TO_JUDGE = 31  # about a second, in which something will have moved
_MOST_COMBED = 0.25  # a flag is overruled only clearly, since combing is worse than softness
_REPEATED_FIELD = 0.4  # of another field's squared change; a codec's noise keeps it from 0


def filters_for(fields: Fields, split: bool) -> list[tuple[str, str]]:
    """With `split`, each field of interlaced video becomes a picture."""
    if fields == "telecined":
        # The second is for a field that an edit left without its partner.
        combed = "bwdif", "mode=send_frame:deint=interlaced"
        return [("fieldmatch", "combmatch=full:cthresh=14"), combed, ("decimate", "")]
    mode = "send_field" if split else "send_frame"
    return [("bwdif", f"mode={mode}:deint=all")] if fields == "interlaced" else []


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
