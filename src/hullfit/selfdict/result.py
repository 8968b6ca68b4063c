"""What a self-dictionary solver returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.simplex import Hull

if TYPE_CHECKING:
    from scipy import sparse

SELECTED = 0.05  # the paper's threshold on a score
MAX_SELECTED = 500  # samples with a score above 0


class TooManySelected(ValueError):
    """The problem asks for a fit closer than the noise, which takes most of the samples."""


@dataclass(frozen=True, eq=False)
class Solution:
    """A solution of a self-dictionary problem.

    Attributes
    ----------
    scores : array of shape (n,)
        t: the norm of each column of C, which says how much the others lean on that sample.
    objective : float
        Σ tᵖ, plus ``fidelity`` × ‖X − C X‖² in the penalised problem.
    lower_bound : float
        For p = 1, no feasible C has a lower objective. For p < 1 the problem is not convex, and
        this bounds only the last of the weighted convex problems, with Σ w t in place of Σ tᵖ.
    converged : bool
        Whether the objective and the radius were met to ``tol``.
    """

    scores: np.ndarray
    objective: float
    lower_bound: float
    converged: bool
    _code: Callable[[], "sparse.csr_array"] = field(repr=False)

    @property
    def indices(self) -> np.ndarray:
        """The selected samples, in rising order: those that score above 0.05."""
        return np.flatnonzero(self.scores > SELECTED)

    @cached_property
    def coefficients(self) -> "sparse.csr_array":
        """C, of shape (n, n), with X ≈ C X. It takes a pass over X when first asked for."""
        return self._code()


def code(rows: Rows, scores: np.ndarray) -> "sparse.csr_array":
    """The best C whose columns are capped by the scores."""
    from scipy import sparse

    support, n = np.flatnonzero(scores), len(scores)
    hull = Hull(rows.take(support), scores[support])

    def solve(block: Block, index: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        part = sparse.csr_array(hull.weights(block))
        parts = part.data, support[part.indices].astype(part.indices.dtype), part.indptr
        return index, sparse.csr_array(parts, shape=(len(index), n))

    index, blocks = zip(*rows.stream(solve, "Coding the samples"), strict=True)
    stacked, order = sparse.vstack(blocks, format="csr"), np.concatenate(index)
    return stacked if (np.diff(order) > 0).all() else stacked[np.argsort(order)]


def require_finite(values: np.ndarray) -> None:
    """Refuse samples, or their norms, that are not all finite."""
    if not np.isfinite(values).all():
        raise ValueError("X holds NaN or infinite values, and these problems need every entry")
