"""The loss Σ m_i ρ(‖x_i − w_i Z‖²) on observed entries, and what it asks of the archetypes Z.

m holds the rows' masses (sample weights). ρ is the identity or, given a cutoff, Tukey's bisquare.
With the weights W held, and gaps filled from W Z, a quadratic in Z bounds the loss from above:
moving Z by D changes it by at most ⟨D, curvature D⟩ − 2 ⟨D, pull⟩.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hullfit.blocks import Block, dense
from hullfit.geometry.products import partly_centred
from hullfit.geometry.simplex import Hull
from hullfit.kernels.archetypes import fill, tally
from hullfit.kernels.lanes import padded, scratch
from hullfit.kernels.simplex import objectives, solve_gram


class Reading(NamedTuple):
    """Some rows, as some archetypes fit them. Each row x has the fit f, both less the centre."""

    weights: np.ndarray
    squares: np.ndarray  # ‖x − f‖²
    influence: np.ndarray  # the row's mass times the slope of ρ
    lengths: np.ndarray  # ‖x‖², with gaps filled from f
    error: float
    curvature: np.ndarray
    pull: np.ndarray


class Loss:
    """The loss on a block of rows, which it keeps centred. ρ is flat past the ``cutoff``.

    Gaps hold the fit of the last reading. Of sparse rows only the fuller columns are centred.
    """

    def __init__(self, block: Block, mass: np.ndarray, mean: np.ndarray, cutoff: float) -> None:
        self.block, self.mass, self.cutoff, self.gaps = block, mass, cutoff, None
        if sparse.issparse(block):
            part, left = partly_centred(block, mean)
            self.centre, self.offsets = mean - left, (part := sparse.csr_array(part))
            self.lengths, values = part.multiply(part).sum(axis=1), np.empty((len(mass), 0))
        else:
            self.centre, values = mean, scratch(len(mass), padded(len(mean)))
            self.offsets = np.subtract(block, mean, out=values[:, : len(mean)])
            self.lengths, part = np.einsum("ij,ij->i", values, values), None
            if np.isnan(self.lengths).any():
                self.gaps = part = sparse.csr_array(unseen := np.isnan(self.offsets), dtype=float)
                self.offsets[unseen] = 0
                self.lengths = np.einsum("ij,ij->i", values, values)
        self.rows = values, np.empty(0), np.empty(0, np.intp), np.zeros(len(mass) + 1, np.intp)
        if part is not None:
            self.rows = values, part.data, part.indices.astype(np.intp), part.indptr.astype(np.intp)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The centred rows' products with some vectors, of shape (n, vectors)."""
        products = self.offsets @ vectors.T
        return products if self.gaps is None else products + self.gaps @ vectors.T

    def take(self, positions: np.ndarray | slice) -> np.ndarray:
        """Some rows, dense and with their gaps filled."""
        rows = dense(self.block[positions])
        if self.gaps is None:
            return rows
        return np.where(np.isnan(rows), self.centre + dense(self.gaps[positions]), rows)

    def read(self, Z: np.ndarray, start: np.ndarray | None = None, pull: bool = True) -> Reading:
        """Fit the rows with the archetypes Z, from an optional guess at their weights.

        With gaps, a guess gets one step of expectation-maximisation, and no guess the exact fit.
        Without ``pull``, that and the curvature are left at 0.
        """
        offsets = Z - self.centre
        gram, products = offsets @ offsets.T, self.offsets @ offsets.T
        lengths = self.lengths
        if self.gaps is None:
            weights = solve_gram(gram, products, start=start)
        else:
            columns = offsets.T.copy()
            if start is None:
                weights = np.nan_to_num(Hull(Z).weights(self.block), nan=1 / len(Z))
            else:
                fill(self.rows, start, columns)
                weights = solve_gram(gram, products + self.gaps @ columns, start=start)
            fill(self.rows, weights, columns)
            products += (added := self.gaps @ columns)
            lengths = lengths + np.einsum("ij,ij->i", weights, added)
        losses = squares = np.maximum(lengths + objectives(gram, products, weights), 0)
        influence = self.mass
        if self.cutoff < np.inf:
            share = np.minimum(squares / self.cutoff, 1)
            losses = self.cutoff * share * (1 - share + share**2 / 3)
            influence = self.mass * (1 - share) ** 2
        (k, d), error = Z.shape, float(self.mass @ losses)
        curvature, sums = np.zeros((k, k)), np.zeros((k, padded(d)))
        if pull:
            tally(self.rows, influence, weights, curvature, sums, np.empty(k + 1, np.uintp))
        pulls = sums[:, :d] - curvature @ offsets
        return Reading(weights, squares, influence, lengths, error, curvature, pulls)
