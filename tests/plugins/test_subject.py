"""What the eye follows is whole, and on its path, at every time in a gap."""

import gc
from fractions import Fraction

import cv2
import numpy as np
import pytest

import slowframe
from media import pan, psnr, texture
from slowframe.video.clip import Clip
from slowframe_builtin.flow import Farneback
from slowframe_builtin.methods.guided_module import Chooser
from slowframe_builtin.motion.field import Effort, Pictures, Search
from slowframe_builtin.motion.renderer import MotionRenderer

SLOW = 4
TIMES = np.arange(6 * SLOW + 1) / SLOW
Y, X = np.mgrid[:120, :200]
GROUND = 40 + 0.3 * texture(120, 200, cell=4)


def ball(x, y):
    return (4.5 - np.hypot(X - x, Y - y)).clip(0, 1)


def arm(angle, length=90):
    along = (X - 100) * np.cos(angle) + (110 - Y) * np.sin(angle)
    across = (X - 100) * np.sin(angle) - (110 - Y) * np.cos(angle)
    return np.minimum(4 - abs(across), length / 2 - abs(along - length / 2)).clip(0, 1)


def restored(truth, *words):
    return slowframe.interpolate(truth[::SLOW], slow=SLOW, overrides=words)[: len(truth)]


def filmed(cover, steps):
    """How much of each pixel the mover covers at each time, and how much of it is shown there."""
    covers = np.stack([cover(t) for t in TIMES])
    made = restored(np.uint8(GROUND + covers[..., None] * (235 - GROUND)), f"steps={steps}")
    return covers, ((made - GROUND) / (235 - GROUND)).mean(axis=3)


def least_presence(cover, steps):
    pairs = list(zip(*filmed(cover, steps), strict=True))[SLOW:-SLOW]
    return min(shown[true > 0.9].mean() for true, shown in pairs if (true > 0.9).any())


@pytest.mark.parametrize("steps", [0, 60])
@pytest.mark.parametrize(
    "cover",
    [
        lambda t: ball(20 + 22 * t, 40 + 5 * t),
        lambda t: ball(30 + 22 * t, 20 + 6 * (t - 3) ** 2),
        lambda t: arm(0.8 + 0.25 * t),
    ],
    ids=["ball", "thrown ball", "arm"],
)
def test_a_mover_is_on_its_path(cover, steps):
    assert least_presence(cover, steps) > 0.8


@pytest.mark.parametrize("steps", [0, 60])
@pytest.mark.parametrize(
    "cover",
    [
        lambda t: ball(105 + 26 * t, 40),
        lambda t: ball(-60 + 26 * t, 40),
        lambda t: ball(20 + 26 * min(t, 3), 40),
        lambda t: ball(20 + 26 * max(t - 3, 0), 40),
        lambda t: ball(-130 + 75 * t, 30 + 5 * t),
    ],
    ids=["leaves", "enters", "stops", "starts", "very fast"],
)
def test_a_ball_that_no_guess_follows_is_on_its_path(cover, steps):
    assert least_presence(cover, steps) > 0.8


@pytest.mark.parametrize("steps", [0, 60])
def test_an_arm_that_folds_within_a_frame_keeps_its_mass(steps):
    covers, shown = filmed(lambda t: arm(0.5 + 0.3 * t, np.interp(t, [3, 4], [70, 10])), steps)
    folding = np.s_[3 * SLOW + 1 : 3 * SLOW + 3]
    solid = (shown[folding] > 0.7).sum(axis=(1, 2)) / covers[folding].sum(axis=(1, 2))
    assert solid == pytest.approx(1, abs=0.35)


def test_strays_keep_no_earlier_frame_alive():
    def alive():
        gc.collect()
        return sum(type(each) is Pictures for each in gc.get_objects())

    covers = np.stack([ball(20 + 75 * (t % 3), 20 + 2 * t) for t in range(40)])
    shot = Clip.from_array(np.uint8(GROUND + covers[..., None] * (235 - GROUND)))
    renderer = MotionRenderer(Effort(10**5, [Search(Farneback(9))], thorough=False, movers=True))
    before, frames = alive(), renderer.render(shot, [t + Fraction(1, 2) for t in range(39)])
    for _ in range(36):
        next(frames)
    assert alive() - before < 20


def test_what_shows_between_two_movers_is_not_drawn_over_them():
    def bars(t):
        return np.maximum(*((30 - abs(X - x)).clip(0, 1) for x in (10 + 12 * t, 190 - 16 * t)))

    covers, shown = filmed(bars, 60)
    inner = [cv2.erode(cover, np.ones((1, 9))) > 0.9 for cover in covers]
    assert (shown[np.array(inner)] < 0.7).mean() < 0.02


@pytest.mark.parametrize("method", ["flow", "guided"])
def test_lettering_stays_whole_and_leaves_no_ghost(method):
    words = cv2.putText(np.zeros((96, 160), np.uint8), "LIVE 2:1", (20, 50), 0, 0.6, 1) > 0
    scene = pan(8 * TIMES, (160, 96))
    truth = np.where(words[..., None], np.uint8(255), scene)
    made = restored(truth, f"method={method}", "steps=0")
    assert (made[:, words] > 240).mean() > 0.99
    beside = cv2.dilate(np.uint8(words), np.ones((3, 17))) > cv2.dilate(np.uint8(words), None)
    assert (made[:, beside] > scene[:, beside] + 40.0).mean() < 0.01


def test_a_fade_keeps_its_pace():
    truth = np.uint8(np.rint(3 * GROUND.clip(0, 85) * (0.2 + TIMES / 8)[:, None, None, None]))
    assert psnr(restored(truth, "steps=60"), truth) > 50


@pytest.mark.parametrize("speed", [0.3, 6])
def test_a_hot_pixel_stays_where_it_is(speed):
    truth = pan(speed * TIMES, (128, 64))[..., 0].astype(np.uint16) + 1000
    clean = restored(truth, "method=flow")
    truth[:, 30, 60] = 65535
    made = restored(truth, "method=flow")
    assert (made[:, 30, 60] == 65535).all()
    made[:, 30, 60] = clean[:, 30, 60]
    assert psnr(made, clean) > 48


def test_no_held_out_frame_is_trained_on_at_any_size(monkeypatch):
    """Each frame has a colour of its own, by which its samples are known."""
    seen = {"train": set(), "score": set()}
    train_on, errors = Chooser.train_on, Chooser.errors

    def training(self, real, synthetic):
        seen["train"] |= {round(sample.truth[2].mean()) for sample in real}
        train_on(self, real, synthetic)

    def scoring(self, sample, strength):
        seen["score"].add(round(sample.truth[2].mean()))
        return errors(self, sample, strength)

    monkeypatch.setattr(Chooser, "train_on", training)
    monkeypatch.setattr(Chooser, "errors", scoring)
    frames = pan(18)
    frames[..., 2] = 100 + 3 * np.arange(18)[:, None, None]
    slowframe.interpolate(frames, overrides=["steps=1"])
    assert len(seen["score"]) == 2 and len(seen["train"]) == 14
    assert not seen["score"] & seen["train"]


def test_a_second_scale_follows_what_is_too_fine_for_the_first():
    """Bands that slide past one another, each only a few cells of the first grid high."""
    bands = [pan(40 + (-1) ** k * 4 * TIMES, (256, 10), seed=k) for k in range(16)]
    truth, words = np.concatenate(bands, axis=1), ["steps=0", "quality.guided.pixels=10000"]
    one, two = (psnr(restored(truth, f"quality={q}", *words), truth) for q in ("balanced", "best"))
    assert two > one + 2
