"""Data from the model of Fu and Ma (2016): X = S A + V, with each component among the samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Separable:
    """Samples with the truth behind them.

    Attributes
    ----------
    X : array of shape (n, d)
    weights : array of shape (n, k)
        S, with rows in the simplex.
    components : array of shape (k, d)
        A.
    indices : array of shape (k,)
        A pure sample of each component.
    epsilon : float
        The largest norm of a sample's noise.
    """

    X: np.ndarray
    weights: np.ndarray
    components: np.ndarray
    indices: np.ndarray
    epsilon: float


def make_separable(
    n_samples: int = 200,
    n_components: int = 10,
    *,
    n_features: int = 224,
    library: Any = None,
    snr: float = 30.0,
    band_noise: Any = 1.0,
    concentration: float = 1.0,
    copies: int = 1,
    random_state: Any = None,
) -> Separable:
    """Draw noisy mixtures of a few components, some of them pure.

    Parameters
    ----------
    n_samples, n_components, n_features : int
        n, k and d.
    library : array of shape (m, d), optional
        Draw the components from its rows, and not uniformly from [0, 1].
    snr : float
        The signal's power over that of the Gaussian noise, in dB. ``inf`` gives no noise.
    band_noise : array of shape (d,), optional
        The noise's relative standard deviation in each column. By default it is white.
    concentration : float
        Of the Dirichlet law of the weights. Below 1, more samples are nearly pure.
    copies : int
        The number of pure samples of each component, each with its own noise.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    Separable
    """
    n, k, rng = n_samples, n_components, np.random.default_rng(random_state)
    if not 1 <= k * copies <= n:
        raise ValueError(f"{n} samples cannot hold {copies} pure ones of each of {k} components")
    if library is None:
        components = rng.random((k, n_features))
    elif k > len(library):
        raise ValueError(f"The library has {len(library)} rows, too few for {k} components")
    else:
        components = np.asarray(library, float)[rng.choice(len(library), k, replace=False)]
    weights = rng.dirichlet(np.full(k, concentration), n)
    pure = rng.choice(n, (copies, k), replace=False)
    weights[pure] = np.eye(k)
    X, epsilon = weights @ components, 0.0
    profile = np.broadcast_to(band_noise, X.shape[1])
    deviations = profile * np.sqrt(np.vdot(X, X) / X.size / np.mean(profile**2)) / 10 ** (snr / 20)
    for first in range(0, n, 2**12):
        part = X[first : first + 2**12]
        noise = deviations * rng.standard_normal(part.shape)
        part += noise
        epsilon = max(epsilon, float(np.linalg.norm(noise, axis=1).max()))
    return Separable(X, weights, components, pure[0], epsilon)
