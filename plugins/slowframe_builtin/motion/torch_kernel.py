"""The twin of `kernel.py` in torch, so that warping and summing can run on CUDA."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from slowframe_builtin.motion import kernel
from slowframe_builtin.motion.lanczos import PHASES, TAPS, lanczos_table
from slowframe_builtin.motion.synthesis import Warp


def warp_on(device: torch.device, exact: bool = False) -> Warp:
    """The compiled warp on a CPU, and this one elsewhere."""
    if device.type == "cpu":
        return partial(kernel.warp_and_sum, exact=exact)
    return partial(warp_and_sum, device=device)


def warp_and_sum(
    frames: Sequence[Sequence[np.ndarray]],
    sources: np.ndarray,
    layers: np.ndarray,
    device: torch.device,
) -> list[np.ndarray]:
    """As `kernel.warp_and_sum`, and always exact: a GPU gains nothing by the short cuts."""
    by_layer = torch.from_numpy(layers).to(device).permute(2, 3, 0, 1)
    return [_plane(planes, sources, by_layer) for planes in zip(*frames)]


def _plane(planes: Sequence[np.ndarray], sources: np.ndarray, layers: torch.Tensor) -> np.ndarray:
    device = layers.device
    height, width = planes[0].shape
    rows, columns = layers.shape[2:]
    pixels = torch.from_numpy(np.stack(planes).astype(np.float32)).to(device)
    padded = torch.nn.functional.pad(pixels[None], (3, 5, 3, 5), mode="replicate")[0]
    # patches[source, y, x] is a view of the 8×8 pixels around (x, y).
    patches = padded.unfold(1, TAPS, 1).unfold(2, TAPS, 1)
    table = torch.from_numpy(lanczos_table()).to(device)
    y, x = (torch.arange(side, device=device) * PHASES for side in (height, width))
    out = torch.zeros(height, width, device=device)
    for source, layer in zip(sources, layers):
        weight, dx, dy = torch.nn.functional.interpolate(
            layer[None], (height, width), mode="bilinear"
        )[0]
        at_x = (x + (dx * (PHASES * width / columns)).round().long()).clamp(0, (width - 1) * PHASES)
        at_y = (y[:, None] + (dy * (PHASES * height / rows)).round().long()).clamp(
            0, (height - 1) * PHASES
        )
        across, down = table[at_x % PHASES], table[at_y % PHASES]
        for row in range(TAPS):
            line = patches[source, :, :, row][at_y // PHASES, at_x // PHASES]
            out += weight * down[..., row] * (line * across).sum(dim=2)
    return out.cpu().numpy()
