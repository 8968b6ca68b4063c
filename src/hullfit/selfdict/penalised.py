"""The penalised problem, by Newton's method in t and without the n × n matrix.

    minimise Σ t_iᵖ + fidelity × Σ_l dist²(x_l, H(t)),   H(t) = {c X : 0 ≤ c ≤ t, Σ c = 1}.

Newton steps minimise the smooth form of ``lagrangian`` over a small dictionary of samples. The
others are then *priced*: sample i is worth 2 fidelity Σ_l max(r_l·x_i − ν_l, 0), and joins if that
is above its cost. Any residuals r and multipliers ν, scaled down until no price is above its cost,
prove the lower bound 2 fidelity Σ_l (r_l·x_l − ν_l − ½ ‖r_l‖²).

Pricing every sample takes n² d operations, so most rounds price only a shortlist. It is renewed as
its prices fall, and while those are far above the costs a part of the sum over l is enough.
"""

from bisect import bisect_left
from functools import partial

import numpy as np

from hullfit.blocks import ArrayRows, Block, Rows, serial_blas
from hullfit.blocks.progress import announce, track
from hullfit.geometry.products import coordinates
from hullfit.kernels.products import sparse_product
from hullfit.kernels.simplex import objectives, solve_gram
from hullfit.selfdict import lagrangian
from hullfit.selfdict.leaders import Leaders
from hullfit.selfdict.result import SELECTED, Solution, TooManySelected, code, require_finite
from hullfit.selfdict.reweighting import reweight

MAX_SAMPLES = 200_000
_MAX_CODES = 2**25  # samples × scores above 0
_BATCH = 256  # residuals in one pass of pricing
_CACHED = 128  # samples priced at a time, so that their products stay in cache
_DROP = 10  # the fall in the shortlist's excess price after which it is renewed
_MAX_ROUNDS = 300
_PATIENCE = 20  # rounds in which the gap has to fall by a tenth
_NEWTON_STEPS = 12  # in a round
_ROUNDING = 1e-13
_STIFFNESS = 3.0, 1e4  # ρ at first and at most, where the data's spread is 1


