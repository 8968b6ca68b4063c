"""Columns in different units, brought to a common one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hullfit.blocks import Block, Rows, as_rows, dense, scale
from hullfit.geometry.moments import Moments
from hullfit.geometry.products import coordinates

_RARE = 0.05  # the share of non-zero cells below which a column gains no more from being rare


@dataclass(frozen=True)
class Scaled:
    """A table as it is fitted: ``values`` is (X − offset) / divisor."""

    values: Any
    offset: np.ndarray
    divisor: np.ndarray
    mean: np.ndarray  # of each column of X, over its observed cells
    spread: np.ndarray  # their standard deviation
    counts: np.ndarray  # their number

    @property
    def missing(self) -> int:
        """The number of cells with no value."""
        return int((self.values.shape[0] - self.counts).sum())

    @property
    def total_squares(self) -> float:
        """The sum of the scaled cells' squared distances from their columns' means."""
        return float(self.counts @ (self.spread / self.divisor) ** 2)

    @property
    def moments(self) -> Moments:
        """Those of ``values``, with only the diagonal of the scatter."""
        n, mean = self.values.shape[0], (self.mean - self.offset) / self.divisor
        return Moments(n, mean, n * (self.spread / self.divisor) ** 2)

    def restore(self, values: np.ndarray) -> np.ndarray:
        """Rows in the units of X."""
        return values * self.divisor + self.offset

    def purest_rows(self, points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
        """For each of some scaled points, the rows with the most weight on it, the nearest first.

        A gap counts for what its column's cells do on average, so rows gain nothing by having them.
        """
        mean, variance = self.moments.mean, self.moments.variances
        count, chosen = min(count, len(weights)), []
        for point, own in zip(
            points - mean, np.nan_to_num(weights.T, nan=-1).round(2), strict=True
        ):
            rows = np.flatnonzero(own >= np.partition(own, -count)[-count])
            products, squares = coordinates(self.values[rows], mean, point[None])
            if (gappy := np.isnan(squares)).any():
                Y = dense(self.values[rows[gappy]]) - mean
                products[gappy, 0] = np.nan_to_num(Y) @ point
                squares[gappy] = np.where(np.isnan(Y), variance, Y**2).sum(axis=1)
            chosen.append(rows[np.lexsort((squares - 2 * products[:, 0], -own[rows]))[:count]])
        return np.array(chosen)


def _column_sums(block: Block, centre: np.ndarray) -> np.ndarray:
    """Each column's observed cells, non-zero cells, and sums of (x − centre) and of its square."""
    n, d = block.shape
    if sparse.issparse(block):
        gap = np.isnan(block.data)
        columns, x = block.indices[~gap], block.data[~gap]
        seen, y = n - np.bincount(block.indices[gap], minlength=d), x - centre[columns]
        stored, nonzero, first, second = (
            np.bincount(columns, w, d) for w in (None, x != 0, y, y**2)
        )
        zeros = seen - stored
        return np.array([seen, nonzero, first - zeros * centre, second + zeros * centre**2])
    Y, gaps = block - centre, np.zeros(d)
    if np.isnan(first := Y.sum(axis=0)).any():
        gaps, Y = np.isnan(Y).sum(axis=0), np.nan_to_num(Y)
        first = Y.sum(axis=0)
    nonzero = np.count_nonzero(block, axis=0) - gaps
    return np.array([n - gaps, nonzero, first, np.einsum("ij,ij->j", Y, Y)])


def _column_moments(rows: Rows) -> tuple[np.ndarray, ...]:
    """Each column's observed cells, non-zero cells, mean and standard deviation."""
    d = rows.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        counts, _, first, _ = rows.sum(lambda block, _: _column_sums(block, np.zeros(d)))
        seen = np.maximum(counts, 1)
        rough = first / seen
        _, nonzero, first, second = rows.sum(lambda block, _: _column_sums(block, rough))
    if not np.isfinite(second).all() or ((rough != 0) & (rough**2 + second < 1e-300)).any():
        raise ValueError(
            "The table has a column that is infinite, or too large or too small to square"
        )
    mean = rough + first / seen
    spread = np.sqrt(np.maximum(second / seen - (first / seen) ** 2, 0))
    spread[spread <= 1e-14 * np.abs(mean)] = 0  # a constant column, but for rounding
    return counts, nonzero, mean, spread


def scale_columns(X: Any, *, standardise: bool = True, groups: Iterable[list[int]] = ()) -> Scaled:
    """Centre the columns of X, unless it is sparse, and divide each by its standard deviation.

    That would turn the few entries of a column of zeros, such as a rare gene's, into outliers. So
    such a column is divided by what its deviation would be if 5% of its cells were like those.
    The columns in each of the ``groups``, such as one question's categories, count as one.
    """
    rows, d = as_rows(X), X.shape[1]
    counts, nonzero, mean, spread = _column_moments(rows)
    rarity = np.sqrt(np.maximum(_RARE * counts / np.maximum(nonzero, 1), 1))
    divisor = np.where(spread > 0, spread * rarity, np.abs(mean) + 1) if standardise else np.ones(d)
    for group in (group for group in groups if standardise and len(group) > 1):
        divisor[group] = np.linalg.norm(spread[group]) or 1
    offset = np.zeros(d) if sparse.issparse(X) else mean
    return Scaled(rescaled(X, offset, divisor), offset, divisor, mean, spread, counts)


def rescaled(X: Any, offset: np.ndarray, divisor: np.ndarray) -> Any:
    """(X − offset) / divisor. For sparse X, the offset must be 0."""
    if sparse.issparse(X):
        return scale(sparse.csr_array(X), 1 / divisor)
    scaled = as_rows(X).apply(
        lambda block, _: ((block - offset) / divisor).astype(block.dtype, copy=False), len(offset)
    )
    return scaled.collect()
