"""The bounded, weighted sample of rows on which the solver does most of its work.

Small data are their own sample. From larger data it takes the rows farthest from the mean, which
span most of the hull, and draws the others half by mass and half by mass times squared distance
from the mean, so that a rare, distant group is in it. Equal rows are merged and put in an order of
their own, so a weight means the same as a repeat.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hullfit.archetypes.loss import Loss
from hullfit.blocks import Block, Rows
from hullfit.geometry.products import coordinates
from hullfit.geometry.sampling import scramble
from hullfit.kernels.archetypes import revising_room


@dataclass(frozen=True)
class Data:
    """What one pass tells of the rows. Passes carry it to the workers, so it holds no row."""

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
    source: Rows
    data: Data
    whole: bool  # whether it is all the data
    cutoff: float = np.inf  # of the robust loss
    delta: float = 0.0
    barred: np.ndarray | None = None  # marks rows that no recipe may take up

    @cached_property
    def loss(self) -> Loss:
        return Loss(self.points, self.mass, self.data.mean, self.cutoff)

    @cached_property
    def room(self) -> tuple[np.ndarray, ...]:
        """Scratch space for revising recipes."""
        return revising_room(self.points)

    def relaxed(self, mixtures: np.ndarray) -> np.ndarray:
        """The archetypes that some mixtures of rows stand for."""
        return mixtures + self.delta * (mixtures - self.data.mean) if self.delta else mixtures

    def unrelaxed(self, archetypes: np.ndarray) -> np.ndarray:
        """The inverse of `relaxed`."""
        delta = self.delta
        return (archetypes + delta * self.data.mean) / (1 + delta) if delta else archetypes

    def compact(self) -> "Sample":
        """For wide data, the same distances in as many coordinates as there are rows."""
        m, d = self.points.shape
        if d < 2 * m or self.data.gaps or sparse.issparse(self.points):
            return self
        points = np.transpose(np.linalg.qr((self.points - self.data.mean).T, mode="r")).copy()
        return replace(self, points=points, data=replace(self.data, mean=np.zeros(m)))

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
    return Data(masses, mean, float(counts.max()), scatter, gaps)


class _Drawn(NamedTuple):
    points: Block
    numbers: np.ndarray
    mass: np.ndarray
    keys: np.ndarray
    squares: np.ndarray
    boost: np.ndarray  # 1 / its chance for a row that was drawn at random, and otherwise 0

    def only(self, kept: np.ndarray) -> "_Drawn":
        return _Drawn(*(field[kept] for field in self))

    def then(self, other: "_Drawn") -> "_Drawn":
        rest = map(np.concatenate, zip(self[1:], other[1:], strict=True))
        return _Drawn(stack([self.points, other.points]), *rest)

    def farthest(self, count: int) -> np.ndarray:
        """Marks the ``count`` rows with mass that lie farthest; of equals, the first."""
        squares = np.where(self.mass > 0, self.squares, -1)
        least = np.partition(squares, -count)[-count] if len(squares) > count else 0
        marked = squares > max(least, 0)
        marked[np.flatnonzero(squares == max(least, 0))[: count - np.count_nonzero(marked)]] = True
        return marked

    def merged(self, limit: int | None = None) -> "_Drawn":
        """With one row for each key, up to a limit."""
        _, first, group = np.unique(self.keys, return_index=True, return_inverse=True)
        return self.only(first[:limit])._replace(mass=np.bincount(group, self.mass)[:limit])


def draw(source: Rows, data: Data, size: int, least: int, seed: int) -> Sample:
    """Draw about ``size`` rows, of which ``least`` are distinct if the data have that many."""
    whole, outer = source.shape[0] <= 2 * size, size // 4

    def measured(block: Block, index: np.ndarray) -> _Drawn:
        (keys, squares), mass = data.centred(block), data.mass_of(block, index)
        far = squares / data.scatter if data.scatter else 1 / data.mass
        chance = np.minimum((size - outer) / 2 * mass * (1 / data.mass + far), 1)
        chance = np.sign(mass) if whole else chance
        boost = (scramble(index + (seed - 1)) < chance) / (chance + 1e-300)
        return _Drawn(block, index, mass, keys, squares, boost)

    def thinned(rows: _Drawn) -> _Drawn:
        return rows.only(np.flatnonzero(rows.farthest(outer) | (rows.boost > 0)))

    def distinct(block: Block, index: np.ndarray) -> _Drawn:
        rows = measured(block, index)
        return rows.only(np.flatnonzero(rows.mass)).merged(least)

    found = source.reduce(
        lambda *pair: thinned(measured(*pair)), lambda a, b: thinned(a.then(b)), "Sampling rows"
    )
    found = found._replace(mass=found.mass * np.where(found.farthest(outer), 1, found.boost))
    if len((found := found.merged()).mass) < least and not whole:
        found = found.then(source.reduce(distinct, lambda a, b: a.then(b).merged(least))).merged()
    return Sample(stack([found.points]), found.numbers, found.mass, source, data, whole)
