"""The prior's training, and the fit that corrects it."""

from importlib import resources

import numpy as np
import pytest
import torch

import slowframe
from media import CARPHONE, pan, psnr, read_video
from slowframe.config.composed import Config
from slowframe.video.clip import Clip
from slowframe_builtin.flow import Dis
from slowframe_builtin.methods.guided_samples import Lessons
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.prior import __main__ as command
from slowframe_builtin.prior import training
from slowframe_builtin.prior.batch import Batch
from slowframe_builtin.prior.network import Prior, stored_prior
from slowframe_builtin.prior.samples import scene_sample
from slowframe_builtin.prior.textures import texture


@pytest.fixture(scope="module")
def unseen():
    textures = [texture(np.random.default_rng(n)) for n in range(4)]
    effort = Effort(1, Dis(8, 4, 0, 2, 10, True), matching=True)
    return Batch([scene_sample(textures, effort, np.random.default_rng(n)) for n in range(6)])


def error(prior, batch):
    with torch.no_grad():
        return float((batch.rendered(prior(batch.contested).weights()) - batch.truth).abs().mean())


def test_the_stored_prior_is_small_and_beats_an_untrained_one(unseen):
    stored = resources.files("slowframe_builtin.prior").joinpath("weights.npz")
    assert len(stored.read_bytes()) < 1_000_000
    assert error(stored_prior(), unseen) < 0.9 * error(Prior(), unseen)


def test_the_command_trains_the_same_prior_from_the_same_seed(monkeypatch, unseen):
    monkeypatch.setattr(training, "_TEXTURES", 4)
    runs = {"one": (0, 3), "again": (0, 3), "other": (1, 3), "longer": (0, 40)}
    for folder, (seed, steps) in runs.items():
        command.main([folder, f"--seed={seed}", f"--steps={steps}"])
    one, again, other, longer = (dict(np.load(f"{folder}/weights.npz")) for folder in runs)
    assert all(np.array_equal(one[name], again[name]) for name in one)
    assert not np.array_equal(one["head.weight"], other["head.weight"])
    trained = Prior()
    trained.load_state_dict({name: torch.from_numpy(value) for name, value in longer.items()})
    assert error(trained, unseen) < error(Prior(), unseen)
    with pytest.raises(SystemExit):
        command.main(["one"])


def test_no_held_out_frame_is_learnt_from_in_any_role():
    """So what is learnt stays the same whatever those frames show."""

    def lessons(frames):
        return Lessons.of([Clip.from_array(frames)], Config.of("steps=16").part("method").build())

    def arrays(samples):
        return [
            a
            for s in samples.real + samples.scenes
            for a in (s.truth, s.colours, s.described.features)
        ]

    frames = read_video(CARPHONE, 14)[:, :64, :80].copy()
    frames[..., 2] = 60 + 10 * np.arange(14)[:, None, None]  # by which a sample's truth is known
    first = lessons(frames)
    held = [round((sample.truth[2].mean() - 60) / 10) for sample in first.held_out.real]
    frames[held] = 255 - frames[held]
    second = lessons(frames)
    assert len(held) == 2 and len(first.learnt.real) >= 6 and len(first.learnt.scenes) == 2
    assert all(map(np.array_equal, arrays(first.learnt), arrays(second.learnt)))
    assert not all(map(np.array_equal, arrays(first.held_out), arrays(second.held_out)))


def test_a_harmful_fit_is_scaled_back(monkeypatch):
    truth = read_video(CARPHONE, 17)
    harmful = ["steps=12", "method.strength=2"]  # and it begins by preferring the frame before
    monkeypatch.setattr(
        "slowframe.fitting.network.EncoderDecoder.start_at_zero",
        lambda network: network.decoder.head.bias.data.copy_(torch.tensor([0, 9])),
    )

    def score(*words):
        return psnr(slowframe.interpolate(truth[::2], overrides=words)[1:-1:2], truth[1::2])

    prior, checked = score("steps=0"), score(*harmful)
    monkeypatch.setattr("slowframe_builtin.methods.guided_fit._MOST_HALVINGS", 0)
    assert checked > prior - 0.05 and score(*harmful) < prior - 0.15


def test_the_fast_quality_fits_nothing(slow):
    assert (
        "fit"
        not in slow("synthetic:demo", "scene.frames=4", "method=guided", "quality=fast").result[
            "timings_s"
        ]
    )


def test_a_still_clip_leaves_nothing_to_decide():
    frames = pan([0] * 8)
    made = slowframe.interpolate(frames, overrides=["steps=2"])
    assert (made == frames[0]).all()
