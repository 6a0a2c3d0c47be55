"""One small contract for each kind of registered part. `slowframe.testing` checks them.

An entry's target is called with the keys of its YAML option, less `name`, and returns an object
of its kind's type. Encoders and decoders are also given their channel counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor, nn

    from slowframe.run import Run
    from slowframe.video.clip import Clip
    from slowframe.video.frame import Frame


class Renderer(Protocol):
    def render(self, shot: Clip, times_s: Sequence[Fraction]) -> Iterator[Frame]:
        """Yield a frame in the shot's format for each time; times rise and lie within the shot.

        A frame must not depend on which other times were asked for.
        """


class Method(Protocol):
    """Makes frames. One with a true `extrapolates` attribute also takes times past a shot's end."""

    def fit(self, shots: Sequence[Clip], run: Run) -> Renderer:
        """Learn from `shots`, each of two frames or more and without a cut."""


class Encoder(Protocol):
    """An `nn.Module` that turns (B, C, H, W) into a pyramid of features, finest first.

    Level i has `channels[i]` channels and is `strides[i]` times smaller. Strides are powers of
    two; methods pad H and W to a multiple of the last.
    """

    channels: Sequence[int]
    strides: Sequence[int]

    def __call__(self, pictures: Tensor) -> Sequence[Tensor]: ...


class Decoder(Protocol):
    """An `nn.Module` that turns a pyramid into raw channels at the encoder's input size.

    `head` is its last layer, which a method may initialise as it needs.
    """

    head: nn.Conv2d

    def __call__(self, pyramid: Sequence[Tensor]) -> Tensor: ...


class EncoderFactory(Protocol):
    def __call__(self, *, in_channels: int) -> Encoder: ...


class DecoderFactory(Protocol):
    def __call__(
        self, *, channels: Sequence[int], strides: Sequence[int], out_channels: int
    ) -> Decoder: ...


class Loss(Protocol):
    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        """A scalar, least when two (B, 3, H, W) RGB batches on [0, 1] are equal."""


class Schedule(Protocol):
    def __call__(self, step: int, steps: int) -> float:
        """The factor on the learning rate at `step` of `steps`, counted from 0."""


class FlowEstimator(Protocol):
    def __call__(self, first: ndarray, second: ndarray) -> ndarray:
        """Float32 (H, W, 2): how far in x and y each pixel of `first` moves to reach `second`.

        Both are (H, W) uint8, at least 32 pixels a side. It is called from several threads.
        """


class PeriodEstimator(Protocol):
    def __call__(self, signal: ndarray) -> float | None:
        """The period in samples of an evenly sampled (N, D) signal, or None if it has none."""


class PersistenceBackend(Protocol):
    def __call__(self, distances: ndarray) -> ndarray:
        """The (birth, death) rows of the Rips H1 diagram of an (N, N) distance matrix."""


class Metric(Protocol):
    def __call__(self, made: ndarray, truth: ndarray, mask: ndarray | None = None) -> float:
        """Score (H, W, 3) RGB on [0, 255] within a boolean mask; higher is better.

        NaN means that the metric is undefined for this picture, as when it is too small.
        """
