"""Least squares over a capped simplex for a block of samples, from inner products alone.

Block pivoting takes ``WIDTH`` samples at a time where that pays, and the active-set method
finishes each one that it has not proved optimal.
"""

import numpy as np

from hullfit.kernels import active_set, basis, pivoting
from hullfit.kernels.compiler import kernel
from hullfit.kernels.lanes import WIDTH, gather, lane, load, padded, scatter, scratch, spread, store
from hullfit.kernels.pivoting import FREE, TARGET, WEIGHTS

_ROUNDING = 5e-14  # above the ridge, which therefore brings no variable in
_RIDGE = 1e-14
_MOST_FOR_PIVOTING = 28  # its work grows as k³, and from here the active-set method is quicker


def solve_gram(
    gram: np.ndarray,
    products: np.ndarray,
    *,
    caps: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """For each row b of ``products``, minimise ½ wᵀGw − bᵀw with 0 ≤ w ≤ caps and Σw = 1.

    ``gram`` is G, (k, k) or one for each row. ``start`` holds a guess at the weights. Centre the
    data first: the answer is exact to about 1e-12 of the largest entry of G and b.
    """
    n, k = products.shape
    grams = gram.reshape(-1, k, k)
    # A constant changes nothing while Σw = 1. With the ridge it makes any G positive definite.
    scales = np.einsum("nii->n", grams) / k**2
    M = scratch(len(grams), k, padded(k))
    M[:, :, :k] = grams + np.where(scales > 0, scales, 1)[:, None, None]
    np.einsum("nii->ni", M[:, :, :k])[...] *= 1 + _RIDGE
    weights = np.zeros((n, k)) if start is None else np.array(start, float, order="C")
    # Pivoting knows no caps, so it would only spoil a guess that does.
    together = (caps is None or start is None) and len(grams) == 1 and k <= _MOST_FOR_PIVOTING
    together &= n >= WIDTH
    _solve(
        M,
        np.require(products, float, ["C", "W"]),
        np.full(k, np.inf) if caps is None else np.where(caps < 1, caps, np.inf).astype(float),
        start is not None,
        weights,
        np.empty(k, np.intp),
        scratch(basis.BASIS + k, padded(k)),
        scratch(2, together * (pivoting.VECTORS + k) * k, WIDTH),
    )
    return weights


@kernel
def _solve(
    matrices: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    warm: bool,
    weights: np.ndarray,
    free: np.ndarray,
    work: np.ndarray,
    lanes: np.ndarray,
) -> None:
    n, k = products.shape
    M, mine, shared, together = matrices[0], lanes[0], lanes[1], lanes.shape[1] > 0
    tolerance = spread(_ROUNDING * M[0, 0])
    if together and not warm:  # every cold start has all variables free, and so the same factor
        for j in range(k):
            store(shared, FREE * k + j, spread(1.0))
        pivoting.factor(M, shared)
    for first in range(0, n, WIDTH):
        unsettled = spread(1.0)
        if together:
            for j in range(k):
                store(mine, TARGET * k + j, gather(products, first, j))
                store(mine, FREE * k + j, gather(weights, first, j) > 0.0 if warm else spread(1.0))
            unsettled = pivoting.pivot(M, tolerance, mine, shared, not warm)
            excess = spread(-1.0)
            for j in range(k):
                w = load(mine, WEIGHTS * k + j)
                scatter(weights, first, j, w + (w > 1.0) * (1.0 - w))  # nor -0.0 nor 1 + 2e-16
                unsettled += w > caps[j]
                excess += w
            unsettled += excess * excess > 1e-27
        for i in range(first, min(first + WIDTH, n)):
            if lane(unsettled, i - first) != 0.0:
                own, reach = matrices[min(i, len(matrices) - 1)], 0.0
                for j in range(k):
                    reach = max(reach, own[j, j], abs(products[i, j]))
                b = products[i]
                active_set.minimise(own, b, caps, _ROUNDING * reach, weights[i], free, work)
