import csv
import statistics

import pytest
from omegaconf import OmegaConf

from media import pan, write_folder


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
    assert f"{statistics.mean(scores):.2f} ±" in made.out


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
