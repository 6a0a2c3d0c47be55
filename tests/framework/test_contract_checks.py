"""Each kind's check fails on a broken part, and names the rule that it breaks."""

import numpy as np
import pytest
import torch
from torch import nn

from slowframe import testing
from slowframe.config.parts import Part
from slowframe.contracts import Phases
from slowframe.registry import KINDS, registry
from slowframe_builtin import decoders, encoders
from slowframe_builtin.votes.plain import Reorder


class Silent:
    def fit(self, shots, run):
        return self

    def render(self, shot, times_s):
        return iter(())


class Mislabelled(encoders.Light):
    def __init__(self, in_channels):
        super().__init__(in_channels, [4, 4], "relu")
        self.channels = [4, 8]


class Offset(decoders.Light):
    def __init__(self, **counts):
        super().__init__(**counts, width=4, activation="relu", dropout=0)

    def forward(self, pyramid):
        return super().forward(pyramid) + 1


class WrongGain:
    gain = 1

    def __call__(self):
        return nn.ReLU()


class DeafToSchedules(torch.optim.SGD):
    def step(self, closure):
        self.param_groups[0]["lr"] = 0.02
        return super().step(closure)


def reordered(change):
    return lambda cycles, count, run: map(change, Reorder()(cycles, count, run))


BROKEN = [
    ("method", Silent(), "one frame for each time"),
    ("encoder", Mislabelled, "stated shapes"),
    ("decoder", Offset, "last layer"),
    ("activation", WrongGain(), r"which is 2\.0"),
    ("loss", lambda made, truth: -(made - truth).abs().mean(), "least for equal"),
    ("optimizer", lambda weights, lr: torch.optim.SGD(weights, lr, maximize=True), "descend"),
    ("optimizer", DeafToSchedules, "obeys the lr"),
    ("schedule", lambda step, steps: -1.0, "0 or more"),
    ("flow", lambda a, b: np.zeros((*a.shape, 2), "float32"), "finds a shift"),
    ("recipe", lambda recording, run: Phases(recording.times / testing.PERIOD, 1), "2π"),
    ("recipe", lambda r, run: Phases(np.arange(len(r.times)) * 0.50265, 1), "2π"),
    ("period", lambda signal: 2 * testing.PERIOD, "sine's period"),
    ("persistence", lambda distances: np.zeros((0, 2)), "one class"),
    ("vote", reordered(lambda voted: voted._replace(number=11 - voted.number)), "shows the phase"),
    ("vote", reordered(lambda voted: voted._replace(planes=voted.planes[:1])), "clip's planes"),
    ("vote", lambda cycles, count, run: list(cycles.clip), "NaN is not read"),
    ("metric", lambda made, truth, mask=None: -abs(made - truth).mean(), "mask"),
]


@pytest.mark.parametrize(("kind", "broken", "rule"), BROKEN)
def test_a_broken_part_fails(monkeypatch, kind, broken, rule):
    monkeypatch.setattr(Part, "build", lambda part: broken)
    with pytest.raises(AssertionError, match=rule):
        testing.check_entry(kind, registry().names(kind)[0])


def test_every_kind_has_a_broken_part_here():
    assert {kind for kind, _, _ in BROKEN} == set(KINDS)
