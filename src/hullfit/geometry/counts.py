"""Rows that differ in their totals, as counts of reads, species or words do."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hullfit.blocks import as_rows, scale
from hullfit.geometry.sampling import evenly
from hullfit.geometry.subspace import principal_subspace, summarise

NORMALISED = "The rows' totals vary, so each row was normalised to a total of {:,.6g}."
_FEWEST = 5  # columns, and rows
_WHOLE = 0.7  # of the cells above 0: estimated counts have some fractions
_UNEVEN = 1.3  # the total of a deep row over that of a shallow one, at the 9th and 1st deciles
_SHARED = 0.6  # the power of the total with which a typical column grows
_AXES = 10


def _some(X: Any) -> sparse.csr_array:
    some = X[evenly(X.shape[0], 500)]
    some = some.compute() if hasattr(some, "compute") else some
    return sparse.csr_array(some if sparse.issparse(some) else np.nan_to_num(some), dtype=float)


def measured_columns(X: Any) -> np.ndarray:
    """Marks the few columns of a dense table that hold no counts, since nearly no cell is whole."""
    some = X[evenly(X.shape[0], 500)] if isinstance(X, np.ndarray) else np.zeros((1, X.shape[1]))
    marked = (np.mean(some % 1 > 0, axis=0) > _WHOLE) | (some < 0).any(axis=0)
    return marked & (marked.mean() < 1 - _WHOLE)


def are_counts(X: Any) -> bool:
    """Whether X holds whole numbers from about 0 to no ceiling, that grow with each row's depth."""
    if min(X.shape) < _FEWEST:
        return False
    cells, (n, d) = (some := _some(X)).data, some.shape
    if (
        not len(cells)
        or not 0 <= cells.min() <= cells.max() < np.inf
        or np.mean(cells % 1 == 0) < _WHOLE
    ):
        return False
    small = n * d - np.sum(cells > max(1, cells.sum() / (n * d) / 50))
    capped = len(np.unique(some.indices[cells == cells.max()])) > max(d / 4, 2)
    shallow, deep = np.quantile(totals := some.sum(axis=1), [0.1, 0.9])
    if capped or small < n * d / 200 or deep <= _UNEVEN * shallow:
        return False
    # Half of the columns sort the rows by depth, and the others must agree.
    judges = np.argsort(np.argsort(-some.sum(axis=0))) % 2 == 0
    order, third = np.argsort(some @ judges, kind="stable"), max(n // 3, 1)
    low, high = (some[rows].sum(axis=0)[~judges] for rows in (order[:third], order[-third:]))
    depths = np.sort(totals)
    growths = np.log((high + 0.5) / (low + 0.5))[low + high >= np.median(low + high)]
    return bool(
        np.median(growths) > _SHARED * np.log(depths[-third:].sum() / (depths[:third].sum() + 1))
    )


def have_amounts(X: np.ndarray) -> bool:
    """Whether rows that are mostly positive lie far off every plane across their leading axes."""
    some = _some(X).toarray()
    some = some[some.any(axis=1)]
    if len(some) < 2 * _FEWEST or some.sum() < 0.9 * np.abs(some).sum():
        return False
    rows = as_rows(some)
    axes = principal_subspace(rows, _AXES, summarise(rows).about_origin())
    points = some @ axes.basis[: min(_AXES, len(some) // 3)].T
    low, high = np.quantile(points @ np.linalg.lstsq(points, np.ones(len(some)))[0], [0.1, 0.9])
    return bool(high > _UNEVEN * low)


class Normalised(NamedTuple):
    """Rows at one total. A row of zeros has no shape: it becomes NaN, or stays empty if sparse."""

    values: Any
    total: float
    factors: np.ndarray  # of shape (n,), and NaN for such a row
    shares: np.ndarray  # each column's usual share of a total, and NaN if it takes no part


def normalise(X: Any, total: float | None = None, shares: np.ndarray | None = None) -> Normalised:
    """Bring the sum of each row's absolute values to a total, by default the median one.

    A gap counts for its column's share. Columns whose share is NaN are left as they are.
    """
    rows, d = as_rows(X), X.shape[1]
    shares = np.zeros(d) if shares is None else shares
    counted = ~np.isnan(shares)
    if not shares[counted].any() and isinstance(X, np.ndarray):
        means = (
            np.ma.masked_invalid(np.abs(X[evenly(len(X), 5000)])).mean(axis=0).filled(0) * counted
        )
        shares = np.where(counted, means / (means.sum() or 1), np.nan)
    usual = np.nan_to_num(shares)

    def add(block: Any, _: np.ndarray) -> list[np.ndarray]:
        sums = abs(block) @ counted.astype(float)
        if isinstance(block, np.ndarray) and (gappy := np.isnan(sums)).any():
            seen = ~np.isnan(block[gappy]) @ usual
            sums[gappy] = np.nan_to_num(abs(block[gappy])) @ counted / np.where(seen, seen, np.inf)
        return [sums]

    totals = np.concatenate(rows.sum(add))
    if not (totals > 0).any():
        raise ValueError("Every row adds up to 0, so the rows cannot be normalised")
    total = total or float(np.median(totals[totals > 0]))
    factors = total / np.where(totals > 0, totals, np.nan)
    if sparse.issparse(X) and counted.all():
        return Normalised(
            scale(sparse.csr_array(X), np.nan_to_num(factors)[:, None]), total, factors, shares
        )
    X = X.toarray() if sparse.issparse(X) else X
    values = X * factors[:, None]
    return Normalised(
        values if counted.all() else np.where(counted, values, X), total, factors, shares
    )
