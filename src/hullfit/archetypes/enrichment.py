"""What each archetype is: the columns and labels that are enriched near it (Hart et al., 2015).

The tenth of the rows with the most weight on an archetype is compared with the others, by the
Mann-Whitney test for a column and the hypergeometric test for a label. Benjamini and Hochberg's
correction runs over all the tests of a kind.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hullfit.geometry.sampling import evenly

LEVEL = 0.05  # the false discovery rate
_NEAR = 0.1  # of the rows
_CELLS, _FEWEST = 2**22, 5000  # a larger table is tested on so many cells, but on this many rows
_BATCH = 2**17  # cells that are ranked at once, within the cache
_KINDS = 200  # the most values of a label


class Enriched(NamedTuple):
    """Findings, by archetype and then by falling strength. Each field has an entry for each."""

    archetype: np.ndarray  # from 0
    column: np.ndarray
    label: np.ndarray  # the value of a column of labels, or ""
    near: np.ndarray  # the mean, or the label's share, in the rows near the archetype
    elsewhere: np.ndarray
    effect: np.ndarray  # the difference in standard deviations, or the label's fold enrichment
    p: np.ndarray
    q: np.ndarray  # p, corrected


def enrichment(
    weights: np.ndarray, X: Any, columns: Sequence[str], labels: Mapping[str, Any]
) -> Enriched:
    """The columns of X, and the labels in some Arrow arrays, that are high near each corner."""
    rows, k = np.flatnonzero(~np.isnan(weights[:, 0])), weights.shape[1]
    if k < 2 or len(rows) < 2:
        return Enriched(*[np.empty(0)] * len(Enriched._fields))
    width = X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1]
    some = rows[evenly(len(rows), max(int(_CELLS / (width + 1)), _FEWEST))]
    parts = [
        _columns(
            _near(weights[some]),
            X if len(some) == X.shape[0] else X[some],
            np.array(columns, object),
        )
    ]
    parts.append(_labels(_near(weights[rows]), {name: v.take(rows) for name, v in labels.items()}))
    found = Enriched(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((-found.effect, found.p, found.label == "", found.archetype))
    return Enriched(*(field[order] for field in found))


def _near(weights: np.ndarray) -> sparse.csr_array:
    """Marks, for each archetype, the rows with the most weight on it, and any that tie."""
    n, k = weights.shape
    count = min(max(round(n * min(_NEAR, 1 / k)), 3), n)
    least = np.partition(weights, -count, axis=0)[-count]
    return sparse.csr_array((weights >= np.maximum(least, 1e-9)).T, dtype=float)


def _significant(p: np.ndarray, names: tuple[np.ndarray, np.ndarray], *figures: Any) -> Enriched:
    order = np.argsort(p, axis=None)
    q, steps = np.empty(p.size), p.ravel()[order] * p.size / np.arange(1, p.size + 1)
    q[order] = np.minimum.accumulate(steps[::-1])[::-1]
    corrected = q.reshape(p.shape)
    j, c = np.nonzero(corrected < LEVEL)
    return Enriched(
        j, names[0][c], names[1][c], *(figure[j, c] for figure in (*figures, p, corrected))
    )


def _ranks(X: sparse.csc_array, n: np.ndarray) -> tuple[sparse.csc_array, np.ndarray]:
    """Each cell's midrank in its column less that of a zero, and each column's Σ t³ − t over ties.

    The columns have n cells each, of which those that are not stored are zeros.
    """
    d, stored = X.shape[1], np.diff(X.indptr)
    column = np.repeat(np.arange(d), stored)
    keys = column + X.data / (4 * np.sqrt(np.bincount(column, X.data**2, d)))[column]
    order = keys.argsort()
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    ties, owners = np.diff(firsts, append=len(keys)), column[firsts]
    zeros, negatives = n - stored, np.bincount(column[X.data < 0], minlength=d)
    middles = firsts + ties / 2 - (X.indptr[:-1] + negatives)[owners]
    ranks = np.empty(len(keys))
    ranks[order] = np.repeat(middles + np.sign(middles) * zeros[owners] / 2, ties)
    tied = np.bincount(owners, (ties * ties - 1.0) * ties, d) + zeros**3.0 - zeros
    return sparse.csc_array((ranks, X.indices, X.indptr), X.shape), tied


def _mann_whitney(near: sparse.csr_array, X: sparse.csc_array) -> np.ndarray:
    """For each archetype and column: p, the means near it and elsewhere, and the effect."""
    from scipy.special import ndtr

    marks, n = near.toarray(), np.full(X.shape[1], X.shape[0])
    m = marks.sum(axis=1, keepdims=True)
    if (unseen := np.isnan(X.data)).any():
        gaps = sparse.csc_array((unseen * 1.0, X.indices, X.indptr), X.shape)
        n, m, X.data[unseen] = n - gaps.sum(axis=0), m - marks @ gaps, 0
    X.eliminate_zeros()
    ranks, tied = _ranks(X, n)
    with np.errstate(all="ignore"):
        excess = marks @ ranks - m * ranks.sum(axis=0) / n
        z = (excess - 0.5) / np.sqrt(m * (n - m) / 12 * (n + 1 - tied / (n * (n - 1))))
        mean, inside = X.sum(axis=0) / n, marks @ X / m
        outside = (n * mean - m * inside) / (n - m)
        effect = (inside - outside) / np.sqrt(X.power(2).sum(axis=0) / n - mean**2)
    return np.array([np.where(np.isfinite(z) & (effect > 0), ndtr(-z), 1), inside, outside, effect])


def _columns(near: sparse.csr_array, X: Any, names: np.ndarray) -> Enriched:
    X = sparse.csc_array(X.compute() if hasattr(X, "compute") else X, dtype=float)
    step = max(_BATCH * len(names) // (X.nnz + 1), 1)
    parts = [_mann_whitney(near, X[:, j : j + step]) for j in range(0, len(names), step)]
    p, *figures = np.concatenate(parts, axis=2)
    return _significant(p, (names, np.full(len(names), "", object)), *figures)


def _labels(near: sparse.csr_array, labels: Mapping[str, Any]) -> Enriched:
    from pyarrow import chunked_array
    from scipy.stats import hypergeom

    (k, n), names = near.shape, []
    counts = [np.empty((4, k, 0))]
    for name, cells in labels.items():
        coded = chunked_array(cells).combine_chunks().dictionary_encode()
        if 1 < (kinds := len(coded.dictionary)) <= min(_KINDS, n / 3):
            rows = np.flatnonzero(coded.is_valid())
            marks = sparse.csr_array(
                (1.0 + 0 * rows, (rows, coded.indices.drop_null())), (n, kinds)
            )
            hits = (near @ marks).toarray()
            sizes = hits, hits.sum(axis=1, keepdims=True), marks.sum(axis=0), len(rows)
            counts.append(np.array(np.broadcast_arrays(*sizes)))
            names += [(name, value) for value in coded.dictionary.to_pylist()]
    hits, drawn, marked, known = np.concatenate(counts, axis=2)
    with np.errstate(all="ignore"):
        inside, outside = hits / drawn, (marked - hits) / (known - drawn)
    p = np.nan_to_num(hypergeom.sf(hits - 1, known, marked, drawn), nan=1)
    texts = np.array(names, object).reshape(-1, 2).T
    return _significant(p, (texts[0], texts[1]), inside, outside, inside * known / marked)
