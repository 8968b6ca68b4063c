import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from hullfit import ArchetypalAnalysis


@parametrize_with_checks(
    [ArchetypalAnalysis(3, patience=1), ArchetypalAnalysis(max_components=3, patience=0)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [300, 9000])
def test_attributes_agree_with_each_other(mixtures, n):
    X, _ = mixtures(n, 8, 4, noise=0.1)
    model = ArchetypalAnalysis(4).fit(X)
    B, W = model.recipes_.toarray(), model.weights_
    for shares in (B, W):
        assert shares.min() >= 0
        np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert np.count_nonzero(B, axis=1).max() <= 9
    np.testing.assert_allclose(B @ X, model.components_, atol=1e-12)
    np.testing.assert_array_equal(W, model.transform(X))
    error = ((X - model.inverse_transform(W)) ** 2).sum() / ((X - X.mean(axis=0)) ** 2).sum()
    assert model.explained_variance_ratio_ == pytest.approx(1 - error, abs=1e-10)


def test_neither_factor_can_be_improved(wine):
    wine = wine[::4]
    model = ArchetypalAnalysis(4).fit(wine)
    error = ((wine - model.weights_ @ model.components_) ** 2).sum()
    W, B = cp.Variable((len(wine), 4), nonneg=True), cp.Variable((4, len(wine)), nonneg=True)
    for free, fitted in ((W, W @ model.components_), (B, model.weights_ @ (B @ wine))):
        problem = cp.Problem(cp.Minimize(cp.sum_squares(wine - fitted)), [free.sum(axis=1) == 1])
        assert problem.solve(solver="CLARABEL") == pytest.approx(error, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_best_known_error_on_wine(wine, seed):
    model = ArchetypalAnalysis(5, random_state=seed).fit(wine)
    assert 1 - model.explained_variance_ratio_ < 0.335265 * 1.001


def test_the_search_escapes_local_minima_on_digits():
    X = load_digits().data
    plain, searched = (
        1 - ArchetypalAnalysis(10, random_state=1, **options).fit(X).explained_variance_ratio_
        for options in ({"patience": 0}, {})
    )
    assert searched < 0.431751 * 1.001 < plain


def test_best_known_error_on_rows_beyond_the_sample():
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((10, 50))
    X = rng.dirichlet(np.ones(10), 20_000) @ Z + 0.1 * rng.standard_normal((20_000, 50))
    assert 1 - ArchetypalAnalysis(10).fit(X).explained_variance_ratio_ < 0.118065 * 1.001


def test_a_rare_distant_group_gets_an_archetype(mixtures, miss):
    X, Z = mixtures(60_000, 10, 4)
    rare = np.full(10, 3.0)
    X[:6] += rare - X[:6].round(1)
    assert miss(ArchetypalAnalysis(5).fit(X).components_, np.vstack([Z, rare])) < 0.1


def test_any_number_of_threads_gives_the_same_result(mixtures):
    X, _ = mixtures(20_000, 12, 5)
    fits = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            fits.append(ArchetypalAnalysis(5, random_state=3).fit(X))
    np.testing.assert_array_equal(fits[0].components_, fits[1].components_)
    np.testing.assert_array_equal(fits[0].weights_, fits[1].weights_)


@pytest.mark.parametrize("max_iter", [1, 7, 25])
def test_max_iter_bounds_the_rounds(wine, max_iter):
    assert 1 <= ArchetypalAnalysis(5, max_iter=max_iter).fit(wine).n_iter_ <= max_iter


def test_a_pipeline_with_named_output(wine):
    pipeline = make_pipeline(StandardScaler(), ArchetypalAnalysis(2)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(wine)) == ["archetypalanalysis0", "archetypalanalysis1"]
