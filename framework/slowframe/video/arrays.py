"""A caller's numpy array or torch tensor as frames, and frames in that same form again."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slowframe.errors import BadInput
from slowframe.video.clip import Clip
from slowframe.video.frame import Frame

_PEAK = 2**16 - 1
_ROUNDING = 1e-3  # floats this far outside [0, 1] are taken for the rounding of earlier steps
_HEADROOM = 8  # spans on each side of a narrow range of floats, as room to amplify them


def as_numpy(given: Any) -> np.ndarray:
    """Any array, tensor or nested sequence, with its axes as they are."""
    if _is_tensor(given):
        tensor = given.detach().cpu()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4  # numpy has no bfloat16
        return (tensor.float() if narrow else tensor).numpy()
    try:
        return np.asarray(given)
    except ValueError as error:
        raise BadInput("The frames differ in size; give frames of one shape.") from error


def as_signal(given: Any) -> np.ndarray:
    """As `as_numpy`, with NaN for the samples that a masked array hides."""
    if np.ma.is_masked(given) and given.dtype.kind in "biuf":
        return np.asarray(given.astype(float).filled(np.nan))
    return as_numpy(given)


def like(given: Any, array: np.ndarray) -> Any:
    """`array` as a tensor on the device of `given`, if that is one."""
    return sys.modules["torch"].from_numpy(array).to(given.device) if _is_tensor(given) else array


class FrameArray:
    """uint8, uint16 or float on [0, 1], shaped (N, H, W) or (N, H, W, C); a tensor is (N, C, H, W).

    Floats are worked on as 16 bits. With `stretch`, those bits are spent on the range of values
    that the frames use, which only `restored` can undo.
    """

    def __init__(self, given: Any, stretch: bool = False) -> None:
        self._given, array = given, as_numpy(given)
        self._channels_first = _is_tensor(given) and array.ndim == 4
        self._array = np.moveaxis(array, 1, -1) if self._channels_first else array
        self.floats = array.dtype.kind == "f"
        typed = self.floats or (array.dtype.kind == "u" and array.itemsize <= 2)
        shaped = array.ndim > 2 and self._array.shape[3:] in ((), (1,), (3,), (4,))
        if not (typed and shaped and array.size):
            raise BadInput(
                "Frames must be uint8, uint16 or float, of shape (N, H, W) or (N, H, W, C), or a "
                f"tensor (N, C, H, W), with 1, 3 or 4 channels; not {array.dtype} {array.shape}."
            )
        self._black, self._white = 0.0, 1.0
        if self.floats:
            low, high = float(array.min()), float(array.max())
            if not -_ROUNDING <= low <= high <= 1 + _ROUNDING:
                raise BadInput(
                    f"Float frames must lie on [0, 1], and these run from {low:g} to {high:g}; "
                    "scale them, and replace any NaN."
                )
            if stretch and 0 <= low < high <= 1:
                room = _HEADROOM * (high - low)
                self._black, self._white = max(low - room, 0.0), min(high + room, 1.0)

    def __len__(self) -> int:
        return len(self._array)

    def pixels(self, index: int) -> np.ndarray:
        """One frame, as `Frame.from_array` takes it."""
        pixels = self._array[index]
        if not self.floats:
            return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        levels = (pixels.astype(float) - self._black) * (_PEAK / (self._white - self._black))
        return np.rint(levels).clip(0, _PEAK).astype(np.uint16)

    def restored(
        self, frames: Iterable[Frame], size: tuple[int, int], copies: Sequence[int | None]
    ) -> Any:
        """Frames in the form that was given. Where `copies` names a given frame, it is that one."""
        made = np.empty((len(copies), *size[::-1], *self._array.shape[3:]), self._array.dtype)
        format = Frame.from_array(self.pixels(0)).format
        for target, frame, copy in zip(made, frames, copies, strict=True):
            if copy is not None:
                target[:] = self._array[copy]
                continue
            pixels = np.dstack(frame.convert(format).planes).reshape(target.shape)
            span = (self._white - self._black) / _PEAK
            target[:] = self._black + span * pixels if self.floats else pixels
        if self._channels_first:
            made = np.ascontiguousarray(np.moveaxis(made, -1, 1))
        return like(self._given, made).to(self._given.dtype) if _is_tensor(self._given) else made


def collected(
    footage: object, clip: Clip, frames: Iterable[Frame], copies: Sequence[int | None]
) -> Any:
    """Frames made from `clip` as one array: like the footage if that is one, and otherwise RGB."""
    if isinstance(footage, FrameArray):
        return footage.restored(frames, clip.size, copies)
    made = np.empty((len(copies), *clip.size[::-1], 3), clip.format.dtype)
    for target, frame in zip(made, frames, strict=True):
        opaque = Frame(frame.planes[:3], replace(frame.format, alpha=False))
        target[:] = np.atleast_3d(opaque.to_array())
    return made


def _is_tensor(value: object) -> bool:
    """Whoever holds a tensor has imported torch, so nobody else has to pay for that."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)
