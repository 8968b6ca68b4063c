"""Set up the robust loss: Tukey's bisquare of each row's distance from the hull.

No loss on residuals is enough alone, since an archetype at an outlier only enlarges the hull and
costs the other rows nothing. So the fit starts without the isolated rows, and then grows only
towards rows within the cutoff.
"""

from dataclasses import replace

import numpy as np

from hullfit.archetypes.descent import descend
from hullfit.archetypes.sample import Sample
from hullfit.archetypes.search import start
from hullfit.geometry.products import coordinates

_REFERENCES = 256  # rows drawn to measure distances to
_ISOLATED = 3**2  # times the median squared reach
_FAR = 4**2  # times the median squared residual


def _median(values: np.ndarray, mass: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=mass, method="inverted_cdf"))


def without_outliers(sample: Sample, k: int, rng: np.random.Generator) -> Sample:
    """The sample with a robust loss, and its isolated rows weightless and barred from recipes.

    A row's reach is the distance within which lies a quarter of one archetype's share of the data.
    """
    references = sample.rows(rng.choice(len(sample.mass), _REFERENCES, p=_shares(sample.mass)))
    centre = np.median(references, axis=0)
    points, offsets = sample.loss.read(sample.points, sample.mass, centre[None]).filled, references
    offsets -= centre
    products, squares = coordinates(points, centre, offsets)
    distances = squares[:, None] - 2 * products + (offsets**2).sum(axis=1)
    reach = np.quantile(distances, max(1 / (4 * k), 4 / _REFERENCES), axis=1)
    usual = max(_median(reach, sample.mass), 1e-3 * _median(squares, sample.mass))
    isolated = reach > _ISOLATED * usual
    if usual <= 0 or np.count_nonzero(~isolated) < k:  # too few distinct rows to call any odd
        return sample
    mass = sample.mass * ~isolated
    mean = _shares(mass) @ points
    scatter = float(mass @ coordinates(points, mean, mean[None])[1])
    data = replace(sample.data, mean=mean, scatter=scatter)
    core = replace(sample, mass=mass, barred=isolated, data=data)
    fit = descend(core, start(core, k, rng), 30, 1e-3)
    residuals = core.loss.read(core.points, mass, fit.archetypes, fit.weights).squares
    cutoff = max(_FAR * _median(residuals, mass), 4 * usual)
    return replace(core, loss=core.loss._replace(cutoff=cutoff))


def _shares(mass: np.ndarray) -> np.ndarray:
    return mass / mass.sum()
