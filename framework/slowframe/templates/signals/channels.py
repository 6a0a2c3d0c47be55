"""Among many channels of a signal, the few that show a faint or local rhythm."""

from collections.abc import Iterator

import numpy as np

from slowframe.templates.signals.filters import pooled, principal_components, smoothed

_SAMPLES_A_CYCLE = 6
_CLEAREST = 3
_ALIKE, _MOST_FOLLOWERS = 0.5, 24  # the correlation with the leader that makes a channel follow
_TOGETHER, _COMPONENT, _ALONE = 3, 1.51, 250
"""Each way to test a view gets one in so many chances. Real footage has traces in some cell."""


def signals_to_test(
    signal: np.ndarray, peers: np.ndarray | None, period: float
) -> Iterator[tuple[np.ndarray, float]]:
    """What to test for a period, each with the number of equal chances that it is one of.

    First come all channels together. If each is a thing of its own, one of so many `peers`, then
    come their first principal component, which joins many weak ones, and the few that repeat best.
    """
    if peers is None or len(peers) == 1:
        yield signal, 1
        return
    yield signal, _TOGETHER
    factor = max(1, round(period / _SAMPLES_A_CYCLE))
    steps, lag = _steps(signal, factor), period / factor
    leading = np.linalg.svd(principal_components(steps, 8), full_matrices=False)[0][:, :1]
    yield signal @ (steps.T @ leading), _COMPONENT
    half, whole = (_correlation(steps, max(1, round(n))) for n in (lag / 2, lag))
    r = (whole - np.maximum(half, 0)).clip(0, 0.99)
    evidence = -np.log1p(-(r**2)) * len(steps) / lag - np.log(peers)
    for index in np.argsort(-evidence)[:_CLEAREST]:
        yield signal[:, [index]], _ALONE * peers[index]


def followers(signal: np.ndarray, leader: np.ndarray, period: float) -> np.ndarray:
    """An (N, 1) leader with the channels that change as it does, each weighed by how well."""
    signal = np.hstack([leader, signal])
    steps = _steps(signal, max(1, round(period / _SAMPLES_A_CYCLE)))
    spread = steps.std(axis=0) + 1e-12
    likeness = np.abs(steps.T @ steps[:, 0]) / (len(steps) * spread * spread[0])
    chosen = np.argsort(-likeness)[: min(_MOST_FOLLOWERS, max(1, (likeness > _ALIKE).sum()))]
    return smoothed(
        (signal - signal.mean(axis=0))[:, chosen] * (likeness**2 / spread)[chosen], period / 24
    )


def _steps(signal: np.ndarray, factor: int) -> np.ndarray:
    steps = np.diff(pooled(signal, factor), axis=0)
    return steps - steps.mean(axis=0)


def _correlation(steps: np.ndarray, lag: int) -> np.ndarray:
    early, late = steps[:-lag], steps[lag:]
    return 2 * (early * late).sum(axis=0) / ((early**2 + late**2).sum(axis=0) + 1e-30)
