"""Layers, losses and schedules against known answers."""

import numpy as np
import pytest
import torch
from scipy.ndimage import sobel
from scipy.special import huber
from skimage.metrics import structural_similarity
from torch import nn

from slowframe_builtin import decoders, encoders, losses, schedules


def test_resnet18_has_the_published_weights_less_its_classifier():
    encoder = encoders.ResNet18(3, [64, 128, 256, 512], "relu")
    assert sum(p.numel() for p in encoder.parameters()) == 11_689_512 - 513_000
    assert encoder(torch.zeros(2, 3, 32, 48))[-1].shape == (2, 512, 2, 3)


def test_paper_decoder_layout_and_he_initialisation():
    decoder = decoders.Paper([32], [16], 3, [32] * 4, "lrelu", 0.5)
    letters = {decoders.Bicubic: "U", nn.Conv2d: "c", nn.Dropout: "D", nn.LeakyReLU: ""}
    assert (
        "".join(letters[type(layer)] for layer in decoder.blocks)
        == "UcccUcccccUcccccccDUcccccccccD"
    )
    convolution, activation = decoder.blocks[1:3]
    assert (convolution.kernel_size, activation.negative_slope) == ((5, 5), 0.1)
    assert convolution.weight.var().item() == pytest.approx(2 / 1.01 / (32 * 25), rel=0.05)


def test_bicubic_is_torchs():
    features = torch.rand(2, 3, 5, 7)
    expected = nn.functional.interpolate(features, scale_factor=2, mode="bicubic")
    assert torch.allclose(decoders.Bicubic(2)(features), expected, atol=1e-5)


def test_losses_against_scipy_and_skimage():
    rng = np.random.default_rng(0)
    truth = rng.random((1, 3, 96, 96))
    made = truth + rng.normal(0, 0.1, truth.shape)
    error, pair = (made - truth)[0], (torch.from_numpy(made), torch.from_numpy(truth))
    robust = huber(0.01, error).mean()
    gradient = np.mean(
        [np.abs(sobel(p, axis, mode="nearest")) / 8 for p in error for axis in (0, 1)]
    )
    lumas = (np.tensordot([0.299, 0.587, 0.114], rgb[0], 1) for rgb in (made, truth))
    ssim = structural_similarity(
        *lumas, data_range=1, gaussian_weights=True, use_sample_covariance=False
    )
    assert losses.Huber(2, 0.01)(*pair).item() == pytest.approx(2 * robust)
    assert losses.Gradient(1)(*pair).item() == pytest.approx(gradient)
    assert losses.Ssim(1)(*pair).item() == pytest.approx(-ssim, abs=0.003)
    expected = robust + 0.1 * gradient - 1e-4 * ssim
    assert losses.Paper(1, 0.01, 0.1, 1e-4)(*pair).item() == pytest.approx(expected, abs=1e-6)


def test_schedules():
    halving, cosine = schedules.Halving([0.5, 0.75]), schedules.Cosine(0.1)
    assert [halving(step, 5000) for step in (0, 2499, 2500, 3749, 3750)] == [1, 1, 0.5, 0.5, 0.25]
    assert [cosine(step, 100) for step in (0, 50, 100)] == pytest.approx([0.1, 0.5, 0])


@pytest.mark.parametrize("activation", ["lrelu", "relu", "elu", "selu", "gelu"])
def test_the_deep_decoder_starts_unsaturated(activation):
    torch.manual_seed(0)
    decoder = decoders.Paper([16], [16], 3, [16] * 4, activation, 0.0)
    assert decoder([torch.randn(1, 16, 3, 3)]).std() < 3


def test_the_resnets_shortcut_is_a_strided_convolution():
    block = encoders.ResNet18(3, [8, 16, 16, 16], "relu").levels[1][0].eval()
    features, (convolution, norm) = torch.rand(2, 8, 7, 10), block.shortcut
    strided = norm(nn.functional.conv2d(features, convolution.weight, stride=2))
    assert torch.allclose(block(features), (block.body(features) + strided).relu(), atol=1e-6)
