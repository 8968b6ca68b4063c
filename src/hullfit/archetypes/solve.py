"""Archetypal analysis: minimise ‖X − W B X‖² with the rows of W and B in the simplex.

One pass measures the data and one draws a bounded sample. Starting, descending and the search
among local minima all happen on that sample, and a few more passes carry the result to all the
rows. Every variant changes the loss or the rows that recipes may use, and none has its own loop.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hullfit.archetypes.archetypoids import Swaps
from hullfit.archetypes.descent import Fit, descend
from hullfit.archetypes.greedy import greedy_start
from hullfit.archetypes.path import USUAL, Path, trace
from hullfit.archetypes.polish import polish, with_neighbours
from hullfit.archetypes.robust import core, with_cutoff
from hullfit.archetypes.sample import Data, Sample, draw, survey
from hullfit.archetypes.search import explore, start
from hullfit.blocks import Block, Rows, serial_blas
from hullfit.blocks.progress import announce
from hullfit.geometry.simplex import Hull

_SAMPLE_EACH = 50  # the fewest rows in the sample for each archetype
_WORK, _LEAST_ROUNDS = 7e5, 6  # cells × rounds, and rounds, for each unit of patience
_WIDE, _MANY = 64, 40  # columns past which a round costs little more; archetypes
_FEW = 5  # archetypes, where isolation must be judged before their number is known


@dataclass(frozen=True)
class Options:
    """The model and the effort, as ``ArchetypalAnalysis`` describes them."""

    solver: str = "auto"
    robust: bool = False
    delta: float = 0.0
    archetypoids: bool = False
    max_components: int | None = None
    sample_size: int = 2000
    patience: int = 30
    max_iter: int = 3000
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
    path: Path | None  # if k was chosen from it


@serial_blas()
def solve(
    rows: Rows, k: int | None, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> Solution:
    """Find k archetypes, or as many as the path supports if k is None."""
    sample, searched = _samples(rows, k, masses, options, rng)
    data, fit, path = sample.data, None, None
    if k is None:
        fits, path = trace(searched, options.max_components, 10 * options.tol, rng)
        fit = fits[(k := path.k) - 1]._replace(rounds=0)
    if k == 1 and not (options.robust or options.archetypoids):
        return _mean_alone(sample, path)
    announce("Searching for archetypes")
    final = options.tol / 100 * np.clip(k / 10, 1, 20) ** 3  # of many, some are always drifting
    tol = max(options.tol if sample.whole else 10 * options.tol, final)
    barred, fit = _search(compact := searched.compact(), k, fit, options, tol, rng)
    if compact is not searched:
        fit = fit._replace(archetypes=searched.relaxed(fit.recipes @ searched.points))
    if barred is not None:
        sample = replace(sample, barred=barred)
    if options.robust:
        sample = with_cutoff(sample, searched, fit)
    if (sample.whole and final < tol) or options.robust:
        fit = descend(sample, fit, max(options.max_iter - fit.rounds, 0), final)
    if not sample.whole:
        sample, fit = polish(sample, fit, options.max_iter, max(options.tol, final))
    if options.archetypoids:
        sample, fit = (sample, fit) if sample.whole else with_neighbours(sample, fit)
        swaps, effort = Swaps(sample, fit, rng), _effort(sample, k, options)
        rounded = swaps.thorough(fit, options.tol)._replace(rounds=0)
        rounded = explore(sample, rounded, *effort, options.tol, rng, swaps)
        fit = swaps.thorough(rounded, options.tol)._replace(rounds=fit.rounds)
    reading = sample.loss.read(fit.archetypes, None if data.gaps else fit.weights, pull=False)
    error, outliers = reading.error if sample.whole else fit.error, np.empty(0, np.intp)
    if options.robust or (options.archetypoids and not sample.whole):
        error, outliers = _score(rows, data, fit, sample.cutoff)
    share = error / data.scatter if data.scatter > 0 else 0.0
    ordered = _ordered(sample, fit, reading.influence @ reading.weights)
    return Solution(*ordered, sample.data.mean, share, outliers, fit.rounds, path)


def _search(
    sample: Sample, k: int, fit: Fit | None, options: Options, tol: float, rng: np.random.Generator
) -> tuple[np.ndarray | None, Fit]:
    """The rows that are barred from the recipes, and the best minimum found on the sample."""
    if options.solver == "greedy":
        sample, fit = greedy_start(sample, k)
        return sample.barred, descend(sample, fit, options.max_iter, tol)
    fit = descend(sample, fit or start(sample, k, rng), options.max_iter, tol)
    return None, explore(sample, fit, *_effort(sample, k, options), tol, rng)


def _effort(sample: Sample, k: int, options: Options) -> tuple[float, int]:
    """The failures and the rounds after which the search ends.

    More archetypes have more minima, but with very many those differ little. Rounds on a small
    table are cheap, so it gets more of them.
    """
    m, d = sample.points.shape
    rounds = (
        options.patience
        * max(_WORK / (m * min(d, _WIDE)), _LEAST_ROUNDS)
        / max(k / _MANY, 1) ** 1.6
    )
    most = options.max_iter - options.max_iter // 25  # the rest are for the last descent
    return options.patience * max(k / 3, 1), min(int(rounds), most)


def _mean_alone(sample: Sample, path: Path | None) -> Solution:
    data = sample.data
    masses = np.ones(sample.source.shape[0]) if data.masses is None else data.masses
    recipes, error = sparse.csr_array(masses[None] / masses.sum()), float(len(sample.mass) > 1)
    return Solution(data.mean[None], recipes, data.mean, error, np.empty(0, np.intp), 1, path)


@serial_blas()
def error_path(
    rows: Rows, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> Path:
    """The share of the error that 1, 2, ... archetypes leave, on the sample."""
    sample = _samples(rows, None, masses, options, rng)[1]
    return trace(sample, options.max_components, 10 * options.tol, rng)[1]


def _samples(
    rows: Rows, k: int | None, masses: np.ndarray | None, options: Options, rng: np.random.Generator
) -> tuple[Sample, Sample]:
    """The sample, and the part of it to search on."""
    data, most = survey(rows, masses), k or options.max_components or USUAL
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
    return sample, core(sample, k or _FEW, rng) if options.robust else sample


def _score(rows: Rows, data: Data, fit: Fit, cutoff: float) -> tuple[float, np.ndarray]:
    """One pass: the plain squared error, and the rows that lie beyond the cutoff."""
    hull = Hull(fit.archetypes)

    def visit(block: Block, index: np.ndarray) -> tuple[float, list[np.ndarray]]:
        squares = np.nan_to_num(hull.project(block)[1])
        return float(data.mass_of(block, index) @ squares), [index[squares >= cutoff]]

    error, outliers = rows.sum(visit, "Scoring the archetypes")
    return error, np.concatenate(outliers)


def _ordered(sample: Sample, fit: Fit, totals: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The archetypes and their recipes over all the rows, by falling total weight."""
    order = np.argsort(-(totals / sample.data.mass).round(6), kind="stable")
    j, positions = np.nonzero(recipes := fit.recipes[order])
    entries = recipes[j, positions], (j, sample.index[positions])
    return fit.archetypes[order], sparse.csr_array(entries, (len(order), sample.source.shape[0]))
