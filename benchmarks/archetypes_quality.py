"""How near default fits come to the best errors known, seed by seed.

    python -m benchmarks.archetypes_quality [--seeds 10]

The error is ‖X − W Z‖² / ‖X − mean‖², computed here from the archetypes alone.
"""

import argparse

import numpy as np
from sklearn.datasets import load_digits, load_wine

from hullfit import ArchetypalAnalysis, simplex_lstsq


def wine():
    X = load_wine().data
    return (X - X.mean(axis=0)) / X.std(axis=0)


def digits():
    return load_digits().data


def synthetic(n, d=50, k=10):
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((k, d))
    return rng.dirichlet(np.ones(k), n) @ Z + 0.1 * rng.standard_normal((n, d))


# The data, k, and the best error that SPAMS, py_pcha or archetypes has been seen to reach.
SETS = {
    "Wine, k = 5": (wine, 5, 0.335265),
    "digits, k = 10": (digits, 10, 0.431751),
    "digits, k = 25": (digits, 25, 0.301524),
    "synthetic, 20,000 × 50": (lambda: synthetic(20_000), 10, 0.118065),
    "synthetic, 100,000 × 50": (lambda: synthetic(100_000), 10, 0.108655),
}


def error(X, Z):
    return ((X - simplex_lstsq(X, Z) @ Z) ** 2).sum() / ((X - X.mean(axis=0)) ** 2).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    print("| data | best known | our best | our worst | seeds within 0.1% | rounds | greedy |")
    print("|---" * 7 + "|")
    for name, (load, k, known) in SETS.items():
        X = load()
        models = [ArchetypalAnalysis(k, random_state=seed).fit(X) for seed in seeds]
        errors = np.array([error(X, model.components_) for model in models])
        greedy = error(X, ArchetypalAnalysis(k, solver="greedy").fit(X).components_)
        print(
            f"| {name} | {known:.6f} | {errors.min():.6f} | {errors.max():.6f} "
            f"| {(errors <= 1.001 * known).sum()} of {len(seeds)} "
            f"| {np.median([model.n_iter_ for model in models]):.0f} | {greedy:.6f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
