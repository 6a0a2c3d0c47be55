"""The time and memory of whole processes, and the time of the FFmpeg filter that we race."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from slowframe.errors import BadInput
from slowframe.video.container import open_container, picture_stream
from slowframe.video.filters import filtered

# A process inherits its parent's peak of memory, so a small one stands between us and the command.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    time_s: float
    memory_mb: float


def cost_of(words: Sequence[str]) -> Cost:
    """Run the command in a process of its own, and throw its run folder away. Unix only."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "slowframe", *words, f"hydra.run.dir='{folder}'"]
        metered = [sys.executable, "-S", "-c", _METER, *command]
        done = subprocess.run(metered, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BadInput(done.stderr.rpartition("slowframe: ")[2].strip() or "A run was killed.")
    time_s, peak = map(float, done.stdout.split())
    return Cost(time_s, peak / 2 ** (20 if sys.platform == "darwin" else 10))


def minterpolate_s(path: Path, slow: Fraction) -> float:
    """Decoding, the filter at its best, and x264 at its defaults, as ffmpeg runs them."""
    started = time.perf_counter()
    with (
        open_container(path) as source,
        tempfile.TemporaryFile() as file,
        av.open(file, "w", "matroska") as output,
    ):
        track = picture_stream(source, path)
        rate = (track.guessed_rate or 25) * slow
        width, height = (n - n % 2 for n in (track.codec_context.width, track.codec_context.height))
        stream = output.add_stream("libx264", rate, width=width, height=height)
        options = f"fps={rate}:mi_mode=mci:mc_mode=aobmc:vsbmc=1"
        for frame in filtered(source.decode(track), ("minterpolate", options)):
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return time.perf_counter() - started
