"""The Python API. It prints nothing, starts no W&B run, and writes only a named output."""

import os
import tempfile
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import overload

import numpy as np

from slowframe.config.compose import compose
from slowframe.config.settings import Settings
from slowframe.errors import BadInput
from slowframe.jobs import common
from slowframe.jobs.interpolate import Slowdown
from slowframe.run import Run
from slowframe.templates.result import Template
from slowframe.video.frame import Frame

__all__ = ["Template", "interpolate", "template"]

Footage = np.ndarray | str | os.PathLike[str]
Number = int | float | Fraction | str


@overload
def interpolate(
    frames: Footage,
    output: None = None,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> np.ndarray: ...


@overload
def interpolate(
    frames: Footage,
    output: str | os.PathLike[str],
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> Path: ...


def interpolate(
    frames: Footage,
    output: str | os.PathLike[str] | None = None,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> np.ndarray | Path:
    """Slow footage down, as `slowframe interpolate` does.

    Args:
        frames: uint8 RGB of shape (N, H, W, 3), or any INPUT of the command.
        output: a file or folder to stream into. Without it, the frames are returned.
        slow: how many times longer it plays; 2 if neither this nor `fps` is given.
        fps: the new frame rate. An array's own is 25, or `input_fps=` among the overrides.
        overrides: the command's other words, such as `"method=flow"`.

    Returns:
        uint8 RGB of shape (M, H, W, 3), or the path of `output`.

    Raises:
        BadInput: the footage or a setting cannot be used.
    """
    settings, run = _settings(overrides, slow=slow, fps=fps), Run()
    given = _given(frames, settings)
    if output is None:
        if settings["save_fit"] is not None or settings["output"] is not None:
            raise BadInput("Writing files takes the argument output=; give it.")
        slowdown = Slowdown.prepare(given, settings, run)
        result = np.empty((slowdown.plan.count, *slowdown.source.clip.size[::-1], 3), np.uint8)
        for number, frame in enumerate(slowdown.frames(run)):
            result[number] = _rgb24(frame)
        return result
    target = common.output_of(settings, given, os.fspath(output))
    Slowdown.prepare(given, settings, run, target).write(target, run)
    return target.path


def template(
    footage: Footage | Sequence[float],
    frames: int | None = None,
    *,
    capture_fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> Template:
    """Fold a repeating motion into one cycle, as `slowframe template` does.

    Args:
        footage: uint8 RGB of shape (N, H, W, 3), any INPUT of the command, or a signal of shape
            (N,) or (N, C), in which NaN marks a missing sample.
        frames: the length of the cycle; 120 if not given.
        capture_fps: samples a second, for the period in seconds.
        overrides: the command's other words, such as `"experiment=templates_paper"`.

    Raises:
        NotPeriodic: nothing repeats.
        BadInput: the footage or a setting cannot be used.
    """
    from slowframe.jobs.template import Pipeline  # brings in SciPy, which `interpolate` can spare

    settings, run = _settings(overrides, frames=frames, capture_fps=capture_fps), Run()
    pipeline, given = Pipeline.of(settings, run), _given(footage, settings)
    if isinstance(given, np.ndarray) and given.ndim < 3:
        return pipeline.fold_signal(given)
    clip, study = pipeline.study(given, run)
    if pipeline.synthesis.vote == "none":
        nothing = np.empty((0, *clip.size[::-1], 3), np.uint8)
        return Template(**vars(study.rhythm), frames=nothing, votes=[], filled=[])
    folder = None if isinstance(given, np.ndarray) else Path(tempfile.gettempdir())
    period = study.rhythm.period_frames
    with pipeline.synthesis(
        clip, study.voting_phase_rad, period, study.camera, folder, run
    ) as cycle:
        pixels = np.stack([_rgb24(frame) for frame in cycle.clip])
    return Template(**vars(study.rhythm), frames=pixels, votes=cycle.votes, filled=cycle.filled)


def _settings(overrides: Sequence[str], **named: Number | None) -> Settings:
    config = compose(overrides)
    for key, value in named.items():
        if value is not None:
            config[key] = str(value)
    settings = Settings(config)
    common.check_shared_keys(settings)
    return settings


def _given(footage: Footage | Sequence[float], settings: Settings) -> common.Input:
    if isinstance(footage, str | os.PathLike):
        return common.input_of(settings, os.fspath(footage))
    try:
        return np.asarray(footage)
    except ValueError as error:
        raise BadInput("The frames differ in size; give frames of one shape.") from error


def _rgb24(frame: Frame) -> np.ndarray:
    return np.dstack(frame.convert(frame.format.as_rgb(8)).planes)
