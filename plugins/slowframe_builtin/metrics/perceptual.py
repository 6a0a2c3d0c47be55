"""VIF and DLM, each from a library."""

import gc
import json
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import av
import numpy as np

from slowframe.bounds import real
from slowframe.video.filters import drain, source_node
from slowframe.video.frame import Frame, to_bytes
from slowframe_builtin.metrics.luma import LumaMetric


@dataclass
class Vif(LumaMetric):
    """Sheikh and Bovik's visual information fidelity in the pixel domain, from torchmetrics."""

    noise_variance: Annotated[float, real(1e-6, 1e4)] = 2
    """Of the eye's own noise, in squared levels."""

    def compare(self, made: np.ndarray, truth: np.ndarray) -> float:
        import torch
        from torchmetrics.functional.image import visual_information_fidelity

        made_t, truth_t = (torch.from_numpy(np.float32(p))[None, None] for p in (made, truth))
        return float(visual_information_fidelity(made_t, truth_t, self.noise_variance))


class Dlm(LumaMetric):
    """Li et al.'s detail loss metric, which is libvmaf's `adm2`."""

    def compare(self, made: np.ndarray, truth: np.ndarray) -> float:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "scores.json"
            _run_libvmaf([Frame.from_array(to_bytes(p / 255)) for p in (made, truth)], log)
            for generation in range(3):  # the graph refers to itself; young objects are quickest
                if not log.exists():
                    gc.collect(generation)
            return float(json.loads(log.read_bytes())["frames"][0]["metrics"]["integer_adm2"])


def _run_libvmaf(frames: list[Frame], log: Path) -> None:
    """The filter writes its log only when the graph is freed."""
    graph = av.filter.Graph()
    scorer = graph.add("libvmaf", model="", feature="name=adm", log_fmt="json", log_path=str(log))
    pictures = [frame.to_av() for frame in frames]
    sources = []
    for index, picture in enumerate(pictures):
        picture.pts, picture.time_base = 0, Fraction(1)
        sources.append(source_node(graph, picture))
        sources[-1].link_to(scorer, 0, index)
    scorer.link_to(graph.add("buffersink"))
    graph.configure()
    for source, picture in zip(sources, pictures):
        source.push(picture)
        source.push(None)
    list(drain(graph))
