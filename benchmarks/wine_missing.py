"""Archetypes of the UCI Wine data with gaps, scored on the complete data.

    python -m benchmarks.wine_missing [--trials 100]

Each method learns 3 archetypes from the z-scored table with gaps. Its figure is the error with
which they fit the complete table, over that of the archetypes learnt from the complete table.
The experiment follows Table 3 in the supplement of Abrol and Sharma (2020), which states neither
its number of archetypes nor how it makes gaps that are not completely at random.
"""

import argparse

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.datasets import load_wine

from hullfit import ArchetypalAnalysis, simplex_lstsq
from hullfit.blocks import serial_blas

K = 3
WINE = load_wine().data
WINE = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0)
DRIVERS = [0, 6, 9]  # alcohol, flavanoids and colour, which MAR leaves complete


def at_random(X):
    """Each other column is likelier to be missing where one of the drivers is high: 20% of all."""
    chances = expit(1.5 * X[:, np.resize(DRIVERS, X.shape[1])] - 1.5)
    chances[:, DRIVERS] = 0
    return chances


# Each entry's chance of being missing.
MECHANISMS = {
    "MCAR 10%": lambda X: 0.1,
    "MCAR 30%": lambda X: 0.3,
    "MAR": at_random,
    "MNAR": lambda X: expit(1.5 * X - 1.9),  # likelier where it is itself high: 20% of all
}


def fitted(X, rng):
    return ArchetypalAnalysis(K, random_state=rng).fit(X).components_


def with_means(X):
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


def predictive_mean_matching(X, rng, sweeps=3, donors=5):
    """One imputation by chained linear regressions, each on a bootstrap of its observed rows."""
    filled, gaps = with_means(X), np.isnan(X)
    for j in np.tile(np.flatnonzero(gaps.any(axis=0)), sweeps):
        others = np.c_[np.ones(len(X)), np.delete(filled, j, axis=1)]
        seen = np.flatnonzero(~gaps[:, j])
        drawn = rng.choice(seen, len(seen))
        predicted = others @ np.linalg.lstsq(others[drawn], X[drawn, j])[0]
        nearest = np.abs(predicted[gaps[:, j], None] - predicted[seen]).argsort(axis=1)
        picks = nearest[np.arange(len(nearest)), rng.integers(donors, size=len(nearest))]
        filled[gaps[:, j], j] = X[seen[picks], j]
    return filled


def multiple_imputation(X, rng, imputations=5):
    """The mean of the matched archetypes of several imputations."""
    tables = (predictive_mean_matching(X, rng) for _ in range(imputations))
    fits = [ArchetypalAnalysis(K, patience=0, random_state=rng).fit(T).components_ for T in tables]
    return np.mean([Z[linear_sum_assignment(cdist(fits[0], Z))[1]] for Z in fits], axis=0)


def on_simplex(A):
    """Each row's nearest point in the simplex."""
    falling = -np.sort(-A, axis=1)
    levels = (falling.cumsum(axis=1) - 1) / np.arange(1, A.shape[1] + 1)
    return np.maximum(A - levels.max(axis=1, keepdims=True), 0)


def gradient_descent(X, mask, rng, rounds=200):
    """Minimise ‖X − mask ⊙ (W Z)‖² by alternating projected gradient steps with backtracking.

    Gaps count as 0 in X. Each entry of Z is the recipe's mean over the rows where it is observed.
    It starts from the mean-imputed solution, which is better than a random start.
    """
    start = ArchetypalAnalysis(K, patience=0, random_state=rng).fit(with_means(X))
    seen, X = ~np.isnan(X), np.nan_to_num(X)
    factors, steps = [start.weights_, start.recipes_.toarray()], [1.0, 1.0]

    def evaluate(W, B):
        cover = B @ seen + 1e-3
        Z = B @ X / cover
        return X - mask * (W @ Z), Z, cover

    residual, Z, cover = evaluate(*factors)
    for side in [0, 1] * rounds:
        if side == 0:
            slope = (mask * residual) @ Z.T
        else:
            pull = factors[0].T @ (mask * residual) / cover
            slope = pull @ X.T - (pull * Z) @ seen.T
        for _ in range(30):
            trial = factors.copy()
            trial[side] = on_simplex(factors[side] + steps[side] * slope)
            if ((new := evaluate(*trial))[0] ** 2).sum() <= (residual**2).sum():
                factors, (residual, Z, cover) = trial, new
                steps[side] *= 1.2
                break
            steps[side] /= 2
    return Z


def mgaa_mask(X):
    """0 at a gap, and d / (d − the row's gaps) elsewhere."""
    seen = ~np.isnan(X)
    return seen * X.shape[1] / np.maximum(seen.sum(axis=1, keepdims=True), 1)


METHODS = {
    "mean imputation": lambda X, rng: fitted(with_means(X), rng),
    "multiple imputation": multiple_imputation,
    "projected gradient": lambda X, rng: gradient_descent(X, ~np.isnan(X), rng),
    "MGAA weighting": lambda X, rng: gradient_descent(X, mgaa_mask(X), rng),
    "hullfit": fitted,
}


def error(Z):
    return ((WINE - simplex_lstsq(WINE, Z) @ Z) ** 2).sum()


@serial_blas()
def ratios(mechanism, trials, methods=METHODS):
    """Each method's mean error over the complete-data error. All see the same gaps."""
    totals = dict.fromkeys(methods, 0.0)
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        X = np.where(rng.random(WINE.shape) < MECHANISMS[mechanism](WINE), np.nan, WINE)
        for name in methods:
            totals[name] += error(methods[name](X, np.random.default_rng([trial, 1])))
    complete = error(fitted(WINE, 0))
    return {name: total / trials / complete for name, total in totals.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    columns = [ratios(mechanism, trials) for mechanism in MECHANISMS]
    print("| error / complete-data error |", " | ".join(MECHANISMS), "|")
    print("|---" * (1 + len(columns)) + "|")
    for name in METHODS:
        print(f"| {name} |", " | ".join(f"{column[name]:.4f}" for column in columns), "|")


if __name__ == "__main__":
    main()
