"""The exact solver for one sample: minimise ½ wᵀMw − bᵀw with 0 ≤ w ≤ caps and Σw = 1.

A primal active-set method. Each variable is free or held at a bound, and at least one is free.
A step moves the free ones towards their minimum, and holds the first that meets a bound. At that
minimum, the held variable whose multiplier is most wrong is freed. M is positive definite, so
the objective falls from one minimum to the next and no free set comes back.

In place of a triangular factor it keeps an M-orthonormal basis of the moves that the free
variables can make. Each move v is stored as the pair [v | Mv], the change in the weights beside
the change in the gradient, so that all the work is adding multiples of rows, in vector
instructions. Nothing here allocates or calls BLAS.
"""

import numpy as np

from hullfit.kernels.compiler import helper
from hullfit.kernels.lanes import WIDTH, item, load, spread, store, total

# The rows of the scratch array. The point is [w | Mw − b], and the step leads from it to the
# minimum over the free variables. A side is −1 for a variable held at 0, +1 for one held at its
# cap and 0 for a free one. They are NumPy integers because Numba compiles anew for each literal.
_POINT, _STEP, _SIDE, _MULTIPLES, BASIS = np.arange(5)
_RESTARTS = 8


@helper
def _mix(work: np.ndarray, row: int, keep: float, multiple: float, other: int) -> None:
    """work[row] = keep × work[row] + multiple × work[other]."""
    chunks = work.shape[1] // WIDTH
    for c in range(chunks):
        mixed = keep * load(work, row * chunks + c) + multiple * load(work, other * chunks + c)
        store(work, row * chunks + c, mixed)


@helper
def _combine(work: np.ndarray, row: int, first: int, count: int, chunks: int) -> None:
    """Set ``chunks`` of a row to the sum of the multiples of basis rows ``first`` to ``count``."""
    stride = work.shape[1] // WIDTH
    for c in range(0, chunks, 2):
        left = right = spread(0.0)
        for i in range(first, count):
            multiple = item(work, _MULTIPLES, i)
            left += multiple * load(work, (BASIS + i) * stride + c)
            right += multiple * load(work, (BASIS + i) * stride + c + 1)
        store(work, row * stride + c, left)
        store(work, row * stride + c + 1, right)


@helper
def _slope(work: np.ndarray, row: int, other: int, free: np.ndarray) -> float:
    """The product of one row's move with another's gradient, less a constant that cancels."""
    half = work.shape[1] // WIDTH // 2
    level, sums = item(work, other, half * WIDTH + free[0]), spread(0.0)
    for c in range(half):
        sums += load(work, 2 * row * half + c) * (load(work, (2 * other + 1) * half + c) - level)
    return total(sums)


