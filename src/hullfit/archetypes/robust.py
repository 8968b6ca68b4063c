"""The robust loss: Tukey's bisquare of each row's distance from the hull.

No loss on residuals is enough alone, since an archetype at an outlier only enlarges the hull and
costs the other rows nothing. So the search leaves the isolated rows out, and from its result the
hull may grow only towards rows within the cutoff.
"""

from dataclasses import replace

import numpy as np

from hullfit.archetypes.descent import Fit
from hullfit.archetypes.sample import Sample
from hullfit.blocks import dense
from hullfit.geometry.products import coordinates

_REFERENCES = 256  # rows drawn to measure distances to
_ISOLATED = 2.5**2  # times the upper quartile of the squared reaches
_FAR = 4**2  # times the median squared residual
_NEAR = 1 / 2**2  # times the variance: the least cutoff, for data that the hull fits exactly


def _quantile(values: np.ndarray, level: float, mass: np.ndarray) -> float:
    return float(np.quantile(values, level, weights=mass, method="inverted_cdf"))


def core(sample: Sample, k: int, rng: np.random.Generator) -> Sample:
    """The sample with its isolated rows weightless, and barred from the recipes.

    A row's reach is the distance within which lies a quarter of one archetype's share of the data.
    """
    drawn = rng.choice(len(sample.mass), _REFERENCES, p=sample.mass / sample.mass.sum())
    points = sample.points
    if sample.data.gaps:
        points = np.where(np.isnan(points), sample.data.mean, points)
    references = dense(points[drawn])
    references -= (centre := np.median(references, axis=0))
    if sample.data.gaps:
        points = np.where(np.isnan(sample.points), centre, points)
    products, squares = coordinates(points, centre, references)
    distances = squares[:, None] - 2 * products + (references**2).sum(axis=1)
    reach = np.quantile(distances, max(1 / (4 * k), 4 / _REFERENCES), axis=1)
    usual = max(_quantile(reach, 0.75, sample.mass), 1e-3 * _quantile(squares, 0.75, sample.mass))
    isolated = reach > _ISOLATED * usual
    if np.count_nonzero(~isolated) < max(k, 2):  # too few distinct rows to call any of them odd
        return sample
    mass = sample.mass * ~isolated
    mean = mass / mass.sum() @ points
    scatter = float(mass @ coordinates(points, mean, mean[None])[1])
    data = replace(sample.data, mean=mean, scatter=scatter)
    return replace(sample, mass=mass, barred=isolated, data=data)


def with_cutoff(sample: Sample, core: Sample, fit: Fit) -> Sample:
    """The whole sample again, with a cutoff on the scale of the residuals of its core."""
    squares = core.loss.read(fit.archetypes, fit.weights).squares
    least = _NEAR * core.data.scatter / core.data.mass
    cutoff = max(_FAR * _quantile(squares, 0.5, core.mass), least) or np.inf
    return replace(sample, data=core.data, cutoff=cutoff)
