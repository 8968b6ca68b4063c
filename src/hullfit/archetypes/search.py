"""Choose where archetypes start, and escape local minima by growing and pruning them.

A trial adds a few archetypes where the fit is worst, lets all of them settle briefly, and drops
the least useful. If a newcomer has survived, the trial descends, and is kept if it is better.
"""

import numpy as np

from hullfit.archetypes.descent import Fit, descend, negligible
from hullfit.archetypes.loss import Loss, Reading
from hullfit.archetypes.sample import Sample
from hullfit.blocks import dense
from hullfit.geometry.products import coordinates
from hullfit.kernels.simplex import solve_gram

_CANDIDATES = 16  # the fewest rows that are weighed as a new archetype
_NEWCOMERS = 6  # the most that a trial adds
_DOUBT = 0.3  # the most relative spread put on each use, so that trials do not all end alike
_SETTLING = 4  # rounds between growing and pruning


def at_rows(sample: Sample, positions: np.ndarray, rows: np.ndarray) -> Fit:
    """The fit whose archetypes are the ``rows`` at some positions in the sample."""
    recipes = np.zeros((len(positions), len(sample.mass)))
    recipes[np.arange(len(positions)), positions] = 1
    return Fit(sample.relaxed(rows), recipes)


def start(sample: Sample, k: int, rng: np.random.Generator) -> Fit:
    """Grow k archetypes. The first is grown from the mean, which is then dropped."""
    fit = Fit(sample.data.mean[None], np.zeros((1, len(sample.mass))))
    fit = _only(grow(sample, fit, 1, rng), np.array([1]))
    while (size := len(fit.archetypes)) < k:
        fit = grow(sample, fit, min(k - size, 1 + size // 3), rng)
    return fit


def grow(sample: Sample, fit: Fit, count: int, rng: np.random.Generator) -> Fit:
    """Add archetypes at rows: of some drawn by their errors, those that would help most."""
    reading = sample.loss.read(fit.archetypes, fit.weights)
    rounding = negligible(sample, 0, 1e-8) / sample.data.mass
    odds = reading.influence * reading.squares * (reading.squares > rounding)
    # Where the fit is perfect, the small constant draws any row that is not an archetype yet.
    unused = (fit.recipes.max(axis=0) < 1 - 1e-9) & (sample.mass > 0)
    odds = (odds / (odds.sum() or 1) + 1e-12) * unused
    size = min(_CANDIDATES + 2 * count, int(np.count_nonzero(odds)))
    drawn = rng.choice(len(odds), size, replace=False, p=odds / odds.sum())
    rows = sample.loss.take(drawn)
    gains = _gains(sample.loss, reading, fit.archetypes, rows)
    chosen = most_helpful(np.where(gains > rounding, gains, 0), reading.influence, count)
    new = at_rows(sample, drawn[chosen], rows[chosen])
    return Fit(
        np.vstack([fit.archetypes, new.archetypes]),
        np.vstack([fit.recipes, new.recipes]),
        np.pad(reading.weights, ((0, 0), (0, len(chosen)))),
        rounds=fit.rounds,
    )


def _gains(loss: Loss, reading: Reading, Z: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """How far each row's error falls when its fit f may slide towards each candidate c."""
    candidates = candidates - loss.centre
    fitted = reading.weights @ ((Z - loss.centre) @ candidates.T)
    lengths = (candidates**2).sum(axis=1) - 2 * fitted + reading.own[:, None]  # ‖c − f‖²
    return segment_gains(loss.times(candidates) - fitted - reading.level[:, None], lengths)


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


def _only(fit: Fit, kept: np.ndarray) -> Fit:
    weights = None if fit.weights is None else fit.weights[:, kept]
    return Fit(fit.archetypes[kept], fit.recipes[kept], weights, rounds=fit.rounds)


def _prune(sample: Sample, fit: Fit, k: int, rng: np.random.Generator) -> tuple[Fit, float]:
    """Drop the least useful archetypes. Also return the factor by which the newcomers fell short.

    An archetype's use is the error that comes of putting the nearest mixture of the others in its
    place. The factor is 0 if a newcomer, which is any archetype after the first k, has survived.
    """
    old, shortfall = np.arange(len(fit.archetypes)) < k, 1.0
    doubts = rng.lognormal(0, _DOUBT * min(k / 25, 1), len(old))
    while len(old) > k:
        assert fit.weights is not None
        Z = fit.archetypes - fit.archetypes.mean(axis=0)
        gram = Z @ Z.T
        # The penalty on the diagonal keeps each archetype out of its own replacement.
        shares = solve_gram(gram, gram - 10 * np.trace(gram) * np.eye(len(Z)))
        uses = (sample.mass @ fit.weights**2) * ((Z - shares @ Z) ** 2).sum(axis=1)
        uses += negligible(sample, 0, 1e-6) * (1 + old)
        j = (uses * doubts).argmin()
        shortfall = uses[old].min() / uses[j]
        fit = fit._replace(weights=fit.weights + np.outer(fit.weights[:, j], shares[j]))
        others = np.delete(np.arange(len(old)), j)
        fit, old, doubts = _only(fit, others), old[others], doubts[others]
    return fit, shortfall if old.all() else 0


def explore(
    sample: Sample, fit: Fit, patience: float, rounds: int, tol: float, rng: np.random.Generator
) -> Fit:
    """Make trials until ``patience`` of them fail in a row, or the fit has had ``rounds`` in all.

    A trial whose newcomers fall short by some factor counts as that many failures, so that
    archetypes which are plainly right cost one trial.
    """
    k, failures = len(fit.archetypes), 0.0
    room = min(_NEWCOMERS, 1 + k // 3, int(np.count_nonzero(sample.mass)) - k)
    while failures < patience and fit.rounds + _SETTLING < rounds and k > 1 and room > 0:
        if fit.error <= negligible(sample, 0, 1e-3):
            break
        trial = grow(sample, fit, int(rng.integers(room)) + 1, rng)
        trial, shortfall = _prune(sample, descend(sample, trial, _SETTLING, tol), k, rng)
        failures += max(shortfall, 1)
        if not shortfall:
            trial = descend(sample, trial, rounds - trial.rounds, tol, rival=fit.error)
        if trial.error < fit.error - negligible(sample, fit.error, 2 * tol):
            fit, failures = trial, 0
        fit = fit._replace(rounds=trial.rounds)
    return fit
