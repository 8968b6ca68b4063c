"""The paper's solver: ADMM on the dense n × n matrix. It is the reference and the baseline.

    minimise Σ_i w_i ‖Y[:, i]‖_q + fit(Z)   with the rows of S in the simplex,
    subject to Y = C, S = C and Z = C X,

where fit(Z) is fidelity × ‖X − Z‖², or keeps each row of Z within the radius of its sample. Each
of Y, S and Z has a closed form given C. C solves one linear system, which a single SVD of X
factors for every step size.
"""

import numpy as np
from scipy import sparse

from hullfit.blocks import Rows
from hullfit.blocks.progress import announce
from hullfit.selfdict.result import Solution, require_finite
from hullfit.selfdict.reweighting import reweight

MAX_SAMPLES = 5000
_MAX_STEPS = 50_000
_RELAXATION = 1.6
_CHECK_EVERY = 20


def _thresholds(rows: np.ndarray, masses: np.ndarray | float) -> np.ndarray:
    """For each row v, the τ with Σ max(v − τ, 0) = its mass."""
    sums = np.cumsum(np.sort(rows, axis=1)[:, ::-1], axis=1)
    sums -= np.reshape(masses, (-1, 1))
    sums /= np.arange(1, rows.shape[1] + 1)
    return sums.max(axis=1, keepdims=True)


class Admm:
    """Either problem, for q = 2 or ∞. Inside, X is centred and scaled, and reduced to its rank."""

    def __init__(
        self,
        rows: Rows,
        radius: float | np.ndarray | None,
        fidelity: float | None,
        q: float,
        tol: float,
    ) -> None:
        n = rows.shape[0]
        if n > MAX_SAMPLES:
            raise ValueError(
                f'solver="admm" keeps n × n matrices, so its limit is {MAX_SAMPLES:,} samples, '
                f"and X has {n:,}. The default solver keeps none."
            )
        X = rows.take(np.arange(n))
        require_finite(X)
        self.basis, values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
        # At a spread of 3, Z = C X weighs about as much as the other two constraints.
        scale = np.linalg.norm(self.basis * values, axis=1).max() / 3 or 1.0
        self.X = self.basis * (values / scale)
        self.shrink = (
            1 / (2 + (values / scale) ** 2) - 1 / 2
        )  # (2 I + X Xᵀ)⁻¹ − I / 2, in the basis
        self.radii = None if radius is None else np.reshape(np.divide(radius, scale), (-1, 1))
        self.fidelity = 0.0 if fidelity is None else fidelity * scale**2
        self.q, self.tol, self.step = q, tol, 1.0
        self.copies = [np.full((n, n), 1 / n), np.full((n, n), 1 / n), np.zeros_like(self.X)]
        self.duals = [np.zeros_like(copy) for copy in self.copies]
        self.scores = np.zeros(n)

    def solve(self, p: float) -> Solution:
        bound, converged = reweight(self, p)
        objective, C = float((self.scores**p).sum() + self.error), sparse.csr_array(self.C)
        return Solution(self.scores, objective, min(bound, objective), converged, lambda: C)

    def minimise(self, costs: np.ndarray, others: float, everywhere: bool) -> tuple[float, bool]:
        X, bound, balance_at = self.X, 0.0, 0
        for done in range(1, _MAX_STEPS + 1):
            (Y, S, Z), (U, V, W) = before, _ = self.copies, self.duals
            target = Y - U + S - V + (Z - W) @ X.T
            C = target / 2 + (target @ self.basis * self.shrink) @ self.basis.T
            images = [C, C, C @ X]
            for dual, copy, image in zip(self.duals, before, images, strict=True):
                dual += copy + _RELAXATION * (image - copy)
            self.copies = [
                self._shrink_columns(U, costs / self.step),
                np.maximum(V - _thresholds(V, 1.0), 0),
                self._fit(W),
            ]
            for dual, copy in zip(self.duals, self.copies, strict=True):
                dual -= copy
            if done % _CHECK_EVERY == 0:
                announce("ADMM", done)
                bound, feasible = max(bound, self._bound()), self._read_off()
                objective = costs @ self.scores + self.error
                if feasible and abs(objective - bound) <= self.tol * objective:
                    return bound, True
                if done >= balance_at:  # ever more rarely, or the step could swing for ever
                    self._balance(images, before)
                    balance_at = done * 5 // 4
        return bound, False

    def _shrink_columns(self, Y: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The proximal map of Σ costs × ‖column‖_q, over Y ≥ 0."""
        Y = np.maximum(Y, 0)
        if self.q == 2:
            return Y * (1 - costs / np.maximum(np.linalg.norm(Y, axis=0), costs))
        tops, live = np.zeros(len(Y)), Y.sum(axis=0) > costs
        tops[live] = _thresholds(Y.T[live], costs[live])[:, 0]
        return np.minimum(Y, tops, out=Y)

    def _fit(self, Z: np.ndarray) -> np.ndarray:
        """The proximal map of the fit term."""
        if self.radii is None:
            return self.X + (Z - self.X) * (self.step / (self.step + 2 * self.fidelity))
        distances = np.linalg.norm(Z - self.X, axis=1, keepdims=True)
        return self.X + (Z - self.X) * np.minimum(self.radii / np.maximum(distances, 1e-300), 1)

    def _bound(self) -> float:
        """The dual objective at the multipliers of Y = C and Z = C X."""
        pressures, R = self.step * np.maximum(self.duals[0], 0), -self.step * self.duals[2]
        norms = np.linalg.norm(R, axis=1, keepdims=True)
        conjugate = norms**2 / (4 * self.fidelity) if self.radii is None else norms * self.radii
        least = (pressures - R @ self.X.T).min(axis=1)
        return float(least.sum() + np.vdot(R, self.X) - conjugate.sum())

    def _read_off(self) -> bool:
        """Set C, its scores and its fit term from the sparse copy, and say if it is feasible."""
        Y, S, _ = self.copies
        sums = Y.sum(axis=1, keepdims=True)
        self.C = Y / sums if sums.min() > 0.5 else S
        self.scores = np.linalg.norm(self.C, self.q, axis=0)
        distances = np.linalg.norm(self.X - self.C @ self.X, axis=1, keepdims=True)
        self.error = self.fidelity * float((distances**2).sum())
        return self.radii is None or bool((distances <= self.radii * (1 + self.tol) + 1e-6).all())

    def _balance(self, images: list[np.ndarray], before: list[np.ndarray]) -> None:
        """Change the step when the primal and dual residuals, each against its size, are apart."""

        def norm(parts: list[np.ndarray]) -> float:
            return max(float(np.linalg.norm([np.linalg.norm(part) for part in parts])), 1e-300)

        primal = norm(list(map(np.subtract, images, self.copies))) / norm(self.copies)
        dual = norm(list(map(np.subtract, before, self.copies))) / norm(self.duals)
        if not 1 / 5 < primal / dual < 5:
            factor = float(np.clip(np.sqrt(primal / dual), 1 / 4, 4))
            self.step *= factor
            self.duals = [part / factor for part in self.duals]
