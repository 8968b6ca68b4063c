"""The primal active-set method on ``WIDTH`` samples at once, for many components and few weights.

For each lane, minimise ½ wᵀMw − bᵀw over the simplex. A lane keeps its free variables F in slots,
with the inverse H of K = [0 1ᵀ; 1 M_FF] and the solution x = (ν, w_F) of K x = (1, b_F). Slot 0 is
the multiplier's, and an empty slot has zeros in H and x. Every step is

    z = e − H v,    H += z zᵀ / vᵀz,    x += z (β − vᵀx) / vᵀz.

To free variable j, v is its column of K, e marks its slot and β = b_j. To hold a variable at 0,
v marks its slot and e = β = 0. So all lanes run the same instructions, whichever they need, and
only the search for the next variable takes time that grows with k.

An updated inverse gathers rounding. Each search therefore starts from a fresh gradient, which
proves a lane optimal, or else refines x by z, with the residual of K x = (1, b_F) for v.
"""

from typing import Any

import numpy as np

from hullfit.kernels.compiler import helper, inlined
from hullfit.kernels.lanes import (
    WIDTH,
    any_lane,
    item,
    lane,
    least,
    load,
    lookup,
    padded,
    positions,
    scratch,
    spread,
    store,
    where,
)

SLOTS = 128  # a sample that needs more is left to ``active_set``
_REFINEMENTS = 4
_SECTION = 16  # chunks of WIDTH variables
_CLEARLY = 1e4  # times the tolerance: more than the rounding that H gathers

# ``work`` holds these vectors for each slot, and after them the lower triangle of H.
# _WEIGHT is the last feasible point on the way to x, and _USED is 1 unless the slot is empty.
# _LAST and _SCALED are the last step's z and z / vᵀz, whose product H has yet to take in.
_VARIABLE, _USED, _WEIGHT, _X, _V, _Z, _LAST, _SCALED, _VECTORS = range(9)
_H = SLOTS * _VECTORS

# ``rows`` holds, with an entry for each variable, each lane's b and gradient, and ½ diag M.
_GRADIENT, _DIAGONAL = WIDTH, 2 * WIDTH


