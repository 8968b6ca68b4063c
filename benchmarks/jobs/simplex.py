"""``simplex_lstsq`` on real pixels and USGS mixtures, beside SPAMS and the product it needs."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.io import loadmat

import hullfit
from benchmarks.harness import DATA, Job, usgs_mixtures


def cuprite_and_usgs(step):
    X = loadmat(DATA / "cuprite" / "Rcuprite50x90x188.mat")["Rcuprite50x90x188"] / 10_000
    bands = loadmat(DATA / "cuprite" / "Cuprite_GT_nEnd12.mat")["slctBnds"].ravel() - 1
    library = loadmat(DATA / "usgs" / "USGS_1995_Library.mat")["datalib"][bands, 3:]
    return X.reshape(-1, 188), library.T[::step]


def jasper(step):
    X = loadmat(DATA / "jasper" / "jasperRidge2_R198.mat")["Y"] / 5000
    return X.T, loadmat(DATA / "jasper" / "spectral_library_jasperRidge.mat")["A"].T[::step]


def samson(step):
    X = loadmat(DATA / "samson" / "Samson.mat")["V"]
    return X.T, loadmat(DATA / "samson" / "spectral_library_samson.mat")["A"].T[::step]


def berlin(step):
    X = hullfit.read_cube(DATA / "berlin" / "EnMAP_BerlinUrbanGradient.bsq").read()
    library = hullfit.read_library(DATA / "formats" / "berlin" / "library_berlin.sli")
    return X.reshape(-1, 177) / 10_000, library.spectra[::step] / 10_000


def real(scene, step):
    """A scene's pixels, with every ``step``-th spectrum of its library."""
    import spams

    X, A = (np.ascontiguousarray(array, float) for array in scene(step))
    return {
        "hullfit": lambda: hullfit.simplex_lstsq(X, A),
        "SPAMS": lambda: spams.decompSimplex(X.T, A.T, computeXtX=True),
        "limit": lambda: X @ A.T,
    }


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


_SCENES = [  # with the size of each one's library
    ("Cuprite 4,500 × 188", cuprite_and_usgs, 498, (40, 20, 10, 5, 2, 1)),
    ("Jasper 10,000 × 198", jasper, 529, (34, 7, 3, 1)),
    ("Samson 9,025 × 156", samson, 105, (7, 1)),
    ("Berlin 4,800 × 177", berlin, 75, (4, 1)),
]

JOBS = [
    *(
        Job(f"simplex_lstsq real {name}, k = {len(range(0, k, step))}", partial(real, scene, step))
        for name, scene, k, steps in _SCENES
        for step in steps
    ),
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
