"""The error against the number of archetypes, and the number that it supports.

Archetypes explain some of any table, so each error is set beside that of the same table with its
columns shuffled, which has the same values and no structure (parallel analysis; Horn, 1965).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hullfit.archetypes.descent import Fit, descend
from hullfit.archetypes.sample import Sample, survey
from hullfit.archetypes.search import explore, grow, start
from hullfit.blocks import ArrayRows, Block
from hullfit.blocks.progress import announce
from hullfit.geometry.subspace import principal_subspace

NO_STRUCTURE = "No structure: the table fits no better than it does with each column shuffled."
USUAL, LONGEST = 20, 100  # lengths of a path
_ROUNDS = 40  # for each number of archetypes
_SHARP = 3  # a gain this many times any later one marks the end of the structure
_TRIFLE = 1e-4  # of the first error: smaller gains mark nothing
_BEYOND = 3  # numbers past the best that must be tried
_FEWEST = 500  # rows that test a large table
_FEW, _AGAIN = 50, 100  # rows, and the further shuffles that test so few
_SURE = 3  # standard errors


@dataclass(frozen=True)
class Path:
    """The shares of the error that 1, 2, ... archetypes leave, and what they say."""

    errors: np.ndarray
    shuffled: np.ndarray  # the same with the columns shuffled, as far as it was needed
    structured: bool  # whether some error is surely below that
    k: int
    complete: bool  # whether a longer path would be of no use

    def doubts(self) -> list[str]:
        """What a user must be told of the choice."""
        if not self.complete:
            return [
                f"Only up to {len(self.errors)} archetypes were tried, and more may fit much "
                "better: ask for more."
            ]
        return [NO_STRUCTURE] * (self.k == 1 and bool(self.errors[0]))


class _Curve:
    """Fits of 1, 2, ... archetypes, each from the last."""

    def __init__(self, sample: Sample, tol: float, rng: np.random.Generator) -> None:
        self.sample, self.tol, self.rng = sample.compact(), tol, rng
        reading = self.sample.loss.read(self.sample.data.mean[None])
        self.total = reading.error - float((reading.pull**2).sum() / reading.curvature.sum())
        self.squares = reading.squares
        self.most = int(np.count_nonzero(sample.mass)) if self.total > 0 else 1
        self.fits, self.errors = [start(self.sample, 1, rng)], [float(self.most > 1)]
        self.spreads = [0.0]  # each error's standard error, times the root of the number of rows

    def to(self, k: int) -> np.ndarray:
        """The errors of up to k archetypes, as shares of the first."""
        sample, tol, rng = self.sample, self.tol, self.rng
        while len(self.fits) < min(k, self.most):
            fit = grow(sample, self.fits[-1]._replace(rounds=0), 1, rng)
            fit = explore(sample, descend(sample, fit, _ROUNDS, tol), 1, _ROUNDS, tol, rng)
            squares = sample.loss.read(fit.archetypes, fit.weights, pull=False).squares
            excess = squares - fit.error / self.total * self.squares  # as for any ratio of sums
            spread = np.sqrt(sample.mass @ excess**2 * sample.mass.sum())
            self.fits.append(fit)
            self.errors.append(min(max(fit.error, 0) / self.total, self.errors[-1]))
            self.spreads.append(spread / self.total)
        return np.array(self.errors[:k])


def _like(sample: Sample, points: Block) -> Sample:
    """The same model for other rows, of one mass each."""
    if sample.data.gaps:
        points = np.where(np.isnan(points).all(axis=0), sample.data.mean, points)
    data = survey(ArrayRows(points))
    return replace(sample, points=points, mass=np.ones(points.shape[0]), data=data, barred=None)


def _first_of_category(points: np.ndarray) -> np.ndarray:
    """For each column, the first of the adjacent indicators that code one category with it."""
    marks, firsts = points == np.fmax.reduce(points), np.arange(points.shape[1])
    binary = (marks | ~(points > np.fmin.reduce(points))).all(axis=0)
    first, seen = 0, np.zeros(len(points), bool)
    for j in np.flatnonzero(binary).tolist():
        if j == 0 or not binary[j - 1] or (seen & marks[:, j]).any():
            first, seen = j, np.isnan(points[:, j])
        if (seen := seen | marks[:, j]).all():
            firsts[first : j + 1] = first
    return firsts


def _shuffled(points: Block, rng: np.random.Generator) -> Block:
    """Each column, or each category's columns, in an order of its own."""
    if not sparse.issparse(points):
        order = rng.permuted(np.indices(points.shape)[0], axis=0)
        return np.take_along_axis(points, order[:, _first_of_category(points)], axis=0)
    (n, d), cells = points.shape, points[rng.permutation(points.shape[0])].tocoo()
    places = (cells.row + rng.integers(n, size=d)[cells.col]) % n, cells.col
    return sparse.csr_array((cells.data, places), (n, d))


