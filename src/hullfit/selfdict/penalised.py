"""The penalised problem, by Newton's method in t and without the n × n matrix.

    minimise Σ t_iᵖ + fidelity × Σ_l dist²(x_l, H(t)),   H(t) = {c X : 0 ≤ c ≤ t, Σ c = 1}.

Newton steps minimise the smooth form of ``lagrangian`` over a small dictionary of samples. The
others are then *priced*: sample i is worth 2 fidelity Σ_l max(r_l·x_i − ν_l, 0), and joins if that
is above its cost. Any residuals r and multipliers ν, scaled down until no price is above its cost,
prove the lower bound 2 fidelity Σ_l (r_l·x_l − ν_l − ½ ‖r_l‖²).

Pricing every sample takes n² d operations, so a shortlist is priced until it has nothing to add.
"""

from functools import partial

import numpy as np

from hullfit.blocks import Block, Rows, serial_blas
from hullfit.blocks.progress import announce, track
from hullfit.geometry.products import coordinates
from hullfit.kernels.simplex import solve_gram
from hullfit.selfdict import lagrangian
from hullfit.selfdict.leaders import Leaders
from hullfit.selfdict.result import SELECTED, Solution, TooManySelected, code, require_finite
from hullfit.selfdict.reweighting import reweight

MAX_SAMPLES = 200_000
_MAX_CODES = 4_000_000  # samples × scores above 0
_BATCH = 512  # samples priced in one pass, and the length of the shortlist
_MAX_ROUNDS = 300
_PATIENCE = 20  # rounds without a smaller gap
_NEWTON_STEPS = 12  # in a round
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
        size = n if n <= 3 * self.batch else self.batch
        self.shortlist = np.random.default_rng(0).choice(n, size, replace=False)
        points = rows.take(self.shortlist)
        require_finite(points)
        self.centre = points.mean(axis=0)
        spread = np.linalg.norm(points - self.centre, axis=1).max()
        self.scale = max(spread, (2 * fidelity * n) ** -0.5)  # or ρ would be too soft to matter
        self.weight = 2 * fidelity * self.scale**2  # of ½ ‖r‖², in those units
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
        n, bound, accuracy, gaps = self.rows.shape[0], 0.0, 1.0, []
        for done in range(_MAX_ROUNDS):
            announce("Selecting samples", done)
            state = self._descend(costs, accuracy)
            self._check_size(self.max_selected + 64)
            scores, error = self._feasible()
            objective = costs @ scores + error
            inside = (self.weight * state.pressures.sum(axis=0) / costs).max()
            leaders = self._price(state, self.shortlist, others)
            likely = self._bound(state, max([inside, *leaders.values[:1]]))
            complete = len(self.shortlist) == n or not everywhere
            if not complete and objective - likely <= (self.tol if bound else 0.01) * objective:
                leaders, complete = self._price(state, np.arange(n), others), True
                likely = self._bound(state, max([inside, *leaders.values[:1]]))
                self.shortlist = leaders.top(self.batch // int((scores > 0).sum()) + 1).index
            bound = max(bound, likely) if complete else bound
            if objective - bound <= self.tol * objective:
                return float(bound), True
            gaps.append(objective - likely)
            if len(gaps) > _PATIENCE and min(gaps[-_PATIENCE:]) >= min(gaps[:-_PATIENCE]):
                break  # rounding has the last word
            leaders = leaders.where(leaders.values > 1 + self.tol / 2).top(2)
            excess = max([1, *leaders.values[:1]]) - 1
            accuracy = np.clip(excess / 10, self.tol / 4, 2)
            if excess < 0.1:
                self.stiffness = min(3 * self.stiffness, _STIFFNESS[1])
            self._admit(leaders.index[: 8 + len(scores) // 2])
            costs = np.pad(costs, (0, len(self.index) - len(costs)), constant_values=others)
        return float(bound), False

    def _descend(self, costs: np.ndarray, accuracy: float) -> lagrangian.Fit:
        """Take Newton steps until prices match costs, and then update the multipliers."""
        gram, damping = self.products[self.index], 1e-3
        fit = partial(lagrangian.fit, gram, self.products, self.squares)
        state = fit(self.scores, self.levels, self.stiffness, self.codes)
        for _ in range(_NEWTON_STEPS):
            slope = costs - self.weight * state.pressures.sum(axis=0)
            if (np.where(state.scores > 0, np.abs(slope), -slope) <= accuracy * costs).all():
                break
            live = np.flatnonzero((state.scores > 0) | (slope < 0))
            curvature = self.weight * lagrangian.hessian(state, gram, self.stiffness, live)
            for _ in range(20):
                scores, damped = np.zeros(len(costs)), curvature + np.diag(damping * costs[live])
                scores[live] = _newton_step(state.scores[live], slope[live], damped)
                guess = np.where(state.pressures > 0, scores, state.codes)
                trial = fit(scores, self.levels, self.stiffness, guess)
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
        errors = self.squares - np.einsum("ij,ij->i", codes, 2 * self.products - codes @ gram)
        return scores, self.weight / 2 * np.maximum(errors, 0).sum()

    def _bound(self, state: lagrangian.Fit, highest_price: float) -> float:
        """The dual objective, at the best multiple of r and ν that leaves no price too high."""
        linear = (self.squares - state.levels).sum() - np.vdot(state.codes, self.products)
        quadratic = max(state.errors.sum(), 1e-300)
        multiple = np.clip(linear / quadratic, 0, 1 / max(highest_price, 1e-12))
        return self.weight * multiple * (linear - multiple * quadratic / 2)

    def _price(self, state: lagrangian.Fit, index: np.ndarray, cost: float) -> Leaders:
        """Price over cost, highest first, for those of these samples outside the dictionary."""
        index = np.setdiff1d(index, self.index)
        batches = np.array_split(index, len(index) // self.batch + 1)

        def worth(
            block: Block, rows: np.ndarray, points: np.ndarray, own: np.ndarray
        ) -> np.ndarray:
            heights = coordinates(block, self.centre, points)[0]
            heights -= state.codes[rows] @ own.T
            heights -= state.levels[rows, None]
            return np.maximum(heights, 0, out=heights).sum(axis=0)

        prices = [np.empty(0)] + [
            self.rows.sum(partial(worth, points=self._directions(batch), own=self.products[batch]))
            for batch in track(batches, "Pricing every sample" * (len(batches) > 2), len(batches))
            if len(batch)
        ]
        ratios = self.weight * np.concatenate(prices) / cost
        return Leaders(index, ratios, state.codes[index].argmax(axis=1)).top(len(index))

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

    def _admit(self, index: np.ndarray) -> None:
        if len(index):
            self.index = np.append(self.index, index)
            self.scores = np.pad(self.scores, (0, len(index)))
            self.codes = np.pad(self.codes, ((0, 0), (0, len(index))))
            self.products = np.hstack([self.products, self._products(index)[0]])

    def _check_size(self, limit: int) -> None:
        # Tiny scores are common here, and are let through while there is room for them.
        room = max(limit, _MAX_CODES // self.rows.shape[0])
        if (self.scores > SELECTED).sum() > limit or np.count_nonzero(self.scores) > room:
            raise TooManySelected(
                f"A fidelity of {self.fidelity:.3g} would select more than {self.max_selected} "
                f"samples, so it is probably fitting the noise. Try fidelity="
                f"{self.fidelity / 10:.2g} or less, or raise max_selected."
            )


def _newton_step(scores: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The minimum over t ≥ 0 of the quadratic model at ``scores``."""
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(values, 1e-13 * values[-1]))
    factor = roots[:, None] * vectors.T
    return nnls(factor, factor @ scores - slope @ vectors / roots, maxiter=50 * len(scores))[0]
