"""The two halves of a round of archetypal analysis, between which the weights are solved.

Both skip the zeros of the weights and recipes, which are nearly all of them. A row is a dense part
plus a sparse one, ``rows = (dense, data, indices, indptr)``. Sparse data have a dense part of no
columns, and dense data keep their gaps in the sparse part. Dense rows are padded to whole lanes.
"""

from typing import Any

import numpy as np

from hullfit.kernels import active_set, basis
from hullfit.kernels.compiler import helper, inlined, kernel
from hullfit.kernels.lanes import WIDTH, item, load, padded, scratch, spread, store, total
from hullfit.kernels.simplex import _ROUNDING, _regularise

_ENTRANTS = 6  # the fewest rows that are offered to a recipe
_REVISED = 64  # the most rows of a recipe that are revised one by one; the rest move as one
_MOST = padded(_REVISED + _REVISED // 2 + 1)
# The rows of two scratch arrays. They are NumPy integers, as Numba compiles anew for each literal.
_ROWS: Any = np.arange(3)
_MIXTURE, _TARGET, _OFFSETS = _PRODUCTS, _SHARES, _CAPS = _ROWS


@inlined
def _add(rows: Any, i: int, weight: float, out: np.ndarray, j: int) -> None:
    """Add a multiple of row i to ``out[j]``."""
    dense, data, indices, indptr = rows
    stride = dense.shape[1] // WIDTH
    for c in range(stride):
        store(out, j * stride + c, load(out, j * stride + c) + weight * load(dense, i * stride + c))
    for p in range(indptr[i], indptr[i + 1]):
        out[j, indices[p]] += weight * data[p]


@kernel
def fill(rows: Any, weights: np.ndarray, columns: np.ndarray) -> None:
    """Set the sparse part to ``weights @ columns.T``."""
    _, data, indices, indptr = rows
    for i in range(len(weights)):
        for p in range(indptr[i], indptr[i + 1]):
            value = 0.0
            for j in range(weights.shape[1]):
                value += item(weights, i, j) * item(columns, indices[p], j)
            data[p] = value


@kernel
def tally(
    rows: Any,
    influence: np.ndarray,
    weights: np.ndarray,
    curvature: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
) -> None:
    """Add Wᵀ I W to ``curvature`` and Wᵀ I X to ``sums``, where I is the rows' influence."""
    for i in range(len(weights)):
        size = 0
        for j in range(weights.shape[1]):
            used[size] = j
            size += item(weights, i, j) > 0.0
        for a in range(size):
            weight = influence[i] * item(weights, i, used[a])
            for b in range(size):
                curvature[used[a], used[b]] += weight * item(weights, i, used[b])
            _add(rows, i, weight, sums, used[a])


def revising_room(points: Any) -> tuple[np.ndarray, ...]:
    """Scratch space for `revise`."""
    (m, d), dense = points.shape, isinstance(points, np.ndarray)
    tile = scratch(_OFFSETS + (_MOST if dense else 1), padded(d))
    problem = (
        scratch(3, int(basis.BASIS + _MOST) * _MOST),
        scratch(3, _MOST),
        np.empty(_MOST, np.intp),
    )
    return np.empty(m + _MOST, np.intp), tile, *problem


@helper
def _offer(recipe: np.ndarray, scores: np.ndarray, offered: np.ndarray) -> tuple[int, int]:
    """List a recipe's rows and the best others. Returns where those to revise start and end."""
    size, least = 0, np.inf
    for i in range(len(recipe)):
        if recipe[i] > 0.0:
            least, place, size = min(least, scores[i]), size, size + 1
            while place and scores[offered[place - 1]] < scores[i]:
                offered[place], place = offered[place - 1], place - 1
            offered[place] = i
    first = max(size - _REVISED, 0)
    for a in range(_REVISED // 2 if first else 0):  # bring the best next to the worst
        best = _REVISED // 2 - 1 - a
        offered[best], offered[first + best] = offered[first + best], offered[best]
    end, most = size, size + max(_ENTRANTS, (size - first) // 2)
    for i in range(len(recipe)):
        if scores[i] > least and recipe[i] == 0.0:
            place, end = min(end, most - 1), min(end + 1, most)
            while place > size and scores[offered[place - 1]] < scores[i]:
                offered[place], place = offered[place - 1], place - 1
            offered[place] = i
            least = scores[offered[end - 1]] if end == most else least
    return first, end


@helper
def _dot(tile: np.ndarray, a: int, b: int) -> float:
    stride, even, odd = tile.shape[1] // WIDTH, spread(0.0), spread(0.0)
    for c in range(0, stride - 1, 2):
        even += load(tile, a * stride + c) * load(tile, b * stride + c)
        odd += load(tile, a * stride + c + 1) * load(tile, b * stride + c + 1)
    if stride % 2:
        even += load(tile, a * stride + stride - 1) * load(tile, b * stride + stride - 1)
    return total(even + odd)


@helper
def _mix(rows: Any, some: np.ndarray, recipe: Any, share: float, tile: np.ndarray, a: int) -> None:
    """Set ``tile[a]`` to the mixture of some rows, less the present one, which fills their gaps."""
    dense, data, indices, indptr = rows
    for f in range(tile.shape[1]):
        tile[a, f] = -tile[_MIXTURE, f]
    for i in some:
        for p in range(indptr[i], indptr[i + 1] if dense.shape[1] else 0):
            data[p] = tile[_MIXTURE, indices[p]]
        _add(rows, i, recipe[i] / share if share else 1.0, tile, a)


@kernel
def revise(
    rows: Any,
    scores: np.ndarray,
    curvature: np.ndarray,
    pull: np.ndarray,
    overshoot: float,
    mixtures: np.ndarray,
    ahead: np.ndarray,
    recipes: np.ndarray,
    moves: np.ndarray,
    room: Any,
) -> None:
    """Minimise ⟨D, curvature D⟩ − 2 ⟨D, pull⟩ over each of ``mixtures = ahead + D`` in turn.

    Each is a projection on the hull of its recipe's rows and of those with the highest scores.
    """
    (dense, data, indices, indptr), (offered, tile, matrices, vectors, free) = rows, room
    (k, d), stored = mixtures.shape, dense.shape[1] > 0
    for j in range(k):
        recipe = recipes[j]
        if curvature[j, j] > 0.0:
            step = overshoot / curvature[j, j]
            for f in range(d):
                tile[_MIXTURE, f] = mixtures[j, f]
                tile[_TARGET, f] = ahead[j, f] - mixtures[j, f] + step * pull[j, f]
            for m in range(j):
                for f in range(d if curvature[j, m] else 0):
                    tile[_TARGET, f] -= step * curvature[j, m] * moves[m, f]
            first, end = _offer(recipe, scores[j], offered)
            rest, lump = offered[:first], 0.0
            for i in rest:
                lump += recipe[i]
            r = end - first + (first > 0)
            wide = (r + WIDTH - 1) // WIDTH * WIDTH
            gram = matrices[0, : r * r].reshape((r, r))
            M = matrices[1, : r * wide].reshape((r, wide))
            work = matrices[2, : (basis.BASIS + r) * wide].reshape((basis.BASIS + r, wide))
            reach = 0.0
            for a in range(r):
                row, single = _OFFSETS + a * stored, first + a < end
                some = offered[first + a : first + a + 1] if single else rest
                _mix(rows, some, recipe, 0.0 if single else lump, tile, row)
                vectors[_SHARES, a] = recipe[some[0]] if single else lump
                vectors[_PRODUCTS, a], vectors[_CAPS, a] = _dot(tile, row, _TARGET), np.inf
                gram[a, a], reach = _dot(tile, row, row), max(reach, abs(vectors[_PRODUCTS, a]))
                base = 0.0 if stored else -_dot(tile, row, _MIXTURE)
                for b in range(a):
                    product, i = (
                        _dot(tile, row, _OFFSETS + b) if stored else base,
                        offered[first + b],
                    )
                    for p in range(indptr[i], 0 if stored else indptr[i + 1]):
                        product += data[p] * item(tile, row, indices[p])
                    gram[a, b] = gram[b, a] = product
            for p in range(r * wide):
                matrices[1, p] = 0.0
            tolerance = _ROUNDING * max(reach, _regularise(gram, M))
            shares = vectors[_SHARES]
            active_set.minimise(
                M, vectors[_PRODUCTS], vectors[_CAPS], tolerance, shares, free, work
            )
            for a in range(end):
                i = offered[a]
                recipe[i] = shares[a - first] if a >= first else recipe[i] * shares[r - 1] / lump
            _mix(rows, offered[:end], recipe, 1.0, tile, _OFFSETS)
            for f in range(d):
                mixtures[j, f] += tile[_OFFSETS, f]
        for f in range(d):
            moves[j, f] = mixtures[j, f] - ahead[j, f]
