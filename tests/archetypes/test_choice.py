import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from hullfit import ArchetypalAnalysis, SelfDictionary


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


def test_the_path_goes_on_past_twenty_and_never_ends_in_silence(mixtures):
    X, _ = mixtures(700, 40, 25, concentration=0.1)
    assert ArchetypalAnalysis().fit(X).n_components_ == 25
    with pytest.warns(UserWarning, match="Only up to 12"):
        ArchetypalAnalysis(max_components=12).fit(X)


@pytest.mark.parametrize("shape", [(500, 10), (40, 600), (15, 300), (12_000, 6)])
@pytest.mark.parametrize("law", ["standard_normal", "lognormal", "random"])
def test_noise_has_no_structure(shape, law):
    X = getattr(np.random.default_rng(0), law)(size=shape)
    with pytest.warns(UserWarning, match="No structure"):
        model = ArchetypalAnalysis().fit(X / X.std(axis=0))
    assert model.n_components_ == 1 and not model.shuffle_test_.structured


def test_a_few_wide_rows(mixtures):
    assert ArchetypalAnalysis().fit(mixtures(15, 500, 3, noise=0.7)[0]).n_components_ == 3


def test_the_columns_of_a_category_are_shuffled_together():
    X = np.eye(4)[np.random.default_rng(0).integers(4, size=(300, 3))].reshape(300, 12)
    assert not ArchetypalAnalysis(max_components=6).shuffle_test(X).structured


def test_structure_is_seen_in_few_binary_columns_and_in_sparse_ones():
    rng = np.random.default_rng(0)
    types = np.repeat(np.eye(3), 2, axis=1)[rng.integers(3, size=600)]
    X = np.abs(types - (rng.random(types.shape) < 0.05))
    for form in (X, sparse.csr_array(X)):
        test = ArchetypalAnalysis().shuffle_test(form)
        assert test.structured and test.k == 3


@pytest.mark.parametrize("estimator", [ArchetypalAnalysis, SelfDictionary])
def test_the_score_is_the_variance_explained_and_serves_cross_validation(mixtures, estimator):
    X, _ = mixtures(240, 10, 4)
    model, new = estimator(3).fit(X[:200]), X[200:].copy()
    new[::5, 2] = np.nan
    error = np.nansum((new - model.inverse_transform(model.transform(new))) ** 2)
    assert model.score(new) == pytest.approx(
        1 - error / np.nansum((new - X[:200].mean(axis=0)) ** 2)
    )
    search = GridSearchCV(estimator(), {"n_components": [2, 3, 4]}, cv=3).fit(X)
    assert search.best_params_ == {"n_components": 4} and search.best_score_ > 0.99
