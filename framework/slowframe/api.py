"""The Python API. It runs the command's jobs, prints nothing, and writes only a named output."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from slowframe.config.compose import compose
from slowframe.config.composed import Config
from slowframe.errors import SlowframeWarning
from slowframe.evaluation.result import Evaluation
from slowframe.jobs.job import Job
from slowframe.process import rare_collections
from slowframe.run import Run
from slowframe.templates.result import Template
from slowframe.video.arrays import FrameArray, as_numpy, as_signal, like

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["Evaluation", "Template", "evaluate", "interpolate", "template"]

FileName = str | os.PathLike[str]
Number = int | float | Fraction | str
R = TypeVar("R")


@overload
def interpolate(
    frames: "Tensor",
    output: None = None,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> "Tensor": ...


@overload
def interpolate(
    frames: np.ndarray | FileName,
    output: None = None,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> np.ndarray: ...


@overload
def interpolate(
    frames: "np.ndarray | Tensor | FileName",
    output: FileName,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> Path: ...


def interpolate(
    frames: "np.ndarray | Tensor | FileName",
    output: FileName | None = None,
    *,
    slow: Number | None = None,
    fps: Number | None = None,
    overrides: Sequence[str] = (),
) -> "np.ndarray | Tensor | Path":
    """Slow footage down, as `slowframe interpolate` does.

    Args:
        frames: any INPUT of the command; or uint8, uint16 or float on [0, 1], as an array of shape
            (N, H, W) or (N, H, W, C), or as a tensor of shape (N, C, H, W).
        output: a file or folder to stream into. Without it, the frames are returned.
        slow: how many times longer it plays; 2 if neither this nor `fps` is given.
        fps: the new frame rate. An array's own is 25, or `input_fps=` among the overrides.
        overrides: the command's other words, such as `"method=flow"`.

    Returns:
        The path of `output`, or else the frames in the form that they were given in. A file gives
        uint8 RGB, or uint16 RGB if it is deeper.

    Raises:
        BadInput: the footage or a setting cannot be used.
    """
    from slowframe.jobs.interpolate import JOB

    given = _footage(frames, stretch=output is None)
    target = None if output is None else os.fspath(output)
    result = _run(JOB, overrides, input=given, output=target, slow=slow, fps=fps)
    return result.output or result.pixels


def template(
    footage: "np.ndarray | Tensor | FileName | Sequence[float]",
    frames: int | None = None,
    *,
    capture_fps: Number | None = None,
    reference: "np.ndarray | Tensor | FileName | None" = None,
    overrides: Sequence[str] = (),
) -> Template:
    """Fold a repeating motion into one cycle, as `slowframe template` does.

    Args:
        footage: frames as `interpolate` takes them, or a signal of shape (N,) or (N, C), in which
            NaN or a mask marks a missing sample.
        frames: the length of the cycle; 120 if not given.
        capture_fps: samples a second, for the period in seconds.
        reference: other footage of the same thing, to compare with.
        overrides: the command's other words, such as `"experiment=templates_paper"`.

    Raises:
        NotPeriodic: nothing repeats.
        BadInput: the footage or a setting cannot be used.
    """
    from slowframe.jobs.template import JOB

    is_signal = not isinstance(footage, str | os.PathLike) and as_numpy(footage).ndim < 3
    given = as_signal(footage) if is_signal else _footage(footage, stretch=True)
    other = None if reference is None else _footage(reference, stretch=True)
    keys = {"frames": frames, "capture_fps": capture_fps, "reference": other}
    made = _run(JOB, overrides, input=given, **keys).template
    return replace(made, frames=like(footage, made.frames)) if is_signal else made


def evaluate(
    input: "np.ndarray | Tensor | FileName",
    *,
    slow: int | None = None,
    overrides: Sequence[str] = (),
) -> Evaluation:
    """Hold frames out, restore them and score them, as `slowframe evaluate` does.

    Args:
        input: frames as `interpolate` takes them, or the folder of a data set.
        slow: keep every so many frames and restore the rest; 2 if not given.
        overrides: the command's other words, such as `"metrics=[psnr,ssim]"`.

    Raises:
        BadInput: the footage or a setting cannot be used.
    """
    from slowframe.jobs.evaluate import JOB

    return _run(JOB, overrides, input=_footage(input, stretch=False), slow=slow)


class _WarningRun(Run):
    def _announce(self, text: str) -> None:
        warnings.warn(text, SlowframeWarning, stacklevel=3)


def _run(job: Job[Any, R], overrides: Sequence[str], **arguments: object) -> R:
    config, run = Config(compose(overrides), overrides), _WarningRun()
    given = {key: value for key, value in arguments.items() if value is not None}
    settings = config.parse(job.settings, **given)
    config.note_unused(run, settings)
    with rare_collections():
        return job.run(settings, run)


def _footage(given: Any, stretch: bool) -> str | FrameArray:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else FrameArray(given, stretch)
