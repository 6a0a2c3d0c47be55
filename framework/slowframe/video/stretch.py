"""Time-stretching along any map of time, at unchanged pitch (WSOLA).

FFmpeg's `atempo` takes one factor for a whole stream, so it cannot follow a ramp.
"""

from collections.abc import Callable, Iterator

import numpy as np

_HOP_S = 0.02  # a grain of two hops holds a few periods of a voice, and is too short to echo
_REACH_S = 0.012  # half the period of the lowest pitch that stays in phase, about 40 Hz
_HOPS_PER_BLOCK = 25  # half a second at a time keeps the calls to the encoder few
_PULL_TO_DUE_TIME = 0.02  # of a perfect match: enough to decide between equal periods of a tone


class _Tape:
    """A window onto a stream of (channels, n) blocks, silent before and after it."""

    def __init__(self, blocks: Iterator[np.ndarray], channels: int) -> None:
        self._blocks, self._start = blocks, 0
        self._samples = np.zeros((channels, 0), np.float32)

    def read(self, start: int, length: int, keep_from: int) -> np.ndarray:
        while self._start + self._samples.shape[1] < start + length:
            if (block := next(self._blocks, None)) is None:
                break
            drop = min(max(keep_from - self._start, 0), self._samples.shape[1])
            self._samples = np.hstack([self._samples[:, drop:], block])
            self._start += drop
        piece = np.zeros((len(self._samples), length), np.float32)
        silent = min(max(self._start - start, 0), length)
        held = self._samples[:, max(start - self._start, 0) :][:, : length - silent]
        piece[:, silent : silent + held.shape[1]] = held
        return piece


def stretch(
    blocks: Iterator[np.ndarray],
    channels: int,
    rate_hz: int,
    length: int,
    source_time: Callable[[float], float],
) -> Iterator[np.ndarray]:
    """Yield `length` samples whose time t plays what `blocks` held at `source_time(t)`.

    Each grain is taken near its due time, from where it best continues the grain before.
    """
    hop, reach = round(_HOP_S * rate_hz), round(_REACH_S * rate_hz)
    fade_in = np.sin(np.linspace(0, np.pi / 2, hop, endpoint=False, dtype=np.float32)) ** 2
    tape = _Tape(blocks, channels)
    centre = round(source_time(0) * rate_hz)
    ready: list[np.ndarray] = []
    for done in range(0, length, hop):
        due = round(source_time((done + hop) / rate_hz) * rate_hz)
        first = due - hop - reach
        keep_from = min(centre, first) - 2 * reach
        natural = tape.read(centre, 2 * hop, keep_from)
        around = tape.read(first, 2 * (hop + reach), keep_from)
        shift = centre - first
        if abs(shift - reach) > 1:  # at the source's own speed, samples pass through untouched
            loudest = int(np.argmax((natural**2).sum(axis=1)))
            shift = _best_shift(natural[loudest], around[loudest])
        ready.append((1 - fade_in) * natural[:, :hop] + fade_in * around[:, shift : shift + hop])
        ready[-1] = ready[-1][:, : length - done]
        centre = first + shift + hop
        if len(ready) == _HOPS_PER_BLOCK or done + hop >= length:
            yield np.hstack(ready)
            ready = []


def _best_shift(wanted: np.ndarray, around: np.ndarray) -> int:
    """Where `wanted` fits best in `around`; among equals, nearest the middle."""
    energy = np.concatenate([[0], np.cumsum(around.astype(np.float64) ** 2)])
    norms = np.sqrt(energy[len(wanted) :] - energy[: -len(wanted)] + 1e-9)
    match = np.correlate(around, wanted) / norms / (np.linalg.norm(wanted) + 1e-9)
    return int(np.argmax(match - _PULL_TO_DUE_TIME * np.linspace(-1, 1, len(match)) ** 2))
