"""The loss Σ m_i ρ(‖x_i − w_i Z‖²) on observed entries, and what it asks of the archetypes Z.

m holds the rows' masses (sample weights). ρ is the identity or, given a cutoff, Tukey's bisquare.
With the weights W held, and gaps filled from W Z, a quadratic in Z bounds the loss from above:
moving Z by D changes it by at most ⟨D, curvature D⟩ − 2 ⟨D, pull⟩.
"""

from typing import NamedTuple

import numpy as np

from hullfit.blocks import Block
from hullfit.geometry.simplex import Hull


class Reading(NamedTuple):
    """Some rows, as some archetypes fit them."""

    weights: np.ndarray
    squares: np.ndarray  # each row's squared residual
    influence: np.ndarray  # its mass times the slope of ρ
    filled: Block  # the rows, with gaps filled from the fit
    error: float
    curvature: np.ndarray
    pull: np.ndarray


class Loss(NamedTuple):
    """Which loss: whether the data have gaps, and the squared residual past which ρ is flat."""

    gaps: bool = False
    cutoff: float = np.inf

    def of(self, squares: np.ndarray) -> np.ndarray:
        """ρ of each squared residual."""
        if self.cutoff == np.inf:
            return squares
        share = np.minimum(squares / self.cutoff, 1)
        return self.cutoff * share * (1 - share + share**2 / 3)

    def read(
        self, block: Block, mass: np.ndarray, Z: np.ndarray, start: np.ndarray | None = None
    ) -> Reading:
        """Fit the rows with the archetypes Z, from an optional guess at their weights."""
        weights, squares = Hull(Z).project(block, start)
        if self.gaps:
            weights, squares = np.nan_to_num(weights), np.nan_to_num(squares)
            block = np.where(np.isnan(block), weights @ Z, block)
        influence = mass
        if self.cutoff < np.inf:
            influence = mass * np.maximum(1 - squares / self.cutoff, 0) ** 2
        weighted = weights.T * influence
        curvature = weighted @ weights
        pull = weighted @ block - curvature @ Z
        error = float(mass @ self.of(squares))
        return Reading(weights, squares, influence, block, error, curvature, pull)
