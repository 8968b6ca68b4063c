"""Archetypoids: archetypes that are real rows, found by swaps within the search among minima."""

import numpy as np

from hullfit.archetypes.descent import Fit, negligible
from hullfit.archetypes.loss import Loss, Reading
from hullfit.archetypes.sample import Sample
from hullfit.archetypes.search import at_rows

_FEW = 4  # rows tried near each anchor in a trial
_EFFORT = 40_000  # at first and at last, about this many rows are fitted for each anchor
_STEPS = np.array([[1], [4]])  # multiples of an archetype's step, at whose ends lie the anchors
_SWAPS = 6  # tried in the time of one round


class Swaps:
    """Takes archetypes to rows near them, then swaps rows for as long as the error falls.

    The rows tried lie near where an archetype is pulled. No set of rows is fitted twice in vain.
    """

    def __init__(self, sample: Sample, fit: Fit, rng: np.random.Generator) -> None:
        self.sample, self.rng, self.rows = sample, rng, sample.loss
        self.outlying = sample.loss.read(fit.archetypes, fit.weights).squares >= sample.cutoff
        if sample.data.gaps:
            self.rows = Loss(sample.loss.take(slice(None)), sample.mass, sample.data.mean, np.inf)
        self.errors: dict[frozenset[int], float] = {}

    def __call__(self, trial: Fit, tol: float) -> Fit:
        """A quick descent, from rows drawn among the nearest."""
        return self._descend(trial, tol, _FEW, _FEW)

    def thorough(self, fit: Fit, tol: float) -> Fit:
        """A descent from the nearest rows that tries many more."""
        return self._descend(fit, tol, 1, max(2 * _FEW, _EFFORT // fit.recipes.size))

    def _nearest(self, anchors: np.ndarray, count: int, taken: list[int]) -> list[int]:
        distances = self.rows.lengths - 2 * self.rows.times(anchors - self.rows.centre).T
        distances[:, self.outlying], distances[:, taken] = np.finfo(float).max, np.inf
        count = min(count, len(self.outlying) - len(taken))
        near = distances.argpartition(count - 1)[:, :count].ravel()
        inside = near[~self.outlying[near]]
        return sorted(set((inside if len(inside) or len(anchors) > 1 else near).tolist()))

    def _descend(self, fit: Fit, tol: float, choices: int, count: int) -> Fit:
        k, known, weights = len(fit.archetypes), len(self.errors), fit.weights
        chosen: list[int] = []
        for ideal in fit.archetypes:
            near = self._nearest(ideal[None], int(self.rng.integers(choices)) + 1, chosen)
            chosen.append(near[self.rng.integers(len(near))])

        def read(rows: list[int]) -> Reading:
            reading = self.sample.loss.read(self.rows.take(np.array(rows)), weights)
            self.errors[frozenset(rows)] = reading.error
            return reading

        best, j, quiet = read(chosen), 0, 0
        while quiet < k:
            step, weights = best.pull[j] / (best.curvature[j, j] or 1), best.weights
            pulled = self.rows.take(np.array(chosen[j : j + 1])) + _STEPS * step
            for row in self._nearest(np.vstack([fit.archetypes[j], pulled]), count, chosen):
                swapped = [*chosen[:j], row, *chosen[j + 1 :]]
                bar = best.error - negligible(self.sample, best.error, tol)
                if (
                    self.errors.get(frozenset(swapped), -1) < bar
                    and (new := read(swapped)).error < bar
                ):
                    best, chosen, quiet = new, swapped, 0
            j, quiet = (j + 1) % k, quiet + 1
        rounds = fit.rounds + 1 + (len(self.errors) - known) // _SWAPS
        found = at_rows(self.sample, np.array(chosen), self.rows.take(np.array(chosen)))
        return found._replace(weights=best.weights, error=best.error, rounds=rounds)
