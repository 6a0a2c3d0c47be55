"""One small contract for each kind of registered part. `slowframe.testing` checks them.

An entry's target is called with the keys of its YAML option, less `name`, and returns an object
of its kind's type. Encoders and decoders are also given their channel counts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor, nn, optim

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


class Activation(Protocol):
    gain: float
    """1 / E[f(z)²] for a standard normal z. Weights start with this variance over their fan-in."""

    def __call__(self) -> nn.Module:
        """A new layer that keeps its input's shape."""


class Loss(Protocol):
    """One with a method `terms(made, truth)`, which gives named scalars that sum to the loss, has
    each of them logged as a curve."""

    def __call__(self, made: Tensor, truth: Tensor) -> Tensor:
        """A scalar, least when two (B, 3, H, W) RGB batches on [0, 1] are equal."""


class Optimizer(Protocol):
    def __call__(self, parameters: Iterable[nn.Parameter], lr: float) -> optim.Optimizer:
        """A torch optimiser for parameters of any shape. A schedule sets its groups' `lr`."""


class Schedule(Protocol):
    def __call__(self, step: int, steps: int) -> float:
        """The factor on the learning rate at `step` of `steps`, counted from 0."""


class FlowEstimator(Protocol):
    def __call__(self, first: ndarray, second: ndarray) -> ndarray:
        """Float32 (H, W, 2): how far in x and y each pixel of `first` moves to reach `second`.

        Both are (H, W) uint8, at least 32 pixels a side. It is called from several threads.
        NaN marks a pixel whose motion is unknown, which then moves as its nearest neighbour does.
        """


@dataclass(frozen=True)
class Recording:
    """What a recipe finds the phases of: N samples of a video, or of a user's signal."""

    signal: ndarray
    """Float32 (N, D), of at most unit size. For video, each row is a flattened thumbnail."""
    times: ndarray
    """(N,), rising from 0, in frame intervals. Dropped frames leave gaps."""
    rough_rate: float | None = None
    """Cycles a frame, where the user gave `frequency_hz=`."""
    clip: Clip | None = None
    """The frames at full size, cut to `region=`. A signal has none."""
    thumbnails: ndarray | None = None
    """For video, `signal` as RGB pictures of shape (N, h, w, 3)."""
    camera: ndarray | None = None
    """(N, 2, 3): the pose of a camera that moves, in units of the picture's width and height."""
    key_frames: ndarray | None = None
    """For video whose other frames are predicted from them, the samples that are key frames."""
    force: bool = False
    """Whether the user wants phases however doubtful the rhythm is."""
    cells: ndarray | None = None
    """For video, (N, 12, 12, 4): each cell's shift in x and y, and two measures of its light."""


@dataclass(frozen=True)
class Phases:
    """Where in its cycle each sample of a recording is."""

    phase_rad: ndarray
    """(N,): unwrapped, rising by 2π a cycle, and NaN where nothing repeats."""
    confidence: float
    """From 0 to 1: how well the recording correlates with itself one cycle on."""
    regular: ndarray | None = None
    """(N,) booleans: false where the phase only bridges a lapse, so that the sample has no vote."""
    others: Sequence[Phases] = ()
    """The recording's further rhythms, the strongest first."""


class Recipe(Protocol):
    """Finds phases. With a true `as_filmed` attribute, the frames reach it and the vote exactly as
    they were filmed: repeats are kept, and the camera's motion stays in."""

    def __call__(self, recording: Recording, run: Run) -> Phases:
        """Raise `slowframe.NotPeriodic` if nothing repeats."""


@dataclass(frozen=True)
class Cycles:
    """What a vote makes a template from."""

    clip: Clip
    """The frames with the camera's motion removed. They may be read in any order."""
    phase_rad: ndarray
    """For each of those frames: unwrapped, and NaN for one that must not be read."""
    period_frames: float


class Voted(NamedTuple):
    """One frame of a template."""

    number: int
    """Frame n of `count` shows the phase 2πn / count."""
    planes: Sequence[ndarray]
    """As the planes of the clip's frames, but of any number type. They are rounded last."""
    votes: int
    """How many cycles took part."""


class Vote(Protocol):
    """Makes a template's pictures. With a true `phases_only` attribute, no video is made."""

    def __call__(self, cycles: Cycles, count: int, run: Run) -> Iterable[Voted]:
        """At most one frame for each number under `count`. Those left out are filled in."""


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
