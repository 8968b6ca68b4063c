"""Archetypal analysis: time to within 0.1% of the best error, whole fits, variants, the frame."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import hullfit
from benchmarks.archetypes_quality import SETS, digits, error, faces, red_wine, synthetic, wine
from benchmarks.harness import Job

_LADDER = np.unique(np.geomspace(1, 1000, 24).round()).astype(int).tolist()


def _hullfit(X, k, seed=0, **options):
    return hullfit.ArchetypalAnalysis(k, random_state=seed, **options).fit(X).components_


def _spams(X, k, seed=0, max_iter=50):
    import spams

    options = {"computeXtX": True, "stepsFISTA": 0, "numThreads": 1}
    with Path(os.devnull).open("w") as nowhere, os.fdopen(os.dup(1), "w") as shown:
        os.dup2(nowhere.fileno(), 1)  # it prints every step from C++
        try:
            return spams.archetypalAnalysis(X.T, p=k, stepsAS=max_iter, **options).T
        finally:
            os.dup2(shown.fileno(), 1)


def _py_pcha(X, k, seed=0, max_iter=500):
    np.mat = np.asmatrix  # which NumPy 2 removed  # noqa: NPY201
    from py_pcha import PCHA

    np.random.seed(seed)  # noqa: NPY002
    return np.asarray(PCHA(X.T, k, maxiter=max_iter)[0]).T


def _archetypes(X, k, seed=0, max_iter=300):
    from archetypes import AA

    return AA(k, max_iter=max_iter, init="furthest_sum", random_state=seed).fit(X).archetypes_


_CONTENDERS = {"hullfit": _hullfit, "SPAMS": _spams, "py_pcha": _py_pcha, "archetypes": _archetypes}


def _able(names, X):
    """Those that can run: archetypes builds an n × n matrix, and SPAMS is the quicker by then."""
    return [name for name in names if name != "archetypes" or len(X) < 5000]


def _remarking(call, remark):
    def run():
        call()
        return remark

    return run


def _soonest(fit, X, k, goal, seeds):
    """The call that reaches the goal in the fewest iterations, on whichever seed does."""
    reached, fallback = [], None
    for seed in range(seeds):
        call = partial(fit, X, k, seed)
        if seeds > 1 and (found := error(X, call())) > goal:  # which spares it the whole ladder
            fallback = _remarking(call, f"never within 0.1%: error {found:.6f}")
            continue
        for max_iter in _LADDER:
            call = partial(fit, X, k, seed, max_iter=max_iter)
            if error(X, call()) <= goal:
                reached.append((max_iter, seed, call))
                break
    if not reached:
        return fallback or _remarking(call, "never within 0.1%")
    max_iter, _, call = min(reached)
    return _remarking(call, f"{max_iter} iterations; reached on {len(reached)} of {seeds} seeds")


def _race(name):
    load, k, best = SETS[name]
    X = np.ascontiguousarray(load())
    seeds = 3 if len(X) < 5000 else 1
    return {
        who: _soonest(_CONTENDERS[who], X, k, 1.001 * best, seeds) for who in _able(_CONTENDERS, X)
    }


def _whole(load, k, peers=(), greedy=False, **options):
    """Whole fits, each at its own stopping rule."""
    X = load()
    calls = {"hullfit": partial(_hullfit, X, k, **options)}
    if greedy:
        calls["hullfit, greedy"] = partial(_hullfit, X, k, solver="greedy")
    if not peers:
        return calls
    calls |= {who: partial(_CONTENDERS[who], np.ascontiguousarray(X), k) for who in _able(peers, X)}
    return {who: lambda call=call: partial(_error_remark, X, call()) for who, call in calls.items()}


def _error_remark(X, archetypes):
    return f"error {error(X, archetypes):.6f}"


def _with_gaps():
    X = synthetic(20_000)
    return np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)


def _sparse():
    rng = np.random.default_rng(0)
    topics = sparse.random_array((10, 20_000), density=0.01, rng=rng, format="csr")
    X = sparse.csr_array(np.eye(10)[rng.integers(10, size=20_000)]) @ topics
    X.data *= rng.random(X.nnz) < 0.3
    X.eliminate_zeros()
    return X


def _lazy():
    import dask.array as da

    return da.from_array(synthetic(100_000), chunks=(25_000, -1))


def _stability():
    model = hullfit.ArchetypalAnalysis(5).fit(X := wine())
    return {"hullfit": partial(model.stability, X)}


def _automatic(load):
    X = load()
    k = hullfit.ArchetypalAnalysis().fit(X).n_components_
    return {"hullfit": partial(_hullfit, X, "auto"), "limit": partial(_hullfit, X, k)}


def _few_gaps():
    X = synthetic(2000, 500)
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.01, np.nan, X)
    return {"hullfit": partial(_hullfit, gappy, 10), "limit": partial(_hullfit, X, 10)}


def _metacells(**options):
    from sklearn.cluster import KMeans

    X = synthetic(20_000, 30, 12)
    kmeans = KMeans(250, n_init=1, random_state=0)
    return {"hullfit": partial(_hullfit, X, 250, **options), "limit": partial(kmeans.fit, X)}


def _frame(n, d):
    from scipy.spatial import ConvexHull

    X = np.random.default_rng(0).standard_normal((n, d))
    return {"hullfit": partial(hullfit.frame, X), "Qhull, no codes": partial(ConvexHull, X)}


_PEERS = ("SPAMS", "py_pcha", "archetypes")
_USUAL = partial(synthetic, 20_000)
_VARIANTS = {
    "missing values": partial(_whole, _with_gaps, 10),
    "robust": partial(_whole, _USUAL, 10, robust=True),
    "relaxed": partial(_whole, _USUAL, 10, delta=0.2),
    "archetypoids": partial(_whole, _USUAL, 10, archetypoids=True),
    "rbf kernel": partial(_whole, _USUAL, 10, kernel="rbf"),
    "automatic k": partial(_automatic, _USUAL),
    "automatic k, red wine": partial(_automatic, red_wine),
    "automatic k, digits": partial(_automatic, digits),
    "2,000 × 500, 1% missing": _few_gaps,
    "20,000 × 30, k = 250": _metacells,
    "20,000 × 30, k = 250, rbf kernel": partial(_metacells, kernel="rbf"),
    "sparse 20,000 × 20,000": partial(_whole, _sparse, 10),
    "float32 100,000 × 50": partial(_whole, lambda: synthetic(100_000).astype(np.float32), 10),
    "Dask 100,000 × 50": partial(_whole, _lazy, 10),
    "wide 300 × 10,000": partial(_whole, partial(synthetic, 300, 10_000), 10, ("py_pcha",)),
    "stability, Wine": _stability,
}

JOBS = [
    *(
        Job(f"archetypes to 0.1%: {name}", partial(_race, name), large="100,000" in name)
        for name in SETS
    ),
    *(
        Job(
            f"archetypes, whole fit: {name}",
            partial(_whole, load, k, _PEERS, greedy=True),
            large="100,000" in name,
        )
        for name, (load, k, _) in SETS.items()
    ),
    *(Job(f"archetypes: {name}", setup) for name, setup in _VARIANTS.items()),
    Job("archetypes: 1,000,000 × 50", partial(_whole, partial(synthetic, 10**6), 10), large=True),
    *(
        Job(f"archetypes beside SPAMS: {name}, k = {k}", partial(_whole, load, k, ("SPAMS",)))
        for name, load, counts in [
            ("digits", digits, (8, 20, 50, 100)),
            ("faces", faces, (8, 20)),
            ("red wine", red_wine, (5,)),
        ]
        for k in counts
    ),
    Job("frame: 100,000 × 3", partial(_frame, 100_000, 3)),
    Job("frame: 2,000 × 7", partial(_frame, 2000, 7)),
]
