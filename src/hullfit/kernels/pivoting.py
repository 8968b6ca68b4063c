"""Block principal pivoting on ``WIDTH`` samples at once: the fast way into ``active_set``.

For each lane, minimise ½ wᵀMw − bᵀw over the simplex. A round solves the problem with only
Σw = 1 on each lane's free variables, then frees or fixes every variable that breaks the
optimality conditions. That settles in a few rounds when M is well conditioned, but need not
settle at all, so it reports which lanes it has proved optimal.

All lanes run the same instructions: a fixed variable has 0 for its reciprocal pivot, which
removes it from the Cholesky factor and from both substitutions.
"""

from typing import Any

import numpy as np

from hullfit.kernels.compiler import helper
from hullfit.kernels.lanes import any_lane, gather, item, load, scatter, spread, sqrt, store

_ROUNDS = 12

# The scratch array holds these vectors, k rows each, and after them the k² rows of the factor.
_TARGET, _FREE, _WEIGHTS, _RECIPROCAL, _ONES, _FORWARD, _SLOPE, VECTORS = range(8)


@helper
def _factor(M: np.ndarray, work: np.ndarray, factors: np.ndarray) -> None:
    """Factor M = L Lᵀ on the free variables, and solve L e = 1."""
    k = len(M)
    for j in range(k):
        row = (VECTORS + j) * k
        pivot, e = spread(item(M, j, j)), spread(1.0)
        for m in range(j):
            entry = load(factors, row + m)
            pivot -= entry * entry
            e -= entry * load(factors, _ONES * k + m)
        reciprocal = load(work, _FREE * k + j) / sqrt(pivot)
        store(factors, _RECIPROCAL * k + j, reciprocal)
        store(factors, _ONES * k + j, e * reciprocal)
        for i0 in range(j + 1, k, 4):  # four sums at a time, or each would wait for the last
            i1, i2, i3 = min(i0 + 1, k - 1), min(i0 + 2, k - 1), min(i0 + 3, k - 1)
            s0, s1 = spread(item(M, j, i0)), spread(item(M, j, i1))
            s2, s3 = spread(item(M, j, i2)), spread(item(M, j, i3))
            for m in range(j):
                entry = load(factors, row + m)
                s0 -= entry * load(factors, (VECTORS + i0) * k + m)
                s1 -= entry * load(factors, (VECTORS + i1) * k + m)
                s2 -= entry * load(factors, (VECTORS + i2) * k + m)
                s3 -= entry * load(factors, (VECTORS + i3) * k + m)
            for i, sums in ((i0, s0), (i1, s1), (i2, s2), (i3, s3)):
                store(factors, (VECTORS + i) * k + j, sums * reciprocal)


@helper
def _substitute(k: int, work: np.ndarray, factors: np.ndarray) -> Any:
    """Solve M w = b − ν with Σw = 1 on the factored variables, and return ν."""
    excess, norm = spread(-1.0), spread(0.0)
    for j in range(k):
        y = load(work, _TARGET * k + j)
        for m in range(j):
            y -= load(factors, (VECTORS + j) * k + m) * load(work, _FORWARD * k + m)
        y *= load(factors, _RECIPROCAL * k + j)
        store(work, _FORWARD * k + j, y)
        e = load(factors, _ONES * k + j)
        excess += e * y
        norm += e * e
    level = excess / norm
    for j in range(k - 1, -1, -1):
        w = load(work, _FORWARD * k + j) - level * load(factors, _ONES * k + j)
        for i in range(k - 1, j, -1):
            w -= load(factors, (VECTORS + i) * k + j) * load(work, _WEIGHTS * k + i)
        store(work, _WEIGHTS * k + j, w * load(factors, _RECIPROCAL * k + j))
    return level


@helper
def solve(
    M: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    tolerance: float,
    weights: np.ndarray,
    first: int,
    warm: bool,
    lanes: np.ndarray,
) -> Any:
    """Write the weights of the rows from ``first``, and return 0 in the lanes that are optimal.

    A cold start has all variables free, so its factor is made once and kept in ``lanes[1]``.
    """
    k, work = len(M), lanes[0]
    for j in range(k):
        store(work, _TARGET * k + j, gather(products, first, j))
        store(work, _FREE * k + j, gather(weights, first, j) > 0.0 if warm else spread(1.0))
    for attempt in range(_ROUNDS):
        factors = lanes[0 if attempt or warm else 1]
        if attempt or warm or first == 0:
            _factor(M, work, factors)
        level = _substitute(k, work, factors)
        unsettled = level * 0.0  # NaN if the factor broke down
        for j0 in range(0, k, 4):
            j1, j2, j3 = min(j0 + 1, k - 1), min(j0 + 2, k - 1), min(j0 + 3, k - 1)
            s0 = s1 = s2 = s3 = level
            for m in range(k):
                w = load(work, _WEIGHTS * k + m)
                s0 += item(M, m, j0) * w
                s1 += item(M, m, j1) * w
                s2 += item(M, m, j2) * w
                s3 += item(M, m, j3) * w
            for j, sums in ((j0, s0), (j1, s1), (j2, s2), (j3, s3)):
                store(work, _SLOPE * k + j, sums)
        for j in range(k):
            slope = load(work, _SLOPE * k + j) - load(work, _TARGET * k + j)
            free = load(work, _FREE * k + j)
            leaves = load(work, _WEIGHTS * k + j) < 0.0
            enters = (1.0 - free) * (slope + tolerance < 0.0)
            store(work, _FREE * k + j, free - leaves + enters)
            unsettled += leaves + enters
        if not any_lane(unsettled):
            break
    excess = spread(-1.0)
    for j in range(k):
        w = load(work, _WEIGHTS * k + j)
        scatter(weights, first, j, w + (w > 1.0) * (1.0 - w))  # neither -0.0 nor 1 + 2e-16
        unsettled += w > caps[j]
        excess += w
    return unsettled + (excess * excess > 1e-27)
