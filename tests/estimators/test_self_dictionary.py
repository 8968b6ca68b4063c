"""The estimator on arrays as users bring them."""

import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hullfit import SelfDictionary
from hullfit.blocks import Rows
from hullfit.datasets.separable import make_separable
from hullfit.geometry.cone import cone_projection

TRUTH = make_separable(700, 5, n_features=40, snr=35, random_state=0)
TABLES = {"mixtures": np.round(1000 * TRUTH.X), "wine": np.round(10 * load_wine().data)}


@parametrize_with_checks([SelfDictionary(), SelfDictionary(2, conic=True)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-6,
        lambda X: X * 1e6,
        lambda X: X / 1000 + 1e6,
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float32),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
        lambda X: da.from_array(X, (150, 7)),
        np.asfortranarray,
        read_only,
        pd.DataFrame,
        sparse.csc_matrix,
    ],
)
def test_same_selection_and_weights(table, change):
    plain, model, X = SelfDictionary(), SelfDictionary(), TABLES[table]
    weights = plain.fit_transform(X)
    np.testing.assert_allclose(model.fit_transform(change(X)), weights, atol=1e-4)
    np.testing.assert_array_equal(model.indices_, plain.indices_)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("k", [1, 2, 5, 9, 60])
@pytest.mark.parametrize("conic", [False, True])
def test_exactly_as_many_as_asked(table, k, conic):
    model = SelfDictionary(k, conic=conic).fit(X := TABLES[table])
    assert len(set(model.indices_)) == k and model.transform(X).shape == (len(X), k)
    if table == "mixtures":
        assert len(set(model.indices_) & set(TRUTH.indices)) == min(k, 5)
    else:
        np.testing.assert_array_equal(model.components_, X[model.indices_])


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("k", ["auto", 6])
def test_more_components_than_columns(noise, k):
    rng, turns = np.random.default_rng(0), np.arange(6) * np.pi / 3
    corners = np.column_stack([np.cos(turns), np.sin(turns)])
    X = np.vstack([corners, rng.dirichlet(np.full(6, 0.5), 900) @ corners])
    model = SelfDictionary(k).fit(X + rng.normal(0, noise, X.shape))
    np.testing.assert_allclose(model.components_, corners, atol=4 * noise)


@pytest.mark.parametrize("n, d", [(40, 224), (300, 40), (30, 5000)])
def test_repeated_rows_change_nothing(n, d):
    truth = make_separable(n, 4, n_features=d, random_state=1)
    assert list(SelfDictionary().fit(np.tile(truth.X, (3, 1))).indices_) == sorted(truth.indices)


def test_every_distinct_row_can_be_asked_for_and_no_more():
    X = np.repeat([[0.0, 0], [1, 0], [0, 1], [0.2, 0.2], [50, 50]], [900, 900, 900, 1, 1], axis=0)
    assert len(np.unique(SelfDictionary(5).fit(X).components_, axis=0)) == 5
    with pytest.raises(ValueError, match="above the 5 distinct rows"):
        SelfDictionary(6).fit(X)
    np.testing.assert_array_equal(SelfDictionary().fit_transform(np.ones((9, 3))), np.ones((9, 1)))


@pytest.mark.parametrize("share", [0.002, 0.2])
def test_missing_values(share):
    X = np.where(np.random.default_rng(0).random(TRUTH.X.shape) < share, np.nan, TRUTH.X)
    X[:, 3] = X[empty := np.setdiff1d([0, 1], TRUTH.indices)[0]] = np.nan
    weights = (model := SelfDictionary()).fit_transform(X)
    assert list(model.indices_) == sorted(TRUTH.indices)
    assert list(np.flatnonzero(np.isnan(model.components_).any(axis=0))) == [3]
    assert list(np.flatnonzero(np.isnan(weights).any(axis=1))) == [empty]
    assert np.nanmax(abs(weights - TRUTH.weights[:, np.argsort(TRUTH.indices)])) < 0.1


@pytest.mark.parametrize(
    "options, X, message",
    [
        ({}, np.empty((0, 3)), "0 sample"),
        ({}, [[1, np.inf], [0, 1]], "infinite"),
        ({}, [[1, 1e200], [0, 1]], "too large"),
        ({}, np.full((3, 2), np.nan), "nothing but NaN"),
        ({"conic": True}, np.zeros((3, 2)), "must not be zero"),
        ({"n_components": 4}, np.eye(3), "number of rows"),
        ({"n_components": 0}, np.eye(3), "whole number"),
        ({"n_components": "many"}, np.eye(3), "whole number"),
        ({"n_components": 2, "radius": 1}, np.eye(3), "not both"),
        ({"radius": -1}, np.eye(3), "radius must"),
        ({"p": 0}, np.eye(3), "p must"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        SelfDictionary(**options).fit(X)


def test_in_a_pipeline_on_a_table():
    table, target = pd.DataFrame(TRUTH.X).add_prefix("band"), TRUTH.weights[:, 0]
    pipeline = make_pipeline(SelfDictionary().set_output(transform="pandas"), LinearRegression())
    assert pipeline.fit(table, target).score(table, target) > 0.99
    assert list(pipeline[-1].feature_names_in_) == [f"selfdictionary{i}" for i in range(5)]


@pytest.mark.parametrize("conic", [False, True])
def test_sparse_input_stays_sparse(conic):
    rng = np.random.default_rng(0)
    components = sparse.random_array((4, 20_000), density=0.001, format="csr", rng=rng)
    weights = np.vstack([np.eye(4), rng.dirichlet(np.ones(4), 20_000)])
    X = sparse.csr_array(weights) @ components  # 3.2 GB if dense
    tracemalloc.start()
    model = SelfDictionary(conic=conic).fit(X)
    found, peak = model.transform(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8
    np.testing.assert_allclose(found, weights, atol=1e-7)


def test_dask_rows_are_not_gathered(monkeypatch):
    monkeypatch.setattr("hullfit.blocks.cluster.DaskRows.collect", None)
    monkeypatch.setattr(Rows, "collect", None)
    truth = make_separable(20_000, 5, n_features=40, snr=40, random_state=0)
    model = SelfDictionary().fit(da.from_array(truth.X, (3000, 40)))
    assert list(model.indices_) == sorted(truth.indices)


@pytest.mark.parametrize("conic", [False, True])
@pytest.mark.parametrize("n", [500, 40_000])
def test_dask_arrays_with_sparse_chunks(conic, n):
    rng = np.random.default_rng(0)
    components = sparse.random_array((4, 600), density=0.02, format="csr", rng=rng)
    weights = np.vstack([np.eye(4), rng.dirichlet(np.ones(4), n)])
    X = da.from_array(sparse.csr_matrix(sparse.csr_array(weights) @ components), (9000, -1))
    found = SelfDictionary(conic=conic).fit_transform(X)
    np.testing.assert_allclose(found.compute(), weights, atol=1e-6)


@pytest.mark.parametrize("k", [3, 12])
def test_cone_weights_leave_the_residual_of_nnls(k):
    rng = np.random.default_rng(k)
    A, X = rng.random((k, 6)) * np.logspace(-3, 3, k)[:, None], rng.normal(0.5, 1, (50, 6))
    weights = cone_projection(A)(X)[0]
    assert (weights >= 0).all()
    least = [nnls(A.T, x)[1] for x in X]
    np.testing.assert_allclose(np.linalg.norm(X - weights @ A, axis=1), least, atol=1e-7)
