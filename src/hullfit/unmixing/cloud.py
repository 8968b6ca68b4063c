"""Pixels as directions, and their condensation into a few groups."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from hullfit.geometry.cone import Cone

_TALL = 30.0  # to unit vectors, a simplex this tall with its tip at zero is a cone
_QUORUM = 20  # a group's first pixels count in full, so that none fades as the scene grows
_DIM = 0.5  # of the upper quartile of brightness


def _norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def unit(rows: np.ndarray) -> np.ndarray:
    """The rows at unit length. Zero stays zero."""
    return rows / np.maximum(_norms(rows), 1e-300)[:, None]


def nearest_mixtures(directions: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit row's non-negative weights on some unit corners, and the sine of what is left."""
    weights, squares = Cone(corners, _TALL).project(directions)
    return weights, np.sqrt(squares)


@dataclass(frozen=True)
class Cloud:
    """Points that stand for pixels, with brightness set apart.

    Attributes
    ----------
    directions : array of shape (n, r)
        Unit vectors, between which small distances are angles in radians.
    lengths : array of shape (n,)
    trust : array of shape (n,)
        How far to believe each direction: near 1 if it is bright, and in proportion to its length
        if it is so dark that stray light and noise count for more than variation in the material.
    masses : array of shape (n,)
        How many pixels each point stands for.
    """

    directions: np.ndarray
    lengths: np.ndarray
    trust: np.ndarray
    masses: np.ndarray

    def misfits(self, picks: list[int]) -> np.ndarray:
        """Each point's angle from the mixtures of some of them, times its trust."""
        return nearest_mixtures(self.directions, self.directions[picks])[1] * self.trust

    def spread(self) -> tuple[list[int], np.ndarray]:
        """Points in the order of successive projection, and their degrees from the span so far."""
        triangle, order = qr(self.directions.T * self.trust, mode="r", pivoting=True)
        heights = np.degrees(np.abs(triangle.diagonal()))
        return order[: len(heights)].tolist(), heights

    def means(self, members: list[np.ndarray]) -> np.ndarray:
        """The direction of each set's mean."""
        return unit(np.array([self.lengths[own] @ self.directions[own] for own in members]))


@dataclass(frozen=True)
class Condensed:
    """Pixels, the means of groups of them, and each pixel's group."""

    pixels: Cloud
    groups: Cloud
    labels: np.ndarray

    def members(self, picks: list[int]) -> list[np.ndarray]:
        """The pixels of each picked group."""
        return [np.flatnonzero(self.labels == pick) for pick in picks]


def lifted(points: np.ndarray) -> np.ndarray:
    """The points as seen from above their mean, so that directions tell bright from dark."""
    offsets = points - points.mean(axis=0)
    spread, size = (np.sqrt(np.mean(_norms(part) ** 2)) for part in (offsets, points))
    height = np.clip(size, 3 * spread, 10 * spread) + 1e-8 * size  # rounding is no spread
    return np.column_stack([np.full(len(points), height), offsets])


def condense(points: np.ndarray, size: int, masses: np.ndarray | None = None) -> Condensed:
    """Group points round seeds that lie as far apart in direction as can be.

    Such seeds cover the cloud evenly whatever its density, so that a rare material gets a group as
    surely as a common one. ``masses`` says how much each point counts, if not 1.
    """
    dim = _DIM * float(np.quantile(_norms(points), 0.75)) or 1.0
    pixels = _cloud(points, np.ones(len(points)), dim)
    directions = np.asfortranarray(pixels.directions, np.float32)
    trust = (pixels.trust**2).astype(np.float32)
    nearest, labels = directions @ directions.mean(axis=0), np.zeros(len(points), np.intp)
    for label in range(size):
        seed = ((1 - nearest) * trust).argmax()
        if label and (1 - nearest[seed]) * trust[seed] < 5e-7:  # only copies are left
            break
        cosines = directions @ directions[seed]
        labels[cosines > nearest] = label
        nearest = np.maximum(nearest, cosines) if label else cosines
        nearest[seed] = 1
    counts = np.bincount(labels)
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    sums = np.add.reduceat(points[order], np.cumsum(counts) - counts)
    masses = np.maximum(np.bincount(labels, masses), np.minimum(counts, _QUORUM))
    return Condensed(pixels, _cloud(sums / counts[:, None], masses, dim), labels)


def _cloud(points: np.ndarray, masses: np.ndarray, dim: float) -> Cloud:
    lengths = np.maximum(_norms(points), 1e-12 * dim)
    return Cloud(points / lengths[:, None], lengths, lengths / np.hypot(lengths, dim), masses)
