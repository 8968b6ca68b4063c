"""Least squares over a simplex: minimise ‖x − w A‖ with 0 ≤ w ≤ caps and Σw = 1."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hullfit.blocks import Block, as_rows, dense
from hullfit.geometry.products import coordinates
from hullfit.kernels.orthogonal import refine
from hullfit.kernels.simplex import objectives, solve_gram

Projection = Callable[[Block], tuple[np.ndarray, np.ndarray]]  # to weights and squared residuals

MAX_COMPONENTS = 5000
_FINE = 1e-7  # of the largest squared length. Above it, inner products give weights to about 1e-7


class Hull:
    """The mixtures of some components, ready to have blocks of samples projected on them.

    NaN means not observed, in the components (the column is skipped) and in the samples.
    """

    def __init__(self, components: np.ndarray, caps: np.ndarray | None = None) -> None:
        self.caps = caps
        self.columns = np.flatnonzero(~np.isnan(components).any(axis=0))
        observed = components.take(self.columns, axis=1)
        self.centre = observed.mean(axis=0)
        self.offsets = observed - self.centre
        self.gram = self.offsets @ self.offsets.T

    def weights(self, block: Block, start: np.ndarray | None = None) -> np.ndarray:
        """Each row's weights, from an optional guess at them."""
        return self._solve(block, start, measure=False)[0]

    def project(
        self, block: Block, start: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weights, and its squared distance from the hull on its observed entries."""
        return self._solve(block, start, measure=True)

    def _solve(
        self, block: Block, start: np.ndarray | None, measure: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        products, squares = coordinates(block, self.centre, self.offsets, self.columns)
        gappy = np.flatnonzero(~np.isfinite(squares))
        products[gappy] = 0
        weights = solve_gram(self.gram, products, caps=self.caps, start=start)
        if measure:
            squares += objectives(self.gram, products, weights)
        for rows in _batches(gappy, self.gram.size + len(self.centre)):
            guess = None if start is None else start[rows]
            weights[rows], squares[rows] = self._with_gaps(dense(block[rows]), guess)
        return weights, np.maximum(squares, 0)

    def _with_gaps(self, X: np.ndarray, start: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Solve rows that hold NaN, each on the Gram matrix of its observed entries."""
        Y = X.take(self.columns, axis=1) - self.centre
        if (np.abs(Y) > 1e150).any():
            raise ValueError("X holds infinite values, or values too large to square")
        seen = ~np.isnan(Y)
        weights, squares = np.full((len(X), len(self.gram)), np.nan), np.full(len(X), np.nan)
        if len(rows := np.flatnonzero(seen.any(axis=1))):
            seen, Y = seen[rows], np.nan_to_num(Y[rows])
            masks = (seen[:1] if (seen == seen[0]).all() else seen).astype(float)
            grams = np.stack([masks @ (self.offsets * a).T for a in self.offsets], axis=1)
            guess = None if start is None else start[rows]
            weights[rows] = solve_gram(grams, Y @ self.offsets.T, caps=self.caps, start=guess)
            squares[rows] = ((Y - weights[rows] @ self.offsets) ** 2).sum(axis=1, where=seen)
        return weights, squares


class ExactHull(Hull):
    """A hull whose weights stay exact where its widths differ by many orders of magnitude.

    If it is thin in some direction, a sample that lies at a fine distance from it, or leans on a
    component at a fine distance from another, is solved again without inner products.
    """

    def __init__(self, components: np.ndarray, caps: np.ndarray | None = None) -> None:
        super().__init__(components, caps)
        self.observed = components.take(self.columns, axis=1)
        (k, d), squares = self.offsets.shape, self.gram.diagonal()
        self.fine = _FINE * squares.max()
        widths = np.linalg.eigvalsh(self.offsets.T @ self.offsets if k > d else self.gram)
        self.thin = (widths[int(k <= d) :] < self.fine).any()  # k points span k − 1 directions
        neighbours = squares[:, None] + squares - 2 * self.gram < self.fine
        self.crowded = np.flatnonzero(neighbours.sum(axis=1) > 1)

    def weights(self, block: Block, start: np.ndarray | None = None) -> np.ndarray:
        if not self.thin:
            return super().weights(block, start)
        weights, squares = self.project(block, start)
        doubtful = np.flatnonzero(
            (squares < self.fine) | (weights[:, self.crowded] > 0).any(axis=1)
        )
        for rows in _batches(doubtful, block.shape[1]):
            X = dense(block[rows]).take(self.columns, axis=1)
            weights[rows] = refine(self.observed, X, self.caps, weights[rows])
        return weights


def _batches(rows: np.ndarray, width: int) -> list[np.ndarray]:
    """Runs of rows that take a few million numbers, at ``width`` for each."""
    step = max(2**22 // width, 1)
    return [rows[first : first + step] for first in range(0, len(rows), step)]


def clearances(corners: np.ndarray, *, conic: bool = False) -> np.ndarray:
    """Each corner's distance from the hull of the others, or their cone. Infinite for one alone."""
    if (k := len(corners)) < 2:
        return np.full(k, np.inf)
    if conic:  # a tall simplex with its tip at zero
        lengths = np.linalg.norm(corners, axis=1, keepdims=True)
        points = corners / np.maximum(lengths, 1e-300)
        vertices = np.vstack([30 * points, 0 * points[0]])
    else:
        points = vertices = corners - corners.mean(axis=0)
    gram = vertices @ vertices.T
    # A price above any gain keeps each corner out of its own mixture.
    weights = solve_gram(gram, points @ vertices.T - 5 * gram.max() * np.eye(k, len(vertices)))
    return np.linalg.norm(points - weights @ vertices, axis=1) * (lengths[:, 0] if conic else 1)


def simplex_lstsq(X: Any, components: Any, *, caps: Any = None, warm_start: Any = None) -> Any:
    """Write each sample as the mixture of the components that lies nearest to it.

    This is fully constrained least squares (FCLS): for each row x of X, minimise
    ‖x − w components‖ over w ≥ 0 with Σw = 1. The solution is exact, also for duplicate or
    collinear components, more components than features, and columns of very different sizes.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        The samples. NaN means not observed: a row is fitted on its other entries.
    components : array of shape (k, d)
        At most 5,000 of them. A column that holds NaN is skipped.
    caps : float or array of shape (k,), optional
        Upper bounds on the weights. They must add up to at least 1.
    warm_start : array of shape (n, k), optional
        A guess at the weights, such as those for slightly different components.

    Returns
    -------
    weights : float64 array of shape (n, k)
        Rows in the simplex, or NaN for a row with nothing observed. Lazy if X is a Dask array.

    Examples
    --------
    >>> simplex_lstsq([[0.25, 0], [2, 1]], [[0, 0], [1, 0]]).round(2).tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    rows, sources = as_rows(X), as_rows(components, "components")
    (n, d), k = rows.shape, sources.shape[0]
    if sources.shape[1] != d:
        raise ValueError(
            f"X has {d} columns but components has {sources.shape[1]}; both hold one item a row"
        )
    names = [list(table.columns) for table in (X, components) if hasattr(table, "columns")]
    if len(names) == 2 and names[0] != names[1] and set(names[0]) & set(names[1]):
        raise ValueError("X and components must have the same columns, in the same order")
    if k > MAX_COMPONENTS:
        raise ValueError(f"{k:,} components is above the limit of {MAX_COMPONENTS:,}")
    components = sources.take(np.arange(k))
    if (np.abs(components) > 1e150).any():
        raise ValueError("components holds infinite values, or values too large to square")
    if np.isnan(components).any(axis=0).all():
        raise ValueError("Every column of components holds NaN, so there is nothing to fit")
    start = None if warm_start is None else np.asarray(warm_start)
    if start is not None and start.shape != (n, k):
        raise ValueError(f"warm_start has shape {start.shape}, but the weights have {(n, k)}")
    hull = ExactHull(components, _checked_caps(caps, k))

    def solve(block: Block, index: np.ndarray) -> np.ndarray:
        return hull.weights(block, None if start is None else start[index])

    return rows.apply(solve, k).collect("Fitting weights")


def _checked_caps(caps: Any, k: int) -> np.ndarray | None:
    if caps is None:
        return None
    if np.shape(caps) not in ((), (k,)):
        raise ValueError(f"caps has shape {np.shape(caps)}, but there are {k} components")
    caps = np.full(k, caps, float)
    if not (caps >= 0).all() or caps.sum() < 1 - 1e-12:
        raise ValueError("caps must be non-negative and add up to at least 1")
    return caps
