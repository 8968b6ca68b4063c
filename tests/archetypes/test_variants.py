import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from hullfit import ArchetypalAnalysis, simplex_lstsq


def test_weights_equal_repeats(wine):
    counts = np.random.default_rng(0).integers(4, size=len(wine))
    weighted = ArchetypalAnalysis(4).fit(wine, sample_weight=counts)
    repeated = ArchetypalAnalysis(4).fit(wine.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.components_, repeated.components_, atol=1e-8)
    assert weighted.explained_variance_ratio_ == pytest.approx(repeated.explained_variance_ratio_)


def test_weightless_rows_of_large_data_are_no_ingredients(mixtures, miss):
    X, Z = mixtures(10_000, 6, 3)
    X[::2] *= 5
    model = ArchetypalAnalysis(3).fit(X, sample_weight=np.arange(len(X)) % 2)
    assert (model.recipes_.indices % 2).all()
    assert miss(model.components_, Z) < 0.05


@pytest.mark.parametrize("n", [300, 6000])
@pytest.mark.parametrize("options", [{}, {"delta": 0.2}, {"robust": True}, {"archetypoids": True}])
def test_sparse_equals_dense(mixtures, n, options):
    X = np.maximum(mixtures(n, 30, 4, noise=0.1)[0] - 0.3, 0)
    fits = [ArchetypalAnalysis(4, **options).fit(form) for form in (X, sparse.csc_matrix(X))]
    np.testing.assert_allclose(fits[0].components_, fits[1].components_, atol=1e-7)


def test_sparse_input_is_never_dense():
    X = sparse.random_array((6000, 20_000), density=3e-4, rng=0, format="csr")
    tracemalloc.start()
    model = ArchetypalAnalysis(3, max_iter=5).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 20
    np.testing.assert_allclose((model.recipes_ @ X).toarray(), model.components_, atol=1e-12)


@pytest.mark.parametrize(
    ("n", "d", "size"), [(400, 2, 8), (400, 10, 8), (9000, 10, 8), (400, 10, 1e6)]
)
def test_the_robust_loss_ignores_outliers(mixtures, miss, n, d, size):
    X, Z = mixtures(n, d, 3, seed=3)
    odd = np.arange(0, n, 25)
    directions = np.random.default_rng(1).standard_normal((len(odd), d))
    X[odd] = size * np.sqrt(d) * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    robust = ArchetypalAnalysis(3, robust=True).fit(X)
    assert miss(robust.components_, Z) < 0.06
    assert miss(ArchetypalAnalysis(3).fit(X).components_, Z) > 0.5
    np.testing.assert_array_equal(robust.outliers_, odd)


@pytest.mark.parametrize("concentration", [0.02, 0.3, 1])
def test_the_robust_loss_costs_little_on_clean_data(mixtures, concentration):
    X, _ = mixtures(600, 12, 6, concentration=concentration)
    robust, plain = (ArchetypalAnalysis(6, robust=flag).fit(X) for flag in (True, False))
    assert robust.explained_variance_ratio_ > plain.explained_variance_ratio_ - 1e-3
    assert len(robust.outliers_) <= 1


@pytest.mark.parametrize("n", [1000, 12_000])
def test_relaxed_archetypes_reach_corners_that_no_sample_does(miss, n):
    rng = np.random.default_rng(0)
    Z, W = 10 + np.eye(3, 5), rng.dirichlet(np.ones(3), n)
    X = W[W.max(axis=1) < 0.8] @ Z
    model = ArchetypalAnalysis(3, delta=0.45).fit(X)
    assert miss(model.components_, Z) < 0.05
    assert miss(ArchetypalAnalysis(3).fit(X).components_, Z) > 0.2
    stretched = model.mean_ + 1.45 * (model.recipes_ @ X - model.mean_)
    np.testing.assert_allclose(model.components_, stretched)


@pytest.mark.parametrize(("n", "rank"), [(200, 500), (8000, 40)])
def test_a_kernel_finds_a_group_inside_the_hull(miss, n, rank):
    centres = np.array([[0, 0], [0, 2], [1.7, -1], [-1.7, -1]])
    X = centres[np.arange(n) % 4] + 0.1 * np.random.default_rng(0).standard_normal((n, 2))
    model = ArchetypalAnalysis(4, kernel="rbf", kernel_rank=rank).fit(X)
    assert miss(model.components_, centres) < 0.25
    assert miss(ArchetypalAnalysis(4).fit(X).components_, centres) > 0.8
    assert sorted(model.transform(centres).argmax(axis=1)) == [0, 1, 2, 3]


def test_kernels_agree_with_their_equivalents(wine):
    def explained(X, **options):
        return ArchetypalAnalysis(3, **options).fit(X).explained_variance_ratio_

    assert explained(wine, kernel="linear") == pytest.approx(explained(wine), rel=1e-5)
    given = explained(rbf_kernel(wine, gamma=1 / 13), kernel="precomputed")
    assert explained(1e-3 * wine + 1e3, kernel="rbf") == pytest.approx(given, rel=1e-5)
    assert explained(sparse.csr_array(wine), kernel="rbf") == pytest.approx(given, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_archetypoids_match_the_exhaustive_search(seed):
    X = np.random.default_rng(seed).standard_normal((16, 4))
    model = ArchetypalAnalysis(3, archetypoids=True).fit(X)
    np.testing.assert_array_equal(model.components_, X[model.recipes_.indices])
    subsets = (X[list(rows)] for rows in itertools.combinations(range(16), 3))
    best = min(((X - simplex_lstsq(X, Z) @ Z) ** 2).sum() for Z in subsets)
    assert ((X - model.weights_ @ model.components_) ** 2).sum() == pytest.approx(best)


@pytest.mark.parametrize("n", [300, 9000])
def test_archetypoids_are_the_planted_rows_where_archetypes_are_blends(mixtures, n):
    X, Z = mixtures(n, 60, 4, noise=0.3, concentration=0.1)
    X[:4] = Z
    assert sorted(ArchetypalAnalysis(4, archetypoids=True).fit(X).recipes_.indices) == [0, 1, 2, 3]
    assert ArchetypalAnalysis(4).fit(X).recipes_.max() < 0.9


@pytest.mark.parametrize(
    ("options", "form", "names"),
    [
        ({"archetypoids": True, "delta": 0.1}, "dense", "archetypoids.*delta"),
        ({"solver": "greedy", "robust": True}, "dense", "greedy.*robust"),
        ({"solver": "greedy"}, "gaps", "greedy.*missing values"),
        ({"solver": "greedy"}, "sparse", "greedy.*sparse"),
        ({"kernel": "rbf"}, "gaps", "kernel.*missing values"),
    ],
)
def test_unsupported_combinations_are_refused_by_name(wine, options, form, names):
    forms = {
        "dense": wine,
        "gaps": np.where(wine > 2, np.nan, wine),
        "sparse": sparse.csr_array(wine),
    }
    with pytest.raises(ValueError, match=names):
        ArchetypalAnalysis(3, **options).fit(forms[form])
