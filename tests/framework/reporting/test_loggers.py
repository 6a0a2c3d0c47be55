"""Lightning's loggers and callbacks, and what W&B is told."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from logs import logged, summaries
from media import pan, write_folder

CALLBACKS = "lightning.pytorch.callbacks"


@pytest.fixture
def evaluate(command):
    clip = write_folder(Path("private/clip").absolute(), pan(5, (32, 32)))
    return lambda *words: command("evaluate", clip, "metrics=[psnr]", *words)


def rows_of(folder):
    (path,) = folder.rglob("metrics.csv")
    rows = csv.DictReader(path.read_text().splitlines())
    return [{key: float(value) for key, value in row.items() if value} for row in rows]


def test_csv_has_each_loss_term_the_monitors_rate_and_the_scores(evaluate):
    monitor = f"trainer.callbacks=[{{_target_:{CALLBACKS}.LearningRateMonitor}}]"
    made = evaluate("steps=6", "lr=0.01", "loss=paper", "schedule=halving", "logger=csv", monitor)
    rows = rows_of(made.folder)
    fit = [row for row in rows if "fit/loss" in row]
    assert [row["fit/step"] for row in fit] == [1, 2, 3, 4, 5, 6]
    for row in fit:
        terms = [row[f"fit/loss_{term}"] for term in ("huber", "gradient", "ssim")]
        assert row["fit/loss"] == pytest.approx(sum(terms), rel=1e-4) and all(terms)
    for name in ("lr-SOAP", "fit/lr"):
        rates = [row[name] for row in rows if name in row]
        assert rates == pytest.approx([0.01, 0.01, 0.01, 0.005, 0.005, 0.0025])
    assert rows[-1]["metrics/psnr"] == made.result["metrics"]["psnr"]
    assert "activation: lrelu" in next(made.folder.rglob("hparams.yaml")).read_text()


def test_tensorboard_has_curves_scores_and_pictures(evaluate):
    made = evaluate("steps=3", "logger=tensorboard")
    values = {value.tag: value for value in summaries(made.folder / "tensorboard")}
    assert values["metrics/psnr"].simple_value == pytest.approx(made.result["metrics"]["psnr"])
    assert values["fit/loss_huber"].simple_value > 0
    assert values["evaluate/worst_frames"].image.width == 96


def test_a_logger_given_to_the_trainer_joins_in(evaluate):
    own = "+trainer.logger={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:mine}"
    evaluate("steps=3", own)
    assert len(rows_of(Path("mine"))) == 3


def test_standard_callbacks_act(evaluate):
    callbacks = [
        "EarlyStopping,monitor:fit/loss,patience:1,min_delta:1e9",
        "ModelCheckpoint,monitor:fit/step,mode:max",
        "LearningRateMonitor",
        "TQDMProgressBar",
    ]
    listed = ",".join(f"{{_target_:{CALLBACKS}.{callback}}}" for callback in callbacks)
    made = evaluate(
        "steps=1000", "method.lessons=1", "method.staged=0", f"trainer.callbacks=[{listed}]"
    )
    (checkpoint,) = made.folder.rglob("*.ckpt")
    assert torch.load(checkpoint)["global_step"] == 100 and "Epoch 1" in made.out + made.err


def test_wandb_gets_every_key_used_and_a_telling_name(evaluate):
    words = ["steps=2", "quality.guided.pixels=23456", "optimizer.betas=[0.8,0.9]"]
    made = evaluate(*words, f"+trainer.default_root_dir={Path.cwd()}/mine", "logger=wandb")
    run, config, values = logged(made.folder)
    assert run.display_name.startswith(f"evaluate clip metrics=[psnr] {' '.join(words)}")
    assert (config["quality_guided_pixels"], config["optimizer_betas"]) == (23456, [0.8, 0.9])
    assert (config["optimizer"], config["trainer_default_root_dir"]) == ("soap", "mine")
    assert config["flow_patch"] == 8
    assert "vote" not in config and values["fit/step"] == "2" and "fit/loss_huber" in values


def test_wandbs_variables_are_obeyed_unless_the_command_line_differs(evaluate, monkeypatch):
    for key, value in {"MODE": "disabled", "PROJECT": "films", "TAGS": "a,b"}.items():
        monkeypatch.setenv(f"WANDB_{key}", value)
    assert not list(evaluate("method=blend", "logger=wandb").folder.rglob("*.wandb"))
    run, _, _ = logged(evaluate("method=blend", "logger.mode=offline").folder)
    assert (run.project, list(run.tags)) == ("films", ["a", "b"])
    words = ["logger.mode=offline", "logger.project=mine", "logger.tags=[c]"]
    run, _, _ = logged(evaluate("method=blend", *words).folder)
    assert (run.project, list(run.tags)) == ("mine", ["c"])


def test_a_run_needs_no_home_folder():
    Path("no_folder").touch()
    homeless = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "WANDB_"))}
    words = ["evaluate", write_folder("in", pan(3)), "method=blend", "metrics=[psnr]"]
    command = [sys.executable, "-m", "slowframe", *words, "hydra.run.dir=run"]
    subprocess.run(command, env=homeless | {"HOME": str(Path("no_folder").absolute())}, check=True)
    assert "evaluate/scores" in logged(Path("run"))[2]
