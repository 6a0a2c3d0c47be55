"""What holds for every fitted method."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import slowframe
from media import CARPHONE, psnr, read_folder, read_video, write_folder
from slowframe.fitting import device

FRAMES = read_video(CARPHONE, 5)[::2, 40:72, 60:100].copy()
TOY = {
    "guided": ["method=guided", "method.stride=1"],
    "deeplle": ["method=deeplle", "encoder.widths=[4,4,4,4]", "decoder.widths=[4,4,4,4]"],
}
both = pytest.mark.parametrize("method", TOY)


def made_with(method, *words):
    return slowframe.interpolate(FRAMES, overrides=[*TOY[method], "steps=4", "trainer=cpu", *words])


@both
def test_the_same_seed_gives_the_same_frames(method):
    assert np.array_equal(made_with(method, "dropout=0.3"), made_with(method, "dropout=0.3"))


@both
def test_each_key_changes_the_result(method):
    words = [
        "seed=0",
        "seed=1",
        "dropout=0.2",
        "lr=3e-3",
        "steps=5",
        "loss=gradient",
        "schedule=halving",
    ]
    words += [f"activation={name}" for name in ("relu", "elu", "selu", "gelu")]
    words.append("optimizer=muon")
    assert len({made_with(method, word).tobytes() for word in words}) == len(words)


@both
def test_a_saved_fit_makes_more_frames_without_fitting(slow, method):
    write_folder("in", FRAMES)
    slow("in", "two/", *TOY[method], "steps=4", "save_fit=fit")
    later = slow("in", "four/", "slow=4", "load_fit=fit", "method=guided").result
    assert later["method"] == method and "fit" not in later["timings_s"]
    assert np.array_equal(read_folder("four")[::2], read_folder("two"))


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_a_saved_fit_runs_no_code(slow, refusal):
    slow(write_folder("in", FRAMES), "method=guided", "steps=1", "save_fit=fit")
    np.savez("fit/guided.npz", weight=np.array([Trap()]))
    assert "more than weights" in refusal("interpolate", "in", "out.mp4", "load_fit=fit")
    manifest = json.loads(Path("fit/fit.json").read_bytes())
    Path("fit/fit.json").write_text(json.dumps(manifest | {"format_version": 99}))
    assert "newer" in refusal("interpolate", "in", "out.mp4", "load_fit=fit")


def test_a_deeplle_fit_is_for_its_own_frames(slow, refusal):
    slow(write_folder("in", FRAMES), *TOY["deeplle"], "steps=1", "save_fit=fit")
    other = write_folder("other", 255 - FRAMES)
    assert "not made from these frames" in refusal("interpolate", other, "out.mp4", "load_fit=fit")


def test_divergence_is_an_error():
    with pytest.raises(slowframe.FitFailed, match="lower lr="):
        made_with("deeplle", "lr=1e6", "steps=20")


def test_trainer_group_sets_precision_and_callbacks(slow):
    stop = "trainer.callbacks=[{_target_:lightning.pytorch.callbacks.Timer,duration:{seconds:0}}]"
    words = ["method=guided", "steps=1000000", "trainer.precision=bf16-mixed", stop]
    assert slow(write_folder("in", FRAMES), *words).result["precision"] == "bf16-mixed"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_cuda_is_never_silently_the_cpu(refusal):
    assert "no CUDA" in refusal("interpolate", write_folder("in", FRAMES), "trainer=cuda")
    assert "no CUDA" in refusal("benchmark", "suite=cuda")


@pytest.mark.parametrize("available", [False, True], ids=["old driver", "no kernels"])
@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_a_card_that_is_counted_but_unusable_is_left_alone(monkeypatch, available):
    expected, overrides = made_with("guided"), [*TOY["guided"], "steps=4"]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert np.array_equal(made_with("guided"), expected)
    # Only our own question is answered falsely, since Lightning would go on to use the card.
    ours = SimpleNamespace(**vars(torch.cuda) | {"is_available": lambda: available})
    monkeypatch.setattr(device, "torch", SimpleNamespace(**vars(torch) | {"cuda": ours}))
    with pytest.warns(slowframe.SlowframeWarning, match="graphics card cannot be used"):
        assert np.array_equal(slowframe.interpolate(FRAMES, overrides=overrides), expected)


@pytest.mark.parametrize("widths", ["[16,16]", "[16,64]", "[16,128]"])
def test_the_optimizer_does_not_depend_on_the_networks_width(widths):
    default, soap, adam = (
        made_with("guided", f"encoder.widths={widths}", *chosen)
        for chosen in ([], ["optimizer=soap"], ["optimizer=adam"])
    )
    assert np.array_equal(default, soap) and not np.array_equal(default, adam)


def damages(node):
    """Copies of a mapping, each with one value at some depth removed or of the wrong type."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        inner = damages(value) if isinstance(value, dict | list) else ()
        for wrong in (None, "text", [{}], *inner):
            copy = node.copy()
            copy[key] = wrong
            yield copy
        if isinstance(node, dict):
            yield {other: item for other, item in node.items() if other != key}


@both
def test_a_damaged_manifest_is_refused_or_harmless(slow, method):
    slow(write_folder("in", FRAMES[:3, :16, :16]), "out/", *TOY[method], "steps=1", "save_fit=fit")
    path, refused = Path("fit/fit.json"), 0
    texts = [json.dumps(wrong) for wrong in damages(json.loads(path.read_bytes()))]
    for text in ["", "[]", path.read_text()[:200], *texts[::7]]:
        path.write_text(text)
        try:
            made = slowframe.interpolate("in", overrides=["load_fit=fit"])
            assert psnr(made, read_folder("out")) > 30
        except slowframe.BadInput as error:
            refused += 1
            assert "fit again" in str(error)
    assert refused > 10
