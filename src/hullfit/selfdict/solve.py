"""The public way into the self-dictionary problems."""

import warnings
from contextlib import nullcontext
from typing import Any, Literal

import numpy as np

from hullfit.blocks import as_rows
from hullfit.blocks.progress import listen, printer
from hullfit.selfdict.admm import Admm
from hullfit.selfdict.constrained import Constrained
from hullfit.selfdict.penalised import Penalised
from hullfit.selfdict.result import MAX_SELECTED, Solution


def self_dictionary(
    X: Any,
    *,
    radius: float | np.ndarray | None = None,
    fidelity: float | None = None,
    p: float = 1.0,
    q: float = np.inf,
    tol: float = 1e-4,
    solver: Literal["auto", "admm"] = "auto",
    max_selected: int = MAX_SELECTED,
    verbose: bool = False,
) -> Solution:
    """Find the few samples whose mixtures explain all the others.

    C is n × n with rows in the simplex, and the score t_i is the q-norm of its column i.
    With ``radius``, minimise Σ t_iᵖ subject to ‖x_l − c_l X‖ ≤ radius for every sample.
    With ``fidelity``, minimise Σ t_iᵖ + fidelity × ‖X − C X‖².
    X is used as given; ``SelfDictionary`` is the form that needs no tuning.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        The samples, all finite.
    radius : float or array of shape (n,), optional
        How far a sample may lie from its mixture. It must exceed the norm of a sample's noise;
        the guarantees take twice that.
    fidelity : float, optional
        The weight of the squared error. Give exactly one of ``radius`` and ``fidelity``.
    p : float in (0, 1]
        Below 1, a sequence of weighted convex problems gathers the scores on fewer samples.
    q : ``inf`` or 2
        2 needs ``solver="admm"``.
    tol : float
        The relative tolerance, on the objective and on the radius. Distances below 1e-6 of the
        data's spread count as 0.
    solver : "auto" or "admm"
        "auto" never forms C. "admm" is the paper's dense method, for n up to 5,000.
    max_selected : int
        Stop with an error that suggests a better setting if the solution would rest on more
        samples than this. ADMM ignores it.
    verbose : bool
        Write each stage to standard error and, with ``fidelity``, each round's objective and gap.

    Returns
    -------
    Solution
        With ``scores``, ``indices``, ``coefficients``, ``objective``, ``lower_bound`` and
        ``converged``. If that is false, a ``RuntimeWarning`` says so.

    References
    ----------
    .. [1] X. Fu and W.-K. Ma, "Robustness analysis of structured matrix factorization via
       self-dictionary mixed-norm optimization", IEEE Signal Processing Letters 23(1), 2016.

    Examples
    --------
    >>> self_dictionary([[0, 0], [2, 0], [0.5, 0.5], [0, 2]], radius=0.01).indices.tolist()
    [0, 1, 3]
    """
    rows = as_rows(X)
    if (radius is None) == (fidelity is None):
        raise ValueError("Give exactly one of radius and fidelity")
    if radius is not None and np.shape(radius) not in ((), rows.shape[:1]):
        raise ValueError(f"radius must be one number, or one for each of {rows.shape[0]} samples")
    if radius is not None and not np.all(np.isfinite(radius) & (np.asarray(radius) >= 0)):
        raise ValueError(f"radius must be finite and at least 0, not {radius}")
    if fidelity is not None and not 0 < fidelity < np.inf:
        raise ValueError(f"fidelity must be finite and above 0, not {fidelity}")
    if not 0 < p <= 1:
        raise ValueError(f"p must be above 0 and at most 1, not {p}")
    if not 1e-8 <= tol < 1:
        raise ValueError(f"tol must be at least 1e-8 and below 1, not {tol}")
    if max_selected < 1:
        raise ValueError(f"max_selected must be at least 1, not {max_selected}")
    if solver not in ("auto", "admm"):
        raise ValueError(f'solver must be "auto" or "admm", not {solver!r}')
    if q != np.inf and (q, solver) != (2, "admm"):
        raise ValueError(f'q must be inf or, with solver="admm", 2; it is {q}')

    with listen(printer()) if verbose else nullcontext():
        if solver == "admm":
            result = Admm(rows, radius, fidelity, q, tol).solve(p)
        elif fidelity is not None:
            result = Penalised(rows, fidelity, tol, max_selected).solve(p)
        else:
            problem = Constrained(rows, max_selected=max_selected)
            result = problem.solve(np.asarray(radius), p=p, tol=tol)
    if not result.converged:
        bound = f", and the optimum is at least {result.lower_bound:.6g}" if p == 1 else ""
        warnings.warn(
            f"self_dictionary stopped before reaching tol={tol:g}. "
            f"The objective is {result.objective:.6g}{bound}.",
            RuntimeWarning,
            stacklevel=2,
        )
    return result
