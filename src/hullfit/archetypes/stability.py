"""How firmly the data fix each archetype, by the bootstrap."""

import numpy as np

from hullfit.archetypes.sample import survey
from hullfit.archetypes.solve import Options, solve
from hullfit.blocks import Rows
from hullfit.blocks.progress import track


def stability(
    rows: Rows,
    archetypes: np.ndarray,
    masses: np.ndarray | None,
    options: Options,
    resamples: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each archetype, the mean over resamples of 1 − how far it moves, clipped at 0.

    Each resample is fitted afresh and matched one to one. The unit of distance is the way to the
    nearest other archetype. Rows are resampled through their weights, so none is copied.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    survey(rows, masses)  # which refuses bad values
    n, k = rows.shape[0], len(archetypes)
    units = (cdist(archetypes, archetypes) + np.diag(np.full(k, np.inf))).min(axis=1)
    scores = np.zeros(k)
    for _ in track(range(resamples), "Resampling", resamples):
        counts = np.bincount(rng.integers(n, size=n), minlength=n).astype(float)
        try:
            refit = solve(rows, k, counts if masses is None else counts * masses, options, rng)
        except ValueError:
            continue  # it lacks k distinct rows, or a whole column, and so supports no archetype
        distances = cdist(archetypes, refit.archetypes)
        moves = distances[linear_sum_assignment(distances**2)]
        scores += np.maximum(1 - np.divide(moves, units, out=np.ones(k), where=units > 0), 0)
    return scores / resamples
