"""The linear programme of the cutting-plane method, kept warm in HiGHS.

    minimise costs·t  over t ≥ 0,  with Σ t ≥ 1  and, for each cut,
    Σ_i t_i max(u·x_i − ν, 0) ≥ u·x_l − ν − radius_l.

A cut is a unit direction u, a level ν and a sample l. The left side plus ν bounds the support
function of H(t) along u, so it holds for any t that brings x_l within its radius, whatever the
costs. t has no upper bound, because more than 1 changes nothing in H(t).
"""

import highspy
import numpy as np

_OPTIONS: dict[str, bool | str | float] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
}
_PATIENCE = 6  # solves for which a cut may stay slack


def _compressed(matrix: np.ndarray) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = np.nonzero(matrix > 0)
    return len(rows), np.searchsorted(rows, np.arange(len(matrix))), columns, matrix[rows, columns]


class Programme:
    """The programme on some samples and some cuts.

    Its ``points`` and radii are measured from ``centre`` in units of ``scale``, since the
    tolerances of HiGHS are absolute.
    """

    def __init__(self, centre: np.ndarray, scale: float) -> None:
        self.centre, self.scale, width = centre, scale, len(centre)
        self.index, self.points, self.costs = np.empty(0, int), np.empty((0, width)), np.empty(0)
        self.directions, self.levels = np.empty((0, width)), np.empty(0)
        self.owners, self.reaches, self.idle = np.empty(0, int), np.empty(0), np.empty(0, int)
        self.scores = np.empty(0)
        self.highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            self.highs.setOptionValue(name, value)
        self.highs.addRow(1, np.inf, 0, np.empty(0, np.int32), np.empty(0))

    def samples(self, positions: np.ndarray) -> np.ndarray:
        """Some of the programme's samples, in the data's own units."""
        return self.points[positions] * self.scale + self.centre

    def add_samples(self, index: np.ndarray, samples: np.ndarray) -> None:
        """Give each new sample a variable of cost 1."""
        points, ones = (samples - self.centre) / self.scale, np.ones(len(index))
        entries = np.column_stack([ones, points @ self.directions.T - self.levels])
        self.highs.addCols(len(index), ones, 0 * ones, np.inf * ones, *_compressed(entries))
        self.index, self.costs = np.append(self.index, index), np.append(self.costs, ones)
        self.points, self.scores = (
            np.vstack([self.points, points]),
            np.append(self.scores, 0 * ones),
        )

    def add_cuts(
        self, directions: np.ndarray, levels: np.ndarray, positions: np.ndarray, radii: np.ndarray
    ) -> None:
        """Add a cut for each of the programme's samples at ``positions``."""
        entries = directions @ self.points.T - levels[:, None]
        reaches, owners = entries[np.arange(len(levels)), positions], self.index[positions]
        needs = reaches - radii
        self.highs.addRows(len(needs), needs, np.full(len(needs), np.inf), *_compressed(entries))
        self.directions = np.vstack([self.directions, directions])
        self.levels, self.reaches = np.append(self.levels, levels), np.append(self.reaches, reaches)
        self.owners, self.idle = np.append(self.owners, owners), np.append(self.idle, 0 * owners)

    def set_costs(self, costs: np.ndarray) -> None:
        self.costs = costs
        self.highs.changeColsCost(len(costs), np.arange(len(costs)), costs)

    def set_radii(self, radii: np.ndarray) -> None:
        for row, need in enumerate(self.reaches - radii[self.owners], 1):
            self.highs.changeRowBounds(row, need, np.inf)

    def solve(self) -> None:
        """Set ``scores`` (t), ``value``, and the multipliers: ``base`` of Σt ≥ 1, and ``duals``."""
        self._drop_idle_cuts()
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self.highs.clearSolver()  # a stale basis can be singular
            self.highs.run()
        if (status := self.highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise ArithmeticError(f"HiGHS could not solve the linear programme: {status}")
        solution = self.highs.getSolution()
        scores, duals = np.array(solution.col_value), np.maximum(solution.row_dual, 0)
        self.value = float(self.costs @ scores)
        scores = np.where(scores > 1e-9, np.minimum(scores, 1), 0)
        self.scores = scores / min(scores.sum(), 1)
        self.base, self.duals = duals[0], duals[1:]
        self.idle = np.where(self.duals > 0, 0, self.idle + 1)

    def _drop_idle_cuts(self) -> None:
        idle = self.idle > _PATIENCE
        if idle.sum() > max(50, len(idle) // 3):
            self.highs.deleteRows(idle.sum(), 1 + np.flatnonzero(idle))
            for name in ("directions", "levels", "owners", "reaches", "idle"):
                setattr(self, name, getattr(self, name)[~idle])
