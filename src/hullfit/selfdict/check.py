"""The two tests of a solution of the linear programme: who is too far, and who is too cheap."""

from dataclasses import dataclass, replace

import numpy as np

from hullfit.blocks import Block
from hullfit.geometry.products import coordinates
from hullfit.geometry.simplex import Hull
from hullfit.selfdict.leaders import NOBODY, Leaders
from hullfit.selfdict.programme import Programme
from hullfit.selfdict.result import require_finite

_FLOOR = 1e-6  # of the data's spread: the least distance that projections can tell from 0


@dataclass
class Findings:
    """Samples outside the programme that it needs, and the highest price of any sample."""

    far: Leaders
    cheap: Leaders
    price: float

    def __bool__(self) -> bool:
        return bool(len(self.far.index) or len(self.cheap.index))


class Check:
    """What the tests need of one solution. It is small, and travels with a pass."""

    def __init__(self, programme: Programme, radii: np.ndarray, tol: float, intake: int) -> None:
        self.centre, self.scale, self.members = programme.centre, programme.scale, programme.index
        self.support, active = np.flatnonzero(programme.scores), np.flatnonzero(programme.duals)
        self.caps = programme.scores[self.support]
        self.hull = Hull(programme.samples(self.support), self.caps)
        self.base, self.duals = programme.base, programme.duals[active]
        self.directions, self.levels = programme.directions[active], programme.levels[active]
        # The multipliers say what a looser radius is worth: keep that, too, within tolerance.
        worth = self.duals @ radii[programme.owners[active]] / programme.value
        self.slack, self.tol = 0.99 * tol / max(1, 2 * worth), tol
        self.radii = radii if radii.strides[0] else radii[:1]
        self.quota = intake // len(self.support) + 1

    def _radii(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The radii of some samples, and the distances that pass for them."""
        radii = self.radii.take(index, mode="clip")
        return radii, np.hypot(radii * (1 + self.slack), _FLOOR)

    def cut(self, programme: Programme, positions: np.ndarray) -> float:
        """Add a cut for each of these samples that is too far. Returns the worst violation."""
        points, vertices = programme.points[positions], programme.points[self.support]
        residuals = points - self.hull.weights(programme.samples(positions)) @ vertices
        distances = np.linalg.norm(residuals, axis=1)
        radii, allowed = self._radii(programme.index[positions])
        far = np.flatnonzero(distances > allowed)
        directions = residuals[far] / distances[far, None]
        heights = directions @ vertices.T
        order = np.argsort(-heights, axis=1)
        filled = (np.cumsum(self.caps[order], axis=1) >= 1 - 1e-12).argmax(axis=1)
        levels = heights[np.arange(len(far)), order[np.arange(len(far)), filled]]
        supports = levels + np.maximum(heights - levels[:, None], 0) @ self.caps
        violations = np.einsum("ij,ij->i", directions, points[far]) - radii[far] - supports
        keep = np.argsort(-violations)[: 2 * len(vertices) + 16]
        keep = keep[violations[keep] > 3e-9]  # the programme would not notice less
        if len(keep):
            owners = positions[far[keep]]
            programme.add_cuts(directions[keep], levels[keep], owners, radii[far[keep]])
        return float(violations[keep].max(initial=0))

    def price(self, block: Block, index: np.ndarray) -> Findings:
        """Find the samples that are worth more than they cost, grouped by the cut they serve."""
        heights, squares = coordinates(block, self.centre, self.directions / self.scale)
        require_finite(squares)
        worths = np.maximum(heights - self.levels, 0) * self.duals
        prices = self.base + worths.sum(axis=1)
        cheap = self._outsiders(prices > 1 + self.tol / 4, index)
        if not len(cheap):
            return Findings(NOBODY, NOBODY, prices.max())
        leaders = Leaders(index[cheap], prices[cheap], worths[cheap].argmax(axis=1))
        return Findings(NOBODY, leaders.top(self.quota), prices.max())

    def search(self, block: Block, index: np.ndarray) -> Findings:
        """Price, and find the samples that are too far, grouped by the one they lean on most."""
        found = self.price(block, index)
        weights, squares = self.hull.project(block)
        excess = np.sqrt(squares) / self.scale - self._radii(index)[1]
        far = self._outsiders(excess > 0, index)
        leaders = Leaders(index[far], excess[far], weights[far].argmax(axis=1))
        return replace(found, far=leaders.top(self.quota))

    def merge(self, left: Findings, right: Findings) -> Findings:
        far, cheap = left.far.join(right.far), left.cheap.join(right.cheap)
        return Findings(far.top(self.quota), cheap.top(self.quota), max(left.price, right.price))

    def _outsiders(self, mask: np.ndarray, index: np.ndarray) -> np.ndarray:
        positions = np.flatnonzero(mask)
        return positions[~np.isin(index[positions], self.members)] if len(positions) else positions
