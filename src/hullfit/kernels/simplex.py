"""Least squares over a capped simplex for a block of samples, from inner products alone.

Block pivoting takes ``WIDTH`` samples at a time where that pays, and the active-set method
finishes each one that it has not proved optimal. With many components, splitting gives
both of them a start.
"""

import numpy as np

from hullfit.kernels import active_set, basis, pivoting, splitting
from hullfit.kernels.compiler import contiguous, helper, kernel
from hullfit.kernels.lanes import WIDTH, lane, padded, scratch, spread

_ROUNDING = 5e-14
_RIDGE = 1e-14
_MOST_FOR_PIVOTING = 32  # its work grows as k³, and from here the active-set method is quicker
_GUESSED = range(24, 101)  # numbers of components for which a first guess pays
_NO_LANES = np.empty((2, 0, WIDTH))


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
    (n, k), shared = products.shape, gram.size == products.shape[1] ** 2
    if start is None and caps is None and shared and k in _GUESSED and n >= 256:
        weights = splitting.guess(gram.reshape(k, k), products)
    else:
        weights = None if start is None else np.array(start, float, order="C")
    warm = weights is not None
    weights = np.zeros((n, k)) if weights is None else weights
    # Pivoting knows no caps, so it would only spoil a guess that does.
    together = shared and n >= WIDTH and k <= _MOST_FOR_PIVOTING and (caps is None or not warm)
    room = scratch(basis.BASIS + 2 * k + 1, padded(k))
    room[-1, :k] = np.inf if caps is None else np.where(caps < 1, caps, np.inf)
    lanes = scratch(2, (pivoting.VECTORS + k) * k, WIDTH) if together else _NO_LANES
    arrays = contiguous(gram.reshape(-1, k, k)), contiguous(products), room[-1], weights
    _solve(*arrays, warm, room[:k], np.empty(k, np.intp), room[k:-1], lanes)
    return weights


@helper
def _regularise(gram: np.ndarray, M: np.ndarray) -> float:
    """Make any G a positive definite M, and return its scale.

    The constant changes nothing while Σw = 1, and the ridge is below the tolerance.
    """
    k, trace, largest = len(gram), 0.0, 0.0
    for i in range(k):
        trace, largest = trace + gram[i, i], max(largest, gram[i, i])
    constant = trace / (k * k) if trace > 0.0 else 1.0
    for i in range(k):
        for j in range(k):
            M[i, j] = gram[i, j] + constant
        M[i, i] *= 1.0 + _RIDGE
    return largest + constant


@kernel
def _solve(
    grams: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    warm: bool,
    M: np.ndarray,
    free: np.ndarray,
    work: np.ndarray,
    lanes: np.ndarray,
) -> None:
    (n, k), unsettled, scale = products.shape, spread(1.0), 0.0
    for i in range(n):
        if i < len(grams):
            scale = _regularise(grams[i], M)
        if lanes.shape[1] and i % WIDTH == 0:
            unsettled = pivoting.solve(
                M, products, caps, _ROUNDING * scale, weights, i, warm, lanes
            )
        if lane(unsettled, i % WIDTH) != 0.0:
            reach = scale
            for j in range(k):
                reach = max(reach, abs(products[i, j]))
            active_set.minimise(M, products[i], caps, _ROUNDING * reach, weights[i], free, work)
