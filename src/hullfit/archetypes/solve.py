"""Archetypal analysis: minimise ‖X − W B X‖² with the rows of W and B in the simplex.

One pass measures the data and one draws a bounded sample. Starting, descending and the search
among local minima all happen on that sample, and a few more passes carry the result to all the
rows. Every variant changes the loss or the rows that recipes may use, and none has its own loop.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hullfit.archetypes.archetypoids import to_rows
from hullfit.archetypes.descent import Fit, descend
from hullfit.archetypes.greedy import greedy_start
from hullfit.archetypes.path import fits_along_path, suggest
from hullfit.archetypes.polish import polish
from hullfit.archetypes.robust import core, with_cutoff
from hullfit.archetypes.sample import Data, Sample, draw, survey
from hullfit.archetypes.search import explore, start
from hullfit.blocks import Block, Rows, serial_blas
from hullfit.blocks.progress import announce
from hullfit.geometry.simplex import Hull

_SAMPLE_EACH = 50  # the fewest rows in the sample for each archetype
_USUAL = 5  # archetypes, where isolation must be judged before their number is known


@dataclass(frozen=True)
class Options:
    """The model and the effort, as ``ArchetypalAnalysis`` describes them."""

    solver: str = "auto"
    robust: bool = False
    delta: float = 0.0
    archetypoids: bool = False
    max_components: int = 20
    sample_size: int = 2000
    patience: int = 30
    max_iter: int = 1000
    tol: float = 1e-4


@dataclass(frozen=True)
class Solution:
    """Archetypes, in falling order of their total weight."""

    archetypes: np.ndarray
    recipes: sparse.csr_array  # B, (k, n)
    mean: np.ndarray
    error: float  # as a share of the error of the mean alone
    outliers: np.ndarray
    rounds: int
    path: np.ndarray | None  # the errors for 1, 2, ... archetypes, if k was chosen from them


@serial_blas()
def solve(
    rows: Rows, k: int | None, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> Solution:
    """Find k archetypes, or as many as the path suggests if k is None."""
    sample, searched = _samples(rows, k, masses, options, rng)
    data, compact, fit, path = sample.data, searched.compact(), None, None
    if k is None:
        fits, path = _path(compact, options, rng)
        fit = fits[(k := suggest(path)) - 1]._replace(rounds=0)
    if k == 1 and not (options.robust or options.archetypoids):
        return _mean_alone(sample, path)
    barred, fit = _search(compact, k, fit, options, rng)
    if compact is not searched:
        fit = fit._replace(archetypes=searched.relaxed(fit.recipes @ searched.points))
    sample = replace(sample, barred=barred)
    if options.robust:
        sample = with_cutoff(sample, searched, fit)
    if sample.whole or options.robust:
        fit = descend(sample, fit, max(options.max_iter - fit.rounds, 0), options.tol / 100)
    if not sample.whole:
        sample, fit = polish(sample, fit, options.max_iter, options.tol)
    if options.archetypoids:
        sample, fit = to_rows(sample, fit, options.tol)
    error, outliers = fit.error, np.empty(0, np.intp)
    if sample.whole or options.robust or options.archetypoids:
        error, outliers = _score(rows, data, fit, sample.cutoff)
    share = _share(error, data.scatter)
    return Solution(*_ordered(sample, fit), sample.data.mean, share, outliers, fit.rounds, path)


def _search(
    sample: Sample, k: int, fit: Fit | None, options: Options, rng: np.random.Generator
) -> tuple[np.ndarray | None, Fit]:
    """The rows that are barred from the recipes, and the best minimum found on the sample."""
    announce("Searching for archetypes")
    tol = options.tol if sample.whole else 10 * options.tol  # it is then only a start
    if options.solver == "greedy":
        sample, fit = greedy_start(sample, k)
        return sample.barred, descend(sample, fit, options.max_iter, tol)
    fit = descend(sample, fit or start(sample, k, rng), options.max_iter, tol)
    patience = options.patience * max(k / 10, 1) ** 1.5  # more archetypes have more minima
    rounds = options.max_iter - options.max_iter // 25  # the rest are for the last descent
    return None, explore(sample, fit, patience, rounds, tol, rng)


def _mean_alone(sample: Sample, path: np.ndarray | None) -> Solution:
    data = sample.data
    masses = np.ones(sample.source.shape[0]) if data.masses is None else data.masses
    recipes, error = sparse.csr_array(masses[None] / masses.sum()), float(len(sample.mass) > 1)
    return Solution(data.mean[None], recipes, data.mean, error, np.empty(0, np.intp), 1, path)


@serial_blas()
def error_path(
    rows: Rows, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> np.ndarray:
    """The share of the error that 1, 2, ... archetypes leave, on the sample."""
    return _path(_samples(rows, None, masses, options, rng)[1].compact(), options, rng)[1]


def _samples(
    rows: Rows, k: int | None, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> tuple[Sample, Sample]:
    """The sample, and the part of it to search on."""
    data, most = survey(rows, masses), k or options.max_components
    size = max(options.sample_size, _SAMPLE_EACH * most)
    sample = draw(rows, data, size, max(most, 2), int(rng.integers(2**62)))
    if k and k > len(sample.mass):
        raise ValueError(
            f"n_components={k} is above the number of distinct rows in X, {len(sample.mass)} "
            f"(n_samples={rows.shape[0]})"
        )
    if options.solver == "greedy" and (data.gaps or sparse.issparse(sample.points)):
        kind = "missing values" if data.gaps else "sparse input"
        raise ValueError(f"solver='greedy' does not support {kind}; use the default solver")
    sample = replace(sample, delta=options.delta)
    return sample, core(sample, k or _USUAL, rng) if options.robust else sample


def _path(
    sample: Sample, options: Options, rng: np.random.Generator
) -> tuple[list[Fit], np.ndarray]:
    most = min(options.max_components, int(np.count_nonzero(sample.mass)))
    fits = fits_along_path(sample, most, 10 * options.tol, rng)
    errors = np.minimum.accumulate([_share(fit.error, fits[0].error) for fit in fits])
    return fits, errors


def _share(error: float, total: float) -> float:
    return max(error, 0) / total if total > 0 else 0.0


def _score(rows: Rows, data: Data, fit: Fit, cutoff: float) -> tuple[float, np.ndarray]:
    """One pass: the plain squared error, and the rows that lie beyond the cutoff."""
    hull = Hull(fit.archetypes)

    def visit(block: Block, index: np.ndarray) -> tuple[float, list[np.ndarray]]:
        squares = np.nan_to_num(hull.project(block)[1])
        return float(data.mass_of(block, index) @ squares), [index[squares >= cutoff]]

    error, outliers = rows.sum(visit, "Scoring the archetypes")
    return error, np.concatenate(outliers)


def _ordered(sample: Sample, fit: Fit) -> tuple[np.ndarray, sparse.csr_array]:
    """The archetypes and their recipes over all the rows, the heaviest first."""
    reading = sample.loss.read(fit.archetypes, fit.weights)
    totals = reading.influence @ reading.weights / sample.data.mass
    order = np.argsort(-totals.round(6), kind="stable")
    j, positions = np.nonzero(recipes := fit.recipes[order])
    entries = recipes[j, positions], (j, sample.index[positions])
    return fit.archetypes[order], sparse.csr_array(entries, (len(order), sample.source.shape[0]))
