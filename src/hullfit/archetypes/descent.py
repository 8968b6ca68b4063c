"""Descend to a local minimum of the loss over Z = B X, with the rows of B in the simplex.

A round fits the weights exactly at a point extrapolated from the last two, and then moves each
archetype in turn to the minimum of the quadratic bound there, which is a projection on the hull
of the rows. That projection sees only the archetype's present recipe and the few rows that lie
farthest along its pull, so the frame of the data is found lazily.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hullfit.archetypes.loss import Reading
from hullfit.archetypes.sample import Sample, stack
from hullfit.blocks import Block
from hullfit.kernels.simplex import solve_gram

_ENTRANTS = 8  # the fewest rows that are offered to a recipe in a round
_REVISED = 64  # the most rows of a recipe that a round revises one by one; the rest move as one
_MOMENTUM, _MOST_MOMENTUM = 0.5, 0.8
_OVERSHOOT = 1.3  # successive over-relaxation: any factor below 2 still lowers the bound
_HORIZON = 30  # rounds at the present pace in which a trial must be able to catch its rival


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
        reading = sample.loss.read(sample.points, sample.mass, ahead, fit.weights)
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
    points, curvature, pull = sample.points, reading.curvature, reading.pull
    if sample.loss.gaps:
        gaps = np.isnan(points)
        scores = pull @ np.where(gaps, 0, points).T + (pull * fit.archetypes) @ gaps.T
    else:
        scores = pull @ points.T
    if sample.barred is not None:
        scores[:, sample.barred] = -np.inf
    if sample.loss.cutoff < np.inf:
        scores[:, reading.squares >= sample.loss.cutoff] = -np.inf
    archetypes, recipes = fit.archetypes.copy(), fit.recipes.copy()
    moves = np.zeros_like(ahead)
    for j in range(len(ahead)):
        if curvature[j, j] > 1e-12 * sample.data.mass:
            target = ahead[j] + _OVERSHOOT * (pull[j] - curvature[j] @ moves) / curvature[j, j]
            fill = sample.unrelaxed(archetypes[j]) if sample.loss.gaps else None
            mixture = _revise(recipes[j], points, fill, scores[j], sample.unrelaxed(target))
            archetypes[j] = sample.relaxed(mixture)
        moves[j] = archetypes[j] - ahead[j]
    error = reading.error + float(np.vdot(moves, curvature @ moves - 2 * pull))
    return Fit(archetypes, recipes, reading.weights, error, fit.rounds + 1)


def _revise(
    recipe: np.ndarray,
    points: Block,
    fill: np.ndarray | None,
    scores: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """Change a recipe in place to bring its mixture nearest to a target, and return that mixture.

    The rows with the highest scores may enter. The scores are overwritten. Gaps take the values
    of ``fill``, the present mixture, which so tends to the recipe's mean over observed entries.
    """

    def take(positions: np.ndarray) -> Block:
        rows = points[positions]
        return rows if fill is None else np.where(np.isnan(rows), fill, rows)

    used = rest = (recipe > 0).nonzero()[0]
    if long := len(used) > _REVISED:  # its work would grow as the cube, so take both extremes
        ranked, half = used[scores[used].argsort()], _REVISED // 2
        used, rest = np.concatenate([ranked[:half], ranked[-half:]]), ranked[half:-half]
    scores[used] = scores[rest] = -np.inf
    count = min(max(len(used), 2 * _ENTRANTS) // 2, len(scores))
    entrants = scores.argpartition(-count)[-count:]
    offered = np.concatenate([used, entrants[scores[entrants] > -np.inf]])
    rows, shares = take(offered), recipe[offered]
    if long:
        lump = recipe[rest].sum()
        mixture = (recipe[rest] / lump @ take(rest))[None]
        rows = stack([rows, sparse.csr_array(mixture) if sparse.issparse(rows) else mixture])
        shares = np.append(shares, lump)
    if isinstance(rows, np.ndarray):
        offsets = rows - rows[0]
        gram, products = offsets @ offsets.T, offsets @ (target - rows[0])
    else:
        gram, products = (rows @ rows.T).toarray(), rows @ target
    shares = solve_gram(gram, products[None], start=shares[None])[0]
    recipe[offered] = shares[: len(offered)]
    if long:
        recipe[rest] *= shares[-1] / lump
    return shares @ rows