@helper
def _free(M: np.ndarray, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Extend the basis from the first ``size`` free variables to one more."""
    K, j, partner, row = M.shape[1], free[size], free[0], BASIS + size - 1
    work[_SIDE, j] = 0.0
    half = K // WIDTH
    _mix(work, row, 0.0, 0.0, _POINT)
    work[row, j], work[row, partner], work[_MULTIPLES, size - 1] = 1.0, -1.0, 1.0
    for i in range(size - 1):
        work[_MULTIPLES, i] = item(work, BASIS + i, K + partner) - item(work, BASIS + i, K + j)
    for _ in range(2):
        _combine(work, row, np.intp(0), size, half)
        for c in range(0, half, 2):  # Mv afresh: combining the others' would compound their errors
            left, right, other, square = spread(0.0), spread(0.0), min(c + 1, half - 1), 0.0
            for i in range(size + 1):
                move = item(work, row, free[i])
                left += move * load(M, free[i] * half + c)
                right += move * load(M, free[i] * half + other)
                square += move * move
            store(work, (2 * row + 1) * half + c, left)
            store(work, (2 * row + 1) * half + other, right)
        curvature = _slope(work, row, row, free)
        if curvature > 1e-9 * square * M[j, j]:
            break
        for i in range(size - 1):  # a nearly flat move has to be orthogonalised twice
            work[_MULTIPLES, i] = -_slope(work, BASIS + i, row, free)
    _mix(work, row, 1.0 / np.sqrt(max(curvature, 1e-16 * M[j, j])), 0.0, row)


@helper
def _hold(position: int, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Take a variable from the free ones: reflect the basis until one row moves it, and drop that.

    The row dropped is the one that moved it most, so that huge moves, which are those between
    near-duplicates, do not have to cancel.
    """
    j, count = free[position], size - 1
    free[position] = free[count]
    mirror, dropped, square = BASIS + count, 0, 0.0
    for i in range(count):
        work[_MULTIPLES, i] = entry = item(work, BASIS + i, j)
        square += entry * entry
        dropped = i if abs(entry) > abs(item(work, _MULTIPLES, dropped)) else dropped
    norm = np.copysign(np.sqrt(square), work[_MULTIPLES, dropped])
    work[_MULTIPLES, dropped] += norm
    scale = -1.0 / (norm * work[_MULTIPLES, dropped])
    _combine(work, mirror, np.intp(0), count, work.shape[1] // WIDTH)
    for i in range(count):
        _mix(work, BASIS + i, 1.0, scale * work[_MULTIPLES, i], mirror)
        work[BASIS + i, j] = 0.0
    _mix(work, BASIS + dropped, 0.0, 1.0, mirror - 1)


@helper
def _aim(first: int, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Find the step, where the point is already at its minimum along the ``first`` basis rows."""
    for i in range(first, size - 1):
        work[_MULTIPLES, i] = -_slope(work, BASIS + i, _POINT, free)
    _combine(work, _STEP, first, size - 1, work.shape[1] // WIDTH)


@helper
def _add(j: int, weight: float, M: np.ndarray, work: np.ndarray) -> None:
    """Add to one weight of the point, and keep its gradient in step."""
    half = M.shape[1] // WIDTH
    work[_POINT, j] += weight
    for c in range(half):
        store(work, half + c, load(work, half + c) + weight * load(M, j * half + c))


@helper
def _begin(M: np.ndarray, b: np.ndarray, caps: np.ndarray, w: np.ndarray, work: np.ndarray) -> None:
    """Set the point to the guess w: clipped, with what is missing given to the best components."""
    (k, K), capped, loose = M.shape, 0.0, 0.0
    for c in range(BASIS * work.shape[1] // WIDTH):
        store(work, c, spread(0.0))
    for j in range(k):
        w[j] = min(w[j], caps[j], 1.0) if w[j] > 0.0 else 0.0
        capped += w[j] if w[j] == caps[j] else 0.0
        loose += w[j] if w[j] < caps[j] else 0.0
        work[_POINT, K + j] = -b[j]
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
            missing -= work[_POINT, j]
    while missing > 1e-14:
        best, least = -1, np.inf
        for j in range(k):
            cost = work[_POINT, K + j] + 0.5 * missing * M[j, j]
            if cost < least and work[_POINT, j] < caps[j]:
                best, least = j, cost
        if best < 0:
            break
        room = caps[best] - work[_POINT, best]
        _add(best, min(room, missing), M, work)
        if room <= missing:
            work[_POINT, best] = caps[best]
        missing -= room


@helper
def _descend(
    M: np.ndarray, caps: np.ndarray, tolerance: float, free: np.ndarray, work: np.ndarray
) -> None:
    """Move the point until no multiplier is wrong by more than ``tolerance``."""
    (k, K), size, heaviest = M.shape, 0, 0
    for j in range(k):
        w = work[_POINT, j]
        work[_SIDE, j] = 0.0 if caps[j] == 0.0 else 1.0 if w > 0.0 else -1.0
        if 0.0 < w < caps[j]:
            free[size], size = j, size + 1
        if w > work[_POINT, heaviest]:
            heaviest = j
    if size == 0:
        free[size], size = heaviest, size + 1
    work[_SIDE, free[0]] = 0.0
    built, entering = 1, -1
    for _ in range(100 + 20 * k):  # far more than it takes, unless rounding has taken over
        for i in range(built, size):
            _free(M, free, i, work)
        _aim(size - 2 if entering >= 0 else 0, free, size, work)
        length, blocking = 1.0, -1
        for i in range(size):
            step, w = item(work, _STEP, free[i]), item(work, _POINT, free[i])
            if not 0.0 <= w + length * step <= caps[free[i]] and step != 0.0:
                room = caps[free[i]] - w if step > 0.0 else w
                length, blocking = max(room, 0.0) / abs(step), i
        rising = blocking >= 0 and work[_STEP, free[blocking]] > 0.0
        _mix(work, _POINT, 1.0, length, _STEP)
        if blocking >= 0:
            j = free[blocking]
            if j == entering and length == 0.0:
                return  # its multiplier was only rounding
            work[_POINT, j], work[_SIDE, j] = (caps[j], 1.0) if rising else (0.0, -1.0)
            _hold(blocking, free, size, work)
            size, built, entering = size - 1, size - 1, -1
            continue
        level, uneven, built, entering = work[_POINT, K + free[0]], 0.0, size, -1
        for i in range(size):
            uneven = max(uneven, abs(item(work, _POINT, K + free[i]) - level))
        if uneven > tolerance / 4:
            continue  # near-duplicates made the step inexact, so refine it
        worst = tolerance
        for j in range(k):
            wrong = work[_SIDE, j] * (item(work, _POINT, K + j) - level)
            entering, worst = (j, wrong) if wrong > worst else (entering, worst)
        if entering < 0:
            return
        free[size], size = entering, size + 1


@helper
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
    k, K = M.shape
    for attempt in range(_RESTARTS):
        _begin(M, b, caps, w, work)
        giver, taker = -np.inf, np.inf
        for j in range(k):
            w[j], slope = work[_POINT, j], item(work, _POINT, K + j)
            giver = max(giver, slope if w[j] > 0.0 else -np.inf)
            taker = min(taker, slope if w[j] < caps[j] else np.inf)
        if giver - taker <= (32 if attempt else 1) * tolerance or attempt == _RESTARTS - 1:
            return
        _descend(M, caps, tolerance, free, work)
        for j in range(k):
            w[j] = work[_POINT, j]
