"""A kernel as plain coordinates, by Nyström's method: exact if every row is a landmark."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from hullfit.blocks import ArrayRows, Block, Rows

_KEPT = 2**25  # coordinates that may be stored; more are computed again in each pass


class KernelMap:
    """Coordinates whose inner products are the kernel's, within the span of some landmark rows."""

    def __init__(
        self,
        rows: Rows,
        landmarks: np.ndarray,
        kernel: str | Callable[..., float],
        parameters: dict[str, Any],
    ) -> None:
        if kernel == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, not {rows.shape}")
        self.kernel, self.parameters, self.landmarks = kernel, dict(parameters), landmarks
        points = _checked(rows.take(landmarks))
        self.centre = np.zeros(rows.shape[1])
        if kernel == "rbf":  # it sees only distances, so the data's units and origin need not count
            self.parameters.setdefault("gamma", 1 / (points.var(axis=0).sum() or 1))
            self.centre = points.mean(axis=0)
        self.points = points[:0] if kernel == "precomputed" else points
        values, vectors = np.linalg.eigh(self._similarities(points))
        if not (kept := values > 1e-11 * np.abs(values).max()).any():
            raise ValueError("The kernel has no positive eigenvalue on X")
        self.basis = vectors[:, kept] / np.sqrt(values[kept])

    def _similarities(self, block: Block) -> np.ndarray:
        if self.kernel == "precomputed":
            return block[:, self.landmarks]
        centre = 0 if sparse.issparse(block) else self.centre
        block = block if sparse.issparse(block) else block.astype(float) - centre
        return pairwise_kernels(block, self.points - centre, self.kernel, **self.parameters)

    def __call__(self, rows: Rows) -> Rows:
        """The rows' coordinates."""
        width = self.basis.shape[1]
        mapped = rows.apply(
            lambda block, _: self._similarities(_checked(block)) @ self.basis, width
        )
        small = isinstance(rows, ArrayRows) and rows.shape[0] * width <= _KEPT
        return ArrayRows(mapped.collect("Applying the kernel")) if small else mapped


def _checked(block: Block) -> Block:
    if not np.isfinite(block.data if sparse.issparse(block) else block).all():
        raise ValueError("A kernel does not support missing values (NaN) or infinite values in X")
    return block