class Penalised:
    """The problem on some rows. Inside, they are centred and scaled to a spread of 1."""

    def __init__(self, rows: Rows, fidelity: float, tol: float, max_selected: int) -> None:
        n, d = rows.shape
        if n > MAX_SAMPLES:
            raise ValueError(
                f"fidelity= takes time that grows as n², so its limit is {MAX_SAMPLES:,} samples, "
                f"and X has {n:,}. radius= has no limit."
            )
        self.rows, self.fidelity, self.tol, self.max_selected = rows, fidelity, tol, max_selected
        self.batch = int(np.clip(2**21 // d, 32, _BATCH))
        self.listed = n if n <= 4 * self.batch else 2 * self.batch
        self.shortlist = np.random.default_rng(0).choice(n, self.listed, replace=False)
        points = rows.take(self.shortlist)
        require_finite(points)
        self.centre = points.mean(axis=0)
        spread = np.linalg.norm(points - self.centre, axis=1).max()
        self.scale = max(spread, (2 * fidelity * n) ** -0.5)  # or ρ would be too soft to matter
        self.weight = 2 * fidelity * self.scale**2  # of ½ ‖r‖², in those units
        # Rounding in a price grows as weight × n × ρ, and has to stay below the tolerance.
        self.stiffest = np.clip(tol / (_ROUNDING * self.weight * n), *_STIFFNESS)
        self.index, self.scores = self.shortlist[:1], np.ones(1)
        self.products, self.squares = self._products(self.index)
        self.codes, self.levels, self.stiffness = np.ones((n, 1)), np.zeros(n), _STIFFNESS[0]

    @serial_blas()
    def solve(self, p: float) -> Solution:
        bound, converged = reweight(self, p)
        self._check_size(self.max_selected)
        scores = np.zeros(self.rows.shape[0])
        scores[self.index], error = self._feasible()
        objective = float((scores**p).sum() + error)
        coder = partial(code, self.rows, scores)
        return Solution(scores, objective, min(bound, objective), converged, coder)

    def minimise(self, costs: np.ndarray, others: float, everywhere: bool) -> tuple[float, bool]:
        n, given, bound, accuracy = self.rows.shape[0], len(costs), 0.0, 1.0
        gaps, last_excess = [], np.inf
        for done in range(_MAX_ROUNDS):
            state = self._descend(costs, accuracy)
            self._check_size(self.max_selected + 64)
            inside = (self.weight * state.prices / costs).max()
            leaders = self._price(state, self.shortlist, others)
            complete = len(self.shortlist) == n or not everywhere
            if not complete and _excess(leaders) <= max(last_excess / _DROP, self.tol):
                # The estimate's error, about 1 / √(n / stride), stays well below the excess.
                stride = max(int(n * min(_excess(leaders), 1) ** 2 / _BATCH), 1)
                leaders, complete = self._price(state, None, others, stride), stride == 1
                self.shortlist = _spread_over_groups(leaders, self.listed + 4 * len(costs))
                last_excess = _excess(leaders) * (not complete)
            excess = _excess(leaders)
            likely = self._bound(state, max([inside, *leaders.values[:1]]))
            bound = max(bound, likely) if complete else bound
            objective = costs @ state.scores + self.weight * state.value
            if (
                objective - max(bound, likely) <= self.tol * objective
            ):  # in the smooth form, so make sure
                scores, error = self._feasible()
                objective = costs @ scores + error
            if objective - bound <= self.tol * objective:
                return float(bound), True
            gaps.append(objective - likely)
            gap = f"objective {objective:.6g}, gap about {gaps[-1] / objective:.2%}"
            announce(f"Selecting samples: {np.count_nonzero(state.scores)} in use, {gap}", done)
            if len(gaps) > _PATIENCE and min(gaps[-_PATIENCE:]) >= 0.9 * min(gaps[:-_PATIENCE]):
                break  # rounding has the last word
            accuracy = np.clip(excess / 10, self.tol / 4, 2)
            if excess < 0.1:
                self.stiffness = min(3 * self.stiffness, self.stiffest)
            stay = (state.scores > 0) | (self.weight * state.prices > costs)
            stay[:given] = True  # the caller knows these by their places
            cheap = leaders.where(leaders.values > 1 + self.tol / 2)
            self._exchange(stay, _spread_over_groups(cheap, 8 + stay.sum()))
            costs = np.pad(costs[:given], (0, len(self.index) - given), constant_values=others)
        return float(bound), False

    def _descend(self, costs: np.ndarray, accuracy: float) -> lagrangian.Fit:
        """Take Newton steps until prices match costs, and then update the multipliers."""
        gram, damping = self.products[self.index], 1e-3
        fit = partial(lagrangian.fit, gram, self.products, self.squares)
        state = fit(self.scores, self.levels, self.stiffness, self.codes, self.codes >= self.scores)
        for step in range(_NEWTON_STEPS):
            slope = costs - self.weight * state.prices
            worst = (np.where(state.scores > 0, np.abs(slope), -slope) / costs).max()
            if worst <= (accuracy if step else self.tol / 4):
                break
            live = np.flatnonzero((state.scores > 0) | (slope < 0))
            curvature = (
                self.weight * lagrangian.hessian(state, gram, self.stiffness)[np.ix_(live, live)]
            )
            for _ in range(20):
                scores, damped = np.zeros(len(costs)), curvature + np.diag(damping * costs[live])
                scores[live] = _newton_step(state.scores[live], slope[live], damped)
                trial = fit(scores, self.levels, self.stiffness, state.codes, state.capped)
                change = costs @ (scores - state.scores) + self.weight * (trial.value - state.value)
                if change <= 0.01 * slope @ (scores - state.scores):
                    state, damping = trial, damping / 5
                    break
                damping = max(10 * damping, 1.0)
            else:
                break
        self.scores, self.codes, self.levels = state.scores, state.codes, state.levels
        return state

    def _feasible(self) -> tuple[np.ndarray, float]:
        """The scores, made a true t, and the exact fit term there."""
        scores = np.where(self.scores > 1e-9, np.minimum(self.scores, 1), 0)
        scores = scores / min(scores.sum(), 1) if scores.any() else np.eye(1, len(scores))[0]
        gram = self.products[self.index]
        codes = solve_gram(gram, self.products, caps=scores, start=self.codes)
        errors = self.squares + objectives(gram, self.products, codes)
        return scores, self.weight / 2 * np.maximum(errors, 0).sum()

    def _bound(self, state: lagrangian.Fit, highest_price: float) -> float:
        """The dual objective, at the best multiple of r and ν that leaves no price too high."""
        linear = (self.squares - state.levels).sum() - np.vdot(state.codes, self.products)
        quadratic = max(state.errors.sum(), 1e-300)
        multiple = np.clip(linear / quadratic, 0, 1 / max(highest_price, 1e-12))
        return self.weight * multiple * (linear - multiple * quadratic / 2)

    def _price(
        self, state: lagrangian.Fit, index: np.ndarray | None, cost: float, stride: int = 1
    ) -> Leaders:
        """Price over cost, highest first, for some samples or all, outside the dictionary.

        With a stride, it is an estimate from that part of the residuals.
        """
        n, dictionary = self.rows.shape[0], self._directions(self.index)
        candidates = self.rows if index is None else ArrayRows(self.rows.take(index))
        asked, prices = np.arange(0, n, stride), np.zeros(n)
        batches = np.array_split(asked, len(asked) // self.batch + 1)
        for batch in track(
            batches, "Pricing every sample" * (index is None and stride == 1), len(batches)
        ):
            residuals = self._directions(batch) - sparse_product(state.codes[batch], dictionary)
            worth = partial(_worth, self.centre, residuals, state.levels[batch])
            for places, values in candidates.stream(worth):
                prices[places if index is None else index[places]] += values
        index = np.setdiff1d(np.arange(n) if index is None else index, self.index)
        ratios = self.weight * prices[index] / cost * n / len(asked)
        return Leaders(index, ratios, state.codes.argmax(axis=1)[index]).top(len(index))

    def _directions(self, index: np.ndarray) -> np.ndarray:
        return (self.rows.take(index) - self.centre) / self.scale**2

    def _products(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every sample's inner products with some samples, and with itself."""
        centre, directions = self.centre, self._directions(index)
        both = self.rows.apply(
            lambda block, _: np.column_stack(coordinates(block, centre, directions)), len(index) + 1
        )
        values = np.asarray(both.collect())
        require_finite(values[:, -1])
        return values[:, :-1], values[:, -1] / self.scale**2

    def _exchange(self, stay: np.ndarray, new: np.ndarray) -> None:
        """Keep some of the dictionary, with the rest back on the shortlist, and add samples."""
        self.shortlist = np.union1d(self.shortlist, self.index[~stay])
        self.index = np.append(self.index[stay], new)
        self.scores = np.pad(self.scores[stay], (0, len(new)))
        self.codes = np.pad(self.codes.compress(stay, axis=1), ((0, 0), (0, len(new))))
        self.products = np.hstack([self.products.compress(stay, axis=1), self._products(new)[0]])

    def _check_size(self, limit: int) -> None:
        # Tiny scores are common here, and are let through while there is room for them.
        room = max(limit, _MAX_CODES // self.rows.shape[0])
        if (self.scores > SELECTED).sum() > limit or np.count_nonzero(self.scores) > room:
            raise TooManySelected(
                f"A fidelity of {self.fidelity:.3g} would select more than {self.max_selected} "
                f"samples, so it is probably fitting the noise. Try fidelity="
                f"{self.fidelity / 10:.2g} or less, or raise max_selected."
            )


def _worth(
    centre: np.ndarray, residuals: np.ndarray, levels: np.ndarray, block: Block, index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A block's row numbers, and Σ_l max(r_l·x − ν_l, 0) for each row x."""
    sums = []
    for first in range(0, len(index), _CACHED):
        heights = coordinates(block[first : first + _CACHED], centre, residuals)[0]
        heights -= levels
        sums.append(np.maximum(heights, 0, out=heights).sum(axis=1))
    return index, np.concatenate(sums)


def _excess(leaders: Leaders) -> float:
    """How far the highest price is above its cost, as a share of that."""
    return float(leaders.values.max(initial=1)) - 1


def _spread_over_groups(leaders: Leaders, count: int) -> np.ndarray:
    """At most ``count`` samples: the best of each group, then the second best, and so on."""
    quota = bisect_left(range(count), count, key=lambda quota: len(leaders.top(quota).index))
    return leaders.top(quota).index[:count]


def _newton_step(scores: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The minimum over t ≥ 0 of the quadratic model at ``scores``."""
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(values, 1e-13 * values[-1]))
    factor = roots[:, None] * vectors.T
    return nnls(factor, factor @ scores - slope @ vectors / roots, maxiter=50 * len(scores))[0]
