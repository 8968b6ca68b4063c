"""The active-set method on the rows themselves: minimise ‖Σ w_j p_j‖, with p_j = a_j − x.

Inner products square the condition number, so they lose what is 1e7 times smaller than the rest.
Here each step is a least-squares problem in the edges p_j − p_0 between the free variables, solved
with QR factors from Gram-Schmidt done twice. That keeps the precision of the data, at more cost.
"""

import numpy as np

from hullfit.kernels.active_set import bounds
from hullfit.kernels.basis import dot, mix
from hullfit.kernels.compiler import contiguous, helper, kernel
from hullfit.kernels.lanes import padded, scratch

_ROUNDING = 1e-15
_LIGHT = 1e-3  # of the heaviest weight. A lighter anchor may lie far from the sample
_AT_ZERO, _FREE, _AT_CAP, _FACTORED = range(-1, 3)


def refine(
    components: np.ndarray, X: np.ndarray, caps: np.ndarray | None, weights: np.ndarray
) -> np.ndarray:
    """The optimal weights, from feasible ones. NaN in X means not observed."""
    (k, d), weights = components.shape, np.array(weights, order="C")
    room = np.empty((2, k), np.intp), np.empty((k + 1, k + 1)), scratch(2 * k + 1, padded(d))
    _refine(contiguous(components), contiguous(X), bounds(caps, k), weights, *room)
    return weights


@helper
def _orthogonalise(row: int, k: int, size: int, multiples: np.ndarray, work: np.ndarray) -> float:
    """Take from a row its multiples of the first ``size`` − 1 axes. Returns the norm left."""
    d = work.shape[1]
    for again in range(2):
        for i in range(1, size):
            multiple = dot(work, k + i, row, d)
            multiples[i] = multiple + (multiples[i] if again else 0.0)
            mix(work, row, 1.0, -multiple, k + i, d)
    return np.sqrt(dot(work, row, row, d))


@helper
def _edge(row: int, j: int, anchor: int, work: np.ndarray) -> float:
    """Set a row to p_j − p_anchor, and return its norm."""
    mix(work, row, 0.0, 1.0, j, work.shape[1])
    mix(work, row, 1.0, -1.0, anchor, work.shape[1])
    return np.sqrt(dot(work, row, row, work.shape[1]))


@helper
def _remove(position: int, size: int, free: np.ndarray, R: np.ndarray, work: np.ndarray) -> None:
    """Take an edge out of the factors, by Givens rotations. Row i of R is the i-th edge."""
    k, d = len(free), work.shape[1]
    for i in range(position, size - 1):
        free[i], norm = free[i + 1], np.hypot(R[i + 1, i], R[i + 1, i + 1])
        cos, sin = R[i + 1, i] / norm, R[i + 1, i + 1] / norm
        for h in range(i + 1, size):
            R[h, i], R[h, i + 1] = (
                cos * R[h, i] + sin * R[h, i + 1],
                cos * R[h, i + 1] - sin * R[h, i],
            )
        for h in range(i + 1):
            R[i, h] = R[i + 1, h]
        mix(work, k, 0.0, 1.0, k + i, d)
        mix(work, k + i, cos, sin, k + i + 1, d)
        mix(work, k + i + 1, cos, -sin, k, d)


@helper
def _descend(
    caps: np.ndarray,
    w: np.ndarray,
    side: np.ndarray,
    free: np.ndarray,
    R: np.ndarray,
    work: np.ndarray,
) -> None:
    """``work`` holds the k rows p_j, a spare row, the orthonormal axes, and last the residual."""
    k, d, step, entering, size = len(w), work.shape[1], R[-1], -1, 0
    for _ in range(100 + 20 * k):
        anchor = -1
        for j in range(k):
            anchor = j if abs(side[j]) != 1 and (anchor < 0 or w[j] > w[anchor]) else anchor
        if size == 0 or w[free[0]] < _LIGHT * w[anchor]:  # factor afresh
            for j in range(k):
                side[j] = _FREE if side[j] == _FACTORED else side[j]
            free[0], side[anchor], size = anchor, _FACTORED, 1
        anchor = free[0]
        mix(work, 2 * k, 0.0, -1.0, anchor, d)
        noise = np.sqrt(dot(work, anchor, anchor, d))
        for j in range(k):
            if w[j] > 0.0:
                _edge(k, j, anchor, work)
                mix(work, 2 * k, 1.0, -w[j], k, d)
            if side[j] == _FREE:
                length = _edge(k + size, j, anchor, work)
                R[size, size] = _orthogonalise(k + size, k, size, R[size], work)
                if R[size, size] > _ROUNDING * length:  # or the others can stand in for it
                    mix(work, k + size, 1.0 / R[size, size], 0.0, j, d)
                    free[size], side[j], size = j, _FACTORED, size + 1
        distance, step[0] = _orthogonalise(2 * k, k, size, step, work), 0.0
        for i in range(size - 1, 0, -1):
            for h in range(i + 1, size):
                step[i] -= R[h, i] * step[h]
            step[i] /= R[i, i]
            step[0] -= step[i]
        length, blocking = 1.0, -1
        for i in range(size):
            room = caps[free[i]] - w[free[i]] if step[i] > 0.0 else w[free[i]]
            if length * abs(step[i]) > room:
                length, blocking = room / abs(step[i]), i
        for i in range(size):
            w[free[i]] = min(max(w[free[i]] + length * step[i], 0.0), caps[free[i]], 1.0)
        if blocking >= 0:
            j = free[blocking]
            w[j], side[j] = (caps[j], _AT_CAP) if step[blocking] > 0.0 else (0.0, _AT_ZERO)
            if j == entering and length == 0.0:
                return  # its multiplier was only rounding
            if blocking > 0:
                _remove(blocking, size, free, R, work)
            entering, size = -1, size - 1 if blocking > 0 else 0
            continue
        entering, worst = -1, _ROUNDING * distance
        for j in range(k if distance > _ROUNDING * noise else 0):
            if abs(side[j]) == 1 and caps[j] > 0.0:
                length = _edge(k, j, anchor, work)
                wrong = -side[j] * dot(work, k, 2 * k, d) / length
                entering, worst = (j, wrong) if wrong > worst else (entering, worst)
        if entering < 0:
            return
        side[entering] = _FREE


@kernel
def _refine(
    A: np.ndarray,
    X: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
    lists: np.ndarray,
    R: np.ndarray,
    work: np.ndarray,
) -> None:
    side, free = lists[0], lists[1]
    for row in range(len(X)):
        w, heaviest = weights[row], 0
        for j in range(len(A)):
            for f in range(A.shape[1]):
                work[j, f] = 0.0 if np.isnan(X[row, f]) else A[j, f] - X[row, f]
            side[j] = _AT_ZERO if w[j] == 0.0 else _AT_CAP if w[j] == caps[j] else _FREE
            heaviest = j if w[j] > w[heaviest] else heaviest
        side[heaviest] = _FREE
        _descend(caps, w, side, free, R, work)
