import numpy as np
import pytest

from hullfit.kernels.products import centred_products, sparse_product
from hullfit.kernels.schur import schur_sum
from hullfit.kernels.simplex import objectives


@pytest.mark.parametrize("layout", [np.float64, np.float32, np.asfortranarray, np.fliplr])
@pytest.mark.parametrize("columns", [np.r_[:37], np.r_[2:13, 14:37], np.r_[0, 2, 1, 3:37]])
def test_centred_products(layout, columns):
    rng = np.random.default_rng(0)
    X, A = layout(rng.random((21, 37))), rng.random((8, len(columns)))
    products, squares = centred_products(X, A[0], A[1:], columns)
    Y = X[:, columns] - A[0]
    np.testing.assert_allclose(products, Y @ A[1:].T, atol=1e-13)
    np.testing.assert_allclose(squares, (Y**2).sum(axis=1))


def test_schur_complements_add_up():
    rng = np.random.default_rng(0)
    M = np.cov(rng.standard_normal((37, 60)))
    draws = rng.random((50, 37)) / rng.random((50, 1))
    eliminated, kept = draws < 0.3, (draws > 0.3) & (draws < 0.8)
    expected = np.zeros_like(M)
    for E, K in zip(eliminated, kept, strict=True):
        relief = M[K][:, E] @ np.linalg.solve(M[E][:, E], M[E][:, K])
        expected[np.ix_(K, K)] += M[K][:, K] - relief
    np.testing.assert_allclose(schur_sum(M, eliminated, kept), expected, atol=1e-11)


def test_products_with_sparse_weights():
    rng = np.random.default_rng(0)
    G, B = np.cov(rng.standard_normal((21, 30))), rng.standard_normal((19, 21))
    W = rng.random(B.shape) * (rng.random(B.shape) < 0.3)
    np.testing.assert_allclose(sparse_product(W, G[:, :13]), W @ G[:, :13], atol=1e-14)
    np.testing.assert_allclose(objectives(G, B, W), (W * (W @ G - 2 * B)).sum(axis=1), atol=1e-13)
