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
from hullfit.kernels.lanes import any_lane, item, load, spread, sqrt, store

_ROUNDS = 12

# The scratch array holds these vectors, k rows each, and after them the k² rows of the factor.
TARGET, FREE, WEIGHTS, _RECIPROCAL, _ONES, _FORWARD, VECTORS = range(7)


@helper
def factor(M: np.ndarray, work: np.ndarray) -> None:
    """Factor M = L Lᵀ on the free variables, and solve L e = 1."""
    k = len(M)
    for j in range(k):
        row = (VECTORS + j) * k
        pivot, e = spread(item(M, j, j)), spread(1.0)
        for m in range(j):
            entry = load(work, row + m)
            pivot -= entry * entry
            e -= entry * load(work, _ONES * k + m)
        reciprocal = load(work, FREE * k + j) / sqrt(pivot)
        store(work, _RECIPROCAL * k + j, reciprocal)
        store(work, _ONES * k + j, e * reciprocal)
        for i in range(j + 1, k, 2):
            h = min(i + 1, k - 1)
            upper, lower = spread(item(M, j, i)), spread(item(M, j, h))
            for m in range(j):
                entry = load(work, row + m)
                upper -= entry * load(work, (VECTORS + i) * k + m)
                lower -= entry * load(work, (VECTORS + h) * k + m)
            store(work, (VECTORS + i) * k + j, upper * reciprocal)
            store(work, (VECTORS + h) * k + j, lower * reciprocal)


@helper
def _substitute(k: int, work: np.ndarray, factors: np.ndarray) -> Any:
    """Solve M w = b − ν with Σw = 1 on the factored variables, and return ν."""
    excess, norm = spread(-1.0), spread(0.0)
    for j in range(k):
        y = load(work, TARGET * k + j)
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
            w -= load(factors, (VECTORS + i) * k + j) * load(work, WEIGHTS * k + i)
        store(work, WEIGHTS * k + j, w * load(factors, _RECIPROCAL * k + j))
    return level


@helper
def pivot(M: np.ndarray, tolerance: Any, work: np.ndarray, factors: np.ndarray, known: bool) -> Any:
    """Pivot from the free set in ``work``. If its factor is ``known``, it is in ``factors``.

    Leaves the weights in ``work``, and returns 0 in the lanes where they are optimal.
    """
    k = len(M)
    for attempt in range(_ROUNDS):
        if attempt or not known:
            factors = work
            factor(M, work)
        level = _substitute(k, work, factors)
        unsettled = level * 0.0  # NaN if the factor broke down
        for j in range(k):
            slope = level - load(work, TARGET * k + j)
            for m in range(k):
                slope += item(M, j, m) * load(work, WEIGHTS * k + m)
            free = load(work, FREE * k + j)
            leaves = load(work, WEIGHTS * k + j) < 0.0
            enters = (1.0 - free) * (slope + tolerance < 0.0)
            store(work, FREE * k + j, free - leaves + enters)
            unsettled += leaves + enters
        if not any_lane(unsettled):
            break
    return unsettled
