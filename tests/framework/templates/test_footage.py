"""`slowframe template` on rendered footage."""

import csv
from functools import cache

import cv2
import numpy as np
import pytest

import slowframe
from media import CARPHONE, psnr, read_folder, read_video, texture, write_folder, write_video
from slowframe.templates.study import phase_error_deg
from slowframe.video.scenes import Scene

PHASES_ONLY = ["vote=none"]


@cache
def scene(name):
    return Scene(name, frames=1, cycles=1, height=64)


def filmed(turns, name="fan", noise=2):
    frames = 255 * np.stack([scene(name).clean(turn) for turn in turns])
    return np.uint8(
        np.clip(frames + np.random.default_rng(0).normal(0.5, noise, frames.shape), 0, 255)
    )


def true_cycle(found, turns, name="fan"):
    start = -np.nanmean(found.phase_rad / (2 * np.pi) - turns)
    return filmed(start + np.arange(len(found.frames)) / len(found.frames), name, noise=0)


def test_command_and_its_files(command):
    turns = np.arange(90) / 7.3
    write_video("in.mp4", filmed(turns), 30, metadata={"com.android.capture.fps": "240"})
    made = command("template", "in.mp4", "out.mp4", "frames=24", "fill=none")
    result = made.result
    assert result["periodic"] and result["confidence"] > 0.8 and len(read_video("out.mp4")) == 24
    assert result["frequency_hz"] == pytest.approx(240 / 7.3, rel=0.003)
    assert "capture tag" in made.out and "Apparent" in made.out
    assert result["persistence"] in ("giotto", "ripser") and min(result["votes"]) >= 1
    assert phase_error_deg(np.array(result["phase_rad"], float), turns) < 2
    rows = list(csv.DictReader((made.folder / "cycles.csv").read_text().splitlines()))
    assert len(rows) >= 11 and {row["unusual"] for row in rows} == {"False"}
    assert float(rows[3]["duration_s"]) == pytest.approx(7.3 / 240, rel=0.02)


def test_a_folders_assumed_rate_is_no_measurement(command):
    folder = write_folder("in", filmed(np.arange(40) / 8.4))
    assert command("template", folder, *PHASES_ONLY).result["period_s"] is None
    timed = command("template", folder, *PHASES_ONLY, "capture_fps=100").result
    assert timed["cycles_per_minute"] == pytest.approx(6000 / 8.4, rel=0.01)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (filmed(np.zeros(30), noise=0), "the clip is still"),
        (filmed(np.linspace(0, 1.5, 45)), "film more cycles"),
        (read_video(CARPHONE), "narrow the search"),
    ],
    ids=["still", "short", "real"],
)
def test_refusal(command, tmp_path, frames, cause):
    made = command("template", write_folder("in", frames), "out.mp4", status=3)
    assert cause in made.err and len(made.err.splitlines()) == 1
    assert made.result["periodic"] is False and made.result["phase_rad"] == [None] * len(frames)
    assert (
        cause in (made.folder / "report.html").read_text() and not (tmp_path / "out.mp4").exists()
    )


@pytest.mark.parametrize("name", ["fan", "simple", "harmonic"])
@pytest.mark.parametrize(("period", "count"), [(4.3, 60), (20.5, 42)])
def test_short_periods_and_two_cycles(name, period, count):
    found = slowframe.template(filmed(np.arange(count) / period, name), overrides=PHASES_ONLY)
    assert found.period_frames == pytest.approx(period, rel=0.02)


def test_motion_in_a_third_of_the_clip_with_a_pause():
    moving = np.repeat([0, 1, 0, 1, 0], [100, 60, 40, 60, 100]).astype(bool)
    found = slowframe.template(filmed(np.cumsum(moving) / 11.3), overrides=PHASES_ONLY)
    assert found.period_frames == pytest.approx(11.3, rel=0.01)
    assert found.cycles == pytest.approx(120 / 11.3, abs=0.6)
    assert (np.isfinite(found.phase_rad) != moving).sum() <= 10


def in_a_wide_shot(frames, zoom=0.0, shake_px=0.0):
    rng, wide = np.random.default_rng(1), []
    for share, frame in zip(np.linspace(0, 1, len(frames)), frames):
        picture = np.uint8(texture(150, 200).clip(0, 255))
        picture[50:82, 90:122] = cv2.resize(frame, (32, 32), interpolation=cv2.INTER_AREA)
        camera = cv2.getRotationMatrix2D((100, 75), 0, 1 + zoom * share)
        camera[:, 2] += rng.normal(0, shake_px, 2)
        wide.append(cv2.warpAffine(picture, camera, (200, 150), borderMode=cv2.BORDER_REFLECT))
    return np.stack(wide)


