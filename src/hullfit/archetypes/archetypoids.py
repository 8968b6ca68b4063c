"""Archetypoids: archetypes that are real rows, found by swaps from the continuous solution."""

import numpy as np

from hullfit.archetypes.descent import Fit, negligible
from hullfit.archetypes.polish import with_neighbours
from hullfit.archetypes.sample import Sample
from hullfit.archetypes.search import at_rows
from hullfit.blocks import dense
from hullfit.geometry.products import coordinates

_FEWEST = 6  # rows tried near each of an archetype's two anchors
_EFFORT = 40_000  # small problems try more: about this many rows are fitted for each archetype


def to_rows(sample: Sample, fit: Fit, tol: float) -> tuple[Sample, Fit]:
    """Move each archetype to its nearest row, then swap rows for as long as the error falls.

    The rows tried lie near the continuous archetype, or near where the present one is pulled.
    """
    if not sample.whole:
        sample, fit = with_neighbours(sample, fit)
    ideal, (k, m) = fit.archetypes, fit.recipes.shape
    best = sample.loss.read(ideal, fit.weights)
    points, outlying = best.filled, best.squares >= sample.cutoff
    count = max(_FEWEST, _EFFORT // (m * k))

    def nearest(target: np.ndarray, taken: np.ndarray) -> np.ndarray:
        distances = coordinates(points, target, target[None])[1]
        order = np.lexsort((distances, outlying))
        return order[~np.isin(order, taken)][:count]

    chosen = np.full(k, -1)
    for j in range(k):
        chosen[j] = nearest(ideal[j], chosen)[0]
    Z = dense(points[chosen])
    best, j, quiet = sample.loss.read(Z, best.weights), 0, 0
    while quiet < k:
        pulled = Z[j] + best.pull[j] / (best.curvature[j, j] or 1)
        rows = np.union1d(nearest(ideal[j], chosen), nearest(pulled, chosen))
        for row in rows[~outlying[rows]]:
            swapped = Z.copy()
            swapped[j] = dense(points[[row]])[0]
            trial = sample.loss.read(swapped, best.weights)
            if trial.error < best.error - negligible(sample, best.error, tol):
                Z, best, chosen[j], quiet = swapped, trial, row, 0
        j, quiet = (j + 1) % k, quiet + 1
    return sample, at_rows(sample, chosen, Z)._replace(error=best.error, rounds=fit.rounds)
