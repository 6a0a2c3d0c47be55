"""`flow`, `guided` and the baselines, on motion whose answer is known and on real footage."""

import cv2
import numba
import numpy as np
import pytest

import slowframe
from media import BIKES, CARPHONE, pan, psnr, read_folder, read_video, texture, write_folder
from slowframe.evaluation.appearance import pulse
from slowframe_builtin.motion import kernel
from slowframe_builtin.motion.compiled import compiled
from slowframe_builtin.motion.lanczos import add_run, lanczos_table

INNER = np.s_[:, 4:-4, 12:-12]


def restored(truth, slow, *words):
    return slowframe.interpolate(truth[::slow], slow=slow, overrides=words)[: len(truth)]


def test_baselines():
    frames = pan(2)
    blend = slowframe.interpolate(frames, slow=4, overrides=["method=blend"])
    assert np.abs(blend[1] - (0.75 * frames[0] + 0.25 * frames[1])).max() <= 0.5
    repeat = slowframe.interpolate(frames, slow=2, overrides=["method=repeat"])
    assert np.array_equal(repeat, frames[[0, 0, 1, 1]])


@pytest.mark.parametrize(
    ("method", "least_db"), [("flow", 40), ("guided", 40), ("minterpolate", 27)]
)
def test_a_pan_is_restored_at_any_time(method, least_db):
    truth = pan(2 * np.arange(10), (96, 64))
    made = restored(truth, 3, f"method={method}", "steps=20")
    assert min(map(psnr, made[INNER], truth[INNER])) > least_db
    assert psnr(restored(truth, 3, "method=blend")[INNER], truth[INNER]) < 26


def test_accelerating_motion_follows_its_curve():
    truth = pan(0.4 * np.arange(9) ** 2, (128, 64))
    made = restored(truth, 2, "steps=0")
    straight = pan(0.4 * (np.arange(9) ** 2 + np.arange(9) % 2), (128, 64))
    assert psnr(made[3:6:2][INNER], truth[3:6:2][INNER]) > psnr(straight[3:6:2], truth[3:6:2]) + 6


def test_on_real_footage_the_prior_gains_and_the_fit_does_no_harm():
    shot = read_video(BIKES, 48)[31:]
    truth = np.stack([cv2.resize(f, (240, 102), interpolation=cv2.INTER_AREA) for f in shot])
    blend, errors_alone, prior, fitted = (
        np.mean(list(map(psnr, restored(truth, 2, *words)[1::2], truth[1::2])))
        for words in (["method=blend"], ["method=flow", "quality=best"], ["steps=0"], [])
    )
    assert blend + 3 < errors_alone < prior - 0.3 and fitted > prior - 0.05


def test_dark_smooth_footage_gains_no_grain():
    frames = pan(0.7 * np.arange(5), (160, 96)) // 24 + 10
    made = slowframe.interpolate(frames, slow=4, overrides=["steps=0"])
    assert pulse(np.float32(made[:17]), 4)["grain"] < 1.1


@pytest.mark.parametrize("method", ["flow", "guided"])
def test_new_frames_do_not_pulse(method):
    frames = read_video(CARPHONE, 5)
    made = slowframe.interpolate(frames, slow=8, overrides=[f"method={method}", "steps=40"])
    ratios = pulse(np.float32(made), 8)
    assert ratios["sharpness"] == pytest.approx(1, abs=0.06)
    assert ratios["grain"] == pytest.approx(1, abs=0.12)
    assert ratios["brightness"] == pytest.approx(1, abs=0.005)


def test_two_frames_leave_nothing_to_fit(slow):
    truth = pan(3)
    made = slow(write_folder("in", truth[::2]), "out/", "method=guided")
    assert "nothing to fit" in made.err
    assert psnr(read_folder("out")[1:2][INNER], truth[1:2][INNER]) > 40


def test_kernel_against_opencv():
    plane = np.uint8(texture(48, 64)[..., 0].clip(0, 255))
    layers = np.broadcast_to(np.float32([1, 0.3125, -0.5625]), (12, 16, 1, 3)).copy()
    (made,) = kernel.warp_and_sum([[plane]], np.zeros(1, np.intp), layers)
    flags, shift = (
        cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP,
        np.float32([[1, 0, 1.25], [0, 1, -2.25]]),
    )
    expected = cv2.warpAffine(np.float32(plane), shift, (64, 48), flags=flags)
    assert np.abs(made - expected)[8:-8, 8:-8].max() < 0.05