def room(k: int) -> tuple[np.ndarray, np.ndarray]:
    """The scratch arrays ``rows`` and ``work``."""
    size = min(k + 2, SLOTS)
    return scratch(_DIAGONAL + 1, padded(k)), scratch(_H + size * (size + 1) // 2, WIDTH)


@helper
def _open(slot: int, work: np.ndarray) -> None:
    """Add an empty slot after the last. They are cleared in pairs, as ``_multiply`` takes them."""
    if slot % 2 == 0:
        for vector in range(2 * _VECTORS):
            store(work, slot * _VECTORS + vector, spread(0.0))
        for j in range(2 * slot + 3):
            store(work, _H + slot * (slot + 1) // 2 + j, spread(0.0))


@inlined
def _multiply(size: int, work: np.ndarray) -> None:
    """Subtract H v from z. On the way H gets the last step's update, so that it is read once."""
    for i in range(0, size, 2):
        upper = _H + i * (i + 1) // 2
        lower, one, two = upper + i + 1, i * _VECTORS, (i + 1) * _VECTORS
        v1, z1, y1 = load(work, one + _V), load(work, one + _Z), load(work, one + _SCALED)
        v2, z2, y2 = load(work, two + _V), load(work, two + _Z), load(work, two + _SCALED)
        for j in range(i):
            last, v = load(work, j * _VECTORS + _LAST), load(work, j * _VECTORS + _V)
            h1, h2 = load(work, upper + j) + y1 * last, load(work, lower + j) + y2 * last
            store(work, upper + j, h1)
            store(work, lower + j, h2)
            store(work, j * _VECTORS + _Z, load(work, j * _VECTORS + _Z) - h1 * v1 - h2 * v2)
            z1, z2 = z1 - h1 * v, z2 - h2 * v
        h11 = load(work, upper + i) + y1 * load(work, one + _LAST)
        h21 = load(work, lower + i) + y2 * load(work, one + _LAST)
        h22 = load(work, lower + i + 1) + y2 * load(work, two + _LAST)
        store(work, upper + i, h11)
        store(work, lower + i, h21)
        store(work, lower + i + 1, h22)
        store(work, one + _Z, z1 - h11 * v1 - h21 * v2)
        store(work, two + _Z, z2 - h21 * v1 - h22 * v2)


@helper
def _lowest(rows: np.ndarray, own: int, begin: int, end: int) -> tuple[float, float]:
    """The least entry in some chunks of a lane's gradient, and the first variable that has it."""
    stride, lowest, chunk = rows.shape[1] // WIDTH, spread(np.inf), spread(0.0)
    for c in range(begin, end):
        slope = load(rows, (_GRADIENT + own) * stride + c)
        chunk = where(slope < lowest, c, chunk)
        lowest = where(slope < lowest, slope, lowest)
    value = least(lowest)
    return value, least(where(lowest > value, np.inf, chunk * WIDTH + positions()))


@inlined
def _price(
    M: np.ndarray, own: int, size: int, turn: int, enough: float, rows: np.ndarray, work: np.ndarray
) -> tuple[float, float]:
    """Compute one lane's gradient Mw − b, and return its least entry and that variable.

    This is partial pricing: it goes round the sections, and stops at an entry below ``enough``.
    """
    stride = M.shape[1] // WIDTH
    b, out, sections = own * stride, (_GRADIENT + own) * stride, (stride - 1) // _SECTION + 1
    best, begin = (np.inf, 0.0), turn % sections * _SECTION
    for _ in range(sections):
        end = min(begin + _SECTION, stride)
        for c0 in range(begin, end, 4):
            c1, c2, c3 = min(c0 + 1, end - 1), min(c0 + 2, end - 1), min(c0 + 3, end - 1)
            s0 = s1 = s2 = s3 = spread(0.0)
            for slot in range(_VECTORS, size * _VECTORS, _VECTORS):
                x, row = item(work, slot + _X, own), int(item(work, slot + _VARIABLE, own)) * stride
                s0 += x * load(M, row + c0)
                s1 += x * load(M, row + c1)
                s2 += x * load(M, row + c2)
                s3 += x * load(M, row + c3)
            for c, sums in ((c0, s0), (c1, s1), (c2, s2), (c3, s3)):
                store(rows, out + c, sums - load(rows, b + c))
        found = _lowest(rows, own, begin, end)
        best, begin = found if found[0] < best[0] else best, end if end < stride else 0
        if best[0] < enough:
            break
    return best


@helper
def _begin(
    M: np.ndarray, guesses: np.ndarray, warm: bool, rows: np.ndarray, work: np.ndarray
) -> int:
    """Free what is above 0 in each lane's guess, or else its nearest vertex. Returns the size."""
    stride, size = M.shape[1] // WIDTH, 2
    for slot in range(size):
        _open(slot, work)
    for own in range(WIDTH):
        slot = 1
        for j in range(len(M) if warm and own < len(guesses) else 0):
            if item(guesses, own, j) > 0.0 and slot < SLOTS:
                if slot == size:
                    _open(slot, work)
                    size += 1
                work[slot * _VECTORS + _VARIABLE, own] = j
                work[slot * _VECTORS + _WEIGHT, own] = min(item(guesses, own, j), 1.0)
                slot += 1
        if slot == 1:
            for c in range(stride):
                cost = load(rows, _DIAGONAL * stride + c) - load(rows, own * stride + c)
                store(rows, (_GRADIENT + own) * stride + c, cost)
            work[_VECTORS + _VARIABLE, own] = _lowest(rows, own, np.intp(0), stride)[1]
            work[_VECTORS + _WEIGHT, own] = 1.0
    j = load(work, _VECTORS + _VARIABLE)
    corner = lookup(M, j * M.shape[1] + j)
    store(work, _H, 0.0 - corner)
    store(work, _X, lookup(rows, positions() * M.shape[1] + j) - corner)
    for ones in (_H + 1, _USED, _VECTORS + _USED, _VECTORS + _X):
        store(work, ones, spread(1.0))
    for slot in range(2, size):
        adding = load(work, slot * _VECTORS + _WEIGHT) > 0.0
        entering, nobody = load(work, slot * _VECTORS + _VARIABLE), spread(-1.0)
        _change(M, slot + 1, entering, where(adding, slot, nobody), nobody, spread(0.0), rows, work)
    return size


@helper
def _change(
    M: np.ndarray,
    size: int,
    entering: Any,
    filled: Any,
    emptied: Any,
    refining: Any,
    rows: np.ndarray,
    work: np.ndarray,
) -> None:
    """In each lane, put the entering variable in a slot, or empty one, or refine. -1 is no slot."""
    adding, pivoting = filled > 0.0, filled + emptied > -1.0
    store(work, _V, where(refining, load(work, _V), adding))
    store(work, _Z, spread(0.0))
    for i in range(1, size):
        slot = i * _VECTORS
        j = where(filled == i, entering, load(work, slot + _VARIABLE))
        used = load(work, slot + _USED) + (filled == i)
        v = where(adding, lookup(M, entering * M.shape[1] + j) * used, emptied == i)
        store(work, slot + _VARIABLE, j)
        store(work, slot + _USED, used)
        store(work, slot + _V, where(refining, load(work, slot + _V), v))
        store(work, slot + _Z, filled == i)
    _multiply(size, work)
    pivot = spread(0.0)
    target = where(adding, lookup(rows, positions() * M.shape[1] + entering), 0.0)
    for slot in range(0, size * _VECTORS, _VECTORS):
        pivot += load(work, slot + _V) * load(work, slot + _Z)
        target -= load(work, slot + _V) * load(work, slot + _X)
    reciprocal = where(pivoting, 1.0 / pivot, 0.0)
    length = where(pivoting, target * reciprocal, 1.0)
    for i in range(size):
        slot = i * _VECTORS
        z = load(work, slot + _Z) * load(work, slot + _USED)
        used = where(emptied == i, 0.0, load(work, slot + _USED))
        store(work, slot + _USED, used)
        store(work, slot + _X, (load(work, slot + _X) + length * z) * used)
        store(work, slot + _LAST, z)
        store(work, slot + _SCALED, z * reciprocal)


@inlined
def _advance(size: int, work: np.ndarray) -> Any:
    """Move the weights towards x. Returns the slot whose weight reaches 0 on the way, or -1."""
    length, blocking = spread(np.inf), spread(-1.0)
    for i in range(1, size):
        w, x = load(work, i * _VECTORS + _WEIGHT), load(work, i * _VECTORS + _X)
        reach = where(x < 0.0, w / (w - x), np.inf)
        blocking = where(reach < length, i, blocking)
        length = where(reach < length, reach, length)
    for i in range(1, size):
        w, x = load(work, i * _VECTORS + _WEIGHT), load(work, i * _VECTORS + _X)
        w = where(blocking > 0.0, w + length * (x - w), x)
        store(work, i * _VECTORS + _WEIGHT, where(blocking == i, 0.0, where(w > 0.0, w, 0.0)))
    return blocking


@inlined
def _residual(size: int, tolerance: Any, rows: np.ndarray, work: np.ndarray) -> Any:
    """Set v to the residual of K x = (1, b_F), and return whether that is only rounding."""
    gradients = (positions() + _GRADIENT) * rows.shape[1]
    excess, even = spread(-1.0), spread(1.0)
    for i in range(1, size):
        slope = lookup(rows, gradients + load(work, i * _VECTORS + _VARIABLE)) + load(work, _X)
        slope *= load(work, i * _VECTORS + _USED)
        store(work, i * _VECTORS + _V, slope)
        even *= (slope < tolerance) * (slope + tolerance > 0.0)
        excess += load(work, i * _VECTORS + _X)
    store(work, _V, excess)
    return even * (excess * excess < 1e-28)


@helper
def _descend(
    M: np.ndarray, size: int, scale: float, rounding: float, rows: np.ndarray, work: np.ndarray
) -> Any:
    """Step until every lane is optimal or given up. Returns the size, and the optimal lanes."""
    going, optimal, refinements = spread(1.0), spread(0.0), spread(0.0)
    for turn in range(50 + 4 * len(M)):
        blocking = where(going, _advance(size, work), -1.0)
        pricing, entering, slope = going * (blocking < 0.0), spread(0.0), spread(0.0)
        level = load(work, _X)
        tolerance = rounding * (scale + where(level > 0.0, level, 0.0 - level))
        enough = 0.0 - level - _CLEARLY * tolerance
        for own in range(WIDTH):
            if lane(pricing, own):
                value, j = _price(M, own, size, turn, lane(enough, own), rows, work)
                slope = where(positions() == own, value, slope)
                entering = where(positions() == own, j, entering)
        wrong = pricing * (slope + level + tolerance < 0.0)
        adding, empty = wrong, spread(size)
        for i in range(size - 1, 0, -1):
            used = load(work, i * _VECTORS + _USED)
            adding *= 1.0 - used * (load(work, i * _VECTORS + _VARIABLE) == entering)
            empty = where(used, empty, i)
        refining = pricing - adding
        if any_lane(refining):
            optimal += refining * (1.0 - wrong) * _residual(size, tolerance, rows, work)
            refinements += refining
        going *= (1.0 - optimal) * (refinements < _REFINEMENTS) * (adding * empty < SLOTS)
        if not any_lane(going):
            break
        filled = where(going * adding, empty, -1.0)
        if any_lane(filled == size):
            _open(size, work)
            size += 1
        _change(M, size, entering, filled, blocking, going * refining, rows, work)
    return size, optimal


@inlined
def solve(
    M: np.ndarray,
    products: np.ndarray,
    caps: np.ndarray,
    scale: float,
    rounding: float,
    weights: np.ndarray,
    warm: bool,
    settled: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> None:
    """Write each row's weights, and whether they are optimal. If not, they are a good guess."""
    n, k = products.shape
    for j in range(k):
        rows[_DIAGONAL, j] = M[j, j] / 2
    for j in range(k, M.shape[1]):
        rows[_DIAGONAL, j] = np.inf
    for first in range(0, n, WIDTH):
        for own in range(WIDTH):
            for j in range(k):
                rows[own, j] = item(products, min(first + own, n - 1), j)
            for j in range(k, M.shape[1]):
                rows[own, j] = -np.inf
        size = _begin(M, weights[first:], warm, rows, work)
        size, optimal = _descend(M, size, scale, rounding, rows, work)
        for own in range(min(WIDTH, n - first)):
            settled[first + own] = lane(optimal, own) != 0.0
            for j in range(k):
                weights[first + own, j] = 0.0
            for i in range(1, size):
                j = int(item(work, i * _VECTORS + _VARIABLE, own))
                w = min(item(work, i * _VECTORS + _WEIGHT, own), 1.0)
                weights[first + own, j] += w
                settled[first + own] &= w <= caps[j]
