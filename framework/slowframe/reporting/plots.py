"""Plots and pictures as PNG bytes."""

from collections.abc import Callable
from io import BytesIO
from typing import TYPE_CHECKING

import imagecodecs
import numpy as np

from slowframe.video.frame import to_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(draw: Callable[["Axes"], object], x_label: str, y_label: str) -> bytes:
    """Matplotlib is imported here, for the runs that have something to plot."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((4.4, 3.3), dpi=120, layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(buffer := BytesIO(), format="png")
    return buffer.getvalue()


def png(rgb: np.ndarray) -> bytes:
    """From floats on [0, 1]."""
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(to_bytes(rgb)), level=2))


def heat(values: np.ndarray, over: np.ndarray) -> np.ndarray:
    """Values on [0, 1] as a glow from red to yellow over a dimmed RGB picture."""
    level = np.clip(values, 0, 1)[..., None]
    glow = np.clip(level * [2.5, 2, 1] - [0, 0.9, 0.8], 0, 1)
    return 0.45 * over.mean(axis=2, keepdims=True) * (1 - level) + glow
