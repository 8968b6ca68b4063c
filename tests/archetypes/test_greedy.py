import itertools

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from hullfit import ArchetypalAnalysis, frame, simplex_lstsq
from hullfit.archetypes.greedy import greedy_start
from hullfit.archetypes.sample import draw, survey
from hullfit.blocks import as_rows


def assert_lossless(X, found, rank):
    codes = found.codes.toarray()
    assert codes.min() >= 0 and np.count_nonzero(codes, axis=1).max() <= rank + 1
    np.testing.assert_allclose(codes.sum(axis=1), 1)
    np.testing.assert_allclose(codes @ X[found.indices], X, atol=1e-6 * np.ptp(X), rtol=1e-14)


@pytest.mark.parametrize(("n", "d"), [(20_000, 2), (3000, 3), (1000, 4), (300, 6)])
@pytest.mark.parametrize("law", ["standard_normal", "random"])
def test_the_frame_is_qhulls_and_loses_nothing(n, d, law):
    X = getattr(np.random.default_rng(d), law)((n, d))
    found = frame(X)
    np.testing.assert_array_equal(found.indices, np.sort(ConvexHull(X).vertices))
    assert_lossless(X, found, d)


def test_points_on_faces_and_repeats_are_not_vertices():
    grid = np.array(list(itertools.product(range(5), repeat=3)), float)
    corners = np.flatnonzero((grid % 4 == 0).all(axis=1))
    flat = grid @ np.random.default_rng(0).standard_normal((3, 9))
    for X in (grid, np.vstack([grid, grid]), grid * [1e-6, 1, 1e6], flat, flat + 1e4):
        found = frame(X)
        np.testing.assert_array_equal(found.indices, corners)
        assert_lossless(X, found, 3)


def test_the_frame_of_wide_and_of_trivial_data():
    X = np.random.default_rng(0).standard_normal((30, 200))
    assert frame(np.vstack([X, X[:5].mean(axis=0)])).indices.tolist() == list(range(30))
    assert frame([[2], [0], [3], [1]]).indices.tolist() == [1, 2]
    assert frame(np.ones((4, 2))).indices.tolist() == [0]
    with pytest.raises(ValueError, match="missing"):
        frame([[0, 1], [np.nan, 2]])


@pytest.mark.parametrize("seed", range(6))
def test_greedy_selection_comes_near_the_exhaustive_optimum(seed):
    X = np.random.default_rng(seed).standard_normal((25, 3))
    X -= X.mean(axis=0)
    subsets = [X[list(rows)] for rows in itertools.combinations(frame(X).indices, 3)]

    def score(Z):
        along = np.clip(X @ Z.T / (Z**2).sum(axis=1), 0, 1)
        return (X**2).sum() - ((X[:, None] - along[..., None] * Z) ** 2).sum(2).min(1).sum()

    rows = as_rows(X)
    _, selected = greedy_start(draw(rows, survey(rows), 25, 3, 0), 3)
    assert score(selected.archetypes) > 0.9 * max(map(score, subsets))
    model = ArchetypalAnalysis(3, solver="greedy").fit(X)
    best = min(((X - simplex_lstsq(X, Z) @ Z) ** 2).sum() for Z in subsets)
    assert ((X - model.weights_ @ model.components_) ** 2).sum() < 1.1 * best
    assert set(model.recipes_.indices) <= set(frame(X).indices)


def test_greedy_recovers_planted_archetypes_in_large_data(mixtures, miss):
    X, Z = mixtures(10_000, 5, 4)
    assert miss(ArchetypalAnalysis(4, solver="greedy").fit(X).components_, Z) < 0.06
