"""Carry a fit from the sample to all the rows, in a few passes.

A pass gives the true error and pull, and brings back the rows that lie farthest along each
archetype's pull. The sample, joined by those rows and tilted so that its pull is the true one, is
a model of the whole problem with nearly the right curvature, and descending on it costs no pass.
A step that the next pass shows to be worse is taken again, shorter.
"""

from typing import NamedTuple

import numpy as np

from hullfit.archetypes.descent import Fit, descend, negligible
from hullfit.archetypes.loss import Loss
from hullfit.archetypes.sample import Sample, stack
from hullfit.blocks import Block

_ROUNDS = 8  # on the sample after the first pass; each step that holds doubles them
_BROUGHT = 64  # rows that a pass brings back for each archetype


class _Sweep(NamedTuple):
    error: float
    pull: np.ndarray
    scores: np.ndarray  # of the rows brought back, along each direction
    points: Block
    numbers: np.ndarray

    def trimmed(self) -> "_Sweep":
        """With only the rows that are among the farthest along some direction."""
        if len(self.numbers) <= _BROUGHT:
            return self
        kept = np.unique(self.scores.argpartition(-_BROUGHT)[:, -_BROUGHT:])
        return _Sweep(*self[:2], self.scores[:, kept], self.points[kept], self.numbers[kept])


def _sweep(sample: Sample, Z: np.ndarray, directions: np.ndarray | None) -> _Sweep:
    """One pass: the error and pull at Z, and the best rows for each direction, or nearest Z."""
    data, cutoff = sample.data, sample.cutoff

    def visit(block: Block, index: np.ndarray) -> _Sweep:
        reading = (loss := Loss(block, data.mass_of(block, index), data.mean, cutoff)).read(Z)
        if directions is None:
            offsets = Z - loss.centre
            scores = (2 * loss.times(offsets) - (offsets**2).sum(axis=1)).T - loss.lengths
        else:
            scores = (loss.times(directions) + directions @ (loss.centre - data.mean)).T
        scores = np.ascontiguousarray(scores)
        scores[:, reading.influence == 0] = -np.inf
        found = _Sweep(reading.error, reading.pull, scores, block, index).trimmed()
        real = np.flatnonzero((found.scores > -np.inf).any(axis=0))
        return _Sweep(*found[:2], found.scores[:, real], found.points[real], found.numbers[real])

    def merge(a: _Sweep, b: _Sweep) -> _Sweep:
        joined = np.hstack([a.scores, b.scores]), stack([a.points, b.points])
        index = np.concatenate([a.numbers, b.numbers])
        return _Sweep(a.error + b.error, a.pull + b.pull, *joined, index).trimmed()

    return sample.source.reduce(visit, merge, "Refining archetypes on all rows")


def polish(sample: Sample, fit: Fit, rounds: int, tol: float) -> tuple[Sample, Fit]:
    """Descend on all the rows for at most ``rounds``. The error returned is exact."""
    length, limit = _ROUNDS, fit.rounds + rounds
    best, tilt = fit._replace(error=np.inf), np.zeros_like(fit.archetypes)
    while True:
        local = sample.loss.read(fit.archetypes, fit.weights)
        found = _sweep(sample, fit.archetypes, local.pull + tilt)
        gain = best.error - found.error
        if gain > 0:
            length *= 1 if best.error == np.inf else 2
            best, tilt = fit._replace(error=found.error), found.pull - local.pull
        else:
            best, length = best._replace(rounds=fit.rounds), length // 4
        small = negligible(sample, best.error, tol)
        if 0 <= gain <= small or not length or fit.rounds >= limit:
            return sample, best
        sample, best = _restocked(sample, best, found)
        before = sample.loss.read(best.archetypes, best.weights).error
        fit = descend(sample, best, min(length, limit - best.rounds), tol / 5, tilt=tilt)
        if before - fit.error <= small:
            return sample, best._replace(rounds=fit.rounds)


def with_neighbours(sample: Sample, fit: Fit) -> tuple[Sample, Fit]:
    """Add to the sample, in one pass, the rows that lie nearest to each archetype."""
    return _restocked(sample, fit, _sweep(sample, fit.archetypes, None))


def _restocked(sample: Sample, fit: Fit, found: _Sweep) -> tuple[Sample, Fit]:
    """Add the rows just found to the sample."""
    sample = sample.joined(found.points, found.numbers)
    added = len(sample.mass) - fit.recipes.shape[1]
    recipes = np.pad(fit.recipes, ((0, 0), (0, added)))
    weights = None if fit.weights is None else np.pad(fit.weights, ((0, added), (0, 0)))
    return sample, fit._replace(recipes=recipes, weights=weights)
