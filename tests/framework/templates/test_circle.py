"""The paper's mathematics against known answers."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from slowframe import BadInput
from slowframe.config.parts import Part
from slowframe.templates.rhythm import circle
from slowframe.templates.rhythm.paper import isometric_projection
from slowframe_builtin.votes.plain import passing_times

BACKENDS = ["ripser", *(["giotto"] if find_spec("gtda") else [])]


@pytest.mark.parametrize(("period", "repeats"), [(12, 3), (25, 4)])
def test_the_circulant_model(period, repeats):
    points = np.exp(2j * np.pi * np.arange(period * repeats) / period)
    near = circle.adjacency(np.abs(points - points[:, None]), 1.5 * abs(points[1] - 1), False)
    assert (near.sum(axis=1) == 3 * repeats - 1).all()
    values, vectors = circle.laplacian_eigenmap(near)
    expected = 3 * repeats - repeats * (1 + 2 * np.cos(2 * np.pi / period))
    assert values[:2] == pytest.approx([expected] * 2)
    phase = circle.circular_phase(circle.pair_by_crossings(vectors))
    assert np.diff(phase) == pytest.approx(2 * np.pi / period)


@pytest.mark.parametrize("name", BACKENDS)
def test_two_circles_give_two_classes(name):
    ring = np.exp(2j * np.pi * np.arange(24) / 24)
    points = np.concatenate([ring, 2 * ring + 20])
    diagram = Part.of("persistence", {"name": name, "coefficient": 41}).build()(
        np.abs(points - points[:, None])
    )
    unit = np.array([2 * np.sin(np.pi / 24), 3**0.5])
    assert np.sort(diagram, axis=0) == pytest.approx(np.array([unit, 2 * unit]), abs=1e-5)


@pytest.mark.parametrize("name", BACKENDS)
def test_a_coefficient_must_be_prime(name):
    with pytest.raises(BadInput, match="not prime"):
        Part.of("persistence", {"name": name, "coefficient": 49}).build()


def test_alpha_sets_the_scale_between_birth_and_death():
    signal = np.sin(np.arange(60)[:, None] / 2)
    finder = circle.CircleFinder(lambda distances: np.array([[0.1, 0.15], [0.2, 1.2]]), alpha=0.25)
    assert finder(signal, 13).sigma == pytest.approx(0.25 * 0.2 + 0.75 * 1.2)


def test_window_distances_equal_those_of_built_windows():
    signal = np.random.default_rng(0).standard_normal((30, 4))
    windows = np.stack([(w := signal[i : i + 7]) - w.mean(axis=0) for i in range(24)]).reshape(
        24, -1
    )
    expected = squareform(pdist(windows / np.linalg.norm(windows, axis=1, keepdims=True)))
    assert circle.window_distances(signal, 7) == pytest.approx(expected, abs=1e-6)


def test_the_projection_keeps_distances():
    signal = np.random.default_rng(0).standard_normal((12, 300))
    points = isometric_projection(signal)
    assert points.shape == (12, 12) and pdist(points) == pytest.approx(pdist(signal), rel=1e-4)


def test_votes_count_only_near_a_real_frame():
    phase = 2 * np.pi * np.arange(21) / 4
    assert sorted(passing_times(phase, 16, 0.1)) == [0, 4, 8, 12]
    assert sorted(passing_times(phase, 16, 0.3)[1]) == pytest.approx(np.arange(5) * 4 + 0.25)
