import numpy as np
import pytest
from scipy.optimize import check_grad

import hullfit
from benchmarks.scoreboard.tables import fraction_error
from hullfit.datasets import make_scene
from hullfit.extraction.volume import _Problem
from hullfit.geometry.metrics import mean_angle


@pytest.mark.parametrize("worth", [0, 0.7])
def test_the_gradient(worth):
    rng = np.random.default_rng(0)
    A, noises = rng.dirichlet(np.ones(4), 50) * 1.4 - 0.1, rng.uniform(0.02, 0.05, (50, 1))
    problem = _Problem(A, noises, rng.normal(size=(4, 4)), rng.random((4, 30)))
    x = np.append(rng.normal(0, 0.05, 16), rng.random(4))
    assert check_grad(lambda x: problem(x, worth)[0], lambda x: problem(x, worth)[1], x) < 1e-5


@pytest.mark.parametrize(("name", "most"), [("ratmix", 0.045), ("ratmix_nopure", 0.05)])
def test_fractions_of_rat_tissues(data, name, most):
    file = np.load(data / "mixtures" / f"{name}.npz")
    result = hullfit.unmix(file["X"], 3)
    assert fraction_error(result.abundances, file["fractions"]) <= most
    assert result.count.best == 3


def test_columns_of_their_own_place_the_faces_that_few_rows_do_not():
    errors = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        genes = rng.lognormal(0, 1, 600) * rng.lognormal(0, 1, (4, 600))
        fractions = rng.dirichlet(np.ones(4), 100)
        fractions = fractions[fractions.max(axis=1) < 0.75][:30]
        X = fractions @ genes * rng.normal(1, 0.03, (30, 600))
        errors.append(fraction_error(hullfit.unmix(X, 4).abundances, fractions))
    assert np.mean(errors) < 0.025


def test_materials_that_vary_and_are_never_pure():
    scene = make_scene((60, 60), 3, variability=0.02, purity=0.7, concentration=1.0)
    result = hullfit.unmix(scene.cube, 3, lazy=True)
    assert result.decisions["method"] == "minimum volume"
    assert mean_angle(result.endmembers, scene.endmembers) < 1.5
