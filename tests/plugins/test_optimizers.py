"""The optimisers against torch's own, and on a problem whose answer is known."""

import pytest
import torch
from torch import nn

from slowframe.config.composed import Config


def optimizer(name, *words):
    return Config.of(f"optimizer={name}", *words).part("optimizer").build()


def descended(make, steps, lr, shape=(3, 8)):
    """Weights after least squares on strongly correlated inputs, and the true ones."""
    torch.manual_seed(0)
    inputs, truth = torch.randn(200, 1) + 0.03 * torch.randn(200, 8), torch.randn(3, 8)
    weight = nn.Parameter(torch.zeros(shape))
    descent = make([weight], lr)
    for _ in range(steps):
        descent.zero_grad()
        (inputs @ (weight.reshape(3, 8) - truth).T).square().mean().backward()
        descent.step()
    return weight.detach().reshape(3, 8), truth


def test_soap_solves_correlated_least_squares_where_adam_lags():
    soap, adam = (descended(optimizer(name), 600, 0.05) for name in ("soap", "adam"))
    assert (soap[0] - soap[1]).abs().mean() < 0.05 < (adam[0] - adam[1]).abs().mean()


def test_soap_that_turns_no_side_is_adam():
    ours, _ = descended(optimizer("soap", "optimizer.largest_side=0"), 20, 0.05)
    torchs, _ = descended(lambda weights, lr: torch.optim.Adam(weights, lr, (0.9, 0.98)), 20, 0.05)
    assert torch.allclose(ours, torchs, atol=1e-5)


@pytest.mark.parametrize("shape", [(3, 8), (3, 2, 2, 2)])
def test_muon_is_torchs_with_a_convolution_as_a_matrix(shape):
    def torchs(weights, lr):
        return torch.optim.Muon(weights, lr, weight_decay=0, adjust_lr_fn="match_rms_adamw")

    def stepped(make, shape):
        weight, generator = nn.Parameter(torch.zeros(shape)), torch.Generator().manual_seed(0)
        descent = make([weight], 0.1)
        for _ in range(5):
            weight.grad = torch.randn(24, generator=generator).reshape(shape)
            descent.step()
        return weight.detach().flatten()

    ours, expected = stepped(optimizer("muon"), shape), stepped(torchs, (3, 8))
    assert (ours - expected).norm() < 0.03 * expected.norm()  # torch's works in bfloat16
