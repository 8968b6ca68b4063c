"""A sum of Schur complements of one matrix, each on a few of its rows and columns."""

import numpy as np

from hullfit.kernels.compiler import contiguous, kernel
from hullfit.kernels.lanes import WIDTH, item, load, padded, scratch, store


def schur_sum(M: np.ndarray, eliminated: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Σ M_KK − M_KE M_EE⁻¹ M_EK over the rows of two masks, E and K. M is positive definite."""
    k, lower = len(M), np.zeros(M.shape)
    masks = map(np.ascontiguousarray, (eliminated, kept))
    _schur_sum(contiguous(M), *masks, lower, np.empty(k + 1, np.uintp), scratch(k + 1, padded(k)))
    return lower + np.triu(lower.T, 1)


@kernel
def _schur_sum(
    M: np.ndarray,
    eliminated: np.ndarray,
    kept: np.ndarray,
    lower: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
) -> None:
    """Cholesky's method, a row at a time. ``work`` holds the rows of E, then the one in hand."""
    stride = work.shape[1] // WIDTH
    for sample in range(len(kept)):
        size = 0
        for j in range(len(M)):
            order[size] = j
            size += item(eliminated, sample, j)
        pivots = size
        for j in range(len(M)):
            order[size] = j
            size += item(kept, sample, j)
        for a in range(size if size > pivots else 0):
            own, source = min(a, pivots), M[order[a]]
            begin, end = (a, size) if a < pivots else (pivots, a + 1)
            row = work[own]
            for b in range(np.uintp(begin), np.uintp(end)):
                row[b] = source[order[b]]
            for c in range(begin // WIDTH, (end - 1) // WIDTH + 1):
                sums = load(work, own * stride + c)
                for p in range(own):
                    sums -= item(work, p, a) * load(work, p * stride + c)
                store(work, own * stride + c, sums)
            if a < pivots:
                scale = 1.0 / np.sqrt(max(row[a], 1e-13 * source[order[a]]))
                for b in range(np.uintp(begin), np.uintp(end)):
                    row[b] *= scale
            else:
                target = lower[order[a]]
                for b in range(np.uintp(begin), np.uintp(end)):
                    target[order[b]] += row[b]
