"""The directions along which the rows vary most."""

from dataclasses import dataclass, replace

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.blocks.rows import KEPT
from hullfit.geometry.moments import Moments, complete_rows, moments
from hullfit.geometry.products import coordinates

MAX_SCATTER_WIDTH = 600  # above this, a few thin passes cost less than the d × d scatter
_SPARE = 10  # further directions, which speed the convergence of those that are wanted
_PASSES = 3


@dataclass(frozen=True)
class Subspace:
    """Principal axes through the mean.

    Attributes
    ----------
    centre : array of shape (d,)
    basis : array of shape (r, d)
        Orthonormal rows, by falling variance.
    variances : array of shape (r,)
        Along each of them.
    total : float
        The variance along all d directions together.
    count : float
        The number of rows behind it.
    """

    centre: np.ndarray
    basis: np.ndarray
    variances: np.ndarray
    total: float
    count: float

    def leading(self, rank: int) -> "Subspace":
        """The first ``rank`` axes."""
        return replace(self, basis=self.basis[:rank], variances=self.variances[:rank])

    def project(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coordinates, and its squared distance from the subspace."""
        inside, squares = coordinates(block, self.centre, self.basis)
        return inside, np.maximum(squares - np.einsum("ij,ij->i", inside, inside), 0)


def principal_axes(summary: Moments) -> Subspace:
    """All d axes of a scatter matrix."""
    variances, vectors = np.linalg.eigh(summary.covariance)
    basis, variances = signed(vectors.T[::-1]), np.maximum(variances[::-1], 0)
    return Subspace(summary.mean, basis, variances, float(variances.sum()), summary.count)


def summarise(rows: Rows) -> Moments:
    """The moments, with only the diagonal of the scatter if the rows are wide or few."""
    summary = moments(rows, diagonal=rows.shape[1] > min(MAX_SCATTER_WIDTH, 2 * rows.shape[0] + 64))
    if not summary.count:
        raise ValueError("Every row of X holds NaN")
    return summary


def principal_subspace(rows: Rows, rank: int, summary: Moments | None = None) -> Subspace:
    """At least ``rank`` leading axes of the rows that hold no NaN, if they have so many.

    Up to 600 columns, or as many rows, they are exact, from the scatter or the Gram matrix. Larger
    data take three passes of subspace iteration, in O(d × rank) memory. That is exact for axes that
    stand clear of the rest; the variances along others are a little low.
    """
    summary = summary or summarise(rows)
    if summary.scatter.ndim == 2:
        return principal_axes(summary)
    total = float(summary.variances.sum())
    if (n := rows.shape[0]) <= MAX_SCATTER_WIDTH and n * rows.shape[1] <= KEPT // 4:
        offsets = rows.take(np.arange(n))
        offsets = offsets[complete_rows(offsets)] - summary.mean
        n = len(offsets)
        variances, vectors = np.linalg.eigh(offsets @ offsets.T / n)
        basis = vectors.T[::-1][:rank] @ offsets
        basis /= np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), 1e-300)
        return Subspace(summary.mean, signed(basis), np.maximum(variances[::-1], 0), total, n)
    width = min(rank + _SPARE, *rows.shape)
    image = np.random.default_rng(0).standard_normal((rows.shape[1], width))
    for _ in range(_PASSES):
        trial = _orthonormal(image)
        image = _times_scatter(rows, summary.mean, trial) / summary.count
    # Nyström's estimate from the last image: half a pass better than the trial basis itself.
    values, vectors = np.linalg.eigh(trial.T @ image)
    kept = values > 1e-13 * max(values[-1], 0)
    root = image @ (vectors[:, kept] / np.sqrt(values[kept]))
    variances, vectors = np.linalg.eigh(root.T @ root)
    basis = signed((root @ (vectors / np.sqrt(variances))).T[::-1])
    return Subspace(summary.mean, basis, variances[::-1], total, summary.count).leading(rank)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    from scipy.linalg import qr

    return np.ascontiguousarray(qr(columns, mode="economic", check_finite=False)[0])


def _times_scatter(rows: Rows, mean: np.ndarray, columns: np.ndarray) -> np.ndarray:
    shift = mean @ columns

    def multiply(block: Block, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not (complete := complete_rows(block)).all():
            block = block[complete]
        if isinstance(block, np.ndarray):
            block = block - mean
            return block.T @ (block @ columns), 0 * shift
        inside = block @ columns - shift
        return block.T @ inside, inside.sum(axis=0)

    image, sums = rows.sum(multiply, "Finding the signal subspace")
    return image - np.outer(mean, sums)


def signed(basis: np.ndarray) -> np.ndarray:
    """Fix each axis's sign, so that rounding cannot flip it."""
    largest = basis[np.arange(len(basis)), np.abs(basis).argmax(axis=1)]
    return np.ascontiguousarray(basis * np.sign(largest)[:, None])
