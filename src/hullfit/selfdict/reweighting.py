"""Σ tᵖ for p < 1, as a sequence of convex problems with Σ w t, w = p (t + δ)^(p − 1)."""

from typing import Protocol

import numpy as np

_DELTA = 0.01  # keeps the weight of a zero score finite, so that it can still come back
_MAX_STEPS = 30


class Convex(Protocol):
    """A solver of the weighted problem, which works on some of the samples at a time."""

    @property
    def scores(self) -> np.ndarray:
        """t on the samples in hand. It is 0 on the rest."""

    def minimise(self, costs: np.ndarray, others: float, everywhere: bool) -> tuple[float, bool]:
        """Solve with these weights on the samples in hand, and ``others`` on the rest.

        Unless ``everywhere``, it may look at only the likely samples. Returns a lower bound and
        whether it converged.
        """


def reweight(problem: Convex, p: float) -> tuple[float, bool]:
    """Solve for p = 1, then reweight until no weight moves by 1%. Returns the last result."""

    def slopes(scores: np.ndarray | float) -> np.ndarray:
        return p * np.power(scores + _DELTA, p - 1)

    result, settled = problem.minimise(np.ones(len(problem.scores)), 1.0, True), False
    for step in range(1, 1 if p == 1 else _MAX_STEPS + 1):
        before = problem.scores
        last = settled or step == _MAX_STEPS
        result = problem.minimise(slopes(before), float(slopes(0.0)), everywhere=last)
        before = np.pad(before, (0, len(problem.scores) - len(before)))
        settled = np.abs(slopes(problem.scores) / slopes(before) - 1).max() <= 0.01
        if settled and last:
            break
    return result
