"""The fit term of the penalised problem, made smooth, with its derivatives in t.

dist²(y, H(t)) has kinks where some of the t_i add up to exactly 1, and optima sit on them. An
augmented Lagrangian for each sample's Σ c = 1 removes them:

    φ(t) = min over 0 ≤ c ≤ t  of  ½ ‖y − c A‖² + ν (Σc − 1) + ½ ρ (Σc − 1)²,

for centred samples y and the centred dictionary A. Its gradient is −max(r·a_i − ν′, 0), where r is
the residual and ν′ = ν + ρ (Σc − 1). Setting ν to ν′ again and again finds multipliers that suit
all the samples at once, which is what a kink needs.
"""

from dataclasses import dataclass

import numpy as np

from hullfit.blocks import thread_map
from hullfit.kernels.simplex import solve_gram

_CHUNK = 512


@dataclass
class Fit:
    """Σ φ at one t, with each sample's c, ν′, ‖r‖², and the multipliers of its caps."""

    scores: np.ndarray
    value: float
    codes: np.ndarray
    levels: np.ndarray
    errors: np.ndarray
    pressures: np.ndarray


def fit(
    gram: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    scores: np.ndarray,
    levels: np.ndarray,
    stiffness: float,
    guess: np.ndarray,
) -> Fit:
    """Evaluate φ from A Aᵀ, Y Aᵀ, ‖y‖², t, ν, ρ and a guess at the codes."""
    # It is least squares over a simplex, in the weights c / 2 and a slack s = 1 − Σc / 2.
    matrix = np.pad(4 * gram, (0, 1))
    matrix[-1, -1] = 4 * stiffness
    caps = np.append(scores / 2, 1)

    def solve(first: int) -> np.ndarray:
        part = slice(first, first + _CHUNK)
        targets = 2 * np.column_stack([products[part], stiffness + levels[part]])
        start = np.column_stack([guess[part], 2 - guess[part].sum(axis=1)]) / 2
        return 2 * solve_gram(matrix, targets, caps=caps, start=start)[:, :-1]

    codes = np.vstack(list(thread_map(solve, range(0, len(products), _CHUNK))))
    heights, surplus = products - codes @ gram, codes.sum(axis=1) - 1
    errors = squares - np.einsum("ij,ij->i", codes, products + heights)
    value = errors.sum() / 2 + (levels + stiffness / 2 * surplus) @ surplus
    levels = levels + stiffness * surplus
    pressures = np.maximum(heights - levels[:, None], 0) * (codes >= np.minimum(scores, 2))
    return Fit(scores, float(value), codes, levels, errors, pressures)


def hessian(state: Fit, gram: np.ndarray, stiffness: float, live: np.ndarray) -> np.ndarray:
    """Σ φ″ in the ``live`` scores, which include all those above 0.

    For each sample it is the curvature along the capped weights once the free ones adapt.
    """
    matrix, capped = gram[np.ix_(live, live)] + stiffness, state.pressures[:, live] > 0
    matrix[np.diag_indices(len(live))] *= 1 + 1e-12
    free = ((state.codes > 0) & (state.codes < state.scores))[:, live]
    counts = free.sum(axis=1) * capped.any(axis=1)
    total = matrix * (capped.T.astype(float) @ capped)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, len(alike) // _CHUNK + 1):
            columns = np.nonzero(free[rows])[1].reshape(-1, count)
            factors = np.linalg.cholesky(matrix[columns[:, :, None], columns[:, None, :]])
            relief = (np.linalg.inv(factors) @ matrix[columns]) * capped[rows, None, :]
            relief = relief.reshape(-1, len(live))
            total -= relief.T @ relief
    return total
