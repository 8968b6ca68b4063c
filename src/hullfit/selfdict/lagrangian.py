"""The fit term of the penalised problem, made smooth, with its derivatives in t.

dist²(y, H(t)) has kinks where some of the t_i add up to exactly 1, and optima sit on them. An
augmented Lagrangian for each sample's Σ c = 1 removes them:

    φ(t) = min over 0 ≤ c ≤ t  of  ½ ‖y − c A‖² + ν (Σc − 1) + ½ ρ (Σc − 1)²,

for centred samples y and the centred dictionary A. Its gradient is −max(r·a_i − ν′, 0), where r is
the residual and ν′ = ν + ρ (Σc − 1). Setting ν to ν′ again and again finds multipliers that suit
all the samples at once, which is what a kink needs.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from hullfit.blocks import thread_map
from hullfit.kernels.products import sparse_product
from hullfit.kernels.schur import schur_sum
from hullfit.kernels.simplex import solve_gram

_CHUNK = 512


@dataclass
class Fit:
    """Σ φ at one t, with each sample's c, ν′ and ‖r‖², and the caps that hold it back."""

    scores: np.ndarray
    value: float
    prices: np.ndarray  # −Σ φ′: the multipliers of each cap, added up
    codes: np.ndarray
    levels: np.ndarray
    errors: np.ndarray
    capped: np.ndarray


def fit(
    gram: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    scores: np.ndarray,
    levels: np.ndarray,
    stiffness: float,
    guess: np.ndarray,
    held: np.ndarray,
) -> Fit:
    """Evaluate φ from A Aᵀ, Y Aᵀ, ‖y‖², t, ν, ρ, and a guess: codes, but the caps where held."""
    # It is least squares over a simplex, in the weights c / 2 and a slack s = 1 − Σc / 2.
    matrix = np.pad(4 * gram, (0, 1))
    matrix[-1, -1] = 4 * stiffness
    caps, n = np.append(scores / 2, 1), len(products)
    codes, capped = np.empty(products.shape), np.empty(products.shape, bool)
    errors, surplus = np.empty(n), np.empty(n)

    def solve(part: slice) -> np.ndarray:
        targets = 2 * np.column_stack([products[part], stiffness + levels[part]])
        c = np.where(held[part], scores, np.minimum(guess[part], scores))
        start = np.column_stack([c, 2 - c.sum(axis=1)]) / 2
        codes[part] = c = 2 * solve_gram(matrix, targets, caps=caps, start=start)[:, :-1]
        heights, surplus[part] = products[part] - sparse_product(c, gram), c.sum(axis=1) - 1
        errors[part] = squares[part] - np.einsum("ij,ij->i", c, products[part] + heights)
        heights -= (levels[part] + stiffness * surplus[part])[:, None]
        capped[part] = (heights > 0) & (c >= np.minimum(scores, 2))
        return np.einsum("ij,ij->j", heights, capped[part])

    prices = np.sum(list(thread_map(solve, _chunks(n))), axis=0)
    value = float(errors.sum() / 2 + (levels + stiffness / 2 * surplus) @ surplus)
    return Fit(scores, value, prices, codes, levels + stiffness * surplus, errors, capped)


def hessian(state: Fit, gram: np.ndarray, stiffness: float) -> np.ndarray:
    """Σ φ″. For each sample it is the curvature along the capped weights as the free ones adapt."""
    matrix = gram + stiffness
    matrix[np.diag_indices(len(gram))] *= 1 + 1e-12

    def curvature(part: slice) -> np.ndarray:
        free = (state.codes[part] > 0) & (state.codes[part] < state.scores)
        return schur_sum(matrix, free, state.capped[part] & ~free)

    return reduce(np.add, thread_map(curvature, _chunks(len(state.codes))))


def _chunks(n: int) -> list[slice]:
    return [slice(first, first + _CHUNK) for first in range(0, n, _CHUNK)]
