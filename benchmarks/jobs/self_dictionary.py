"""``self_dictionary`` on the paper's model, beside CVXPY and the paper's ADMM."""

import contextlib
from functools import partial
from unittest.mock import patch

import numpy as np

import hullfit
from benchmarks.harness import Job, usgs_mixtures
from benchmarks.oracle import solve_with_cvxpy
from hullfit.blocks import as_rows
from hullfit.selfdict.admm import Admm


def admm(X, optimum, radius=None, fidelity=None):
    """ADMM at its best: told the optimum, it stops at equal accuracy and need not prove it.

    It is cut off after 400 steps, and its time is then less than it needs.
    """
    solver = Admm(as_rows(X), radius, fidelity, np.inf, 1e-4)
    solver._bound = lambda: optimum
    with patch("hullfit.selfdict.admm._MAX_STEPS", 400):
        result = solver.solve(p=1)
    return f"{result.objective:.4f}" + ", cut off" * (not result.converged)


def cvxpy(X, **setting):
    """CVXPY at its best. Only distances matter, and a QR reduction keeps them in a triangle."""
    offsets = np.linalg.qr((X[1:] - X[0]).T, mode="r").T
    return f"{solve_with_cvxpy(np.vstack([0 * offsets[0], offsets]), **setting):.4f}"


def race(n, snr, peers=(), k=10, fidelity=None, dtype=np.float64):
    X, _, epsilon = usgs_mixtures(n, k, snr=snr, dtype=dtype)
    setting = {"fidelity": fidelity} if fidelity else {"radius": 2 * epsilon}
    optimum = hullfit.self_dictionary(X, **setting).objective if "ADMM" in peers else None
    calls = {
        "hullfit": lambda: f"{hullfit.self_dictionary(X, **setting).objective:.4f}",
        "CVXPY": lambda: cvxpy(X, **setting),
        "ADMM": lambda: admm(X, optimum, **setting),
        "limit": lambda: X @ X[:k].T,
    }
    return {name: calls[name] for name in ("hullfit", *peers)}


def refusal(n):
    X, _, epsilon = usgs_mixtures(n, 10)

    def refuse():
        with contextlib.suppress(ValueError):
            return f"solved: {hullfit.self_dictionary(X, radius=0.8 * epsilon).objective:.1f}"

    return {"hullfit": refuse}


JOBS = [
    Job("self_dictionary radius, 50 × 224, 15 dB", partial(race, 50, 15, ["CVXPY", "ADMM"])),
    Job("self_dictionary radius, 1,000 × 224, 30 dB", partial(race, 1000, 30)),
    Job("self_dictionary radius, 100,000 × 224", partial(race, 10**5, 30, ["limit"]), threads=2),
    Job("self_dictionary radius, 1,000,000 × 224", partial(race, 10**6, 30, ["limit"]), threads=2),
    Job("self_dictionary radius, 100,000 × 224 float32", partial(race, 10**5, 30, dtype="f4")),
    Job("self_dictionary radius, 10,000 × 224, k = 50", partial(race, 10**4, 40, k=50)),
    Job("self_dictionary refusing a radius below the noise, 1,000 × 224", partial(refusal, 1000)),
    Job("self_dictionary fidelity 0.1, 50 × 224", partial(race, 50, 30, ["CVXPY"], fidelity=0.1)),
    Job("self_dictionary fidelity 0.1, 500 × 224", partial(race, 500, 30, ["ADMM"], fidelity=0.1)),
    *(
        Job(
            f"self_dictionary fidelity 0.1, {n:,} × 224",
            partial(race, n, 30, fidelity=0.1),
            large=n > 8000,
        )
        for n in (2000, 5000, 8000, 20_000)
    ),
]
