"""The exact solver for one sample: minimise ½ wᵀMw − bᵀw with 0 ≤ w ≤ caps and Σw = 1.

A primal active-set method. Each variable is free or held at a bound, and at least one is free.
A step moves the free ones towards their minimum, and holds the first that meets a bound. At that
minimum, the held variable whose multiplier is most wrong is freed. M is positive definite, so
the objective falls from one minimum to the next and no free set comes back. Nothing here
allocates or calls BLAS.
"""

from typing import Any

import numpy as np

from hullfit.kernels import basis
from hullfit.kernels.basis import GRADIENT, IMAGE, SIDE, STEP, WEIGHTS
from hullfit.kernels.compiler import helper, inlined
from hullfit.kernels.lanes import WIDTH, item, load, spread, store

_RESTARTS = 8
_NONE: Any = np.intp(-1)  # a plain -1 would make Numba compile the callees for that literal too


def bounds(caps: np.ndarray | None, k: int) -> np.ndarray:
    """Caps as the kernels take them: infinite where they cannot bind."""
    return np.full(k, np.inf) if caps is None else np.where(caps < 1, caps, np.inf)


@helper
def _add(j: int, weight: float, M: np.ndarray, work: np.ndarray) -> None:
    """Add to one weight, and keep the gradient Mw − b in step."""
    stride = M.shape[1] // WIDTH
    work[WEIGHTS, j] += weight
    for c in range(stride):
        slot = GRADIENT * stride + c
        store(work, slot, load(work, slot) + weight * load(M, j * stride + c))


@helper
def _begin(M: np.ndarray, b: np.ndarray, caps: np.ndarray, w: np.ndarray, work: np.ndarray) -> None:
    """Start from the guess w: clipped, with what is missing given to the best components."""
    k, capped, loose = len(M), 0.0, 0.0
    for c in range(basis.BASIS * work.shape[1] // WIDTH):
        store(work, c, spread(0.0))
    for j in range(k):
        w[j] = min(w[j], caps[j], 1.0) if w[j] > 0.0 else 0.0
        capped += w[j] if w[j] == caps[j] else 0.0
        loose += w[j] if w[j] < caps[j] else 0.0
        work[GRADIENT, j] = -b[j]
    # Where it can, it leaves weights on their caps: freeing them all would be a poor start.
    scales = (1.0, 1.0)
    if capped > 1.0 + 1e-14:
        scales = (1.0 / capped, 0.0)
    elif loose > 0.0 and 1.0 - capped < (1.0 + 1e-6) * loose:
        scales = (1.0, max(1.0 - capped, 0.0) / loose)
    missing = 1.0
    for j in range(k):
        if w[j] > 0.0:
            _add(j, min(w[j] * (scales[0] if w[j] == caps[j] else scales[1]), caps[j]), M, work)
            missing -= work[WEIGHTS, j]
    while missing > 1e-14:
        best, least = _NONE, np.inf
        for j in range(k):
            cost = work[GRADIENT, j] + 0.5 * missing * M[j, j]
            if cost < least and work[WEIGHTS, j] < caps[j]:
                best, least = j, cost
        if best < 0:
            break
        room = caps[best] - work[WEIGHTS, best]
        _add(best, min(room, missing), M, work)
        if room <= missing:
            work[WEIGHTS, best] = caps[best]
        missing -= room


@helper
def _descend(
    M: np.ndarray, caps: np.ndarray, tolerance: float, free: np.ndarray, work: np.ndarray
) -> None:
    """Move the weights until no multiplier is wrong by more than ``tolerance``."""
    k, size, heaviest = len(M), 0, 0
    for j in range(k):
        w = work[WEIGHTS, j]
        work[SIDE, j] = 0.0 if caps[j] == 0.0 else 1.0 if w > 0.0 else -1.0  # 0 once it is free
        if 0.0 < w < caps[j]:
            free[size], size, work[SIDE, j] = j, size + 1, 0.0
        if w > work[WEIGHTS, heaviest]:
            heaviest = j
    if size == 0:
        free[size], size, work[SIDE, heaviest] = heaviest, size + 1, 0.0
    built, entering = 1, -1
    for _ in range(100 + 20 * k):  # far more than it takes, unless rounding has taken over
        for i in range(built, size):
            basis.extend(M, free, i, work)
        basis.aim(M, size - 2 if entering >= 0 else 0, free, size, work)
        length, blocking = 1.0, _NONE
        for i in range(size):
            step, w = work[STEP, i], item(work, WEIGHTS, free[i])
            if not 0.0 <= w + length * step <= caps[free[i]] and step != 0.0:
                room = caps[free[i]] - w if step > 0.0 else w
                length, blocking = max(room, 0.0) / abs(step), i
        basis.mix(work, GRADIENT, 1.0, length, IMAGE, k)
        level, uneven = item(work, GRADIENT, free[0]), 0.0
        for i in range(size):
            work[WEIGHTS, free[i]] += length * work[STEP, i]
            uneven = max(uneven, abs(item(work, GRADIENT, free[i]) - level))
        if blocking >= 0:
            j = free[blocking]
            if j == entering and length == 0.0:
                return  # its multiplier was only rounding
            rising = work[STEP, blocking] > 0.0
            work[WEIGHTS, j], work[SIDE, j] = (caps[j], 1.0) if rising else (0.0, -1.0)
            basis.shrink(blocking, free, size, work)
            size -= 1
        built, entering, worst = size, -1, tolerance
        if blocking >= 0 or uneven > tolerance / 4:  # near-duplicates make a step inexact
            continue
        for j in range(k):
            wrong = work[SIDE, j] * (work[GRADIENT, j] - level)
            entering, worst = (j, wrong) if wrong > worst else (entering, worst)
        if entering < 0:
            return
        free[size], size, work[SIDE, entering] = entering, size + 1, 0.0


@inlined
def minimise(
    M: np.ndarray,
    b: np.ndarray,
    caps: np.ndarray,
    tolerance: float,
    w: np.ndarray,
    free: np.ndarray,
    work: np.ndarray,
) -> None:
    """Turn the guess w, which may be anything, into the optimum.

    The answer is checked on a fresh gradient: no weight may be able to move from one variable to
    another whose gradient is lower. If rounding has spoilt that, the descent starts again from it.
    """
    k = len(M)
    for attempt in range(_RESTARTS):
        _begin(M, b, caps, w, work)
        giver, taker = -np.inf, np.inf
        for j in range(k):
            w[j], slope = work[WEIGHTS, j], item(work, GRADIENT, j)
            giver = max(giver, slope if w[j] > 0.0 else -np.inf)
            taker = min(taker, slope if w[j] < caps[j] else np.inf)
        if giver - taker <= (32 if attempt else 1) * tolerance or attempt == _RESTARTS - 1:
            return
        _descend(M, caps, tolerance, free, work)
        for j in range(k):
            w[j] = work[WEIGHTS, j]
