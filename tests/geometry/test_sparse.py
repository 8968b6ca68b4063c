"""Sparse rows far from the origin give what the same rows give when dense."""

import numpy as np
import pytest
from scipy import sparse

from hullfit import ArchetypalAnalysis, SelfDictionary, simplex_lstsq
from hullfit.geometry.moments import block_moments


@pytest.fixture(params=[1e6, 1e8])
def X(request):
    rng = np.random.default_rng(0)
    X = np.vstack([np.eye(4), rng.dirichlet(np.ones(4), 400)]) @ rng.random((4, 12))
    X += request.param + 0.01 * rng.standard_normal(X.shape)
    return np.hstack([X, sparse.random_array((404, 30), density=0.05, rng=rng).toarray() / 50])


def test_moments(X):
    found = block_moments(sparse.csr_array(X))
    np.testing.assert_allclose(found.mean, X.mean(axis=0), rtol=1e-13)
    np.testing.assert_allclose(found.covariance, np.cov(X.T, ddof=0), rtol=0, atol=1e-9)


def test_weights(X):
    expected = simplex_lstsq(X, X[:4])
    np.testing.assert_allclose(simplex_lstsq(sparse.csr_array(X), X[:4]), expected, atol=1e-9)


@pytest.mark.parametrize("estimator", [SelfDictionary, ArchetypalAnalysis])
def test_estimators(X, estimator):
    def error(data):
        model = estimator(4).fit(data)
        return ((model.transform(data) @ model.components_ - X) ** 2).sum()

    assert error(sparse.csr_array(X)) == pytest.approx(error(X), rel=1e-3)
