import csv

import cv2
import numpy as np
import pytest

from media import pan, write_folder
from slowframe.video import sinks


def rows_of(outcome):
    with (outcome.folder / "frames.csv").open() as file:
        return list(csv.DictReader(file))


def test_every_frame_has_its_time_and_origin(slow):
    frames = np.concatenate([pan(4), pan(3, seed=5)])
    rows = rows_of(slow(write_folder("in", frames), "out/", "start=0.04"))
    assert [float(row["source_time_s"]) for row in rows] == pytest.approx(np.arange(2, 14) / 50)
    assert [row["origin"] for row in rows] == 2 * [*2 * ["source", "made"], "source", "held"]
    assert all((row["origin"] == "made") == bool(row["width"]) for row in rows)
    assert all(float(row["doubt"]) == 0 for row in rows if row["origin"] != "made")


def test_the_worst_place_is_named_and_shown_at_full_size(slow):
    frames = pan(12, (320, 192))
    frames[7, 130:160, 240:280] = 255 - frames[7, 130:160, 240:280] // 4
    made = slow(write_folder("in", frames), "out/", "slow=4")
    worst = max(rows_of(made), key=lambda row: float(row["doubt"]))
    x, y, width, height = box = [int(worst[key]) for key in ("x", "y", "width", "height")]
    assert int(worst["frame"]) in (26, 30) and x < 240 < 280 < x + width and y < 130 < y + height
    assert made.result["doubtful"][0]["box"] == box
    assert any(f"new frames at 0:00.{t} " in made.out for t in (26, 30))
    shown = cv2.imread(str(made.folder / "media/interpolate_doubtful_1.png"))
    frame = cv2.imread(f"out/{int(worst['frame']):05d}.png")
    assert np.array_equal(shown[:, width + 4 : 2 * width + 4], frame[y : y + height, x : x + width])
    page = (made.folder / "report.html").read_text()
    assert page.index("<h2>Doubt<") < page.index("<h2>Doubt 0.") < page.index("<h2>Source and")


def test_a_plain_pan_gets_no_warning(slow):
    made = slow(write_folder("in", pan(8, (320, 192))), "out/", "method=flow")
    assert "Check" not in made.out and 0 < made.result["doubtful"][0]["doubt"] < 0.08


def test_doubt_tells_one_method_from_another(slow):
    """A cross-fade shows two faint squares, and `guided` shows the one."""
    frames = pan([0] * 6, (240, 136)) // 2
    for number, frame in enumerate(frames):
        frame[60:78, 20 + 24 * number :][:, :18] = 245
    folder, doubts = write_folder("in", frames), {}
    for method in ("blend", "guided"):
        rows = rows_of(slow(folder, f"{method}/", f"method={method}", "steps=0"))
        doubts[method] = np.median([float(row["doubt"]) for row in rows if row["width"]])
    assert doubts["blend"] > 1.5 * doubts["guided"] > 0


def test_a_resumed_run_reports_the_doubt_of_frames_that_it_did_not_make(slow, monkeypatch):
    frames = pan(0.1 * np.arange(60)) // 4 + 150
    frames[9, 10:30, 20:40] = 0
    whole, encode = slow(write_folder("in", frames), "whole.mp4", "cuts=ignore"), sinks.encode

    def stopping(path, encoding, frames):
        if list(path.parent.glob("*.piece")):
            raise KeyboardInterrupt
        encode(path, encoding, frames)

    with monkeypatch.context() as patch:
        patch.setattr(sinks, "encode", stopping)
        slow("in", "out.mp4", "cuts=ignore", status=130)
    resumed = slow("in", "out.mp4", "cuts=ignore")
    assert resumed.result["resumed_at_frame"] == 96 and rows_of(resumed) == rows_of(whole)
    pictures = {
        (run.folder / "media/interpolate_doubtful_1.png").read_bytes() for run in (whole, resumed)
    }
    assert len(pictures) == 1 and resumed.result["doubtful"][0]["frame"] in (17, 19)
