"""Descend to a local minimum of the loss over Z = B X, with the rows of B in the simplex.

A round fits the weights exactly at a point extrapolated from the last two, and then moves each
archetype in turn to the minimum of the quadratic bound there, which is a projection on the hull
of the rows. That projection sees only the archetype's present recipe and the few rows that lie
farthest along its pull, so the frame of the data is found lazily.
"""

from typing import NamedTuple

import numpy as np

from hullfit.archetypes.loss import Reading
from hullfit.archetypes.sample import Sample
from hullfit.kernels.archetypes import revise

_MOMENTUM, _MOST_MOMENTUM = 0.5, 0.8
_OVERSHOOT = 1.3  # successive over-relaxation: any factor below 2 still lowers the bound
_HORIZON = 15  # rounds at the present pace in which a trial must be able to catch its rival


class Fit(NamedTuple):
    """Archetypes for a sample. The weights, if any, are a guess; the error is an upper bound."""

    archetypes: np.ndarray
    recipes: np.ndarray  # B, over the sample's rows
    weights: np.ndarray | None = None
    error: float = np.inf
    rounds: int = 0


def negligible(sample: Sample, error: float, tol: float) -> float:
    """The change in an error that does not count. It stays above 0 for a perfect fit."""
    return tol * (abs(error) + 1e-4 * sample.data.scatter)


def descend(
    sample: Sample,
    fit: Fit,
    rounds: int,
    tol: float,
    *,
    rival: float = np.inf,
    tilt: np.ndarray | None = None,
) -> Fit:
    """Take rounds until the error settles, or plainly will not get below a ``rival`` error.

    A ``tilt`` is added to the pull, and the matching linear term to the error.
    """
    ahead, origin, momentum, calm = fit.archetypes, fit.archetypes, _MOMENTUM, 0
    fit = fit._replace(error=np.inf)
    for _ in range(rounds):
        reading = sample.loss.read(ahead, fit.weights)
        if tilt is not None:
            error = reading.error - 2 * np.vdot(tilt, ahead - origin)
            reading = reading._replace(error=error, pull=reading.pull + tilt)
        new = _step(sample, reading, ahead, fit)
        gain, small = fit.error - new.error, negligible(sample, new.error, tol)
        if gain < 0 and ahead is not fit.archetypes:  # it overshot
            ahead, momentum, fit = fit.archetypes, _MOMENTUM, fit._replace(rounds=new.rounds)
            continue
        ahead = new.archetypes + momentum * (new.archetypes - fit.archetypes)
        fit, momentum = new, min(momentum + 0.1, _MOST_MOMENTUM)
        hopeless = fit.error - rival > _HORIZON * abs(gain)
        calm = calm + 1 if abs(gain) <= small or hopeless else 0
        if calm == 2:
            break
    return fit


def _step(sample: Sample, reading: Reading, ahead: np.ndarray, fit: Fit) -> Fit:
    """Minimise the quadratic bound about ``ahead`` over each archetype in turn."""
    loss, curvature, pull = sample.loss, reading.curvature, reading.pull
    mixtures, moves = sample.unrelaxed(fit.archetypes) - loss.centre, np.empty_like(ahead)
    scores = np.ascontiguousarray(pull @ loss.offsets.T)
    if loss.gaps is not None:
        loss.gaps.data[:] = 1
        scores += (loss.gaps @ (pull * mixtures).T).T
    if sample.barred is not None:
        scores[:, sample.barred] = -np.inf
    if loss.cutoff < np.inf:
        scores[:, reading.squares >= loss.cutoff] = -np.inf
    recipes, stretch = fit.recipes.copy(), 1 + sample.delta
    state = mixtures, sample.unrelaxed(ahead) - loss.centre, recipes, moves
    revise(loss.rows, scores, curvature, pull / stretch, _OVERSHOOT, *state, sample.room)
    moves *= stretch
    error = reading.error + float(np.vdot(moves, curvature @ moves - 2 * pull))
    archetypes = sample.relaxed(mixtures + loss.centre)
    return Fit(archetypes, recipes, reading.weights, error, fit.rounds + 1)
