"""Least squares over a cone: minimise ‖x − w A‖ with w ≥ 0."""

import numpy as np

from hullfit.blocks import Block, scale
from hullfit.geometry.products import coordinates
from hullfit.geometry.simplex import Hull, Projection

_WIDEST = 1e-3  # a cone that is nearly a half-space, or more, is cut off at this depth


def lengths(block: Block) -> np.ndarray:
    """The norm of each row, as a column. NaN counts as 0."""
    origin = np.zeros(block.shape[1])
    squares = coordinates(block, origin, origin[None])[1]
    if (gappy := np.isnan(squares)).any():
        rest = block[gappy]
        values = rest if isinstance(rest, np.ndarray) else rest.data
        values[np.isnan(values)] = 0
        squares[gappy] = coordinates(rest, origin, origin[None])[1]
    if np.isinf(squares).any():
        raise ValueError("X holds infinite values, or values too large to square")
    return np.sqrt(squares)[:, None]


class Cone:
    """The non-negative combinations of some components, as a tall simplex with its tip at zero.

    Its other corners are the components stretched to the length ``height``, which must be
    well above that of any row to be projected.
    """

    def __init__(self, components: np.ndarray, height: float) -> None:
        norms = np.sqrt(np.nansum(components**2, axis=1))
        self.stretch = height / np.where(norms > 0, norms, np.inf)
        tip = np.zeros(components.shape[1])
        self.hull = Hull(np.vstack([components * self.stretch[:, None], tip]))

    def weights(self, block: Block) -> np.ndarray:
        """Each row's coefficients."""
        return self.hull.weights(block)[:, :-1] * self.stretch

    def project(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coefficients, and its squared distance from the cone."""
        weights, squares = self.hull.project(block)
        return weights[:, :-1] * self.stretch, squares


def cone_projection(components: np.ndarray) -> Projection:
    """The function that gives a block's non-negative weights, and its squared residuals.

    For a unit row the nearest point of the cone has a norm of at most 1. So if the hull of the unit
    components stays δ from the origin, that point's weights add up to at most 1 / δ, and it lies
    in the simplex of the origin and the unit components over δ.
    """
    norms = lengths(components)
    units = components / np.where(norms > 0, norms, 1)
    origin = np.zeros((1, components.shape[1]))
    depth = np.sqrt(Hull(units[norms[:, 0] > 0]).project(origin)[1][0]) if norms.any() else 1.0
    cone = Cone(components, 2 / max(depth, _WIDEST))  # with room to spare for rows that have gaps

    def project(block: Block) -> tuple[np.ndarray, np.ndarray]:
        sizes = lengths(block)
        weights, squares = cone.project(scale(block, 1 / np.where(sizes > 0, sizes, 1)))
        return weights * sizes, squares * sizes[:, 0] ** 2

    return project
