"""SMPTE timecode, which counts frames as if the rate were a whole number."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

_FORM = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")


@dataclass(frozen=True)
class Timecode:
    frames: int
    """Since midnight."""
    rate_fps: Fraction
    drop_frame: bool
    """Whether some labels are skipped in nine minutes of ten, to keep up with the clock."""

    @classmethod
    def parsed(cls, text: str, rate_fps: Fraction) -> "Timecode | None":
        if not (match := _FORM.fullmatch(text)) or rate_fps < 1:
            return None
        hours, minutes, seconds, frames = (int(match[group]) for group in (1, 2, 3, 5))
        minutes += 60 * hours
        label = (60 * minutes + seconds) * round(rate_fps) + frames
        drop_frame = match[4] != ":"
        skipped = drop_frame * _skipped_labels(rate_fps) * (minutes - minutes // 10)
        return cls(label - skipped, rate_fps, drop_frame)

    def later(self, by_s: Fraction) -> "Timecode":
        return replace(self, frames=self.frames + round(by_s * self.rate_fps))

    def text(self, rate_fps: Fraction) -> str:
        """The same label at another rate: only its count of frames changes."""
        nominal, label = round(self.rate_fps), self.frames
        if skipped := self.drop_frame * _skipped_labels(self.rate_fps):
            tens, rest = divmod(label, 600 * nominal - 9 * skipped)
            label += skipped * (9 * tens + max(rest - skipped, 0) // (60 * nominal - skipped))
        seconds, frames = divmod(label, nominal)
        mark = ";" if self.drop_frame and _skipped_labels(rate_fps) else ":"
        clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}{mark}{frames * round(rate_fps) // nominal:02}"


def _skipped_labels(rate_fps: Fraction) -> int:
    return round(rate_fps) // 15 if round(rate_fps) % 30 == 0 and rate_fps.denominator > 1 else 0
