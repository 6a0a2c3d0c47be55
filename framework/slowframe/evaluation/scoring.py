"""Scoring the frames that a method restores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from slowframe.contracts import Method, Metric, Renderer
from slowframe.evaluation.holdout import HoldOut
from slowframe.evaluation.result import FrameScore, WorstFrame
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, fitted_size, resized

_WORST_FRAMES = 3
_CLOSE_UP_SIZE = (320, 240)
_WORST_PIXELS = 480 * 270  # three such pictures fit across a report


@dataclass(frozen=True)
class Trial:
    """One clip with frames held out, and the part of the picture that is scored."""

    name: str
    holdout: HoldOut
    mask: np.ndarray | None = None

    def pair(self, position: int, restored: Frame) -> tuple[np.ndarray, np.ndarray]:
        """A restored frame and its truth, as metrics take them."""
        return self.holdout.pixels(restored), self.holdout.pixels(self.holdout.clip[position])

    def busiest(self, position: int) -> tuple[slice, slice]:
        """The rows and columns in which a frame differs most from the one before."""
        before, now = (self.holdout.clip[p].rgb() for p in (position - 1, position))
        width, height = map(min, _CLOSE_UP_SIZE, self.holdout.clip.size)
        sums = cv2.blur(np.square(now - before).sum(axis=2), (width, height), anchor=(0, 0))
        x, y = cv2.minMaxLoc(sums[: len(sums) - height + 1, : sums.shape[1] - width + 1])[3]
        return slice(y, y + height), slice(x, x + width)


@dataclass
class Scorer:
    """Gathers each restored frame's scores, and small pictures of the worst by PSNR."""

    metrics: Mapping[str, Metric]
    psnr: Metric
    frames: list[FrameScore] = field(default_factory=list)
    worst: list[WorstFrame] = field(default_factory=list)
    close_up: np.ndarray | None = None

    def score(self, trial: Trial, method: Method, run: Run) -> None:
        held = trial.holdout.held
        with run.stage("score", len(held)) as advance:
            for position, frame in trial.holdout.restore(method, run):
                made, truth = trial.pair(position, frame)
                scores = {k: float(m(made, truth, trial.mask)) for k, m in self.metrics.items()}
                curves = {f"frame/{name}": value for name, value in scores.items()}
                run.log({"frame/number": len(self.frames), **curves})
                self.frames.append(FrameScore(trial.name, position, scores))
                if self.close_up is None and position == held[len(held) // 2]:
                    self.close_up = np.stack([truth, made])[:, *trial.busiest(position)] / 255
                psnr = self.psnr(made, truth, trial.mask)
                if len(self.worst) < _WORST_FRAMES or psnr < self.worst[-1].psnr:
                    size = fitted_size(frame.size, _WORST_PIXELS)
                    pictures = (truth, made, np.abs(made - truth))
                    small = [resized(picture / np.float32(255), size) for picture in pictures]
                    entry = WorstFrame(psnr, trial.name, position, np.stack(small))
                    self.worst = sorted([*self.worst, entry])[:_WORST_FRAMES]
                advance()

    def watcher(self, trial: Trial) -> Callable[[Sequence[Clip], Renderer], float]:
        """The mean PSNR of an unfinished fit on some shots. It is not kept among the scores."""

        def mean_psnr(shots: Sequence[Clip], renderer: Renderer) -> float:
            restored = (one for shot in shots for one in trial.holdout.render(shot, renderer))
            return float(np.mean([self.psnr(*trial.pair(*one), trial.mask) for one in restored]))

        return mean_psnr

    def means(self) -> dict[str, float]:
        """Over the frames for which each metric is defined."""
        means = {}
        for name in self.metrics:
            defined = [f.metrics[name] for f in self.frames if np.isfinite(f.metrics[name])]
            means[name] = float(np.mean(defined)) if defined else np.nan
        return means
