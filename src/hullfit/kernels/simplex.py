"""Least squares over a capped simplex for a block of samples, from inner products alone.

Block pivoting, where few weights are 0, and bordering, where many are, take ``WIDTH`` samples at a
time. The active-set method finishes each sample that they have not proved optimal.
"""

import numpy as np

from hullfit.kernels import active_set, basis, bordering, pivoting
from hullfit.kernels.compiler import contiguous, helper, kernel
from hullfit.kernels.lanes import WIDTH, item, lane, padded, scratch

_ROUNDING = 5e-14
_RIDGE = 1e-14
_MOST_FOR_PIVOTING = 32  # components: its work grows as k³, however few weights are above 0
_FEW_ZEROS = 10  # weights of a row: with more, bordering is quicker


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
    (n, k), warm = products.shape, start is not None
    grams, settled = contiguous(gram.reshape(-1, k, k)), np.zeros(n, bool)
    weights = np.array(start, float, order="C") if warm else np.zeros((n, k))
    bounds = active_set.bounds(caps, k)
    problem = grams, contiguous(products), bounds, weights, settled, scratch(k, padded(k))
    # The methods in lanes know no caps, so they would only spoil a guess that does.
    if len(grams) == 1 and n >= WIDTH and (caps is None or not warm):
        support = _support(gram, products, weights if warm else None)
        if k <= min(support + _FEW_ZEROS, _MOST_FOR_PIVOTING):
            _pivot(*problem, warm, scratch(2, (pivoting.VECTORS + k) * k, WIDTH))
        elif support < bordering.SLOTS:
            _border(*problem, warm, *bordering.room(k))
    if not settled.all():
        _solve(*problem, np.empty(k, np.intp), scratch(basis.BASIS + k, padded(k)))
    return weights


def _support(gram: np.ndarray, products: np.ndarray, guess: np.ndarray | None) -> float:
    """How many of a row's weights are above 0, by the guess or by a trial where that matters."""
    n, k = products.shape
    some = slice(0, n // WIDTH * WIDTH, n // WIDTH)
    if guess is not None:
        return max(int(np.count_nonzero(guess[some] > 0)) / WIDTH, 1)
    if _FEW_ZEROS + 1 < k <= _MOST_FOR_PIVOTING:  # from a guess of zeros, the trial is by bordering
        trial = solve_gram(gram, products[some], start=np.zeros((WIDTH, k)))
        return int(np.count_nonzero(trial)) / WIDTH
    return 1


def objectives(gram: np.ndarray, products: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's wᵀGw − 2 bᵀw. The work grows with the number of weights above 0."""
    values, support = np.empty(len(weights)), np.empty(len(gram), np.uintp)
    _objectives(contiguous(gram), contiguous(products), contiguous(weights), values, support)
    return values


@kernel
def _objectives(
    gram: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    support: np.ndarray,
) -> None:
    for row in range(len(weights)):
        size, value = 0, 0.0
        for j in range(len(gram)):
            support[size] = j
            size += item(weights, row, j) != 0.0
        for a in range(size):
            j = support[a]
            half = 0.5 * gram[j, j] * weights[row, j] - products[row, j]
            for b in range(a):
                half += gram[j, support[b]] * weights[row, support[b]]
            value += half * weights[row, j]
        values[row] = 2.0 * value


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
def _pivot(
    grams: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    settled: np.ndarray,
    M: np.ndarray,
    warm: bool,
    lanes: np.ndarray,
) -> None:
    tolerance = _ROUNDING * _regularise(grams[0], M)
    for first in range(0, len(products), WIDTH):
        unsettled = pivoting.solve(M, products, caps, tolerance, weights, first, warm, lanes)
        for own in range(min(WIDTH, len(products) - first)):
            settled[first + own] = lane(unsettled, own) == 0.0


@kernel
def _border(
    grams: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    settled: np.ndarray,
    M: np.ndarray,
    warm: bool,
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
    settled: np.ndarray,
    M: np.ndarray,
    free: np.ndarray,
    work: np.ndarray,
) -> None:
    (n, k), scale = products.shape, 0.0
    for i in range(n):
        if i < len(grams):
            scale = _regularise(grams[i], M)
        if not settled[i]:
            reach = scale
            for j in range(k):
                reach = max(reach, abs(products[i, j]))
            active_set.minimise(M, products[i], caps, _ROUNDING * reach, weights[i], free, work)
