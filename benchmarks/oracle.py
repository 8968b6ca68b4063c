"""The self-dictionary problems written out for CVXPY: a peer here, and the oracle in the tests."""

import cvxpy as cp
import numpy as np


def solve_with_cvxpy(X, radius=None, fidelity=None, q=np.inf):
    """The optimal objective for p = 1."""
    C = cp.Variable((len(X), len(X)), nonneg=True)
    objective = cp.sum(cp.max(C, axis=0) if q == np.inf else cp.norm(C, q, axis=0))
    rules = [cp.sum(C, axis=1) == 1]
    if radius is None:
        objective += fidelity * cp.sum_squares(X - C @ X)
    else:
        rules.append(cp.norm(X - C @ X, axis=1) <= radius)
    problem = cp.Problem(cp.Minimize(objective), rules)
    return problem.solve(cp.CLARABEL, canon_backend="SCIPY")
