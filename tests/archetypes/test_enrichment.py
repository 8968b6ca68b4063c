import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

from hullfit.archetypes.enrichment import enrichment


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_against_scipy(kind):
    rng = np.random.default_rng(0)
    W = rng.dirichlet(np.ones(3), 300)
    X = np.round(W @ rng.normal(0, 2, (3, 12)) + rng.normal(size=(300, 12)))
    X[::7, 0], X[:, 1] = np.nan, 5
    groups = np.where(W[:, 0] + rng.normal(0, 0.2, 300) > 0.5, "a", "b")
    names = [f"x{j}" for j in range(12)]
    found = enrichment(W, kind(X), names, {"group": pa.array(groups), "id": pa.array(map(str, W))})

    near = np.quantile(W, 0.9, axis=0) < W
    p = np.ones((3, 12))
    for (j, c), _ in np.ndenumerate(p):
        inside, outside = (x[~np.isnan(x)] for x in (X[near[:, j], c], X[~near[:, j], c]))
        if inside.mean() > outside.mean():
            p[j, c] = stats.mannwhitneyu(inside, outside, alternative="greater").pvalue
    q, own = stats.false_discovery_control(p.ravel()).reshape(p.shape), found.label == ""
    places = found.archetype[own], [names.index(name) for name in found.column[own]]
    assert own.sum() == (q < 0.05).sum() > 5
    assert_allclose(found.q[own], q[places], rtol=1e-8)
    j, c = places[0][0], places[1][0]
    gap = np.nanmean(X[near[:, j], c]) - np.nanmean(X[~near[:, j], c])
    assert found.effect[own][0] == pytest.approx(gap / np.nanstd(X[:, c]))

    assert (found.archetype[0], found.column[0], found.label[0]) == (0, "group", "a")
    counts = stats.contingency.crosstab(near[:, 0], groups == "a").count
    assert found.p[0] == pytest.approx(stats.fisher_exact(counts, alternative="greater").pvalue)
    assert found.effect[0] == pytest.approx(
        np.mean(groups[near[:, 0]] == "a") / np.mean(groups == "a")
    )


def test_nothing_is_found_in_columns_that_had_no_part_in_the_fit():
    rng = np.random.default_rng(1)
    W, X = rng.dirichlet(np.ones(4), 500), rng.poisson(2, (500, 300))
    labels = {"batch": pa.array(rng.choice(list("abc"), 500))}
    assert not len(enrichment(W, X, list(map(str, range(300))), labels).p)