@pytest.mark.parametrize("camera", [{}, {"shake_px": 1.5}, {"zoom": 0.5}])
def test_a_small_part_under_a_moving_camera(camera):
    turns = np.arange(100) / 9.6
    found = slowframe.template(in_a_wide_shot(filmed(turns), **camera), overrides=PHASES_ONLY)
    assert (
        np.isfinite(found.phase_rad).mean() > 0.9 and phase_error_deg(found.phase_rad, turns) < 15
    )


def test_region_chooses_between_two_motions():
    both = np.concatenate([filmed(np.arange(80) / period) for period in (7.3, 12.4)], axis=2)
    for x, period in ((0, 7.3), (64, 12.4)):
        found = slowframe.template(both, overrides=[*PHASES_ONLY, f"region=[{x},0,64,64]"])
        assert found.period_frames == pytest.approx(period, rel=0.01)


def test_dropped_and_repeated_frames(command):
    shown = np.delete(np.arange(100), [10, 31, 32, 33, 60, 61, 85])
    turns = shown / 10.7
    frames = filmed(turns)
    frames[45] = frames[44]
    write_video("in.mkv", frames, ticks=(40 * shown).tolist())
    phase = np.array(command("template", "in.mkv", *PHASES_ONLY).result["phase_rad"], float)
    assert (
        phase[45] == phase[44] and phase_error_deg(np.delete(phase, 45), np.delete(turns, 45)) < 2
    )


def test_moved_votes_beat_the_median_and_lose_a_passer_by():
    turns = np.arange(120) / 6.37
    frames = filmed(turns, noise=6)
    for index in range(30, 60):
        frames[index, 20:44, 2 * index - 60 :][:, :10] = 255
    scores = {}
    for vote in ("warped", "median", "reorder"):
        found = slowframe.template(frames, 24, overrides=[f"vote={vote}", "fill=none"])
        scores[vote] = min(map(psnr, found.frames, true_cycle(found, turns)))
    assert scores["warped"] > max(scores["median"] + 1, scores["reorder"] + 10)


def test_unsampled_phases_of_a_whole_period_are_filled():
    turns = np.arange(96) / 12
    frames = filmed(turns, "simple")
    filled, bare = (slowframe.template(frames, 48, overrides=[w]) for w in ("steps=5", "fill=none"))
    assert 24 <= sum(filled.filled) <= 36 and not any(bare.filled)
    assert filled.filled == [votes == 0 for votes in filled.votes]
    truth = true_cycle(filled, turns, "simple")
    assert psnr(filled.frames, truth) > psnr(bare.frames, truth) + 4
    steps = np.abs(np.diff(np.float32(filled.frames), axis=0, append=filled.frames[:1])).mean(
        (1, 2, 3)
    )
    assert steps[-1] <= 1.1 * steps[:-1].max()  # no seam


def test_a_planted_fault_is_flagged_and_located():
    frames = filmed(np.arange(150) / 10.4)
    frames[72:80, :20, :20] = 255
    found = slowframe.template(frames, overrides=PHASES_ONLY)
    touched = [c for c in found.cycle_stats if 72 - c.duration_frames < c.start_frame < 80]
    odd = [cycle for cycle in found.cycle_stats if cycle.unusual]
    assert odd and set(odd) <= set(touched) and all(cycle.reason == "distance" for cycle in odd)
    assert found.unusual_cycles == [cycle.cycle for cycle in odd]


def test_a_skipped_beat_is_flagged():
    running = ~np.isin(np.arange(170), range(80, 91))
    found = slowframe.template(filmed(np.cumsum(running) / 11.2, "harmonic"), overrides=PHASES_ONLY)
    odd = [cycle for cycle in found.cycle_stats if cycle.unusual]
    assert 1 <= len(odd) <= 2 and all(66 < cycle.start_frame < 92 for cycle in odd)


def test_amplify_is_linear(command):
    pulse = (
        3 * np.sin(2 * np.pi * np.arange(60) / 9.3)[:, None, None, None] * np.hanning(32)[:, None]
    )
    write_folder("in", np.uint8(0.5 * texture(32, 32) + 60 + pulse))
    for gain in (1, 6):
        command("template", "in", f"{gain}/", "frames=12", f"amplify={gain}", "method=flow")
    plain, amplified = (np.float32(read_folder(name)) for name in "16")
    assert np.ptp(plain, axis=0).max() >= 4
    # The plain cycle was rounded, by half a level at most, and the amplified one only afterwards.
    error = amplified - (plain.mean(0) + 6 * (plain - plain.mean(0)))
    assert np.abs(error).max() <= 6 * 0.5 + 5 * 0.5 + 0.5 and np.abs(error.mean((2, 3))).max() < 2
    assert amplified.std(0).max() == pytest.approx(6 * 3 / 2**0.5, rel=0.05)
