"""The constrained problem, by cutting planes and without the n × n matrix.

    minimise Σ t_iᵖ  with  dist(x_l, H(t)) ≤ radius  for every sample l,
    where H(t) = {c X : 0 ≤ c ≤ t, Σ c = 1}.

A linear programme in t holds a few samples and the cuts found so far. A sample that lies too far
from H(t) gives a new cut. A sample whose *price*, its worth under the programme's multipliers, is
above its cost gets a variable. When neither is left t is optimal, and the programme's value over
the highest ratio of price to cost bounds the optimum from below at any time.

Samples are searched at three depths, each only when the one before is clean: those in the
programme, a pool of likely ones in memory, and all of them in a pass.
"""

from functools import partial

import numpy as np

from hullfit.blocks import Rows, serial_blas
from hullfit.blocks.progress import announce
from hullfit.blocks.rows import Pass
from hullfit.geometry.products import coordinates
from hullfit.geometry.simplex import Hull
from hullfit.selfdict.check import Check, Findings
from hullfit.selfdict.programme import Programme
from hullfit.selfdict.result import MAX_SELECTED, Solution, TooManySelected, code, require_finite
from hullfit.selfdict.reweighting import reweight

_POOL = 1024  # samples in the first pool, and the most of each kind that a pass adds
_FEW = 64  # so few samples all go into the programme at once
_MAX_ROUNDS = 2000


def _extent(rows: Rows, centre: np.ndarray) -> float:
    """The farthest that any row lies from a centre."""
    squares = rows.reduce(
        lambda block, _: coordinates(block, centre, centre[None])[1].max(), np.maximum
    )
    require_finite(squares)
    return float(np.sqrt(squares))


class Constrained:
    """The problem on some rows. Each ``solve`` starts from the cuts of those before it."""

    def __init__(self, rows: Rows, *, max_selected: int = MAX_SELECTED) -> None:
        self.rows, self.max_selected = rows, max_selected
        n, d = rows.shape
        self.intake = int(np.clip(2**22 // d, _FEW, _POOL))
        self.pool = np.sort(np.random.default_rng(0).choice(n, min(n, self.intake), replace=False))
        self.points = rows.take(self.pool)
        require_finite(self.points)
        centre = self.points[0] + (self.points - self.points[0]).mean(axis=0)  # exact for copies
        distances = np.linalg.norm(self.points - centre, axis=1)
        self.programme = Programme(centre, distances.max() or _extent(rows, centre) or 1.0)
        self.priced_at = 0  # the size of the support at the last pass that only priced
        self._admit(self.pool if n <= _FEW else self.pool[[distances.argmin()]])

    @serial_blas()
    def solve(self, radius: float | np.ndarray, *, p: float = 1.0, tol: float = 1e-4) -> Solution:
        """Solve for a radius, or for one radius a sample."""
        programme, n = self.programme, self.rows.shape[0]
        self.radii, self.tol = np.broadcast_to(np.divide(radius, programme.scale), n), tol
        programme.set_radii(self.radii)
        bound, converged = reweight(self, p)
        self._check_size(self.max_selected)
        scores = np.zeros(n)
        scores[programme.index] = programme.scores
        objective = float((programme.scores**p).sum())
        bound = min(bound, objective)
        return Solution(scores, objective, bound, converged, partial(code, self.rows, scores))

    @property
    def scores(self) -> np.ndarray:
        return self.programme.scores

    def minimise(self, costs: np.ndarray, others: float, everywhere: bool) -> tuple[float, bool]:
        programme, target = self.programme, np.inf
        programme.set_costs(costs / others)
        everywhere &= len(self.pool) < self.rows.shape[0]
        for done in range(_MAX_ROUNDS):
            announce("Selecting samples", done)
            programme.solve()
            self._check_size(self.max_selected + _FEW)
            check = Check(programme, self.radii, self.tol, self.intake)
            worst = check.cut(programme, np.arange(len(programme.index)))
            if worst > target:
                continue  # the programme's own samples first, until they are several times nearer
            found = check.search(self.points, self.pool)
            # A pool without the purest samples needs ever more of the others, so look for them
            # first, and whenever the support has doubled, by a pass that only prices.
            grown = len(check.support) > max(2 * self.priced_at, 24)
            if everywhere and (grown or not (worst or found or self.priced_at)):
                self.priced_at = len(check.support)
                found = self._sweep(check.price, check) or found
            if everywhere and not (worst or found):
                found = self._sweep(check.search, check)
            if not (worst or found):
                return float(others * programme.value / max(found.price, 1)), True
            new = self._admit(np.union1d(found.far.top(2).index, found.cheap.top(1).index))
            target = max(worst, check.cut(programme, new)) / 4
        return float(costs.min()), False

    def _sweep(self, search: Pass[Findings], check: Check) -> Findings:
        """Search all the rows, and add what turns up to the pool."""
        found = self.rows.reduce(search, check.merge, "Checking every sample")
        if len(index := np.setdiff1d(np.union1d(found.far.index, found.cheap.index), self.pool)):
            self.pool = np.append(self.pool, index)
            self.points = np.vstack([self.points, self.rows.take(index)])
        return found

    def _admit(self, index: np.ndarray) -> np.ndarray:
        """Move samples from the pool into the programme, and return their positions there."""
        chosen, size = np.isin(self.pool, index), len(self.programme.index)
        if len(index):
            self.programme.add_samples(self.pool[chosen], self.points[chosen])
        return np.arange(size, len(self.programme.index))

    def _check_size(self, limit: int) -> None:
        programme = self.programme
        if np.count_nonzero(programme.scores) > limit:
            best = np.argsort(-programme.scores)[: min(self.max_selected // 2 + 1, 60)]
            enough = 1.25 * np.sqrt(Hull(programme.samples(best)).project(self.points)[1].max())
            raise TooManySelected(
                f"A radius of {self.radii.mean() * programme.scale:.3g} would select more than "
                f"{self.max_selected} samples, so it is probably below the noise. "
                f"Try radius={enough:.2g}, or raise max_selected."
            )
