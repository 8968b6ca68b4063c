"""Selection on real tables: mixtures with known fractions, and data that are no mixtures."""

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import scale

import hullfit
from benchmarks.harness import DATA

CUTS = 30, 76, 137, 187, 242  # the frames at which the shots of the video begin


def fraction_error(weights: np.ndarray, fractions: np.ndarray) -> float:
    """The mean absolute error, under the best pairing of the columns."""
    errors = np.abs(weights[:, :, None] - fractions[:, None]).mean(axis=0)
    return float(errors[linear_sum_assignment(errors)].mean())


def mixtures():
    for name in ("ratmix", "ratmix_nopure", "nir_ternary"):
        file = np.load(DATA / "mixtures" / f"{name}.npz")
        X, fractions = file["X"], file["fractions"]
        model = hullfit.SelfDictionary(3).fit(X)
        yield {
            "set, k = 3": name,
            "purity of the picks": fractions[model.indices_].max(axis=0).mean(),
            "best purity": fractions.max(axis=0).mean(),
            "error of the fractions": fraction_error(model.transform(X), fractions),
            "count": hullfit.SelfDictionary().fit(X).n_components_,
            "`unmix`'s error": fraction_error(hullfit.unmix(X, 3).abundances, fractions),
            "its count": hullfit.unmix(X).n_endmembers,
        }


def explained(X: np.ndarray, rows: np.ndarray) -> float:
    """The share of the variance that mixtures of some rows of X explain."""
    errors = X - hullfit.simplex_lstsq(X, X[rows]) @ X[rows]
    return float(1 - np.sum(errors**2) / np.sum((X - X.mean(axis=0)) ** 2))


def thumbnails(size=(32, 32), colours="rgb24") -> np.ndarray:
    import av

    with av.open(DATA / "video" / "bikes.mp4") as video:
        frames = video.decode(video=0)
        return np.array([frame.reformat(*size, colours).to_ndarray().ravel() for frame in frames])


def real_tables() -> dict[str, np.ndarray]:
    import h5py

    with h5py.File(DATA / "tables" / "10x_pbmc68k_reduced.h5ad") as file:
        cells = file["obsm"]["X_pca"][...]
    red = np.loadtxt(DATA / "tables" / "winequality-red.csv", delimiter=";", skiprows=1)
    return {
        "Wine": scale(load_wine().data),
        "red wine": scale(red),
        "digits": load_digits().data,
        "faces": loadmat(DATA / "tables" / "CBCL.mat")["X"].T,
        "cells, 50 components": cells.astype(float),
        "thumbnails": thumbnails().astype(float),
    }


def representatives():
    for name, X in real_tables().items():
        picks = {k: hullfit.SelfDictionary(k).fit(X).indices_ for k in ("auto", 3, 6, 10, 25)}
        shots = len(set(np.searchsorted(CUTS, picks[6], "right"))) if name == "thumbnails" else ""
        cells = {f"k = {k}": explained(X, rows) for k, rows in picks.items()}
        yield {"variance explained": name, "count": len(picks["auto"]), **cells, "shots": shots}
