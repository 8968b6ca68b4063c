"""Whole scenes: beside SPAMS and N-FINDR, and beside the one product that any method needs."""

import sys
from functools import partial

import numpy as np

import hullfit
from benchmarks.harness import DATA, Job
from benchmarks.scoreboard import unit
from hullfit.datasets.scenes import make_scene
from hullfit.geometry.metrics import mean_angle


def _ours(source, truth, **options):
    result = hullfit.unmix(source, **options)
    return f"k = {result.n_endmembers}, {mean_angle(result.endmembers, truth):.2f}°"


def _peers(X, truth, k):
    import scipy.linalg
    import spams

    # What pysptools needs of older NumPy and SciPy.
    np.int, np.float, scipy.sqrt = int, float, np.sqrt  # noqa: NPY001
    determinant = type(sys)("scipy.linalg._flinalg")
    determinant.sdet_c = lambda matrix: (np.linalg.det(matrix), 0)
    scipy.linalg._flinalg = sys.modules[determinant.__name__] = determinant
    from pysptools.eea.nfindr import NFINDR

    X = X.astype(float)

    def archetypes(**options):
        return f"{mean_angle(spams.archetypalAnalysis(X.T, p=k, **options).T, truth):.2f}°"

    def n_findr():
        return partial(at_its_best, NFINDR(X, k, ATGP_init=True)[0])

    def at_its_best(pixels):
        """Our endmembers are means, so its pixels are also averaged, over the number that suits."""
        ranked = [np.argsort(np.linalg.norm(X - x, axis=1)) for x in pixels]
        ranked = ranked, np.argsort(-unit(pixels) @ unit(X).T)
        means = (
            X[np.array(r)[:, :m]].mean(axis=1) for r in ranked for m in (10, 30, 100, 300, 1000)
        )
        best = min(mean_angle(spectra, truth) for spectra in means)
        return f"{mean_angle(pixels, truth):.2f}°, or {best:.2f}° averaged, no maps"

    return {
        "SPAMS, default": archetypes,
        "SPAMS, tuned": partial(archetypes, computeXtX=True, stepsFISTA=0),
        "N-FINDR": n_findr,
    }


def _public(name):
    from benchmarks.scoreboard.scenes import reference_scenes

    scene = reference_scenes()[name]
    X = np.ascontiguousarray(scene.cube).reshape(-1, scene.cube.shape[2])
    calls = {"hullfit": partial(_ours, X, scene.spectra), "limit": lambda: X.T @ X}
    return calls | _peers(X, scene.spectra, scene.k)


def _generated(shape, dtype=np.float32, bands=224, given=False, peers=False, **options):
    scene = make_scene(shape, 8, n_bands=bands, rare=max(1e-4, 20 / np.prod(shape)), **options)
    X = scene.cube.reshape(-1, bands).astype(dtype, copy=False)
    keywords = {"endmembers": scene.endmembers} if given else {}
    calls = {"hullfit": partial(_ours, X, scene.endmembers, **keywords), "limit": lambda: X.T @ X}
    return calls | (_peers(X, scene.endmembers, 8) if peers else {})


def _by_class(copies):
    """Berlin and its library. MESMA tries up to two spectra and shade, or three, on every pixel."""
    vars(np).update(int=int, float=float)  # which it still uses
    from mesma.core.mesma import MesmaCore, MesmaModels

    from benchmarks.scoreboard.ground import LEVEL_1, berlin_scene

    cube, known, cover = berlin_scene()
    library = hullfit.read_library(DATA / "formats" / "berlin" / "library_berlin.sli")
    scene, labels = np.tile(cube.read() / 1e4, (copies, 1, 1)), library.attributes["level_1"]
    spectra = library.spectra / 1e4

    def error(names, fractions):
        truth = np.column_stack([cover[:, LEVEL_1[name]].sum(axis=1) for name in names])
        return f"error {np.abs(fractions[: len(known)][known] - truth).mean():.3f}"

    def ours():
        result = hullfit.unmix(scene, endmembers=spectra, classes=labels)
        return partial(error, result.names, result.abundances)

    def theirs(most):
        models = MesmaModels()
        models.setup(labels)
        for level in range(4, most + 2):
            models.select_level(True, level)
            for index in range(models.n_classes):
                models.select_class(True, index, level)
        image = np.minimum(scene, 1).transpose(2, 0, 1)
        limits = -0.05, 1.05, 0.0, 0.8, -9999, -9999, -9999  # with no limit on the residual
        tables = models.return_look_up_table(), models.em_per_class
        found = MesmaCore().execute(image, spectra.T, *tables, limits, log=lambda *_, **__: None)
        fractions = found[1][:-1].transpose(1, 2, 0)
        sums = np.maximum(fractions.sum(axis=2, keepdims=True), 1e-9)
        return partial(error, models.unique_classes, fractions / sums)

    peers = {f"mesma, {most} spectra": partial(theirs, most) for most in (2, 3)}
    return {"hullfit": ours} | (peers if copies < 10 else {})


def _from_a_large_library():
    from benchmarks.scoreboard.libraries import usgs

    scene = make_scene((250, 400), 6, spectra=usgs().spectra)
    X = scene.cube.reshape(-1, 224)
    ours = partial(_ours, X, scene.endmembers, endmembers=usgs())
    return {"hullfit": ours, "limit": lambda: X.T @ X}


REALISTIC = {"shading": 0.3, "variability": 0.02, "band_noise": 10}
JOBS = [
    Job("unmix, Samson", partial(_public, "Samson")),
    Job("unmix, Jasper", partial(_public, "Jasper")),
    Job("unmix, 10,000 × 224, float64", partial(_generated, (100, 100), float, peers=True)),
    Job("unmix, 10,000 × 1,000, float32", partial(_generated, (100, 100), bands=1000)),
    Job("unmix, 100,000 × 224, float32", partial(_generated, (250, 400))),
    Job("unmix, 100,000 × 224, float64", partial(_generated, (250, 400), float)),
    Job("unmix, 1,000,000 × 224, float32", partial(_generated, (1000, 1000))),
    Job("unmix, 1,000,000 × 224, varied", partial(_generated, (1000, 1000), **REALISTIC)),
    Job("unmix, 1,000,000 × 224, given", partial(_generated, (1000, 1000), given=True)),
    Job("unmix, 1,000,000 × 224, float32", partial(_generated, (1000, 1000)), threads=2),
    Job("unmix by class, Berlin, 4,800 × 177", partial(_by_class, 1)),
    Job("unmix by class, 19,200 × 177", partial(_by_class, 4), large=True),
    Job("unmix by class, 480,000 × 177", partial(_by_class, 100)),
    Job("unmix, 100,000 × 224, from 342 spectra", _from_a_large_library),
]
