from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage.metrics import structural_similarity

from media import CARPHONE, pan, psnr, write_folder, write_video
from slowframe import BadInput
from slowframe.evaluation.appearance import pulse
from slowframe.evaluation.cost import Cost, cost_of
from slowframe.evaluation.holdout import HoldOut
from slowframe.video.clip import Clip

PSNR = "metrics=[psnr]"
TOY_DEEPLLE = ["method=deeplle", "encoder.widths=[2,2,2,2]", "decoder.widths=[2,2,2,2]"]


def test_real_footage_beside_the_baseline(command):
    made = command("evaluate", CARPHONE, "method=flow", "protocol=paper")
    result = made.result
    assert list(result["metrics"]) == ["psnr", "worst", "sharp", "ssim", "vif", "dlm", "nqm"]
    assert [row["frame"] for row in result["frames"]] == [1, 3]
    assert result["metrics"]["psnr"] > result["baseline"]["psnr"]
    assert f"{result['baseline']['psnr']:.2f}" in made.out.partition("blend")[2]


def test_the_score_is_that_of_the_right_frames(command):
    frames = pan(7)
    result = command("evaluate", write_folder("in", frames), "method=repeat", "slow=3", PSNR).result
    expected = np.mean([psnr(frames[i - i % 3], frames[i]) for i in (1, 2, 4, 5)])
    assert result["metrics"]["psnr"] == pytest.approx(expected)


def test_held_out_frames_are_out_of_reach():
    (shot,) = HoldOut.of(Clip.from_array(pan(5)), 2).shots.clips
    with pytest.raises(IndexError):
        shot.read(1)


@pytest.mark.parametrize("method", [["method=guided"], TOY_DEEPLLE], ids=["guided", "deeplle"])
def test_held_out_frames_never_influence_the_fit(command, monkeypatch, method):
    fits = []
    monkeypatch.setattr("slowframe.fit_store.FitStore.save", lambda _, name, w: fits.append(w))
    frames = pan(5)
    words = [*method, "steps=4", "dropout=0.2", PSNR]
    command("evaluate", write_folder("plain", frames), *words)
    frames[1::2] = 255 - frames[1::2]
    watched = command("evaluate", write_folder("changed", frames), *words, "watch_every=1")
    assert (watched.folder / "media" / "fit_held_out_psnr_curve.png").exists()
    assert fits[0] and all(np.array_equal(fits[0][key], fits[1][key]) for key in fits[0])


LAYOUTS = {
    "UCF101": ["{}/frame_00.png", "{}/frame_01_gt.png", "{}/frame_02.png"],
    "Middlebury": [
        "other-data/{}/frame10.png",
        "other-gt-interp/{}/frame10i11.png",
        "other-data/{}/frame11.png",
    ],
    "Vimeo-90K": [f"sequences/00001/{{}}/im{i}.png" for i in (1, 2, 3)],
    "Vimeo-90K septuplet": [f"sequences/00001/{{}}/im{i}.png" for i in range(1, 8)],
}


