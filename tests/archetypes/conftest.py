import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine


@pytest.fixture(scope="session")
def wine():
    X = load_wine().data
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.fixture(scope="session")
def mixtures():
    """Makes noisy mixtures of k random archetypes, and returns both."""

    def make(n, d, k, *, noise=0.02, concentration=0.3, seed=0):
        rng = np.random.default_rng(seed)
        Z = rng.standard_normal((k, d))
        W = rng.dirichlet(np.full(k, concentration), n)
        return W @ Z + noise * rng.standard_normal((n, d)), Z

    return make


@pytest.fixture(scope="session")
def miss():
    """Measures the worst distance between matched archetypes, over the true ones' mean radius."""

    def measure(found, true):
        distances = cdist(found, true)
        radius = np.linalg.norm(true - true.mean(axis=0), axis=1).mean()
        return distances[linear_sum_assignment(distances)].max() / radius

    return measure
