"""``simplex_lstsq`` on USGS mixtures, beside SPAMS and the one product that it needs."""

from functools import partial

import numpy as np
from scipy import sparse

import hullfit
from benchmarks.harness import Job, usgs_mixtures


def spectra(n, k, dtype=np.float64):
    import spams

    X, A, _ = usgs_mixtures(n, k, concentration=0.3, dtype=dtype)
    A = A.astype(dtype)
    calls = {"hullfit": lambda: hullfit.simplex_lstsq(X, A), "limit": lambda: X @ A.T}
    if n <= 100_000:
        # In float32 SPAMS is tens of times slower, so it gets float64, converted beforehand.
        columns = X.astype(float, copy=False).T, A.astype(float).T
        calls["SPAMS"] = lambda: spams.decompSimplex(*columns, computeXtX=True)
    return calls


def shaped(n, d, k, density=None):
    import spams

    rng = np.random.default_rng(1)
    if density:
        X = sparse.random_array((n, d), density=density, format="csr", rng=rng)
        A = X[:k].toarray()
        return {"hullfit": lambda: hullfit.simplex_lstsq(X, A), "limit": lambda: X @ A.T}
    A = rng.standard_normal((k, d))
    X = rng.dirichlet(np.ones(k), n) @ A + 0.3 * rng.standard_normal((n, d))
    return {
        "hullfit": lambda: hullfit.simplex_lstsq(X, A),
        "SPAMS": lambda: spams.decompSimplex(X.T, A.T, computeXtX=True),
        "limit": lambda: X @ A.T,
    }


JOBS = [
    *(
        Job(f"simplex_lstsq 100,000 × 224, k = {k}", partial(spectra, 100_000, k))
        for k in (3, 5, 10, 20, 30, 50)
    ),
    Job("simplex_lstsq 100,000 × 224, k = 10", partial(spectra, 100_000, 10), threads=2),
    Job("simplex_lstsq 100,000 × 224 float32, k = 10", partial(spectra, 100_000, 10, np.float32)),
    Job("simplex_lstsq 1,000 × 224, k = 10", partial(spectra, 1000, 10)),
    Job("simplex_lstsq 1,000,000 × 224, k = 10", partial(spectra, 10**6, 10)),
    Job("simplex_lstsq 1,000,000 × 224, k = 10", partial(spectra, 10**6, 10), threads=2),
    Job("simplex_lstsq tall 1,000,000 × 4, k = 8", partial(shaped, 10**6, 4, 8)),
    Job("simplex_lstsq wide 1,000 × 20,000, k = 8", partial(shaped, 1000, 20_000, 8)),
    Job("simplex_lstsq sparse 100,000 × 20,000, k = 8", partial(shaped, 10**5, 20_000, 8, 0.002)),
]
