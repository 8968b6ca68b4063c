import numpy as np
import pytest

from hullfit import ArchetypalAnalysis


@pytest.mark.parametrize(
    ("n", "d", "k", "noise"),
    [(200, 5, 2, 0.1), (300, 2, 3, 0.01), (300, 20, 4, 0), (60, 30, 5, 0.1), (5000, 30, 8, 0.2)],
)
def test_the_planted_number_is_suggested(mixtures, n, d, k, noise):
    X, _ = mixtures(n, d, k, noise=noise, seed=3)
    model = ArchetypalAnalysis(max_components=12).fit(X)
    assert model.n_components_ == len(model.components_) == k


def test_the_path_follows_separate_fits(wine):
    model = ArchetypalAnalysis(max_components=6)
    path = model.error_path(wine)
    assert not hasattr(model, "n_features_in_")
    separate = [1 - ArchetypalAnalysis(k).fit(wine).explained_variance_ratio_ for k in range(1, 7)]
    np.testing.assert_allclose(path, separate, rtol=0.02)
    np.testing.assert_array_equal(model.fit(wine).error_path_, path)


def test_the_bootstrap_tells_real_archetypes_from_one_made_by_a_stray_row(mixtures):
    X, _ = mixtures(300, 10, 3)
    X[0] += 1
    model = ArchetypalAnalysis(4, patience=1).fit(X)
    scores = model.stability(X)
    assert model.recipes_[3, 0] > 0.9
    assert scores[:3].min() > 0.9 and scores[3] < 0.85
