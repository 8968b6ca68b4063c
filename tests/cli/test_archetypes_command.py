import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hullfit.geometry.scaling import scale_columns
from hullfit.plots import plot_profiles, plot_simplex


def results(folder="out"):
    archetypes = pd.read_csv(f"{folder}/archetypes.csv", index_col=0).to_numpy()
    weights = pd.read_csv(f"{folder}/weights.csv").filter(like="archetype_").to_numpy()
    order = np.argsort(weights[:3].argmax(axis=0))
    return archetypes[order], weights[:, order]


def test_planted_archetypes_come_back_in_their_units(hullfit, mixed):
    _, pure, weights = mixed
    assert hullfit("archetypes", "mixed.csv", "-o", "out", "--bootstrap", 2)[0] == 0
    assert_allclose(results()[0], pure, rtol=1e-2)
    assert_allclose(results()[1], weights, atol=1e-2)
    record = json.loads(Path("out/run.json").read_text())
    assert record["decisions"]["k"] == 3
    assert sorted(rows[0] for rows in record["results"]["nearest_rows"]) == [1, 2, 3]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert" in page and "<script" not in page and "<b>" not in page
    assert page.count("src=") == page.count('src="data:') == 4
    assert pd.read_csv("out/weights.csv")["name"][0] == "'=1+1"
    assert "'=2+2" in pd.read_csv("out/archetypes.csv")


def test_gaps_and_empty_rows(hullfit, mixed):
    frame, pure, _ = mixed
    frame.loc[10::7, "age"] = frame.loc[11::5, "income"] = np.nan
    frame.iloc[50, 1:] = np.nan
    frame.to_parquet("gaps.parquet")
    assert hullfit("archetypes", "gaps.parquet", "-o", "out", "-k", 3)[0] == 0
    archetypes, weights = results()
    assert_allclose(archetypes, pure, rtol=2e-2)
    assert_array_equal(np.flatnonzero(np.isnan(weights[:, 0])), [50])


def test_weights_real_rows_and_a_constant_column(hullfit, mixed):
    frame, pure, _ = mixed
    frame.loc[120] = ["wild", *(pure[0] * 9)]
    frame.assign(w=[2.5] * 120 + [0], flat=0.1).to_csv("w.csv", index=False)
    arguments = "archetypes w.csv -o out -k 3 --weight w --archetypoids"
    assert hullfit(*arguments.split())[0] == 0
    assert_allclose(results()[0], np.c_[pure, [0.1] * 3], rtol=1e-14)


def test_sparse_anndata_gets_the_dense_result_in_obsm_and_uns(hullfit, mixed):
    import anndata

    frame, pure, _ = mixed
    anndata.AnnData(sparse.csr_matrix(frame.iloc[:, 1:].to_numpy())).write_h5ad("x.h5ad")
    assert hullfit("archetypes", "x.h5ad", "-o", "out", "-k", 3)[0] == 0
    assert_allclose(results()[0], pure, rtol=1e-2)
    data = anndata.read_h5ad("out/archetypes.h5ad")
    assert sparse.issparse(data.X)
    rebuilt = data.obsm["X_archetypes"] @ data.uns["archetypes"]["components"]
    assert_allclose(rebuilt, data.X.toarray(), rtol=1e-2)


@pytest.mark.parametrize(("shape", "k"), [((1, 4), 1), ((9, 1), 2), ((5, 60), 4), ((40, 2), 16)])
def test_odd_shapes(hullfit, shape, k):
    np.save("x.npy", np.random.default_rng(0).normal(size=shape))
    assert hullfit("archetypes", "x.npy", "-o", "out", "-k", k)[::2] == (0, [])
    archetypes, weights = results()
    assert archetypes.shape == (k, shape[1])
    assert_allclose(weights.sum(axis=1), np.ones(shape[0]))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_scaling_and_nearest_rows_against_numpy(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 4)) * [1e-6, 1, 1e6, 1] + [0, 1e6, 0, 0]
    X[rng.random(len(X)) < 0.5, 2], X[300:, 3], X[::9, 0] = 0, 0, np.nan
    scaled = scale_columns(kind(X))
    assert_allclose(scaled.mean, np.nanmean(X, axis=0), rtol=1e-9)
    assert_allclose(scaled.divisor, np.nanstd(X, axis=0) * [1, 1, 1, 5**0.5], rtol=1e-9)
    assert scaled.missing == np.isnan(X).sum()
    Y = (X - scaled.offset) / scaled.divisor
    squares = (Y - Y[1]) ** 2
    squares[::9, 0] = np.nanmean(squares[:, 0])
    assert_array_equal(
        scaled.purest_rows(Y[1:2], np.ones((len(Y), 1)), 4)[0], squares.sum(axis=1).argsort()[:4]
    )


def test_figures_show_what_they_are_given():
    axes = plot_simplex(np.vstack([np.eye(3), np.full(3, 1 / 3)])).axes[0]
    radii = np.hypot(*axes.collections[0].get_offsets().T)
    assert_allclose(np.sort(radii), [0, 1, 1, 1], atol=1e-12)
    components = np.zeros((2, 100))
    components[0, 70], components[1, 9] = 1234.5, -3
    axes = plot_profiles(components, np.zeros(100), np.ones(100), max_columns=2).axes[0]
    assert [text.get_text() for text in axes.get_yticklabels()] == ["column 71", "column 10"]
    assert axes.texts[0].get_text() == "1,234.50"
