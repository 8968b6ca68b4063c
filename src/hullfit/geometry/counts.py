"""Counts, such as reads of genes or words in documents, whose rows differ in their totals."""

from typing import Any

import numpy as np
from scipy import sparse

from hullfit.blocks import as_rows, scale
from hullfit.geometry.sampling import evenly

NORMALISED = "The rows' totals vary, so each row was normalised to a total of {:,.6g}."
_FEWEST = 8  # columns
_SKEW = 4  # the largest count over the mean of those above 0, which marks and ratings do not reach
_UNEVEN = 1.3  # the total of a deep row over that of a shallow one, at the 9th and 1st deciles
_SHARED = 0.5  # the correlation between the totals of two halves of the columns


def are_counts(X: Any) -> bool:
    """Whether X holds whole numbers with no ceiling, whose rows each have a depth of their own."""
    n, d = X.shape
    if d < _FEWEST or n < 5:
        return False
    some = X[evenly(n, 500)]
    some = some.compute() if hasattr(some, "compute") else some
    some = sparse.csr_array(some if sparse.issparse(some) else np.nan_to_num(some), dtype=float)
    cells = some.data
    if not len(cells) or not np.isfinite(cells).all() or cells.min() < 0 or (cells % 1).any():
        return False
    sums, top = some.sum(axis=0), cells.max()
    capped = 4 * len(np.unique(some.indices[cells == top])) > d
    if capped or top < _SKEW * cells.mean() or 2 * sums.max() > sums.sum():
        return False
    ranks = np.argsort(np.argsort(sums))
    halves = np.log1p(some @ np.eye(2)[ranks % 2])
    shallow, deep = np.quantile(some.sum(axis=1), [0.1, 0.9])
    (first, shared), (_, second) = np.cov(halves.T)
    return bool(deep > _UNEVEN * shallow and shared > _SHARED * np.sqrt(first * second))


def row_totals(X: Any, shares: np.ndarray | None = None) -> np.ndarray:
    """The sum of each row's absolute values. A gap counts for its column's usual share of that."""
    rows = as_rows(X)

    def totals(block: Any, _: np.ndarray) -> list[np.ndarray]:
        sums = np.asarray(abs(block).sum(axis=1, dtype=float))
        if shares is not None and (gappy := np.isnan(sums)).any():
            seen = ~np.isnan(block[gappy]) @ shares / shares.sum()
            sums[gappy] = np.nansum(abs(block[gappy]), axis=1) / np.where(seen > 0, seen, np.inf)
        return [sums]

    sums = np.concatenate(rows.sum(totals))
    if shares is None and np.isnan(sums).any() and isinstance(X, np.ndarray):
        return row_totals(X, np.ma.masked_invalid(abs(X)).mean(axis=0).filled(0))
    return sums


def normalised(X: Any, total: float | None = None) -> tuple[Any, float, np.ndarray]:
    """X with every row at one total, by default the median; that total; and each row's own.

    A row of zeros has no shape. It becomes NaN, or stays empty if X is sparse.
    """
    totals = row_totals(X)
    if not (totals > 0).any():
        raise ValueError("Every row adds up to 0, so the rows cannot be normalised")
    total = total or float(np.median(totals[totals > 0]))
    factors = (total / np.where(totals > 0, totals, np.nan))[:, None]
    if sparse.issparse(X):
        return scale(sparse.csr_array(X), np.nan_to_num(factors)), total, totals
    return X * factors, total, totals
