"""The count, mean and scatter of the rows, in one pass."""

import functools
import operator
from dataclasses import dataclass

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.products import partly_centred

_CHUNK = 2**18  # entries centred at a time, so that they are multiplied while still in cache


@dataclass(frozen=True)
class Moments:
    """What some rows add up to. ``a + b`` is the moments of both sets together.

    Attributes
    ----------
    count : float
        The number of rows, or their total weight.
    mean : array of shape (d,)
    scatter : array of shape (d, d), or (d,) for its diagonal alone
        The sum of (x − mean)ᵀ (x − mean).
    rounding : float
        The machine epsilon of the products.
    """

    count: float
    mean: np.ndarray
    scatter: np.ndarray
    rounding: float = float(np.finfo(float).eps)

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count, step = self.count + other.count, other.mean - self.mean
        share = other.count / count
        between = _square(step, self.count * share, self.scatter.ndim == 1)
        scatter = self.scatter + other.scatter + between
        return Moments(count, self.mean + share * step, scatter, max(self.rounding, other.rounding))

    @property
    def covariance(self) -> np.ndarray:
        """The scatter for each row."""
        return self.scatter / self.count

    @property
    def variances(self) -> np.ndarray:
        """Of each column."""
        return (self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()) / self.count

    @property
    def varying(self) -> np.ndarray:
        """The mask of columns that are not constant."""
        return self.variances > max(100 * self.rounding**3, 1e-28) * self.mean**2

    def about_origin(self) -> "Moments":
        """The same with the scatter taken about 0, which then stands for the mean."""
        scatter = self.scatter + _square(self.mean, self.count, self.scatter.ndim == 1)
        return Moments(self.count, 0 * self.mean, scatter, self.rounding)

    def scaled(self, factors: np.ndarray) -> "Moments":
        """The moments once each column is multiplied by a factor."""
        scatter = self.scatter * _square(factors, 1, self.scatter.ndim == 1)
        return Moments(self.count, self.mean * factors, scatter, self.rounding)


def moments(rows: Rows, *, diagonal: bool = False, label: str = "Measuring the data") -> Moments:
    """The moments of the rows that hold no NaN. With ``diagonal`` nothing is d × d."""
    return rows.sum(lambda block, _: block_moments(block, diagonal=diagonal), label)


def block_moments(
    block: Block, weights: np.ndarray | None = None, *, diagonal: bool = False
) -> Moments:
    """The moments of a block's rows that hold no NaN, each with an optional weight."""
    n, d = block.shape
    step = max(_CHUNK // d, 1 if diagonal else 4 * d) if isinstance(block, np.ndarray) else n + 1
    weights = np.ones(n) if weights is None else weights
    cuts = [slice(first, first + step) for first in range(0, max(n, 1), step)]
    parts = (_chunk_moments(block[cut], weights[cut], diagonal) for cut in cuts)
    return functools.reduce(operator.add, parts)


def complete_rows(block: Block) -> np.ndarray:
    """The mask of rows that hold no NaN. Infinite values are refused."""
    with np.errstate(invalid="ignore", over="ignore"):
        finite = np.isfinite(block @ np.ones(block.shape[1], block.dtype))
    if not finite.all():
        rest = block[~finite]
        if np.isinf(rest if isinstance(rest, np.ndarray) else rest.data).any():
            raise ValueError("X holds infinite values")
    return finite


def _chunk_moments(X: Block, weights: np.ndarray, diagonal: bool) -> Moments:
    d, count = X.shape[1], float(weights.sum())
    if not count:
        return Moments(0.0, np.zeros(d), np.zeros(d if diagonal else (d, d)))
    shares = (weights / count).astype(X.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        centre = shares @ X
        if not np.isfinite(centre).all() and not (complete := complete_rows(X)).all():
            return _chunk_moments(X[complete], weights[complete], diagonal)
        if isinstance(X, np.ndarray):
            Y = X - centre
            rest = (shares @ Y).astype(float)  # what rounding left of the mean
            if (weights != 1).any():
                Y *= np.sqrt(weights, dtype=Y.dtype)[:, None]
            scatter = np.einsum("ij,ij->j", Y, Y) if diagonal else Y.T @ Y
        else:
            Y, left = partly_centred(X, centre)
            Y, rest, centre = Y.multiply(np.sqrt(weights)[:, None]), shares @ Y, centre - left
            scatter = Y.multiply(Y).sum(axis=0) if diagonal else (Y.T @ Y).toarray()
    squares = scatter if diagonal else scatter.diagonal()
    if X.dtype == np.float32 and not 1e-20 < squares.max() < 1e36:
        return _chunk_moments(X.astype(float), weights, diagonal)
    if not float(squares.max()) < 1e300:
        raise ValueError("X holds infinite values, or values too large to square")
    scatter = scatter - _square(rest, count, diagonal)
    rounding = float(np.finfo(X.dtype).eps)
    if (flat := (scatter if diagonal else scatter.diagonal()) < 64 * rounding * squares).any():
        scatter *= _square(~flat, 1, diagonal)  # only rounding made these columns vary
    return Moments(count, centre + rest, scatter, rounding)


def _square(vector: np.ndarray, weight: float, diagonal: bool) -> np.ndarray:
    return weight * vector**2 if diagonal else np.outer(weight * vector, vector)
