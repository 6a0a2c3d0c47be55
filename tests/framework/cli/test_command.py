import subprocess
import sys
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from media import pan, read_video, write_video
from slowframe.cli.main import run_command

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    "name",
    [
        "a b,c (1) [x] #&;'\".mp4",
        "slow=3.mp4",
        "${oops}.mp4",
        "-x.mp4",
        "~é日本.mp4",
        "a:%d\\.mp4",
        "\udcff.mp4",
    ],
)
def test_any_file_name(slow, name):
    write_video("in.mp4", pan(2)).rename(name)
    made = slow(name, "2" + name)
    assert len(read_video(Path("2" + name).rename("out.mp4"))) == 4
    assert OmegaConf.load(made.folder / "config.yaml").input == name


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("slwo=2", "did you mean slow?"),
        ("references=2", "no key"),
        ("method=rife", "choose from blend, deeplle"),
        ("activation=tanh", "lrelu, relu, elu, selu"),
        ("slow=0", "impossible"),
        ("slow=-2", "impossible"),
        ("slow=nan", "impossible"),
        ("fps=1/0", "impossible"),
        ("steps=1.5", "whole number"),
        ("dropout=1", "impossible"),
        ("slow=2,4", "--multirun"),
        ("start=1:99", "give a time"),
        ("--slow", "key=value"),
        ("encoder.widths=[0]", "width"),
        ("extrapolate=1", "deeplle"),
        ("optimizer=sgd", "choose from adam, muon, soap"),
        ("optimizer.betas=[0.9,2]", "optimizer.betas"),
        ("quality.guided.pixels=0", "pixels=0 is impossible"),
        ("+loss.epsilon=1", "it takes weight, delta"),
        ("~audio", "audio is missing"),
        ("ramp=[1,2,3]", "[[start,end,factor],...]"),
        ("overwrite=maybe", "true or false"),
        ("logger.mode=loud", "choose from offline"),
        ("trainer.callbacks=[{_target_:absent.Callback}]", "absent.Callback"),
        ("+trainer.colour=red", "colour"),
    ],
)
def test_bad_option(refusal, word, advice):
    assert advice in refusal("interpolate", write_video("in.mp4", pan(3)), "out.mp4", word)


@pytest.mark.parametrize("exists", [False, True])
def test_a_word_shaped_like_a_key_is_a_key(refusal, exists):
    if exists:
        Path("ouput=b.mp4").write_text("precious")
    said = refusal("interpolate", write_video("in.mp4", pan(3)), "ouput=b.mp4", "overwrite=true")
    assert "did you mean output?" in said and "put ./ before it" in said


def test_an_output_named_like_a_key(slow):
    slow(write_video("in.mp4", pan(3)), "./take=2.mp4")
    assert len(read_video("take=2.mp4")) == 6


def test_debug_prints_the_traceback_that_is_always_saved(slow):
    quiet, loud = (slow("absent.mp4", f"debug={on}", status=2) for on in ("false", "true"))
    saved = (quiet.folder / "traceback.txt").read_text()
    assert "Traceback" in saved and "Traceback" in loud.err and "Traceback" not in quiet.err


def test_a_yaml_file_may_name_a_vote_and_the_command_line_beats_it(command):
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/mine.yaml").write_text(
        "# @package _global_\nrecipe: paper\nvote: median\nfill: none\nactivation: elu\n"
    )
    words = ["synthetic:fan", "scene.height=32", "scene.frames=60", "scene.cycles=5.3", "frames=4"]
    words += ["experiment=mine", "--config-dir", "own"]
    own = command("template", *words).result
    assert own["recipe"] == "paper" and max(own["votes"]) > 1
    assert command("template", *words, "vote=reorder").result["votes"] == [1] * 4


def test_mistyped_command(refusal):
    assert "did you mean interpolate?" in refusal("interpolat", "in.mp4")


def test_run_folder(slow):
    made = slow(write_video("in.mp4", pan(3)), "steps=5")
    result = made.result
    assert (result["format_version"], result["status"], result["unused_keys"]) == (1, 0, ["steps"])
    assert Path(result["output"]) == made.folder / "output.mp4" and result["timings_s"]["total"] > 0
    assert "does not use steps" in made.err
    assert result["output"] in made.out and str(made.folder / "report.html") in made.out


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"hydra", "numpy", "torch"}),
        (["plugins"], {"numpy", "torch"}),
        (["interpolate", "synthetic:demo", "scene.frames=3", "method=flow"], {"torch"}),
    ],
)
def test_light_commands_import_nothing_heavy(words, unwanted):
    script = f"""
import sys
from slowframe.cli.main import run_command
assert run_command({words}) == 0
assert not {unwanted} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_plain_hydra():
    write_video("a.mp4", pan(3))
    words = ["task=interpolate", "input=a.mp4", "output=b.mp4", "method=blend", "logger=none"]
    subprocess.run([sys.executable, ROOT / "run.py", *words], check=True, capture_output=True)
    assert len(read_video("b.mp4")) == 6


def test_command_line_beats_experiment_beats_method(capsys):
    def config(*words):
        assert run_command(["evaluate", "--cfg", "job", *words]) == 0
        return OmegaConf.create(capsys.readouterr().out)

    assert config("method=deeplle").steps == 5000
    assert config("experiment=steps").steps == 10000
    chosen = config("experiment=steps", "steps=7", "encoder=light")
    assert (chosen.steps, chosen.encoder.name, chosen.decoder.name) == (7, "light", "paper")


@pytest.mark.parametrize("preset", sorted(p.stem for p in (ROOT / "conf/experiment").iterdir()))
def test_every_preset_runs(command, preset):
    if preset.startswith("templates"):
        words = ["input=synthetic:simple", "scene.frames=60", "scene.cycles=5", "frames=8"]
        words.append("window=true")
    else:
        words = ["input=synthetic:demo", "scene.frames=7", "steps=1", "metrics=[psnr]"]
        words += ["encoder.widths=[2,2,2,2]", "decoder.widths=[2,2,2,2]"]
    made = command(f"experiment={preset}", "scene.height=32", *words)
    assert list(made.folder.rglob("result.json"))
