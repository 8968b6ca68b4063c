"""Least squares over a capped simplex for a block of samples, from inner products alone.

Block pivoting for a few components, and bordering for more, take ``WIDTH`` samples at a time.
The active-set method finishes each sample that they have not proved optimal.
"""

import numpy as np

from hullfit.kernels import active_set, basis, bordering, pivoting
from hullfit.kernels.compiler import contiguous, helper, kernel
from hullfit.kernels.lanes import WIDTH, lane, padded, scratch, spread

_ROUNDING = 5e-14
_RIDGE = 1e-14
_MOST_FOR_PIVOTING = 16  # its work grows as k³, however few weights are above 0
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
    warm = start is not None
    weights = np.array(start, float, order="C") if warm else np.empty((n, k))
    # The methods in lanes know no caps, so they would only spoil a guess that does.
    together = shared and n >= WIDTH and (caps is None or not warm)
    room = scratch(basis.BASIS + 2 * k + 1, padded(k))
    room[-1, :k] = np.inf if caps is None else np.where(caps < 1, caps, np.inf)
    arrays = contiguous(gram.reshape(-1, k, k)), contiguous(products), room[-1], weights, warm
    settled, lanes = np.zeros(n, bool), _NO_LANES
    if not together:
        weights[:] = weights if warm else 0
    elif k <= _MOST_FOR_PIVOTING:
        lanes = scratch(2, (pivoting.VECTORS + k) * k, WIDTH)
    else:
        _border(*arrays, room[:k], settled, *bordering.room(k))
    _solve(*arrays, room[:k], settled, np.empty(k, np.intp), room[k:-1], lanes)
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
def _border(
    grams: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    warm: bool,
    M: np.ndarray,
    settled: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> None:
    scale = _regularise(grams[0], M)
    bordering.solve(M, products, caps, scale, _ROUNDING, weights, warm, settled, rows, work)


@kernel
def _solve(
    grams: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    warm: bool,
    M: np.ndarray,
    settled: np.ndarray,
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
        if lane(unsettled, i % WIDTH) != 0.0 and not settled[i]:
            reach = scale
            for j in range(k):
                reach = max(reach, abs(products[i, j]))
            active_set.minimise(M, products[i], caps, _ROUNDING * reach, weights[i], free, work)
