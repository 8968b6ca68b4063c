"""Rows as points in a few dimensions, where components are the corners of a hull or a cone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hullfit.geometry.cone import Cone
from hullfit.geometry.simplex import Hull, clearances


def norms(points: np.ndarray) -> np.ndarray:
    """The length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", points, points))


def unit(points: np.ndarray) -> np.ndarray:
    """The rows at unit length. Zero stays zero."""
    return points / np.maximum(norms(points), 1e-300)[:, None]


def first_best(values: np.ndarray) -> int:
    """The first position of the largest value, where rounding alone does not break a tie."""
    return int(np.argmax(values >= values.max() - 1e-7 * abs(values.max())))


@dataclass(frozen=True)
class Cloud:
    """Points in homogeneous coordinates, so that a mixture is a combination with weights ≥ 0.

    Attributes
    ----------
    points : array of shape (n, r)
    conic : bool
        Whether a point may have any scale. Otherwise the last coordinate is the same for all, and
        so large that angles are in proportion to distances, and the weights add up to 1.
    masses : array of shape (n,)
        How many rows each stands for.
    noises : array of shape (n,)
        The standard deviation of each one's noise along an axis.
    """

    points: np.ndarray
    conic: bool
    masses: np.ndarray
    noises: np.ndarray

    @classmethod
    def of_cone(cls, points: np.ndarray, masses: np.ndarray, noises: np.ndarray) -> "Cloud":
        """The cloud of points that may have any scale."""
        return cls(points, True, masses, noises)

    @classmethod
    def of_hull(cls, points: np.ndarray, masses: np.ndarray, noises: np.ndarray) -> "Cloud":
        """The cloud of centred points whose weights add up to 1."""
        height = np.full(len(points), 3 * norms(points).max() or 1)
        return cls(np.column_stack([points, height]), False, masses, noises)

    def only(self, kept: np.ndarray | slice) -> "Cloud":
        """Some of the points."""
        return Cloud(self.points[kept], self.conic, self.masses[kept], self.noises[kept])

    def mapped(self, matrix: np.ndarray) -> "Cloud":
        """The same points in another metric."""
        return replace(self, points=self.points @ matrix)

    @property
    def rounding(self) -> float:
        """The least distance that can be told from 0."""
        return 1e-5 * float(np.abs(self.points).max(initial=0)) / (1 if self.conic else 10)

    def fit(self, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's weights on some corners, and its residual."""
        if self.conic:
            weights = Cone(corners, 30 * np.abs(self.points).max()).weights(self.points)
        else:
            weights = Hull(corners).weights(self.points)
        return weights, self.points - weights @ corners

    def distances(self, corners: np.ndarray) -> np.ndarray:
        """Each point's distance from the mixtures of some corners."""
        return norms(self.fit(corners)[1])

    def clearances(self, corners: np.ndarray) -> np.ndarray:
        """Each corner's distance from the mixtures of the others."""
        return clearances(corners, conic=self.conic)

    def snpa(
        self, steps: int, first: Sequence[int] = (), say: Any = 1.0, enough: float = 0.0
    ) -> tuple[list[int], np.ndarray]:
        """Again and again add the point whose distance, times its say, is largest.

        The points ``first`` go before all others. Returns the picks, which are fewer if they bring
        all within ``enough``, and every point's distance after each.
        """
        picks: list[int] = []
        left, enough = list(first), max(self.rounding, enough)
        path = [self.distances(self.mean())]
        while len(picks) < steps and (left or not picks or path[-1].max() > enough):
            scores = path[-1] * say
            picks.append(left.pop(first_best(scores[left])) if left else first_best(scores))
            path.append(self.distances(self.points[picks]))
        return picks, np.array(path[1:])

    def mean(self) -> np.ndarray:
        """The centre of mass, as one row."""
        return self.masses[None] @ self.points / self.masses.sum()

    def perspective(self, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each ray meets a plane across the corners, on which mixtures are convex.

        Also returns each point's height over that plane's, which is not above 0 if it misses.
        """
        if not self.conic:
            return self.points[:, :-1], np.ones(len(self.points))
        rays = unit(corners)
        normal = unit(Hull(rays).weights(0 * rays[:1]) @ rays)[0]  # the one that all face most
        heights = self.points @ normal
        return self.points / np.where(heights > 0, heights, np.inf)[:, None], heights
