"""Makes the manual's pictures from the project's own scenes: python docs/pictures.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import shift

import slowframe
from slowframe.cli.main import run_command
from slowframe.video.scenes import Scene


def save(name: str, clips: dict[str, np.ndarray], frame_ms: int) -> None:
    pictures = []
    for frames in zip(*clips.values()):
        panels = [np.pad(frame, ((28, 2), (2, 2), (0, 0)), constant_values=255) for frame in frames]
        for panel, label in zip(panels, clips):
            cv2.putText(
                panel, label, (4, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30,) * 3, 1, cv2.LINE_AA
            )
        pictures.append(Image.fromarray(np.hstack(panels)))
    path = Path(__file__).with_name(name)
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=frame_ms, quality=70)


def filmed(scene: Scene) -> np.ndarray:
    return np.stack([scene.frame(index) for index in range(scene.frames)])


source = filmed(Scene("demo", frames=31, cycles=31 / 30, height=200))
slowed = slowframe.interpolate(source, slow=4)[:120]
save("interpolate.webp", {"before": source.repeat(4, axis=0), "after: slow=4": slowed}, 40)

source = filmed(Scene("fan", frames=150, cycles=20.6, height=200, noise=0.06))
cycle = slowframe.template(source, frames=90).frames
save("template.webp", {"7.3 frames a turn": source.repeat(10, axis=0), "template": cycle}, 40)


def machine() -> np.ndarray:
    """A patterned disc that travels two pixels from end to end, with a knock, under noise."""
    rng, angles = np.random.default_rng(0), 2 * np.pi * np.arange(240) / 13.3
    ground, skin = (cv2.GaussianBlur(rng.normal(0, 130, (180, 240)), (0, 0), 2) for _ in range(2))
    y, x = np.mgrid[:180, :240]
    shifts = np.sin(angles) + 0.3 * np.sin(2 * angles)
    frames = []
    for dx in shifts * 2 / np.ptp(shifts):
        cover = (45.5 - np.hypot(x - 130 - dx, y - 90)).clip(0, 1)
        frames.append((1 - cover) * (ground + 80) + cover * (shift(skin, (0, dx)) + 170))
    return np.uint8(rng.normal(frames, 3).clip(0, 255))


with TemporaryDirectory() as name:
    tifffile.imwrite(stack := f"{name}/machine.tif", machine())
    words = ["points=[[130,90]]", "px_per_mm=4", "capture_fps=240", "logger=none"]
    run_command(["template", stack, *words, f"hydra.run.dir={name}"])
    plots = [cv2.imread(f"{name}/media/template_{key}.png") for key in ("moving", "waveform")]
    cv2.imwrite(str(Path(__file__).with_name("measuring.png")), np.hstack(plots))