def data_set(layout):
    clips = {name: pan(len(LAYOUTS[layout]), seed=seed) for seed, name in enumerate("ab")}
    for name, frames in clips.items():
        for pattern, frame in zip(LAYOUTS[layout], frames):
            path = Path("set", pattern.format(name))
            write_folder(path.parent, [frame], path.name)
    return clips


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(command, layout):
    clips = data_set(layout).values()
    result = command("evaluate", "set", "method=repeat", PSNR).result
    expected = np.mean([list(map(psnr, frames[::2], frames[1::2])) for frames in clips])
    assert layout.startswith(result["layout"]) and result["metrics"]["psnr"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("text", [b"00001/b\n", b"\xef\xbb\xbf00001\\b \r\n\r\n"])
def test_a_vimeo_list_chooses(command, text):
    data_set("Vimeo-90K")
    Path("set/tri_testlist.txt").write_bytes(text)
    made = command("evaluate", "set", *TOY_DEEPLLE, "steps=1", PSNR)
    assert [row["sequence"] for row in made.result["frames"]] == [
        "00001/b"
    ] and "no LLE" in made.err


def test_masks(command, refusal):
    clips, mask = data_set("UCF101"), np.zeros((48, 64), np.uint8)
    mask[10:20, 5:30] = 255
    Path("masks").mkdir()
    cv2.imwrite("masks/a.png", mask)
    assert "no mask for 'b'" in refusal("evaluate", "set", "method=repeat", "masks=masks", PSNR)
    cv2.imwrite("masks/b.png", mask)
    result = command("evaluate", "set", "method=repeat", "masks=masks", PSNR).result
    expected = np.mean([psnr(*frames[:2, 10:20, 5:30]) for frames in clips.values()])
    assert result["metrics"]["psnr"] == pytest.approx(expected)


def test_pulse_of_a_known_dimming():
    frames = np.float32(pan(np.zeros(9)))
    frames[2::4] *= 0.9
    assert list(pulse(frames, 4).values()) == pytest.approx([0.9] * 3, abs=1e-3)


def test_benchmark_quality_agrees_with_evaluate(command):
    clips = [write_folder(name, pan(5, seed=seed)) for seed, name in enumerate("ab")]
    first, second, mean = command("benchmark", *clips, "steps=3").result["rows"]
    assert first["psnr"] == command("evaluate", "a", "steps=3", PSNR).result["metrics"]["psnr"]
    assert mean["psnr"] == pytest.approx((first["psnr"] + second["psnr"]) / 2)
    assert mean["unfitted"] > mean["blend"] and mean["detail"] == pytest.approx(1, abs=0.05)


def test_benchmark_pulse_sees_that_a_cross_fade_blurs(command):
    (row,) = command("benchmark", write_folder("in", pan(6)), "suite=pulse", "method=blend").result[
        "rows"
    ]
    assert row["sharpness"] < 0.95 and row["brightness"] == pytest.approx(1, abs=0.01)


def test_the_cost_of_a_process_is_its_own():
    """Holding a 1080p scene takes far more memory than holding a tiny one."""
    words = ["interpolate", "synthetic:demo", "scene.frames=3", "method=blend", "logger=none"]
    small, large = (cost_of([*words, f"scene.height={height}"]) for height in (16, 1080))
    assert 30 < small.memory_mb < large.memory_mb - 50
    with pytest.raises(BadInput, match="does not exist"):
        cost_of(["interpolate", "absent.mp4", "logger=none"])


def test_benchmark_speed_and_scaling_of_several_clips(command, monkeypatch):
    def cost(words):
        """A second, and a megabyte over 100, for each frame that the words pick."""
        frames = 25 * Fraction(words[-1].removeprefix("end=")) if "end=" in words[-1] else 50
        return Cost(float(frames), float(100 + frames))

    monkeypatch.setattr("slowframe.jobs.benchmark.cost_of", cost)
    clips = write_video("a.mp4", pan(20)), write_video("b.mp4", pan(50))
    rows = command("benchmark", *clips, "suite=scaling", "method=blend").result["rows"]
    assert [(row["clip"], row["whole_s"], row["time_ratio"]) for row in rows] == [
        ("a.mp4", 20, 10),
        ("b.mp4", 50, 10),
        ("mean", 35, 10),
    ]
    assert rows[1]["memory_ratio"] == pytest.approx(150 / 105)
    (row,) = command("benchmark", "a.mp4", "suite=speed", "method=blend").result["rows"]
    assert row["time_s"] == 50 and row["ratio"] > 1 and row["minterpolate_s"] > 0


def test_metrics_take_options(command):
    frames = pan(3)
    chosen = "metrics=[psnr,{name:psnr,border:8},{name:ssim,sigma:1}]"
    made = command("evaluate", write_folder("in", frames), "method=repeat", chosen).result[
        "metrics"
    ]
    assert list(made) == ["psnr", "psnr_border_8", "ssim"]
    assert made["psnr_border_8"] == pytest.approx(psnr(*frames[:2, 8:-8, 8:-8]))
    assert made["ssim"] == pytest.approx(
        structural_similarity(
            *frames[:2], channel_axis=2, gaussian_weights=True, sigma=1, use_sample_covariance=False
        )
    )
