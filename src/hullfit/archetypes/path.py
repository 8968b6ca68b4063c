"""The error against the number of archetypes, and the number that it suggests."""

import numpy as np

from hullfit.archetypes.descent import Fit, descend
from hullfit.archetypes.sample import Sample
from hullfit.archetypes.search import explore, grow, start
from hullfit.blocks.progress import track

_PATIENCE = 8
_ROUNDS = 100  # for each number of archetypes
_SHARP = 3  # a gain this many times any later one marks the end of the structure
_TRIFLE = 1e-4  # of the first error: smaller gains mark nothing


def fits_along_path(sample: Sample, most: int, tol: float, rng: np.random.Generator) -> list[Fit]:
    """Fit 1 to ``most`` archetypes, each from the last with one added."""
    centre = sample.data.mean[None]
    reading = sample.loss.read(centre)
    error = reading.error - float((reading.pull**2).sum() / reading.curvature.sum())
    fits = [start(sample, 1, rng)._replace(error=error)]  # one row, with the error of the mean
    for _ in track(range(1, most), "Trying each number of archetypes", most - 1):
        fit = descend(sample, grow(sample, fits[-1], 1, rng)._replace(rounds=0), _ROUNDS, tol)
        fits.append(explore(sample, fit, _PATIENCE, _ROUNDS, tol, rng))
    return fits


def suggest(errors: np.ndarray) -> int:
    """The number of archetypes at the elbow of the errors for 1, 2, ... of them.

    That is the last one to gain several times more than any later one. If the gains only fade,
    it is the point of the curve that lies farthest below the chord between its ends.
    """
    if len(errors) < 2 or errors[0] <= 0:
        return 1
    gains = -np.diff(errors, append=0) / errors[0]  # the last is all that is left to gain
    known = gains if len(gains) < 3 or gains[-1] < gains[-2] else gains[:-1]
    later = np.maximum.accumulate(known[::-1])[::-1][1:]
    ratios = known[:-1] / (np.maximum(later, 0) + _TRIFLE)
    if len(sharp := np.flatnonzero(ratios >= max(_SHARP, np.sqrt(ratios.max(initial=0))))):
        return int(sharp[-1]) + 2
    chord = np.linspace(errors[0], errors[-1], len(errors))
    return max(int((chord - errors).argmax()) + 1, 2)
