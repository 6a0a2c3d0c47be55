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
from slowframe_builtin.motion.field import Effort, Pictures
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


def least_presence(cover, steps, slivers=False):
    """Over the frames that show the mover; or over those that show only a sliver of it."""
    pairs = list(zip(*filmed(cover, steps), strict=True))[SLOW:-SLOW]
    widths = [(true > 0.9).any(axis=0).sum() for true, _ in pairs]
    chosen = [pair for pair, width in zip(pairs, widths) if width and (width <= 3) == slivers]
    return min(shown[true > 0.9].mean() for true, shown in chosen)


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
def test_a_ball_that_flow_cannot_follow_is_on_its_path(cover, steps):
    assert least_presence(cover, steps) > 0.8


@pytest.mark.xfail(strict=True, reason="the prior fades a sliver of a cell or two at the edge")
@pytest.mark.parametrize("start", [105, -60], ids=["leaves", "enters"])
def test_the_last_sliver_of_a_ball_shows_at_the_pictures_edge(start):
    assert least_presence(lambda t: ball(start + 26 * t, 40), 0, slivers=True) > 0.8


@pytest.mark.parametrize("steps", [0, 60])
def test_an_arm_that_folds_within_a_frame_keeps_its_mass(steps):
    covers, shown = filmed(lambda t: arm(0.5 + 0.3 * t, np.interp(t, [3, 4], [70, 10])), steps)
    folding = np.s_[3 * SLOW + 1 : 3 * SLOW + 3]
    solid = (shown[folding] > 0.7).sum(axis=(1, 2)) / covers[folding].sum(axis=(1, 2))
    assert solid == pytest.approx(1, abs=0.35)


def test_rendering_keeps_no_earlier_frame_alive():
    def alive():
        gc.collect()
        return sum(type(each) is Pictures for each in gc.get_objects())

    covers = np.stack([ball(20 + 75 * (t % 3), 20 + 2 * t) for t in range(40)])
    shot = Clip.from_array(np.uint8(GROUND + covers[..., None] * (235 - GROUND)))
    renderer = MotionRenderer(Effort(10**5, Farneback(9), matching=True))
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


def test_the_best_quality_follows_what_is_too_fine_for_the_default():
    """Bands that slide past one another, each only a few cells of the default's grid high."""
    bands = [pan(40 + (-1) ** k * 4 * TIMES[:9], (640, 12), seed=k) for k in range(30)]
    truth = np.concatenate(bands, axis=1)
    usual, best = (
        psnr(restored(truth, f"quality={name}", "steps=0"), truth) for name in ("balanced", "best")
    )
    assert best > usual + 2


@pytest.mark.parametrize(("radius", "width", "speed"), [(50, 4, 16), (36, 3.5, 11), (44, 5, 22)])
def test_a_ring_that_the_camera_follows_stays_whole(radius, width, speed):
    distances = np.stack([np.hypot(X - 96 - 1.2 * t, Y - 62 + 0.7 * t) for t in TIMES])
    covers = (width / 2 + 0.5 - abs(distances - radius)).clip(0, 1)
    road = 60 + 0.6 * pan(speed * TIMES, (200, 120), seed=radius)
    made = restored(np.uint8(road + covers[..., None] * (20 - road)), "steps=0")[..., 1]
    assert min((frame[cover > 0.9] < 55).mean() for frame, cover in zip(made, covers)) > 0.9


@pytest.mark.parametrize(("spacing", "step"), [(19, (27, 11)), (31, (24, -9)), (26, (30, 4))])
def test_a_blurred_ball_takes_no_lines_with_it(spacing, step):
    court = GROUND.copy()
    court[:, 5::spacing] = court[58:61] = 190
    exposures = TIMES[:, None] + np.linspace(-0.15, 0.15, 7)
    covers = np.array(
        [[ball(100 + step[0] * (t - 3), 60 + step[1] * (t - 3)) for t in e] for e in exposures]
    ).mean(1)
    truth = np.uint8(court + covers[..., None] * (250 - court))
    wrong = (abs(restored(truth, "steps=0").astype(int) - truth)[..., 1] > 40) & (covers == 0)
    assert wrong.sum(axis=(1, 2)).mean() < 8


@pytest.mark.parametrize(("spacing", "speed"), [(10, 8), (12, 8), (14, 12), (9, -8)])
def test_a_repeating_pattern_moves_with_its_wall(spacing, speed):
    wall = texture(96, 280).clip(0, 255)
    y, x = np.mgrid[:60, :120]
    wall[18:78, 80:200] = (130 + 90 * np.tanh(3 * np.sin(2 * np.pi * x / spacing)) * (y % 15 < 9))[
        ..., None
    ]
    starts = np.int32(60 + speed * (TIMES[: 4 * SLOW + 1] - 2))
    truth = np.uint8([wall[:, start : start + 160] for start in starts])
    assert min(map(psnr, restored(truth, "steps=0")[..., 14:-14, :], truth[..., 14:-14, :])) > 30


def test_scrolling_text_is_whole_at_the_pictures_edge():
    page = np.full((400, 200, 3), 15, np.uint8)
    rng = np.random.default_rng(0)
    for line in range(1, 22):
        words = "".join(rng.choice([*"ABCDEFGHabcdefghijklmnopqrstuvwxyz     "], 22))
        cv2.putText(page, words, (6, 18 * line), 0, 0.5, (240,) * 3, 1, cv2.LINE_AA)
    truth = np.stack([page[top : top + 120] for top in np.int32(40 + 12 * TIMES)])
    edges = np.s_[:, [*range(12), *range(-12, 0)]]
    assert psnr(restored(truth, "steps=0")[edges], truth[edges]) > 35
