"""The bounded, weighted sample of rows on which the solver does most of its work.

Small data are their own sample. From larger data, half of the sample is drawn by mass and half by
mass times squared distance from the mean (the lightweight coreset of Bachem, Lucic and Krause,
2018), so that a rare, distant group is in it. Equal rows are merged and put in an order of their
own, so a weight means the same as a repeat.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hullfit.archetypes.loss import Loss
from hullfit.blocks import Block, Rows, dense
from hullfit.geometry.products import coordinates


@dataclass(frozen=True)
class Data:
    """All the rows, with what one pass tells of them."""

    rows: Rows
    masses: np.ndarray | None
    mean: np.ndarray
    mass: float
    scatter: float  # the error of the mean alone
    gaps: bool

    def mass_of(self, block: Block, index: np.ndarray) -> np.ndarray:
        """The masses of a block's rows: 0 where nothing is observed."""
        mass = np.ones(len(index)) if self.masses is None else self.masses[index]
        return mass * ~np.isnan(block).all(axis=1) if self.gaps else mass

    def centred(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """For each row, a key that only equal rows share, and its squared distance to the mean."""
        direction = np.random.default_rng(0).standard_normal((2, len(self.mean)))
        if not self.gaps:
            keys, squares = coordinates(block, self.mean, direction[:1])
            return keys[:, 0], squares
        gaps = np.isnan(block)
        keys, squares = coordinates(np.where(gaps, self.mean, block), self.mean, direction[:1])
        unit = np.sqrt(self.scatter / self.mass)
        return keys[:, 0] + unit * (gaps * direction[1]).sum(axis=1), squares


@dataclass(frozen=True)
class Sample:
    """Rows in memory that stand for all of them, and the model to fit to them."""

    points: Block  # float64, dense or CSR
    index: np.ndarray  # their row numbers
    mass: np.ndarray  # 0 for a row that is here only as an ingredient
    data: Data
    whole: bool  # whether it is all the data
    loss: Loss
    delta: float = 0.0
    barred: np.ndarray | None = None  # marks rows that no recipe may take up

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Some of the points, dense, with the mean in their gaps."""
        rows = dense(self.points[positions])
        return np.where(np.isnan(rows), self.data.mean, rows) if self.loss.gaps else rows

    def relaxed(self, mixtures: np.ndarray) -> np.ndarray:
        """The archetypes that some mixtures of rows stand for."""
        return mixtures + self.delta * (mixtures - self.data.mean) if self.delta else mixtures

    def joined(self, points: Block, index: np.ndarray) -> "Sample":
        """With more rows at the end, as ingredients."""
        index, first = np.unique(index, return_index=True)
        new = ~np.isin(index, self.index)
        return replace(
            self,
            points=stack([self.points, points[first[new]]]),
            index=np.concatenate([self.index, index[new]]),
            mass=np.pad(self.mass, (0, new.sum())),
            barred=None if self.barred is None else np.pad(self.barred, (0, new.sum())),
        )


def stack(blocks: list[Block]) -> Block:
    """Dense or sparse blocks, one under another, in float64."""
    if sparse.issparse(blocks[0]):
        return sparse.csr_array(sparse.vstack(blocks))
    return np.concatenate(blocks, out=np.empty((sum(map(len, blocks)), blocks[0].shape[1])))


def survey(rows: Rows, masses: np.ndarray | None = None) -> Data:
    """Find the mean, the scatter and whether there are gaps, in one pass that checks the values."""
    d = rows.shape[1]

    def moments(block: Block, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, bool]:
        mass = np.ones(len(index)) if masses is None else masses[index]
        counts = np.full(d, mass.sum())
        with np.errstate(invalid="ignore", over="ignore"):
            sums = mass @ block
        if gaps := not np.isfinite(sums).all():
            if sparse.issparse(block):
                raise ValueError("Sparse input cannot hold NaN (missing values) or infinity")
            seen = ~np.isnan(block)
            with np.errstate(invalid="ignore", over="ignore"):
                counts, sums = mass @ seen, mass @ np.where(seen, block, 0)
        mean = sums / np.where(counts > 0, counts, 1)
        squares = coordinates(
            np.where(seen, block, mean) if gaps else block, mean, np.empty((0, d))
        )
        if not (squares[1] < 1e300).all():
            raise ValueError("X holds infinite values, or values too large to square")
        return counts, mean, float(mass @ squares[1]), gaps

    def merge(one: tuple, other: tuple) -> tuple:
        counts, step = one[0] + other[0], other[1] - one[1]
        share = other[0] / np.where(counts > 0, counts, 1)
        scatter = one[2] + other[2] + float(one[0] * share @ step**2)
        return counts, one[1] + share * step, scatter, one[3] or other[3]

    counts, mean, scatter, gaps = rows.reduce(moments, merge, "Measuring the data")
    if len(empty := np.flatnonzero(counts == 0)):
        raise ValueError(f"Column {empty[0]} of X has no observed value")
    return Data(rows, masses, mean, float(counts.max()), scatter, gaps)


def _uniform(index: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each row that does not depend on its block: SplitMix64."""
    z = (index.astype(np.uint64) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z = (z ^ z >> np.uint64(shift)) * np.uint64(factor)
    return (z >> np.uint64(11)) * 2.0**-53


def draw(data: Data, size: int, least: int, seed: int) -> Sample:
    """Draw about ``size`` rows, of which ``least`` are distinct if the data have that many."""
    whole = data.rows.shape[0] <= 2 * size

    def pick(block: Block, index: np.ndarray) -> list[tuple]:
        (keys, squares), mass = data.centred(block), data.mass_of(block, index)
        far = squares / data.scatter if data.scatter else 1 / data.mass
        chance = mass > 0 if whole else np.minimum(size / 2 * mass * (1 / data.mass + far), 1)
        kept = np.flatnonzero(_uniform(index, seed) < chance)
        return [(block[kept], index[kept], mass[kept] / chance[kept], keys[kept])]

    def distinct(block: Block, index: np.ndarray) -> tuple:
        kept = np.flatnonzero(data.mass_of(block, index))
        return _merged(
            [(block[kept], index[kept], 0.0 * kept, data.centred(block)[0][kept])], least
        )

    found = _merged(data.rows.sum(pick, "Sampling rows"))
    if len(found[1]) < least and not whole:
        found = _merged([found, data.rows.reduce(distinct, lambda *two: _merged(two, least))])
    return Sample(*found[:3], data, whole, Loss(data.gaps))


def _merged(parts: "list[tuple] | tuple[tuple, ...]", limit: int | None = None) -> tuple:
    """Join (points, index, mass, keys) parts, with one row for each key."""
    points, *others = zip(*parts, strict=True)
    index, mass, keys = map(np.concatenate, others)
    keys, first, group = np.unique(keys, return_index=True, return_inverse=True)
    first = first[:limit]
    return stack(list(points))[first], index[first], np.bincount(group, mass)[:limit], keys[:limit]
