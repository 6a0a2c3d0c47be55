"""Holding frames out of a clip, and restoring them with a method."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from slowframe.contracts import Method, Renderer
from slowframe.errors import BadInput
from slowframe.interpolation.scan import Scan, Shots
from slowframe.interpolation.stream import rendered
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame


@dataclass(frozen=True)
class HoldOut:
    """Every `stride`-th frame of `clip` is a reference. A method sees only those, as `shots`."""

    clip: Clip
    shots: Shots
    held: list[int]

    @classmethod
    def of(cls, clip: Clip, stride: int) -> "HoldOut":
        if len(clip) <= stride:
            raise BadInput(
                f"Holding frames out at slow={stride} takes {stride + 1} frames, and there are "
                f"{len(clip)}; give a longer clip."
            )
        kept = clip.select(range(0, len(clip), stride))
        scan = Scan()
        for frame in kept:
            scan.observe(frame)
        # At this interval no gap counts as a pause, and a repeat is a reference like any other.
        shots = scan.shots(kept, interval_s=kept.times_s[-1], remake_repeats=False)
        return cls(clip, shots, [i for i in range(stride * (len(kept) - 1)) if i % stride])

    def restore(self, method: Method, run: Run) -> Iterator[tuple[int, Frame]]:
        """Each held-out position and its restored frame. Across a cut, the frame before is held."""
        renderer, clips = method.fit(self.shots.with_gaps, run), self.shots.clips
        ends_s = [*(shot.times_s[0] for shot in clips[1:]), self.clip.times_s[-1]]
        for shot, end_s in zip(clips, ends_s):
            yield from self.render(shot, renderer)
            for position in self._between(shot.times_s[-1], end_s):
                yield position, shot[len(shot) - 1]

    def render(self, shot: Clip, renderer: Renderer) -> Iterator[tuple[int, Frame]]:
        positions = self._between(shot.times_s[0], shot.times_s[-1])
        times_s = [self.clip.times_s[position] for position in positions]
        return zip(positions, rendered(renderer, shot, times_s), strict=True)

    def pixels(self, frame: Frame) -> np.ndarray:
        """RGB on [0, 255], as metrics take it; whole numbers unless the clip is deeper."""
        scaled = np.clip(frame.rgb() * 255, 0, 255)
        return scaled.round() if frame.format.bits == 8 else scaled

    def _between(self, start_s: Fraction, end_s: Fraction) -> list[int]:
        return [position for position in self.held if start_s < self.clip.times_s[position] < end_s]
