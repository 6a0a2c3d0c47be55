"""Makes the README's pictures from the project's own scenes: python docs/pictures.py"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import slowframe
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
