"""Choose where archetypes start, and escape local minima by iterated local search.

A trial adds a few archetypes where the fit is worst, lets all of them settle briefly, and drops
the least useful. If a newcomer has survived, the trial descends, and is kept if it is better. Each
failure makes the dropping more random, and after a few the search starts afresh.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hullfit.archetypes.descent import Fit, descend, negligible
from hullfit.archetypes.loss import Loss, Reading
from hullfit.archetypes.sample import Sample
from hullfit.geometry.sampling import evenly
from hullfit.kernels.simplex import objectives, solve_gram

_CANDIDATES = 16  # rows that are weighed as a new archetype, beyond two for each that is wanted
_STARTING, _EACH = 4000, 10  # the rows that a start is made on: at most, or for each archetype
_NEWCOMERS = 6  # the most that a trial adds
_DOUBT = 0.15  # the relative spread that each failure puts on an archetype's use
_SETTLING = 3  # rounds between growing and pruning
_RESTART = 6  # failures in a row
_PLAIN = 2  # the factor by which newcomers may fall short and count as one failure


def at_rows(sample: Sample, positions: np.ndarray, rows: np.ndarray) -> Fit:
    """The fit whose archetypes are the ``rows`` at some positions in the sample."""
    recipes = np.zeros((len(positions), len(sample.mass)))
    recipes[np.arange(len(positions)), positions] = 1
    return Fit(sample.relaxed(rows), recipes)


def start(sample: Sample, k: int, rng: np.random.Generator, spare: int = _CANDIDATES) -> Fit:
    """Grow k archetypes. The first is grown from the mean, which is then dropped."""
    if len(rows := np.flatnonzero(sample.mass)) > (most := max(_STARTING, _EACH * k)):
        rows, recipes = rows[evenly(len(rows), most)], np.zeros((k, len(sample.mass)))
        fit = start(replace(sample, points=sample.points[rows], mass=sample.mass[rows]), k, rng)
        recipes[:, rows] = fit.recipes
        return Fit(fit.archetypes, recipes)
    fit = Fit(sample.data.mean[None], np.zeros((1, len(sample.mass))))
    fit = grow(sample, fit, 1, rng, spare)
    fit = Fit(fit.archetypes[1:], fit.recipes[1:])
    while (size := len(fit.archetypes)) < k:
        fit = grow(sample, fit, min(k - size, 1 + size // 3), rng, spare)
    return fit


def grow(
    sample: Sample, fit: Fit, count: int, rng: np.random.Generator, spare: int = _CANDIDATES
) -> Fit:
    """Add archetypes at rows: of some drawn by their errors, those that would help most."""
    reading = sample.loss.read(fit.archetypes, fit.weights, pull=False)
    rounding = negligible(sample, 0, 1e-8) / sample.data.mass
    odds = reading.influence * reading.squares * (reading.squares > rounding)
    # Where the fit is perfect, the small constant draws any row that is not an archetype yet.
    unused = (fit.recipes.max(axis=0) < 1 - 1e-9) & (sample.mass > 0)
    odds = (odds / (odds.sum() or 1) + 1e-12) * unused
    size = min(spare + 2 * count, int(np.count_nonzero(odds)))
    drawn = rng.choice(len(odds), size, replace=False, p=odds / odds.sum())
    rows = sample.loss.take(drawn)
    gains = _gains(sample.loss, reading, fit.archetypes, rows)
    chosen = most_helpful(np.where(gains > rounding, gains, 0), reading.influence, count)
    new = at_rows(sample, drawn[chosen], rows[chosen])
    return Fit(
        np.vstack([fit.archetypes, new.archetypes]),
        np.vstack([fit.recipes, new.recipes]),
        np.hstack([reading.weights, np.zeros((len(odds), len(chosen)))]),
        rounds=fit.rounds,
    )


def _gains(loss: Loss, reading: Reading, Z: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """How far each row's error falls when its fit f may slide towards each candidate c."""
    candidates, Z, weights = candidates - loss.centre, Z - loss.centre, reading.weights
    fitted, own = (
        weights @ (Z @ candidates.T),
        objectives(Z @ Z.T, np.zeros(weights.shape), weights),
    )
    level = (reading.lengths - reading.squares - own) / 2  # f·(x − f), where own is ‖f‖²
    lengths = (candidates**2).sum(axis=1) - 2 * fitted + own[:, None]  # ‖c − f‖²
    return segment_gains(loss.times(candidates) - fitted - level[:, None], lengths)