def _plain_rows(sample: Sample, rng: np.random.Generator) -> Block:
    """Rows drawn evenly by mass, since the sample of a large table favours its extreme rows.

    A repeat is further evidence only in a table so coarse that shuffled rows repeat too.
    """
    n, edges = len(sample.mass), np.cumsum(sample.mass)
    if not sample.whole:
        n = max(3 * n // 8, _FEWEST)
    elif len(np.unique(sample.data.centred(_shuffled(sample.points, rng))[0])) < n:
        n = sample.source.shape[0]
    return sample.points[np.searchsorted(edges, (np.arange(n) + 0.5) / n * edges[-1])]


def _needed(sample: Sample) -> int:
    """The length of a path that passes the last gap between the rows' principal variances."""
    if min(sample.points.shape) < USUAL - _BEYOND:
        return USUAL
    rows = sample.points[np.flatnonzero(sample.mass)]
    rows = np.where(np.isnan(rows), sample.data.mean, rows) if sample.data.gaps else rows
    axes = principal_subspace(ArrayRows(rows), LONGEST + 1)
    variances = axes.variances[: min(rows.shape[0] // 2, LONGEST + 1)]
    gaps = np.flatnonzero(variances[:-1] > _SHARP * (variances[1:] + _TRIFLE * axes.total))
    return max(USUAL, gaps.max(initial=0) + 2 + _BEYOND)


def trace(
    sample: Sample, length: int | None, tol: float, rng: np.random.Generator
) -> tuple[list[Fit], Path]:
    """Fit 1 to ``length`` archetypes or, with None, as many as the choice needs.

    The choice is the last archetype that gains several times more than any later one. If it is
    more, it is the first whose lead over the shuffled table is about as large as any.
    """
    points = _plain_rows(sample, rng)
    n, d = points.shape
    curve, null = (_Curve(one, tol, rng) for one in (sample, _like(sample, _shuffled(points, rng))))
    plain = curve if sample.whole else _Curve(_like(sample, points), tol, rng)
    needed, leading = _needed(sample), 1
    for k in range(1, min(length or LONGEST, curve.most) + 1):
        announce(f"Trying {k} archetypes")
        errors = curve.to(k)
        if k <= min(max(leading, _BEYOND) + _BEYOND, null.most, plain.most):
            leads = null.to(k) - plain.to(k)
            doubts = np.hypot(null.spreads[:k], plain.spreads[:k]) / np.sqrt(n)
            ahead = null.to(k) - errors
            leading = int(np.argmax(ahead >= ahead.max() - doubts / 4)) + 1
        # The last dimensions of a simplex go at a steady pace, and leave no gap among the axes.
        ending = 1 < k <= d + 1 and _TRIFLE < errors[-1] < 10 * (errors[-2] - errors[-1])
        needed = max(needed, leading + _BEYOND, (k + _BEYOND) * ending)
        if k >= needed and not length:
            break
    sure = np.flatnonzero(leads > _SURE * doubts + _TRIFLE)
    # An archetype for every row fits any table, and marks nothing unless the rows repeat.
    sharp = _elbow(errors[:-1] if k == curve.most > sample.source.shape[0] / 2 else errors)
    structured = len(sure) > 0
    if (sure[0] >= d) if structured else (n < _FEW and leads.max() > _TRIFLE):
        # A few rows make such errors, and their spread says little. So shuffle again and again.
        first = sure[0] + 1 if structured else int(np.argmax(leads / (doubts + _TRIFLE))) + 1
        others = (_Curve(_like(sample, _shuffled(points, rng)), tol, rng) for _ in range(_AGAIN))
        structured = all(
            other.to(first)[-1] > plain.errors[first - 1] + _TRIFLE for other in others
        )
    # Columns that are axes already, such as principal components, lose little by shuffling.
    best = max(sharp, leading) if structured else sharp if 0 < sharp <= d else 1
    complete = k == curve.most or (best < k and needed <= max(USUAL, k))
    return curve.fits, Path(errors, np.array(null.errors), structured, best, complete)


def _elbow(errors: np.ndarray) -> int:
    """The last archetype to gain several times more than any later one, or 0."""
    gains = -np.diff(errors, append=0)  # the last is all that is left to gain
    known = gains if len(gains) < 3 or gains[-1] < gains[-2] else gains[:-1]
    later = np.maximum.accumulate(known[::-1])[::-1][1:]
    ratios = known[:-1] / (np.maximum(later, 0) + _TRIFLE)
    ratios = ratios if len(known) == len(gains) else ratios[:-1]  # one poor gain may be a poor fit
    sharp = np.flatnonzero(ratios >= max(_SHARP, np.sqrt(ratios.max(initial=0))))
    return int(sharp[-1]) + 2 if len(sharp) else 0
