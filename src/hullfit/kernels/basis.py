"""The moves that the free variables can make, as an M-orthonormal basis: the active set's factor.

A move has one entry for each of the ``size`` variables listed in ``free``, and adds up to 0, so
there are size − 1 rows. Unlike a triangular factor, it is used only by products of rows and sums
of their multiples, which are vector instructions.
"""

import numpy as np

from hullfit.kernels.compiler import helper
from hullfit.kernels.lanes import WIDTH, item, load, spread, store, total

# The rows of the scratch array. They are NumPy integers, as Numba compiles anew for each literal.
# STEP, _PULL and the basis follow the order of ``free``, and the others that of the variables.
WEIGHTS, GRADIENT, SIDE, IMAGE, STEP, _PULL, _MULTIPLES, BASIS = np.arange(8)


@helper
def mix(work: np.ndarray, row: int, keep: float, multiple: float, other: int, length: int) -> None:
    """work[row] = keep × work[row] + multiple × work[other], over at least ``length`` entries."""
    stride = work.shape[1] // WIDTH
    for c in range((length + WIDTH - 1) // WIDTH):
        mixed = keep * load(work, row * stride + c) + multiple * load(work, other * stride + c)
        store(work, row * stride + c, mixed)


@helper
def dot(work: np.ndarray, row: int, other: int, length: int) -> float:
    """The product of two rows, over at least ``length`` entries."""
    stride, sums = work.shape[1] // WIDTH, spread(0.0)
    for c in range((length + WIDTH - 1) // WIDTH):
        sums += load(work, row * stride + c) * load(work, other * stride + c)
    return total(sums)


@helper
def _pull(work: np.ndarray, row: int, free: np.ndarray, size: int) -> None:
    """Take a gradient's entries for the free variables, less a constant that moves cancel."""
    level = item(work, row, free[0])
    for i in range(size):
        work[_PULL, i] = item(work, row, free[i]) - level


@helper
def _combine(work: np.ndarray, row: int, first: int, size: int) -> None:
    """Add to a row the multiples of the basis rows from ``first`` on."""
    stride = work.shape[1] // WIDTH
    for c in range((size + WIDTH - 1) // WIDTH):
        sums = load(work, row * stride + c)
        for i in range(first, size - 1):
            sums += item(work, _MULTIPLES, i) * load(work, (BASIS + i) * stride + c)
        store(work, row * stride + c, sums)


@helper
def _relax(work: np.ndarray, row: int, first: int, size: int) -> float:
    """Add to a row the move that best answers the pull. Returns that move's squared M-norm."""
    square = 0.0
    for i in range(first, size - 1):
        work[_MULTIPLES, i] = multiple = -dot(work, BASIS + i, _PULL, size)
        square += multiple * multiple
    _combine(work, row, first, size)
    return square


@helper
def _image(M: np.ndarray, row: int, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Set IMAGE to M times a move: the change that it makes in the gradient."""
    stride = M.shape[1] // WIDTH
    for c in range(0, stride, 2):
        left, right, other = spread(0.0), spread(0.0), min(c + 1, stride - 1)
        for i in range(size):
            left += item(work, row, i) * load(M, free[i] * stride + c)
            right += item(work, row, i) * load(M, free[i] * stride + other)
        store(work, IMAGE * stride + c, left)
        store(work, IMAGE * stride + other, right)


@helper
def extend(M: np.ndarray, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Extend the basis from the first ``size`` free variables to one more."""
    j, partner, row, stride = free[size], free[0], BASIS + size - 1, work.shape[1] // WIDTH
    for c in range(size // WIDTH + 1):
        store(work, row * stride + c, spread(0.0))
    work[row, 0], work[row, size] = -1.0, 1.0
    level = item(M, j, partner) - item(M, partner, partner)
    for i in range(size + 1):
        work[_PULL, i] = item(M, j, free[i]) - item(M, partner, free[i]) - level
    if size % WIDTH == 0:  # the rows grow into a chunk that holds stale numbers
        for i in range(size - 1):
            store(work, (BASIS + i) * stride + size // WIDTH, spread(0.0))
    curvature = work[_PULL, size]
    for again in range(3):
        curvature -= _relax(work, row, np.intp(0), size)
        if curvature > 1e-7 * M[j, j] * dot(work, row, row, size + 1) or again == 2:
            break
        _image(M, row, free, size + 1, work)  # a nearly flat move has to be orthogonalised again
        _pull(work, IMAGE, free, size + 1)
        curvature = dot(work, row, _PULL, size + 1)
    mix(work, row, 1.0 / np.sqrt(max(curvature, 1e-16 * M[j, j])), 0.0, row, size + 1)


@helper
def shrink(position: int, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Take a variable from the free ones: reflect the basis until one row moves it, and drop that.

    The row dropped is the one that moved it most, so that huge moves, which are those between
    near-duplicates, do not have to cancel.
    """
    last, dropped, square = size - 1, 0, 0.0
    free[position] = free[last]
    for i in range(last):
        work[_MULTIPLES, i] = entry = item(work, BASIS + i, position)
        work[BASIS + i, position], work[BASIS + i, last] = item(work, BASIS + i, last), 0.0
        square += entry * entry
        dropped = i if abs(entry) > abs(item(work, _MULTIPLES, dropped)) else dropped
    norm = np.copysign(np.sqrt(square), work[_MULTIPLES, dropped])
    work[_MULTIPLES, dropped] += norm
    scale = -1.0 / (norm * work[_MULTIPLES, dropped])
    mix(work, STEP, 0.0, 0.0, BASIS, size)
    _combine(work, STEP, np.intp(0), size)
    for i in range(last):
        mix(work, BASIS + i, 1.0, scale * work[_MULTIPLES, i], STEP, last)
    mix(work, BASIS + dropped, 0.0, 1.0, BASIS + last - 1, last)


@helper
def aim(M: np.ndarray, first: int, free: np.ndarray, size: int, work: np.ndarray) -> None:
    """Find the STEP to the minimum, and its IMAGE. Basis rows before ``first`` need no step."""
    _pull(work, GRADIENT, free, size)
    mix(work, STEP, 0.0, 0.0, WEIGHTS, size)
    _relax(work, STEP, first, size)
    _image(M, STEP, free, size, work)