def segment_gains(slopes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The most of ‖r‖² − ‖r − t v‖² over 0 ≤ t ≤ 1, from ``slopes`` r·v and ``lengths`` v·v."""
    slopes = np.maximum(slopes, 0)
    steps = slopes / np.maximum(lengths, slopes + 1e-300)
    return steps * (2 * slopes - steps * lengths)


def most_helpful(gains: np.ndarray, mass: np.ndarray, count: int) -> np.ndarray:
    """Greedily choose columns to maximise Σ_i mass_i max_j gains_ij, which is submodular."""
    chosen: list[int] = []
    for _ in range(min(count, gains.shape[1])):
        if chosen:
            gains = np.maximum(gains - gains[:, chosen[-1:]], 0)
        totals = mass @ gains
        totals[chosen] = -1
        chosen.append(int((totals >= (1 - 1e-7) * totals.max()).argmax()))  # not by rounding
    return np.array(chosen)


def _prune(sample: Sample, fit: Fit, k: int, doubts: np.ndarray) -> tuple[Fit, float]:
    """Drop the least useful archetypes. Also return the factor by which the newcomers fell short.

    An archetype's use is the error that comes of putting the nearest mixture of the others in its
    place. The factor is 0 if a newcomer, which is any archetype after the first k, has survived.
    """
    assert fit.weights is not None
    kept, passed = np.arange(len(doubts)), np.eye(len(doubts))  # to whom each weight has gone
    together, shortfall = (fit.weights.T * sample.mass) @ fit.weights, 1.0
    while len(kept) > k:
        Z = fit.archetypes[kept] - fit.archetypes[kept].mean(axis=0)
        gram = Z @ Z.T
        # The penalty on the diagonal keeps each archetype out of its own replacement.
        shares = solve_gram(gram, gram - 10 * np.trace(gram) * np.eye(len(Z)))
        uses = (passed * (together @ passed)).sum(axis=0) * ((Z - shares @ Z) ** 2).sum(axis=1)
        uses += negligible(sample, 0, 1e-6) * (1 + (kept < k))
        j = (uses * doubts[kept]).argmin()
        shortfall = uses[kept < k].min(initial=np.inf) / uses[j]
        passed = np.delete(passed + np.outer(passed[:, j], shares[j]), j, axis=1)
        kept = np.delete(kept, j)
    pruned = Fit(fit.archetypes[kept], fit.recipes[kept], fit.weights @ passed, rounds=fit.rounds)
    return pruned, shortfall if kept[-1] < k else 0


def explore(
    sample: Sample,
    best: Fit,
    patience: float,
    rounds: int,
    tol: float,
    rng: np.random.Generator,
    swaps: Callable[[Fit, float], Fit] | None = None,
) -> Fit:
    """Make trials until ``patience`` of them in a row gain nothing, or for ``rounds`` in all.

    A trial whose newcomers fall far short counts as many failures, so that archetypes which are
    plainly right cost one trial. With ``swaps``, those take every trial to real rows instead.
    """
    k, fit, spent, failures, stuck = len(best.archetypes), best, best.rounds, 0.0, 0
    room = min(_NEWCOMERS, 1 + k // 3, int(np.count_nonzero(sample.mass)) - k)
    while failures < patience and spent + _SETTLING + 2 < rounds and k > 1 and room > 0:
        if best.error <= negligible(sample, 0, 1e-3):
            break
        if fresh := stuck == _RESTART:
            trial, shortfall = start(sample, k, rng, 2)._replace(rounds=spent + _SETTLING), 0.0
        else:
            trial = grow(sample, fit._replace(rounds=spent + 1), int(rng.integers(room)) + 1, rng)
            doubts = rng.lognormal(0, _DOUBT * (stuck + 1), len(trial.archetypes))
            trial, shortfall = _prune(sample, descend(sample, trial, _SETTLING, tol), k, doubts)
        if swaps:
            trial, shortfall = swaps(descend(sample, trial, _SETTLING, tol), tol), 0
        elif not shortfall:
            rival = (best if fresh else fit).error
            trial = descend(sample, trial, rounds - trial.rounds, tol, rival=rival)
        spent, failures, stuck = trial.rounds, failures + max(shortfall / _PLAIN, 1) ** 2, stuck + 1
        small = negligible(sample, best.error, 2 * tol)
        if fresh or trial.error < fit.error - small:
            fit, stuck = trial, 0
        if trial.error < best.error - small:
            best, failures = trial, 0
    return best._replace(rounds=spent)
