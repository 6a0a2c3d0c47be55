import cv2
import numpy as np
import pytest
import sewar
import torch
from torchmetrics.functional.image import structural_similarity_index_measure

from media import CARPHONE, read_video
from slowframe.config.parts import Part
from slowframe_builtin.metrics.subject import Sharp, Worst

TRUTH, MADE = np.float32(read_video(CARPHONE, 2))


def metric(name):
    return Part.of("metric", name).build()


def test_psnr_of_a_known_error():
    assert metric("psnr")(TRUTH + 2.55, TRUTH) == pytest.approx(40, abs=1e-4)
    assert metric("psnr")(TRUTH, TRUTH) == 100


def test_ssim_against_torchmetrics():
    pair = (torch.from_numpy(p).permute(2, 0, 1)[None] for p in (MADE, TRUTH))
    expected = structural_similarity_index_measure(*pair, data_range=255.0).item()
    assert metric("ssim")(MADE, TRUTH) == pytest.approx(expected, abs=0.005)


def test_vif_against_sewar():
    truth, made = (rgb @ [0.299, 0.587, 0.114] for rgb in (TRUTH, MADE))
    assert metric("vif")(MADE, TRUTH) == pytest.approx(sewar.vifp(truth, made), abs=0.002)


def test_dlm_is_one_when_nothing_is_lost_and_falls_with_blur():
    scores = [metric("dlm")(cv2.GaussianBlur(TRUTH, (0, 0), s), TRUTH) for s in (0.01, 1, 3)]
    assert scores[0] == pytest.approx(1, abs=1e-3) and scores[0] > scores[1] > scores[2] + 0.1


def test_nqm_weighs_error_as_the_eye_does():
    nqm, x = metric("nqm"), np.arange(128)[:, None] * np.ones((128, 1, 3)) / 128

    def grating(cycles, amplitude):
        return amplitude * np.sin(2 * np.pi * cycles * x)

    truth = 128 + grating(4, 40)
    assert nqm(truth + grating(16, 0.2), truth) == 100  # under the threshold of contrast
    assert nqm(truth + grating(4, 4), truth) > nqm(truth + grating(16, 4), truth) + 10  # masked
    assert nqm(truth + grating(16, 4), truth) == pytest.approx(20, abs=0.3)  # otherwise a plain SNR
    assert nqm(truth + grating(16, 8), truth) == pytest.approx(14, abs=0.3)


@pytest.mark.parametrize("name", ["ssim", "vif", "dlm", "nqm"])
def test_undefined_on_a_tiny_picture(name):
    assert np.isnan(metric(name)(MADE[:8, :8], TRUTH[:8, :8]))


def test_the_subject_is_scored_where_it_is_worst():
    """Fifty blocks, of which one has its contrast halved: stripes of ±20 become ±10."""
    truth = np.broadcast_to(120 + 20 * (-1.0) ** np.arange(321)[:, None], (161, 321, 3))
    made = truth.copy()
    made[32:65, 64:97] = 120 + (made[32:65, 64:97] - 120) / 2
    assert Worst()(made, truth) == pytest.approx(20 * np.log10(255 / 10))
    assert Sharp()(made, truth) == pytest.approx(0.5)
    elsewhere = np.zeros((161, 321), bool)
    elsewhere[100:] = True
    assert (Worst()(made, truth, elsewhere), Sharp()(made, truth, elsewhere)) == (100, 1)
