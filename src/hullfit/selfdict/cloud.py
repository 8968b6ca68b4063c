"""The samples as a cloud of points in a few dimensions, where components are its corners."""

from typing import Any

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.cone import lengths
from hullfit.geometry.noise import noise_radius
from hullfit.geometry.outliers import find_outliers
from hullfit.geometry.signal import Signal, scale
from hullfit.geometry.simplex import Hull

_NOISY = 4  # times the usual noise variance: noisier rays are drawn towards the middle


class Cloud:
    """Rows in the coordinates of a signal. Excluded rows are NaN there, so passes skip them.

    Attributes
    ----------
    table : Rows
        Each row's coordinates, and last its squared distance from the subspace.
    width, extent, noise : int, float, float
        The points' dimension, their root mean square distance from the middle, and their noise.
    rounding : float
        The least distance that can be told from 0.
    """

    def __init__(self, rows: Rows, signal: Signal) -> None:
        table = rows.apply(lambda block, _: np.column_stack(signal.project(block)), signal.rank + 1)
        self.table = table.keep("Projecting the samples")
        self.signal, self.noise = signal, signal.noise or 0.0
        axes = signal.subspace
        self.rest = max(axes.total - axes.variances.sum(), 0)
        self.is_complete = signal.noise is not None or self.rest <= 1e-11 * axes.total
        spreads = self._spreads()
        self.width, self.extent = len(spreads), float(np.sqrt(spreads.sum()))
        self.centre, self.rounding = np.zeros(max(self.width, 1)), 1e-5 * (self.extent or 1)

    @property
    def radius(self) -> float:
        """The farthest that noise moves any point."""
        count = self.signal.subspace.count
        return max(noise_radius(self.noise**2, self.width, count), self.rounding)

    def _spreads(self) -> np.ndarray:
        """The variance of the points along each axis."""
        return self.signal.variances

    def observed(self, part: np.ndarray) -> np.ndarray:
        """The points for some rows of the table. With no axes they are 0 in one dimension."""
        return part[:, :-1] if self.width else 0 * part

    def place(self, part: np.ndarray) -> np.ndarray:
        """Where those points most likely belong."""
        return self.observed(part)

    def sizes(self, part: np.ndarray) -> np.ndarray:
        """How many times larger each row is than its point, so how much more exact that is."""
        return 1 + 0 * part[:, -1]

    def variances(self, part: np.ndarray) -> np.ndarray:
        """Of each point's noise, in units of ``noise`` squared."""
        return self.sizes(part)

    def private(self, part: np.ndarray) -> np.ndarray:
        """What a row would add to the squared error of others, by its part outside the subspace."""
        return part[:, -1]

    @property
    def points(self) -> Rows:
        return self.table.apply(lambda part, _: self.place(part), len(self.centre))

    def outliers(self) -> np.ndarray:
        return find_outliers(self.table, self.noise)

    def copies(self, corners: np.ndarray, shifts: int, most: Any = np.inf) -> tuple[Any, Any]:
        """The number and the mean table row of the points that only noise parts from each corner.

        None may be farther from it than ``most``. Each shift is a pass that starts from the mean.
        """
        reach = 2 * noise_radius(self.noise**2, self.width, 10) ** 2
        lengths = (corners**2).sum(axis=1)

        def add_up(part: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            points = self.place(part)
            squares = points @ (-2 * corners.T) + lengths
            squares += np.einsum("ij,ij->i", points, points)[:, None] - self.rounding**2
            bars = reach * np.minimum(self.variances(part), _NOISY)
            near = (squares <= bars[:, None]) & (squares <= most**2)
            used = near.any(axis=1)
            return near[used].sum(axis=0), near[used].T @ part[used]

        counts, sums = self.table.sum(add_up)
        means = sums / np.maximum(counts, 1)[:, None]
        if shifts == 1 or counts.max() == 1:
            return counts, means
        more, shifted = self.copies(self.place(means), shifts - 1, most)
        return np.where(more, more, counts), np.where(more[:, None], shifted, means)

    def restore(self, part: np.ndarray, like: np.ndarray) -> np.ndarray:
        """The rows in the subspace for some rows of the table, to stand for the rows ``like``."""
        return self.signal.restore(part[:, :-1])

    def column_noise(self) -> np.ndarray:
        noise = np.nan if self.signal.noise is None else self.noise
        factors = self.signal.factors
        return np.full(len(self.signal.subspace.centre), noise) / (
            1 if factors is None else factors
        )


class Rays(Cloud):
    """The same for samples of any positive scale: each is the point where its ray meets a plane.

    That magnifies the noise of a faint row, which would then pass for a corner. So each point is
    moved to where it most likely belongs, given its noise and the spread of the others.
    """

    def _spreads(self) -> np.ndarray:
        signal = self.signal
        normal = self._normal()
        height = np.sqrt(normal**2 @ signal.variances)
        across = np.linalg.svd(normal[None])[2][1:]
        spreads, axes = np.linalg.eigh(across * signal.variances @ across.T)
        self.normal, self.across = normal / height, axes.T @ across
        self.spare = max(len(signal.subspace.centre) - signal.rank, 1)
        self.variance = 0.0 if signal.noise == 0 else self.rest / self.spare
        self.spreads = np.maximum(spreads, 1e-300)
        return self.spreads

    def _normal(self) -> np.ndarray:
        """The plane's unit normal: the mean ray, unless some clear ray would miss that plane.

        Then it points at the nearest point of the hull of such rays, which all of them face.
        """
        faint = 2 * noise_radius(self.noise**2, self.signal.rank, self.signal.subspace.count)

        def farthest_round(part: np.ndarray, _: np.ndarray) -> list[np.ndarray]:
            rays = unit_rows(part[lengths(part[:, :-1])[:, 0] > faint, :-1])
            return [rays[np.argmin(rays @ normal)]] if len(rays) else []

        mean = self.table.sum(lambda part, _: np.nansum(unit_rows(part[:, :-1]), axis=0))
        normal = mean = unit_rows(mean[None])[0] if mean.any() else np.eye(len(mean))[0]
        rays, margin = [mean], 0.1
        for _ in range(4 * len(mean) if self.is_complete else 0):
            worst = min([normal, *self.table.sum(farthest_round)], key=normal.dot)
            if worst @ normal > margin / 2:
                return normal
            rays.append(worst)
            nearest = Hull(np.array(rays)).weights(0 * mean[None])[0] @ rays
            if (margin := float(np.linalg.norm(nearest))) < 1e-6:
                break  # no half-space holds them all
            normal = nearest / margin
        return mean

    def observed(self, part: np.ndarray) -> np.ndarray:
        sizes = self.sizes(part)[:, None]
        return part[:, :-1] @ self.across.T / sizes if self.width else 0 * sizes

    def place(self, part: np.ndarray) -> np.ndarray:
        excess = self.variance * np.maximum(self.sizes(part)[:, None] ** -2 - _NOISY, 0)
        trust = self.spreads / (self.spreads + _NOISY * excess) if self.width else 1
        return self.observed(part) * trust

    def sizes(self, part: np.ndarray) -> np.ndarray:
        sizes = part[:, :-1] @ self.normal
        return np.where(sizes > 1e-30, sizes, np.nan)

    def variances(self, part: np.ndarray) -> np.ndarray:
        # Noise along the normal moves a point too, the more so the farther out it is.
        slopes = (self.observed(part) ** 2).sum(axis=1) * (self.normal @ self.normal)
        return (1 + slopes) / self.sizes(part) ** 2

    def private(self, part: np.ndarray) -> np.ndarray:
        # The whole would favour the commonest words. This is the like noise within the subspace.
        return part[:, -1] / self.sizes(part) ** 2 * self.width / self.spare

    def outliers(self) -> np.ndarray:
        def tabulate(points: np.ndarray, _: np.ndarray) -> np.ndarray:
            return np.column_stack([points, 0 * points[:, 0]])

        return find_outliers(self.points.apply(tabulate, len(self.centre) + 1))

    def restore(self, part: np.ndarray, like: np.ndarray) -> np.ndarray:
        units = unit_rows(super().restore(part, like))
        rows = units * np.einsum("ij,ij->i", units, like)[:, None]
        return np.maximum(rows, 0) if (like >= 0).all() else rows

    def column_noise(self) -> np.ndarray:
        return super().column_noise() * (np.nan if self.noise else 1)  # it differs by row


def unit_rows(block: Block) -> Block:
    sizes = lengths(block)
    return scale(block, 1 / np.where(sizes > 0, sizes, np.nan))
