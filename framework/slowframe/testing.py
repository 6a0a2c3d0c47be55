"""Contract checks that plugin authors can run on their own entries, under any test runner."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import cv2
import numpy as np
from packaging.utils import canonicalize_name

from slowframe.config.composed import Config
from slowframe.config.parts import Part
from slowframe.contracts import Cycles
from slowframe.errors import PluginFailed
from slowframe.registry import registry
from slowframe.run import Run
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame, PixelFormat, to_bytes
from slowframe.video.scenes import Scene

_WITHOUT_YAML = ("activation", "metric")
_VIDEO = PixelFormat("yuv", 10, subsampling=(2, 2), full_range=False, matrix=1)
PERIOD = 12.5
"""The period of the signal that estimators are given."""


def entries_of(package: str) -> list[tuple[str, str]]:
    """The (kind, name) of every entry of an installed package, named as pip names it."""
    found = [
        (entry.kind, entry.name)
        for entry, owner in registry().entries
        if canonicalize_name(owner) == canonicalize_name(package)
    ]
    assert found, f"{package} registers nothing. Is it installed? {' '.join(registry().problems)}"
    return found


def check_entry(kind: str, name: str, overrides: Sequence[str] = ()) -> None:
    """Build an entry from its YAML option, with `steps=2`, and hold it to its kind's contract.

    Raises AssertionError with the rule that it breaks.
    """
    if kind in _WITHOUT_YAML:
        chosen = Part.of(kind, name)
    else:
        chosen = Config.of(f"{kind}={name}", "steps=2", *overrides).part(kind)
    try:
        _CHECKS[kind](chosen.build())
    except PluginFailed as error:
        raise AssertionError(str(error)) from error


def _check_method(method: Any) -> None:
    scene = Scene("demo", frames=4, cycles=0.1, height=21)
    times_s = [Fraction(1, 3), Fraction(3, 2), Fraction(11, 4)]
    for format, count in ((PixelFormat(), 4), (_VIDEO, 4), (PixelFormat("gray", 16), 2)):
        frames = [Frame.from_array(scene.frame(i), Fraction(i)) for i in range(count)]
        shot = Clip.from_frames([frame.convert(format) for frame in frames])
        originals = [frame.planes[0].copy() for frame in shot]
        wanted_s = [time_s for time_s in times_s if time_s < count - 1]
        renderer = method.fit([shot], Run())
        made = list(renderer.render(shot, wanted_s))
        assert len(made) == len(wanted_s), "a renderer yields one frame for each time"
        assert all(isinstance(frame, Frame) for frame in made), "what it yields is a Frame"
        layout = [(plane.shape, plane.dtype) for plane in shot[0].planes]
        for frame in made:
            assert frame.format == format, "frames have the shot's format"
            assert [(p.shape, p.dtype) for p in frame.planes] == layout, "and its planes"
        (alone,) = renderer.render(shot, wanted_s[-1:])
        same = all(map(np.array_equal, alone.planes, made[-1].planes))
        assert same, "a frame does not depend on which other times were asked for"
        kept = all(np.array_equal(frame.planes[0], was) for frame, was in zip(shot, originals))
        assert kept, "the shot's frames are never written to"


def _check_encoder(factory: Any) -> None:
    import torch

    encoder = factory(in_channels=5)
    strides = list(encoder.strides)
    assert strides == sorted(set(strides)), "strides rise"
    assert all(stride.bit_count() == 1 for stride in strides), "strides are powers of two"
    height, width = 2 * strides[-1], 3 * strides[-1]
    pyramid = encoder(torch.rand(2, 5, height, width))
    stated = [(2, c, height // s, width // s) for c, s in zip(encoder.channels, strides)]
    assert [tuple(level.shape) for level in pyramid] == stated, "levels have their stated shapes"
    assert pyramid[-1].requires_grad, "an encoder can be trained"


def _check_decoder(factory: Any) -> None:
    import torch

    for channels, strides in (([4, 6], [1, 2]), ([3, 4, 5], [2, 4, 8]), ([7], [16])):
        decoder = factory(channels=channels, strides=strides, out_channels=5)
        pyramid = [torch.rand(2, c, 32 // s, 48 // s) for c, s in zip(channels, strides)]
        assert decoder(pyramid).shape == (2, 5, 32, 48), "the output has the encoder's input size"
        for parameter in decoder.head.parameters():
            torch.nn.init.zeros_(parameter)
        assert not decoder(pyramid).any(), "`head` is the last layer"


def _check_activation(activation: Any) -> None:
    import torch

    normal = torch.randn(4, 8, 64, 64, generator=torch.Generator().manual_seed(0))
    layer = activation()
    assert isinstance(layer, torch.nn.Module), "calling an activation gives a layer"
    assert layer is not activation(), "each call gives a new layer"
    made = layer(normal.requires_grad_().clone())
    assert made.shape == normal.shape, "the layer keeps its input's shape"
    (gradient,) = torch.autograd.grad(made.sum(), normal)
    assert gradient.isfinite().all() and gradient.any(), "its gradient is finite, and not all zero"
    due = 1 / float(made.detach().square().mean())
    assert abs(activation.gain / due - 1) < 0.05, f"its gain is 1 / E[f(z)²], which is {due:.3g}"


def _check_optimizer(make: Any) -> None:
    import torch

    shapes = ((), (3,), (4, 3), (4, 3, 3, 3))
    weights = [torch.nn.Parameter(torch.zeros(shape)) for shape in shapes]
    generator = torch.Generator().manual_seed(0)
    targets = [0.5 + torch.rand(shape, generator=generator) for shape in shapes]
    optimizer = make(iter([*weights, torch.nn.Parameter(torch.zeros(2, 2))]), 0.02)
    assert isinstance(optimizer, torch.optim.Optimizer), "it gives a torch optimiser"

    def closure() -> Any:
        optimizer.zero_grad()
        loss = torch.stack([(w - t).square().sum() for w, t in zip(weights, targets)]).sum()
        loss.backward()
        return loss

    for _ in range(300):
        optimizer.step(closure)
    for weight, target in zip(weights, targets):
        assert (weight - target).norm() < 0.8 * target.norm(), "parameters of every shape descend"
    for group in optimizer.param_groups:
        group["lr"] = 0.0
    before = [weight.detach().clone() for weight in weights]
    optimizer.step(closure)
    assert all(map(torch.equal, weights, before)), (
        "it obeys the lr of its groups, as schedules need"
    )


def _check_loss(loss: Any) -> None:
    import torch

    truth, other = torch.rand(2, 2, 3, 24, 32, generator=torch.Generator().manual_seed(0))
    value = loss(other.requires_grad_(), truth)
    assert value.ndim == 0, "a loss is a scalar"
    assert value > loss(truth, truth), "a loss is least for equal pictures"
    for made in (other, truth.clone().requires_grad_()):
        (gradient,) = torch.autograd.grad(loss(made, truth), made)
        assert gradient.isfinite().all(), "its gradient is finite, for equal pictures too"
    if hasattr(loss, "terms"):
        total = torch.stack([*loss.terms(other, truth).values()]).sum()
        assert torch.isclose(total, value), "its terms sum to it"


def _check_schedule(schedule: Any) -> None:
    for steps in (1, 2, 100):
        factors = np.array([schedule(step, steps) for step in range(steps)])
        assert np.isfinite(factors).all() and factors.min() >= 0, "factors are 0 or more"
        assert factors.max() > 0, "some step learns"


def _check_flow(estimate: Any) -> None:
    picture = _texture()[..., 0].astype(np.uint8)
    flow = estimate(picture, np.roll(picture, (1, 2), axis=(0, 1)))
    assert (flow.shape, flow.dtype) == ((*picture.shape, 2), np.float32), (
        "flow is float32 (H, W, 2)"
    )
    assert np.allclose(np.median(flow, axis=(0, 1)), (2, 1), atol=0.3), "it finds a shift, x first"


def _check_recipe(recipe: Any) -> None:
    from slowframe.templates.signals.recording import record_clip, record_signal

    times = np.delete(np.arange(100.0), [40])  # a dropped frame
    angles = 2 * np.pi * times / PERIOD
    for recording in (
        record_signal(np.sin(angles[:, None] + np.arange(3)), times, None),
        record_clip(_fan(times / PERIOD, _VIDEO), times, Run()),
    ):
        phases = recipe(recording, Run())
        assert np.shape(phases.phase_rad) == times.shape, "it gives one phase for each sample"
        assert 0 <= phases.confidence <= 1, "its confidence lies on [0, 1]"
        error = (phases.phase_rad - angles)[np.isfinite(phases.phase_rad)]
        assert len(error) > 80 and error.std() < 0.2, "its phase rises by 2π in each cycle"


def _check_vote(vote: Any) -> None:
    if getattr(vote, "phases_only", False):
        return
    turns, count = np.arange(60) / 7.3, 12
    phase_rad = np.where((turns > 3) & (turns < 4), np.nan, 2 * np.pi * turns)
    for format in (PixelFormat(), _VIDEO, PixelFormat("gray", 16)):
        clip, truth = _fan(turns, format), _fan(np.arange(count) / count, format)
        voters = clip.select(np.flatnonzero(np.isfinite(phase_rad)).tolist())
        cycles = Cycles(replace(clip, read=voters.read), phase_rad, 7.3)
        try:
            made = list(vote(cycles, count, Run()))
        except IndexError as error:
            raise AssertionError("a frame whose phase is NaN is not read") from error
        numbers = [number for number, _, _ in made]
        assert numbers and len(set(numbers)) == len(numbers), "it gives some frames, each once"
        assert set(numbers) <= set(range(count)), "their numbers are under the count"
        for number, planes, votes in made:
            shapes = [plane.shape for plane in clip[0].planes]
            assert [np.shape(plane) for plane in planes] == shapes, "they have the clip's planes"
            errors = [np.abs(np.float32(planes[0]) - true.planes[0]).mean() for true in truth]
            assert np.argmin(errors) == number, "frame n shows the phase 2πn / count"
            assert min(errors) < 0.05 * format.peak, "values are on the scale of the clip's planes"
            assert votes >= 1, "at least one cycle voted for each"


def _check_period(estimate: Any) -> None:
    angle = 2 * np.pi * np.arange(200)[:, None] / PERIOD
    for channels in (1, 6):
        period = estimate(np.sin(angle + np.arange(channels)).astype(np.float32))
        assert period and abs(period / PERIOD - 1) < 0.05, "it finds a sine's period, in samples"


def _check_persistence(backend: Any) -> None:
    points = np.exp(2j * np.pi * np.arange(30) / 30)
    diagram = backend(np.abs(points - points[:, None]))
    circle = [[abs(points[1] - points[0]), 3**0.5]]
    assert diagram.shape == (1, 2) and np.allclose(diagram, circle), "a circle has its one class"


def _check_metric(metric: Any) -> None:
    truth = _texture()
    noise = np.random.default_rng(1).standard_normal(truth.shape, np.float32)
    good, bad = (np.clip(truth + level * noise, 0, 255) for level in (4, 40))
    if metric(bad, truth) > metric(truth, truth):  # noise adds detail, so it is tried on blur
        good, bad = (cv2.GaussianBlur(truth, (0, 0), sigma) for sigma in (1, 4))
    assert metric(truth, truth) >= metric(good, truth) > metric(bad, truth), "higher is better"
    mask = np.zeros(truth.shape[:2], bool)
    mask[:, :40] = True
    half = np.concatenate([good[:, :56], bad[:, 56:]], axis=1)
    assert np.isclose(metric(half, truth, mask), metric(good, truth, mask)), "a mask limits it"


def _fan(turns: np.ndarray, format: PixelFormat) -> Clip:
    scene = Scene("fan", frames=1, cycles=1, height=48)
    pictures = [to_bytes(scene.clean(turn)) for turn in turns]
    frames = [Frame.from_array(picture, Fraction(i)) for i, picture in enumerate(pictures)]
    return Clip.from_frames([frame.convert(format) for frame in frames])


def _texture() -> np.ndarray:
    coarse = np.random.default_rng(0).uniform(30, 225, (16, 24, 3)).astype(np.float32)
    return cv2.resize(coarse, (96, 64))


_CHECKS: dict[str, Callable[[Any], None]] = {
    "method": _check_method,
    "encoder": _check_encoder,
    "decoder": _check_decoder,
    "activation": _check_activation,
    "loss": _check_loss,
    "optimizer": _check_optimizer,
    "schedule": _check_schedule,
    "flow": _check_flow,
    "recipe": _check_recipe,
    "vote": _check_vote,
    "period": _check_period,
    "persistence": _check_persistence,
    "metric": _check_metric,
}
