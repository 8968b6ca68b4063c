import itertools
import tracemalloc
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.jobs.simplex import cuprite_and_usgs
from hullfit import simplex_lstsq
from hullfit.geometry.simplex import Hull


def mixtures(n=300, k=6, d=12, seed=0):
    rng = np.random.default_rng(seed)
    A = rng.random((k, d))
    return rng.dirichlet(np.full(k, 0.3), n) @ A + 0.05 * rng.standard_normal((n, d)), A


def relative_gap(X, A, W, caps=None):
    """The Frank-Wolfe gap, which bounds the excess error, over the data's squared spread."""
    caps = np.ones(len(A)) if caps is None else caps
    assert W.min() >= 0
    assert (caps >= W).all()
    np.testing.assert_allclose(W.sum(axis=1), 1, rtol=0, atol=1e-12)
    X, A = X - A.mean(axis=0), A - A.mean(axis=0)
    gradient = (W @ A - X) @ A.T
    order = np.argsort(gradient, axis=1)
    best = np.diff(np.minimum(np.cumsum(caps[order], axis=1), 1), axis=1, prepend=0)
    gaps = (gradient * W).sum(axis=1) - (np.take_along_axis(gradient, order, 1) * best).sum(axis=1)
    return gaps.max() / max((A**2).sum(axis=1).max(), (X**2).sum(axis=1).max(), 1e-300)


def awkward_problem(seed):
    rng = np.random.default_rng(seed)
    k, d = rng.choice([1, 2, 3, 5, 9, 17, 28, 40, 90]), rng.choice([1, 2, 3, 8, 30, 100])
    A = rng.standard_normal((k, d))
    kind = rng.integers(7)
    if kind == 0:  # duplicates, exact or nearly
        A = A[rng.integers(max(k // 2, 1), size=k)]
        A = A + rng.choice([0, 1e-12, 1e-8, 1e-6, 1e-4]) * rng.standard_normal((k, d))
    elif kind == 1:  # collinear
        A = np.outer(rng.standard_normal(k), A[0])
    elif kind == 2:  # a lattice, which is all ties
        A = rng.integers(0, 2, (k, d)).astype(float)
    elif kind == 3:  # ill conditioned
        A = A * np.logspace(0, -rng.integers(1, 12), d)
    elif kind == 4:  # zero components
        A[rng.random(k) < 0.4] = 0
    X = np.vstack([rng.dirichlet(np.full(k, rng.choice([0.05, 1])), 30) @ A, A[:5]])
    X = X + rng.choice([0, 1e-7, 1e-2, 1, 1e3]) * rng.standard_normal(X.shape)
    scale, shift = 10.0 ** rng.integers(-8, 9), rng.choice([0, 0, 1e4, 1e8])
    caps = None
    if rng.random() < 0.5:
        caps = rng.choice([rng.random(k), rng.integers(0, 3, k) / 4, np.ones(k)]) + np.eye(k)[0] / 4
        caps = caps / min(caps.sum(), rng.choice([1, 1e9]))
    start = rng.choice([rng.standard_normal((len(X), k)), np.ones((len(X), k))])
    return (X + shift) * scale, (A + shift) * scale, caps, start if rng.random() < 0.3 else None


@given(st.integers(0, 2**32))
@settings(max_examples=600)
def test_optimal_on_awkward_problems(seed):
    X, A, caps, start = awkward_problem(seed)
    assert relative_gap(X, A, simplex_lstsq(X, A, caps=caps, warm_start=start), caps) < 1e-11


@pytest.mark.parametrize("k", [3, 10, 20, 30, 50, 62])
def test_optimal_on_library_spectra(usgs, k):
    rng = np.random.default_rng(k)
    X = rng.dirichlet(np.full(k, 0.3), 2000) @ usgs[:k] + 0.01 * rng.standard_normal((2000, 224))
    assert relative_gap(X, usgs[:k], simplex_lstsq(X, usgs[:k])) < 1e-12


@pytest.mark.parametrize("step", [40, 25, 5, 1])
def test_optimal_on_real_pixels_with_a_library(data, step):
    X, A = cuprite_and_usgs(step)
    weights = simplex_lstsq(X[::9], A)
    assert relative_gap(X[::9], A, weights) < 1e-12
    assert relative_gap(X[1::9], A, simplex_lstsq(X[1::9], A, warm_start=weights)) < 1e-12


def test_optimal_with_hundreds_of_weights_above_zero():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((200, 300))
    X = rng.dirichlet(np.ones(200), 9) @ A + 0.01 * rng.standard_normal((9, 300))
    for start in (None, np.ones((9, 200))):
        assert relative_gap(X, A, simplex_lstsq(X, A, warm_start=start)) < 1e-12


@pytest.mark.parametrize("caps", [None, 0.3])
def test_agrees_with_cvxpy(caps):
    X, A = mixtures(n=20)
    W = cp.Variable((len(X), len(A)), nonneg=True)
    rules = [cp.sum(W, axis=1) == 1, (caps or 1) >= W]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(W @ A - X)), rules)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    np.testing.assert_allclose(simplex_lstsq(X, A, caps=caps), W.value, atol=1e-6)


def rational_weights(x, A, cap):
    """The optimum in exact arithmetic: try each variable at 0, free and at its cap."""
    seen = ~np.isnan(x)
    exact = np.frompyfunc(Fraction, 1, 1)
    P, k = exact(A[:, seen]) - exact(x[seen]), len(A)
    G = P @ P.T
    for sides in map(np.array, itertools.product((-1, 0, 1) if cap else (-1, 0), repeat=k)):
        w, free = exact((sides > 0) * (cap or 1)), np.flatnonzero(sides == 0)
        if not len(free):
            continue
        K = exact(np.ones((len(free) + 1, len(free) + 2)))
        K[:-1, :-2], K[:-1, -1], K[-1, -2:] = G[np.ix_(free, free)], -G[free] @ w, (0, 1 - w.sum())
        for i in range(len(K)):  # Gauss-Jordan elimination
            pivot = K[i] / K[i, i]
            K -= np.outer(K[:, i], pivot)
            K[i] = pivot
        w[free] = K[:-1, -1]
        if 0 <= w.min() <= w.max() <= (cap or 1) and (sides * (G @ w + K[-1, -1]) <= 0).all():
            return w.astype(float)
    raise AssertionError("no optimum")


@pytest.mark.parametrize("cap", [None, 0.375])
@pytest.mark.parametrize("size", [1e3, 1e5, 1e7, 1e10])
@pytest.mark.parametrize("kind", ["column", "rotated", "tied", "graded", "gaps", "component"])
def test_exact_across_orders_of_magnitude(kind, size, cap):
    X, A = mixtures(n=9, k=4, d=7)
    if kind == "component":
        A[0] += size
    else:
        if kind == "tied":
            A[:, 0], X[:, 0] = [0, 0, 1, 1], np.arange(9) % 3
        factors = size ** (np.linspace(1, 0, 7) if kind == "graded" else np.eye(7)[0])
        turn = np.linalg.qr(X.T @ X)[0] if kind == "rotated" else np.eye(7)
        X, A = X * factors @ turn, A * factors @ turn
    if kind == "gaps":
        X[np.arange(7), np.arange(7)] = np.nan
    expected = [rational_weights(x, A, cap) for x in X]
    np.testing.assert_allclose(simplex_lstsq(X, A, caps=cap), expected, rtol=0, atol=1e-5)


def test_gaps_are_fitted_on_the_other_entries():
    X, A = mixtures()
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    X[7], A[2, 4] = np.nan, np.nan
    W, squares = Hull(A).project(X)
    assert np.isnan(W[7]).all()
    np.testing.assert_array_equal(simplex_lstsq(X, A), W)
    for i in range(8, 60):
        seen = ~np.isnan(X[i] + A.sum(axis=0))
        assert relative_gap(X[i : i + 1, seen], A[:, seen], W[i : i + 1]) < 1e-12
        assert squares[i] == pytest.approx(((X[i] - W[i] @ A)[seen] ** 2).sum())


def test_a_column_missing_from_every_sample():
    X, A = mixtures()
    X[:, 0] = np.nan
    np.testing.assert_allclose(simplex_lstsq(X, A), simplex_lstsq(X[:, 1:], A[:, 1:]), atol=1e-10)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.float32),
        lambda X: pd.DataFrame(X).astype("Int64"),
        np.ndarray.tolist,
        np.ma.masked_invalid,
        sparse.coo_matrix,
    ],
)
def test_any_form_of_array_gives_the_same_weights(form):
    X, A = (np.round(1000 * a) for a in mixtures())
    np.testing.assert_allclose(simplex_lstsq(form(X), form(A)), simplex_lstsq(X, A), atol=1e-10)


