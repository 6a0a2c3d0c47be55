import csv
import json
import re
import statistics

import cv2
import numpy as np
import pytest
from omegaconf import OmegaConf
from scipy.stats import ttest_rel

from media import pan, write_folder
from slowframe.reporting.paired import paired_difference
from slowframe.reporting.report import Report
from slowframe.reporting.setups import SetUp, add_heat_map
from slowframe.reporting.sweep import report_sweep


def table(made):
    return list(csv.DictReader((made.folder / "sweep.csv").read_text().splitlines()))


def test_a_failed_job_is_a_row_and_loses_no_other(command):
    clips = [write_folder("a", pan(5)), "=missing.mp4", write_folder("b", pan(5, seed=1))]
    words = ["--multirun", "method=blend,repeat", "metrics=[psnr]"]
    made = command("evaluate", *clips, *words, status=2)
    rows = table(made)
    assert [row["status"] for row in rows] == ["done"] * 2 + ["failed"] * 2 + ["done"] * 2
    assert rows[2]["input"] == "'=missing.mp4" and "does not exist" in rows[2]["error"]
    scores = [float(row["psnr"]) for row in rows if row["method"] == "blend" and row["psnr"]]
    assert float(rows[0]["psnr_mean"]) == pytest.approx(statistics.mean(scores))
    assert float(rows[0]["psnr_std"]) == pytest.approx(statistics.stdev(scores))
    assert f"{statistics.mean(scores):.2f}" in made.out


def test_set_ups_are_compared_on_the_same_clips(command):
    clips = [write_folder(f"clip{seed}", pan(5, seed=seed) // (1 + seed)) for seed in range(4)]
    made = command("evaluate", *clips, "--multirun", "method=flow,repeat", "metrics=[psnr]")
    first, second = ([row for row in table(made) if row["method"] == m] for m in ("flow", "repeat"))
    paired = ttest_rel(*([float(row["psnr"]) for row in rows] for rows in (second, first)))
    middle, margin = (float(second[0][f"psnr_{key}"]) for key in ("diff", "diff_margin"))
    assert (middle - margin, middle + margin) == pytest.approx(paired.confidence_interval())
    assert f"({middle:+.3g} ± {margin:.2g})" in made.out and "blend (baseline)" in made.out
    page = (made.folder / "report.html").read_text()
    assert re.findall("<h2>(Truth|method=.*)</h2>", page) == 3 * [
        "Truth",
        "method=flow",
        "method=repeat",
    ]


def test_seeds_on_one_clip_are_not_counted_as_clips():
    first = {(clip, seed): 30.0 for clip in "ab" for seed in "0123"}
    scores = {trial: 30 + {"a": 1, "b": 0.1}[trial[0]] for trial in first}
    assert not paired_difference(scores, first).is_clear
    assert paired_difference({t: s for t, s in scores.items() if t[0] == "a"}, first).is_clear


def test_a_heat_map_colours_only_clear_differences(tmp_path):
    def colourful_share(offsets):
        setups = [SetUp({"a": a, "b": b}) for a in (0, 1) for b in (0, 1)]
        for seed, offset in enumerate(offsets):
            for setup in setups:
                setup.add(("clip", seed), {"psnr": 30 + offset * setup.keys["a"]})
        add_heat_map(report := Report(tmp_path, ""), setups, "psnr")
        return (np.ptp(cv2.imread(str(report.items[0].path)), axis=2) > 30).mean()

    assert colourful_share([0.5, -0.3, 0.2]) == 0 and colourful_share([0.5, 0.45, 0.55]) > 0.2


def test_a_refitted_job_says_so(tmp_path):
    for job in (0, 1):
        (tmp_path / str(job)).mkdir()
        result = {"overrides": {"lr": job}, "summary": {"metrics/psnr": 30.0}, "timings_s": {}}
        result |= {"status": 0, "sweep_id": "x", "job": job} | ({"refitted": 1} if job else {})
        (tmp_path / str(job) / "result.json").write_text(json.dumps(result))
    report_sweep(tmp_path, "x")
    rows = csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())
    assert [row["refitted"] for row in rows] == ["0", "1"]


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_batch_under_a_launcher(command, launcher):
    clips = [write_folder(name, pan(3)) for name in "ab"]
    words = ["--multirun", "method=blend", f"hydra/launcher={launcher}"]
    made = command(
        "interpolate", *clips, *words, *["hydra.launcher.n_jobs=2"] * (launcher == "joblib")
    )
    assert [(row["input"], row["status"]) for row in table(made)] == [("a", "done"), ("b", "done")]
    assert len(list(made.folder.glob("*/output.mp4"))) == 2


@pytest.mark.parametrize("direction", [[], ["hydra.sweeper.direction=maximize"]])
def test_optuna_names_the_best_setting_and_outlives_a_failure(command, direction):
    sweeper = ["hydra/sweeper=optuna", "hydra.sweeper.sampler.seed=0", "hydra.sweeper.n_trials=8"]
    words = ["--multirun", "method=repeat", "slow=choice(2,4,9)", "metrics=[psnr]"]
    made = command("evaluate", write_folder("in", pan(5)), *words, *sweeper, *direction, status=2)
    assert {row["slow"] for row in table(made)} == {"2", "4", "9"}
    assert OmegaConf.load(made.folder / "optimization_results.yaml").best_params == {"slow": 2}
