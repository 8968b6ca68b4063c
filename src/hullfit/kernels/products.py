"""Products of centred rows with a few directions, in one reading of the rows.

For a few directions BLAS spends most of its time copying the rows. This kernel reads them once,
in any layout, and centres them in float64 on the way, so that data far from the origin lose no
precision.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from hullfit.kernels.compiler import contiguous, kernel
from hullfit.kernels.lanes import (
    WIDTH,
    gather,
    item,
    load,
    prefetch,
    scatter,
    scratch,
    spread,
    store,
    transpose,
)


def centred_products(
    X: np.ndarray, centre: np.ndarray, directions: np.ndarray, columns: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """With Y = X[:, columns] − centre, return Y directionsᵀ and each row's ‖y‖², in float64."""
    k, d = directions.shape
    X = X if X.dtype == np.float32 else X.astype(float, copy=False)
    products, squares = np.empty((len(X), k)), np.empty((len(X), 1))
    columns = np.arange(d) if columns is None else np.ascontiguousarray(columns, np.intp)
    centre, directions = contiguous(centre), contiguous(directions)
    _compiled()[X.itemsize](X, columns, centre, directions, products, squares, scratch(d, WIDTH))
    return products, squares[:, 0]


def sparse_product(weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``weights @ matrix``, in time that grows with the number of weights that are not 0."""
    product = np.zeros((len(weights), matrix.shape[1]))
    _sparse_product(contiguous(weights), contiguous(matrix), product)
    return product


@kernel
def _sparse_product(weights: np.ndarray, matrix: np.ndarray, product: np.ndarray) -> None:
    n = len(weights)
    for first in range(0, n, WIDTH):  # a few rows share each reading of the matrix
        for j in range(len(matrix)):
            for i in range(first, min(first + WIDTH, n)):
                weight = item(weights, i, j)
                if weight != 0.0:
                    source, target = matrix[j], product[i]
                    for f in range(len(source)):
                        target[f] += weight * source[f]


@cache
def _compiled() -> dict[int, Any]:
    """The kernel for each size of float, in any layout, so that no later input compiles again."""
    vector, matrix = types.float64[::1], types.float64[:, ::1]
    others = types.intp[::1], vector, matrix, matrix, matrix, matrix
    kinds: dict[int, Any] = {4: types.float32, 8: types.float64}
    return {size: _products.compile((kind[:, :], *others)) for size, kind in kinds.items()}


@kernel
def _products(
    X: np.ndarray,
    columns: np.ndarray,
    centre: np.ndarray,
    directions: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    tile: np.ndarray,
) -> None:
    k, d = directions.shape
    # The next rows are d cache lines in either order. Each loop asks for half of them.
    ahead, pace = (WIDTH, WIDTH) if X.strides[1] < X.strides[0] else (2 * WIDTH, 1)
    adjacent = X.strides[1] == X.itemsize
    for f in range(1, d):
        adjacent &= columns[f] > columns[f - 1]
    for first in range(0, len(X), WIDTH):
        total, f = spread(0.0), 0
        while f < d:
            if adjacent and f + WIDTH <= d and columns[f + WIDTH - 1] - columns[f] == WIDTH - 1:
                part = spread(0.0)
                for x in transpose(X, first, columns[f]):
                    prefetch(X, first + ahead, pace * (f >> 1))
                    y = x - centre[np.uintp(f)]
                    store(tile, f, y)
                    part, f = part + y * y, f + 1
                total += part
            else:
                prefetch(X, first + ahead, pace * (f >> 1))
                y = gather(X, first, columns[f]) - centre[f]
                store(tile, f, y)
                total, f = total + y * y, f + 1
        scatter(squares, first, 0, total)
        for j0 in range(0, k, 5):  # five sums fill the vector registers of AVX2
            j1, j2 = min(j0 + 1, k - 1), min(j0 + 2, k - 1)
            j3, j4 = min(j0 + 3, k - 1), min(j0 + 4, k - 1)
            s0 = s1 = s2 = s3 = s4 = spread(0.0)
            for f in range(d):
                prefetch(X, first + ahead, pace * ((d + f) >> 1))
                y = load(tile, f)
                s0 += y * item(directions, j0, f)
                s1 += y * item(directions, j1, f)
                s2 += y * item(directions, j2, f)
                s3 += y * item(directions, j3, f)
                s4 += y * item(directions, j4, f)
            for j, total in ((j0, s0), (j1, s1), (j2, s2), (j3, s3), (j4, s4)):
                scatter(products, first, j, total)
