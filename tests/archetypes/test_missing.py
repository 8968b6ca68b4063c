import dask.array as da
import numpy as np
import pytest

from benchmarks.wine_missing import ratios
from hullfit import ArchetypalAnalysis


def with_gaps(X, share):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


@pytest.mark.parametrize("n", [400, 6000])
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"archetypoids": True}])
def test_gaps_do_not_hide_the_archetypes(mixtures, miss, n, options):
    X, Z = mixtures(n, 20, 4)
    gappy = with_gaps(X, 0.4)
    model = ArchetypalAnalysis(4, **options).fit(gappy)
    assert miss(model.components_, Z) < 0.06
    by_means = np.where(np.isnan(gappy), np.nanmean(gappy, axis=0), gappy)
    assert miss(ArchetypalAnalysis(4).fit(by_means).components_, Z) > 0.15
    filled, gaps = model.impute(gappy), np.isnan(gappy)
    np.testing.assert_array_equal(filled[~gaps], X[~gaps])
    assert np.sqrt(np.mean((filled - X)[gaps] ** 2)) < 0.05


def test_the_error_is_on_the_observed_entries(wine):
    X = with_gaps(wine, 0.2)
    model = ArchetypalAnalysis(3).fit(X)
    error = np.nansum((X - model.weights_ @ model.components_) ** 2)
    total = np.nansum((X - np.nanmean(X, axis=0)) ** 2)
    assert model.explained_variance_ratio_ == pytest.approx(1 - error / total)
    sums, cover = model.recipes_ @ np.nan_to_num(X), model.recipes_ @ (1.0 - np.isnan(X))
    np.testing.assert_allclose(cover * model.components_, sums, atol=0.005)


def test_an_empty_row_changes_nothing(wine):
    X = np.vstack([wine, np.full(13, np.nan)])
    model = ArchetypalAnalysis(3).fit(X)
    np.testing.assert_allclose(model.components_, ArchetypalAnalysis(3).fit(wine).components_)
    assert np.isnan(model.weights_[-1]).all()
    np.testing.assert_allclose(model.impute(X)[-1], 0, atol=1e-12)


def test_gaps_with_scale_shift_and_dask(mixtures):
    X = with_gaps(mixtures(5000, 10, 3)[0], 0.2)
    expected = ArchetypalAnalysis(3).fit(X).weights_
    for form in (X * 1e-6, X + 1e6, da.from_array(X, chunks=1700)):
        np.testing.assert_allclose(ArchetypalAnalysis(3).fit(form).weights_, expected, atol=1e-5)


def test_the_wine_table_on_a_few_trials():
    table = ratios("MCAR 30%", trials=3)
    assert 1 < table["hullfit"] < 1.03
    assert table["hullfit"] < table["mean imputation"]