def test_threads_do_not_change_the_result():
    X, A = mixtures(n=40_000)
    with threadpool_limits(1):
        alone = simplex_lstsq(X, A)
    np.testing.assert_array_equal(simplex_lstsq(X, A), alone)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_narrow_input_is_not_copied_whole(dtype):
    X, A = np.ones((400_000, 224), dtype), mixtures(k=3, d=224)[1]
    simplex_lstsq(X[:9], A)
    tracemalloc.start()
    with threadpool_limits(2):
        simplex_lstsq(X, A)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize(
    ("X", "A", "options", "cause"),
    [
        (np.ones((0, 2)), np.eye(2), {}, "no rows"),
        (np.ones(2), np.eye(2), {}, "2-D"),
        ([["a", "b"]], np.eye(2), {}, "real numbers"),
        ([[1, np.inf]], np.eye(2), {}, "X holds infinite"),
        (np.eye(2), [[1, -np.inf]], {}, "components holds infinite"),
        (np.eye(2), [[np.nan, np.nan]], {}, "nothing to fit"),
        (np.eye(2), np.eye(3), {}, "2 columns but components has 3"),
        (np.eye(2), np.ones((5001, 2)), {}, "limit of 5,000"),
        (np.eye(2), np.eye(2), {"caps": 0.4}, "add up to at least 1"),
        (np.eye(2), np.eye(2), {"caps": [1, 1, 1]}, "2 components"),
        (np.eye(2), np.eye(2), {"warm_start": np.eye(3)}, "warm_start has shape"),
    ],
)
def test_bad_input_is_named(X, A, options, cause):
    with pytest.raises(ValueError, match=cause):
        simplex_lstsq(X, A, **options)


def test_tables_with_their_columns_in_different_orders_are_refused():
    table = pd.DataFrame(np.eye(3), columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        simplex_lstsq(table, table[["c", "a", "b"]])