def test_still_layers_are_copied_by_their_weights():
    rng = np.random.default_rng(0)
    frames = [[rng.integers(0, 255, s, np.uint8) for s in ((47, 61), (24, 31))] for _ in range(2)]
    share = rng.uniform(0.2, 0.8, (7, 9)).astype(np.float32)
    layers = np.full((7, 9, 2, 3), 0.005, np.float32)
    layers[..., 0] = np.dstack([share, 1 - share])
    for made, first, second in zip(kernel.warp_and_sum(frames, np.arange(2), layers), *frames):
        weight = cv2.resize(share, first.shape[::-1])
        assert np.abs(made - (weight * first + (1 - weight) * second)).max() < 0.01


@pytest.mark.parametrize("seed", range(24))
def test_the_kernel_agrees_with_opencv_on_any_shapes(seed):
    """On gently varying offsets, from small to far outside the picture."""
    rng = np.random.default_rng(seed)
    dtype, scale = [(np.uint8, 1), (np.uint16, 250)][seed % 2]
    reach_cells = [0.3, 3, 30, 3000][seed // 2 % 4]
    shape, grid, count = rng.integers(1, 70, 2), rng.integers(1, 20, 2), rng.integers(1, 6)
    frames = [
        [dtype(scale * texture(*s, seed + k)[..., 0].clip(0, 255)) for s in (shape, -(-shape // 2))]
        for k in range(count)
    ]
    layers = reach_cells * rng.normal(size=(count, 3)) + rng.uniform(0, 0.2, (*grid, count, 3))
    layers[..., 0] = rng.dirichlet(np.ones(count), grid)
    arguments = frames, np.arange(count), np.float32(layers)
    exact, quick = (kernel.warp_and_sum(*arguments, exact) for exact in (True, False))
    for planes, *ours in zip(zip(*frames), exact, quick, strict=True):
        theirs = sum(map(warped_by_opencv, planes, np.moveaxis(arguments[2], 2, 0))) / scale
        assert psnr(theirs, ours[0] / scale) > 50 and psnr(theirs, ours[1] / scale) > 33


def warped_by_opencv(plane, layer):
    weight, *offsets = (cv2.resize(part, plane.shape[::-1]) for part in cv2.split(layer))
    y, x = (
        np.float32((own + offset * side / cells).clip(0, side - 1))
        for own, offset, side, cells in zip(
            np.indices(plane.shape), offsets[::-1], plane.shape, layer.shape
        )
    )
    edge = cv2.BORDER_REPLICATE
    return weight * cv2.remap(np.float32(plane), x, y, cv2.INTER_LANCZOS4, borderMode=edge)


def test_across_a_jump_in_motion_colours_mix_and_nothing_between_is_sampled():
    plane = np.full((8, 64), 50, np.uint8)
    plane[:, 26:38] = 250
    layers = np.ones((1, 8, 1, 3), np.float32) * np.float32([1, 2, 0])
    layers[:, :4, :, 1] = -2
    (made,) = kernel.warp_and_sum([[plane]], np.zeros(1, np.intp), layers)
    assert made == pytest.approx(50, abs=0.01)


def test_the_warps_inner_loop_stays_within_its_arrays():
    @numba.njit
    def add(pixels, start, table, phase, out, at):
        add_run(
            pixels, (start, 16), table, (phase, 0), out, (at, 8), (np.float32(1), np.float32(0))
        )

    pixels, table, out = np.full(128, 7, np.uint8), lanczos_table().ravel(), np.zeros(8, np.float32)
    add(pixels, 0, table, 63, out, 0)
    assert out == pytest.approx(7)
    for start, phase, at in [(1, 0, 0), (-1, 0, 0), (0, 64, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]:
        with pytest.raises(IndexError):
            add(pixels, start, table, phase, out, at)


def test_compiling_needs_no_folder_to_cache_in():
    scope = {}
    exec("def doubled(x): return 2 * x", scope)  # numba finds no folder for a function with no file
    assert compiled(scope["doubled"])(21) == 42
