"""How near default fits come to the best errors known, seed by seed.

    python -m benchmarks.archetypes_quality [--seeds 10]

The error is ‖X − W Z‖² / ‖X − mean‖², computed here from the archetypes alone.
"""

import argparse
from itertools import product

import numpy as np
from scipy.io import loadmat
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

from benchmarks.harness import DATA
from hullfit import ArchetypalAnalysis, simplex_lstsq


def wine():
    X = load_wine().data
    return (X - X.mean(axis=0)) / X.std(axis=0)


def digits():
    return load_digits().data


def red_wine():
    return scale(np.loadtxt(DATA / "tables" / "winequality-red.csv", delimiter=";", skiprows=1))


def faces():
    return loadmat(DATA / "tables" / "CBCL.mat")["X"].T.astype(float)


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


def small_tables():
    """The first five shaped the search, and the others did not."""
    red, news = red_wine(), loadmat(DATA / "text" / "20news_w100.mat")["documents"].T
    loaders = load_iris, load_wine, load_breast_cancer, load_diabetes
    shaped = [*(scale(load().data) for load in loaders), scale(red[:120])]
    others = scale(red[300:700]), digits()[900:1150], faces()[1300::7], news[::60].toarray() * 1.0
    return {"shaped the search": shaped, "others": [*others, usgs_spectra()]}


def usgs_spectra():
    return loadmat(DATA / "usgs" / "USGS_pruned_10_deg.mat")["B"].T


def optima(seeds, counts, **options):
    """The fits within 0.05% of the best that any seed, or a far longer search, has found."""
    for title, tables in small_tables().items():
        excess = []
        for X, k in product(tables, counts):
            longer = ArchetypalAnalysis(
                k, patience=150, max_iter=15_000, random_state=999, **options
            )
            models = [*(ArchetypalAnalysis(k, random_state=s, **options) for s in seeds), longer]
            errors = np.array([1 - model.fit(X).explained_variance_ratio_ for model in models])
            excess += list(errors[:-1] / errors.min() - 1)
        found = np.sum(np.array(excess) < 5e-4)
        kind = "archetypoids" if options else "archetypes"
        print(f"| {kind} | {title} | {found} of {len(excess)} | {max(excess):.2%} |", flush=True)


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
    print(
        "\n| model | tables | fits at the best optimum | the worst, above it |\n|---|---|---|---|"
    )
    optima(seeds, (3, 4, 5, 6, 8, 10))
    optima(seeds, (3, 5, 8), archetypoids=True)


if __name__ == "__main__":
    main()
