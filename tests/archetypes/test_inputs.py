import anndata
import cloudpickle
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hullfit import ArchetypalAnalysis
from hullfit.blocks import ArrayRows
from hullfit.estimators.annotated import annotate_archetypes


@pytest.mark.parametrize("k", [5, "auto"])
@pytest.mark.parametrize("n", [200, 6000])
def test_scale_and_origin_do_not_matter(mixtures, n, k):
    X, _ = mixtures(n, 10, 6, noise=0.2)
    model = ArchetypalAnalysis(k, max_components=8)
    weights, components = model.fit(X).weights_, model.components_
    for scale, shift in ((1e-6, 0), (1e6, 0), (1, 1e6)):
        model.fit(X * scale + shift)
        np.testing.assert_allclose(model.weights_, weights, atol=1e-5)
        np.testing.assert_allclose((model.components_ - shift) / scale, components, atol=1e-5)


def test_layout_and_type_do_not_matter(mixtures, tmp_path):
    X = (100 * mixtures(300, 6, 3)[0]).round()
    np.save(tmp_path / "X.npy", X)
    expected = ArchetypalAnalysis(3).fit(X).components_
    forms = [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], pd.DataFrame(X), X.tolist()]
    forms += [np.load(tmp_path / "X.npy", mmap_mode="r"), X.astype(np.int16), X.astype(np.float32)]
    for form in forms:
        np.testing.assert_allclose(ArchetypalAnalysis(3).fit(form).components_, expected, atol=1e-6)
        np.testing.assert_array_equal(form, X)


@pytest.mark.parametrize("n", [50, 9000])
def test_one_archetype_is_the_mean(mixtures, n):
    X, _ = mixtures(n, 5, 3)
    model = ArchetypalAnalysis(1).fit(X)
    np.testing.assert_allclose(model.components_[0], X.mean(axis=0), atol=1e-6)
    assert model.explained_variance_ratio_ == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("solver", ["auto", "greedy"])
@pytest.mark.parametrize("k", [4, 7])
def test_more_archetypes_than_columns_or_corners(solver, k):
    square = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    X = np.vstack([np.random.default_rng(0).random((100, 2)), square])
    model = ArchetypalAnalysis(k, solver=solver).fit(X)
    assert len(np.unique(model.components_, axis=0)) == k
    np.testing.assert_allclose(model.weights_ @ model.components_, X, atol=1e-4)


def test_duplicates_and_a_constant_column_change_nothing(wine):
    expected = ArchetypalAnalysis(4).fit(wine).weights_
    padded = np.c_[wine, np.full(len(wine), 7.0)]
    found = ArchetypalAnalysis(4).fit(np.tile(padded, (3, 1))).weights_
    np.testing.assert_allclose(found[: len(wine)], expected, atol=0.01)


def test_more_columns_than_rows(mixtures, miss):
    X, Z = mixtures(40, 3000, 3, concentration=0.05)
    assert miss(ArchetypalAnalysis(3).fit(X).components_, Z) < 0.05


@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"archetypoids": True}])
def test_as_many_archetypes_as_distinct_rows(copies, options):
    rows = np.array([[0.0, 0], [9, 0], [0, 9], [3, 3]])
    X = rows.repeat([copies, copies, copies, 1], axis=0)
    found = ArchetypalAnalysis(4, **options).fit(X).components_
    np.testing.assert_allclose(np.unique(found.round(6), axis=0), np.unique(rows, axis=0))
    with pytest.raises(ValueError, match="distinct rows in X, 4"):
        ArchetypalAnalysis(5, **options).fit(X)


@pytest.mark.parametrize("n", [1, 9, 9000])
def test_identical_rows(n):
    model = ArchetypalAnalysis().fit(np.full((n, 3), 0.1))
    np.testing.assert_allclose(model.components_, [[0.1, 0.1, 0.1]])
    assert model.explained_variance_ratio_ == 1


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.empty((0, 3)), "0 sample"),
        ([[1, 2], [np.inf, 3], [4, 5]], "infinite"),
        ([[np.nan, 2], [np.inf, 3], [-np.inf, 5]], "infinite"),
        ([[1e200, 2], [0, 3], [4, 5]], "too large"),
        ([[1, np.nan], [2, np.nan], [4, np.nan]], "Column 1"),
        (sparse.csr_array([[1, np.nan], [2, 3]]), "Sparse input cannot hold NaN"),
    ],
)
def test_bad_data_is_refused_with_its_cause(X, cause):
    with pytest.raises(ValueError, match=cause):
        ArchetypalAnalysis(2).fit(X)


@pytest.mark.parametrize("n", [500, 12_000])
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"kernel": "rbf", "kernel_rank": 30}])
def test_dask_equals_memory_and_stays_lazy(mixtures, n, options):
    X, _ = mixtures(n, 8, 4)
    local = ArchetypalAnalysis(4, **options).fit(X)
    spread = ArchetypalAnalysis(4, **options).fit(da.from_array(X, chunks=(n // 3 + 1, 5)))
    assert isinstance(spread.weights_, da.Array)
    np.testing.assert_allclose(spread.components_, local.components_, atol=1e-7)
    np.testing.assert_allclose(spread.weights_.compute(), local.weights_, atol=1e-7)


def test_large_data_take_few_passes_that_carry_no_rows(mixtures):
    class Watched(ArrayRows):
        def stream(self, function, label=""):
            sizes.append(len(cloudpickle.dumps(function)))
            return super().stream(function, label)

    sizes = []
    ArchetypalAnalysis(6).fit(Watched(mixtures(50_000, 20, 6, noise=0.1)[0]))
    assert 3 <= len(sizes) <= 6 and max(sizes) < 30_000


def test_anndata_keeps_the_results_through_a_file(mixtures, tmp_path):
    X, _ = mixtures(120, 9, 3)
    adata = anndata.AnnData(sparse.csr_matrix(X), obsm={"X_pca": X[:, :4]})
    model = annotate_archetypes(adata, max_components=5)
    annotate_archetypes(adata, 2, use_rep="X_pca", key_added="small")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    saved = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    np.testing.assert_array_equal(saved.obsm["X_archetypes"], model.weights_)
    components = saved.uns["archetypes"]["components"]
    np.testing.assert_allclose(saved.obsm["archetypes_recipes"].T @ X, components)
    assert components.shape == (3, 9) and saved.uns["small"]["components"].shape == (2, 4)
    np.testing.assert_allclose(annotate_archetypes(saved, 3).components_, components, atol=0.01)
    with pytest.raises(ValueError, match="no 'X_umap'"):
        annotate_archetypes(adata, use_rep="X_umap")
