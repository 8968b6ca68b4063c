"""Greedy pursuit beside pysptools' ATGP, and ``SelfDictionary`` on each kind of data."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.io import loadmat

import hullfit
from benchmarks.harness import DATA, Job, usgs_mixtures
from hullfit.datasets.separable import make_separable
from hullfit.selfdict import greedy


def pursuit(method, n, k, dtype=np.float64):
    vars(np).update(int=int, float=float)  # which pysptools still uses
    from pysptools.eea.eea import ATGP

    X, A, epsilon = usgs_mixtures(n, k, dtype=dtype)
    ours = {
        "SPA": lambda: greedy.spa(X, k),
        "SNPA": lambda: greedy.snpa(X, k),
        "SD-SOMP": lambda: greedy.sd_somp(X, radius=2 * epsilon),
    }
    A = A.astype(dtype)
    calls = {"hullfit": ours[method], "limit": lambda: X @ A.T}
    return calls | ({"pysptools ATGP": lambda: ATGP(X, k)} if n <= 100_000 else {})


def fit(X, **options):
    return f"k = {hullfit.SelfDictionary(**options).fit(X).n_components_}"


def mixtures(n, k, dtype=np.float64, chunks=None):
    X = given = usgs_mixtures(n, k, dtype=dtype)[0]
    if chunks:
        import dask.array as da

        given = da.from_array(X, (chunks, -1))
    return {"hullfit": lambda: fit(given), "limit": lambda: X.T @ X}


def shaped(n, d, k):
    X = make_separable(n, k, n_features=d, snr=40, random_state=0).X
    return {"hullfit": lambda: fit(X), "limit": lambda: X.T @ X if n > d else X @ X.T}


def faces():
    X = loadmat(DATA / "tables" / "CBCL.mat")["X"].T
    return {"hullfit": lambda: fit(X, n_components=10), "limit": lambda: X.T @ X}


def anchors():
    X = sparse.csr_array(loadmat(DATA / "text" / "classic.mat")["X"].T)
    return {"hullfit": lambda: fit(X, n_components=4, conic=True)}


JOBS = [
    *(
        Job(f"{method} {n:,} × 224, k = 10", partial(pursuit, method, n, 10), large=n > 100_000)
        for method in ("SPA", "SNPA", "SD-SOMP")
        for n in (1000, 100_000, 1_000_000)
    ),
    Job("SPA 100,000 × 224 float32, k = 10", partial(pursuit, "SPA", 100_000, 10, np.float32)),
    *(
        Job(f"SelfDictionary {n:,} × 224, k = {k}", partial(mixtures, n, k), large=n > 100_000)
        for n, k in ((200, 10), (100_000, 3), (100_000, 10), (100_000, 30), (1_000_000, 10))
    ),
    Job("SelfDictionary 100,000 × 224 float32, k = 10", partial(mixtures, 100_000, 10, np.float32)),
    Job("SelfDictionary 100,000 × 224 Dask, k = 10", partial(mixtures, 100_000, 10, chunks=25_000)),
    Job("SelfDictionary tall 1,000,000 × 8, k = 4", partial(shaped, 1_000_000, 8, 4)),
    Job("SelfDictionary wide 500 × 20,000, k = 8", partial(shaped, 500, 20_000, 8)),
    Job("SelfDictionary CBCL faces 2,429 × 361, k = 10", faces),
    Job("SelfDictionary conic, sparse 41,681 × 7,094, k = 4", anchors),
]
