"""Figures along the cycle, on scenes whose motion is known exactly."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import slowframe
from drawn import TURN, X, Y, disc, ground, moved, painted, shot
from media import write_folder
from slowframe.jobs.template.study import RhythmFinder

QUICK = ["frames=12", "fill=none"]


def machine(stroke_px, period=11.3, knock_px=0.0, start=0.0, count=110):
    """A textured disc that slides sideways about (44, 32). The knock is a second harmonic."""
    angles = TURN * np.arange(count) / period + start
    shifts = stroke_px * np.sin(angles) + knock_px * np.sin(2 * angles)
    frames = [
        painted(ground() - 30, disc(44 + dx, 32, 16), moved(ground(1) + 50, dx)) for dx in shifts
    ]
    return np.stack(frames)


def measured(frames, *words, **keys):
    return slowframe.template(shot(frames, 1.5), overrides=["vote=none", *words], **keys)


@pytest.mark.parametrize("stroke_px", [0.1, 10])
def test_travel_and_waveform(stroke_px):
    made = measured(machine(stroke_px), "points=[[44,32],[6,6]]", "px_per_mm=4")
    (point, backdrop), wave = made.points, made.waveforms[0]
    assert point.travel_px == pytest.approx(2 * stroke_px, rel=0.05) and backdrop.travel_px < 0.03
    assert point.travel_mm == pytest.approx(point.travel_px / 4) and abs(point.direction_deg) < 4
    sine = np.abs(np.fft.rfft(wave.dx_mm)) * 2 / len(wave.dx_mm)
    assert sine[1] == pytest.approx(stroke_px / 4, rel=0.05) and sine[2:].max() < 0.05 * sine[1]
    assert abs(made.period_frames - 11.3) < 3 * made.period_sd_frames < 0.3


def test_the_spread_is_that_of_the_cycles():
    angles = TURN * np.arange(240) / 12.3
    strokes = 2 + 0.3 * (-1) ** (angles // TURN)
    frames = np.stack([moved(ground(), dx) for dx in strokes * np.sin(angles)])
    words = ["points=[[44,32]]", "period=given", "period.frames=12.3"]
    spread = measured(frames, *words).waveforms[0].dx_px_sd
    assert spread.max() == pytest.approx(0.3, abs=0.06) and spread.min() < 0.18


def test_the_default_point_moves_most_and_a_stack_gives_its_scale(command):
    angles = TURN * np.arange(100) / 11.3
    frames = np.stack(
        [
            moved(ground(), 1.5 * np.exp(-((X - 60) ** 2 + (Y - 24) ** 2) / 900) * np.sin(a))
            for a in angles
        ]
    )
    tags = {"axes": "TYX", "finterval": 0.01, "unit": "um"}
    tifffile.imwrite("in.tif", shot(frames), imagej=True, resolution=(0.5, 0.5), metadata=tags)
    made = command("template", "in.tif", *QUICK)
    (point,) = made.result["points"]
    assert (point["x"], point["y"]) == pytest.approx((60, 24), abs=7)
    assert point["travel_mm"] == pytest.approx(3 * 0.002, rel=0.08)
    rows = list(csv.DictReader((made.folder / "waveform.csv").read_text().splitlines()))
    assert float(rows[6]["time_s"]) == pytest.approx(0.113 / 2, rel=0.01) and "dy_mm_sd" in rows[0]
    page = (made.folder / "report.html").read_text()
    titles = [
        "One cycle",
        "Displacement",
        "Amplitude",
        "Phase",
        "Rate",
        "How it was found",
        "Self-similarity",
    ]
    assert sorted(titles, key=lambda title: page.index(f">{title}<")) == titles


def test_a_lamp_has_a_brightness_and_no_travel():
    levels = 150 + 20 * np.sin(TURN * np.arange(100) / 11.3)
    frames = np.stack([painted(ground(), disc(44, 32, 14), level) for level in levels])
    (point,) = measured(frames, "points=[[44,32]]").points
    assert point.brightness_range == pytest.approx(40, rel=0.03) and (point.travel_px or 0) < 0.1


def test_a_point_outside_is_refused(refusal):
    assert "outside" in refusal(
        "template", write_folder("in", shot(machine(1, count=4))), "points=[[32,70]]"
    )


def test_magnified_motion_is_larger_and_no_noisier():
    cycle = slowframe.template(shot(machine(0.2), 1.5), 12, overrides=["magnify=15"]).frames
    tried = np.arange(-5, 5, 0.1)
    errors = np.array(
        [np.square(cycle - moved(ground(1) + 50, dx))[:, 26:38, 38:50].mean((1, 2)) for dx in tried]
    )
    assert np.ptp(tried[errors.argmin(axis=0)]) == pytest.approx(6, rel=0.1)
    assert errors.min(axis=0).max() < 4**2 and cycle[:, :6].std(axis=0).mean() < 1


@pytest.mark.parametrize("periods", [(23.08, 9.68), (20, 12.5), (7.3, 17.9)])
def test_two_rhythms_are_listed_and_the_other_is_still(periods):
    first, second = (8 * np.sin(TURN * np.arange(200) / period) for period in periods)
    covers = [
        disc(22 + dx, 32, 8) + disc(68, 32 + dy, 6) for dx, dy in zip(first, second, strict=True)
    ]
    frames = shot(painted(ground(), np.stack(covers)))
    made = slowframe.template(frames, overrides=[*QUICK, "rhythm=2"])
    assert [one.period_frames for one in made.rhythms] == pytest.approx(periods, rel=0.01)
    assert [x + width / 2 for x, _, width, _ in (r.region for r in made.rhythms)] == pytest.approx(
        [22, 68], abs=4
    )
    assert made.period_frames == pytest.approx(periods[1], rel=0.01)
    left = made.frames[:, :, :44].astype(float)
    assert left.std(axis=0).max() < 3 and (left[0] > 220).sum() == pytest.approx(
        np.pi * 64, rel=0.15
    )
    with pytest.raises(slowframe.BadInput, match="rhythm=3"):
        measured(frames, "rhythm=3")


def elsewhere(frames):
    matrix = cv2.getRotationMatrix2D((30, 30), 4, 1.06) + np.array([[0, 0, 3], [0, 0, -2]])
    flags, border = cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    return np.stack([cv2.warpAffine(f, matrix, (88, 64), None, flags, border) for f in frames])


@pytest.mark.parametrize("stroke_px", [0.3, 8])
@pytest.mark.parametrize(
    ("longer", "knock", "differs"), [(1, 0, False), (1.2, 0, True), (1, 0.15, True)]
)
def test_only_other_motion_differs_from_a_reference(stroke_px, longer, knock, differs):
    today = 0.7 * elsewhere(machine(longer * stroke_px, 11.8, knock * stroke_px, start=2)) + 20
    found = measured(today, reference=shot(machine(stroke_px), 1.5)).comparison
    assert found.differs is differs and (found.distance > found.threshold) is differs
    assert found.rate_ratio == pytest.approx(11.3 / 11.8, rel=0.005)
    x, y, width, height = found.region
    assert not differs or np.hypot(x + width / 2 - 48, y + height / 2 - 29) < 18


def test_a_batch_is_one_table_and_folds_its_reference_once(command, monkeypatch):
    folded, fold = [], RhythmFinder._folded
    monkeypatch.setattr(RhythmFinder, "_folded", lambda *given: folded.append(1) or fold(*given))
    for name, stroke_px in (("healthy", 4), ("same", 4), ("worn", 5.2)):
        write_folder(name, shot(machine(stroke_px, start=len(name))))
    words = ["--multirun", "vote=none", "reference=healthy", "capture_fps=113"]
    made = command("template", "same", "worn", *words)
    rows = list(csv.DictReader((made.folder / "sweep.csv").read_text().splitlines()))
    assert [row["differs"] for row in rows] == ["False", "True"] and len(folded) == 1
    assert [float(row["travel_px"]) for row in rows] == pytest.approx([8, 10.4], rel=0.05)
    assert float(rows[0]["cycles_per_minute"]) == pytest.approx(600, rel=0.01)
    assert "period_frames_mean" not in rows[0]


def test_a_second_recording_is_not_taken_for_the_output(refusal):
    for name in ("a.mp4", "b.mp4"):
        Path(name).write_text("a recording")
    assert "reference=" in refusal("template", "a.mp4", "b.mp4")
    assert "is the input" in refusal(
        "template", "a.mp4", "b.mp4", "reference=b.mp4", "overwrite=true"
    )


def test_one_thing_that_changes_its_pace_is_one_rhythm():
    pace = np.repeat([1 / 10.3, 0, 1 / 11.4], [90, 30, 90])
    frames = np.stack(
        [painted(ground(), disc(44 + dx, 32, 8)) for dx in 9 * np.sin(TURN * pace.cumsum())]
    )
    assert len(measured(frames).rhythms) == 1


def test_a_rotor_has_no_travel():
    words = ["vote=reorder", "fill=none"]
    (point,) = slowframe.template("synthetic:fan", 2, overrides=words).points
    assert point.travel_px is None and point.brightness_range > 20
