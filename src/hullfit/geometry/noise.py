"""How much noise the data hold, and how many directions stand above it."""

import numpy as np

from hullfit.geometry.moments import Moments
from hullfit.geometry.subspace import Subspace

_EDGE = 3.0  # in Tracy-Widom units: pure noise passes it about once in 500 times


def band_noise(summary: Moments) -> np.ndarray:
    """Each column's noise variance: what regression on all the other columns leaves.

    It needs more rows than columns, many more columns than components, and noise that is
    independent between columns. A column that is constant or a mixture of others gets almost 0.
    """
    variances = summary.variances
    live = np.flatnonzero(variances > 0)
    scales = np.sqrt(variances[live])
    correlation = summary.covariance[np.ix_(live, live)] / np.outer(scales, scales)
    values, vectors = np.linalg.eigh(correlation)
    precision = vectors**2 @ (1 / np.maximum(values, summary.rounding * len(live)))
    noise = np.zeros(len(variances))
    noise[live] = variances[live] / precision * summary.count / max(summary.count - len(live), 1)
    return noise


def signal_rank(subspace: Subspace, width: int | None = None) -> tuple[int, float]:
    """The number of axes that stand above white noise, and that noise's variance in each column.

    An axis counts if its variance passes the most that noise alone would give, the edge of the
    Marchenko-Pastur law, where the noise is what the axes after it hold. ``width`` is the number
    of columns that vary, if not all do.
    """
    n, d = subspace.count - 1, width or len(subspace.centre)
    ranks = np.arange(min(len(subspace.variances), int(min(n, d)) - 1) + 1)
    if not len(ranks):
        return 0, 0.0
    held = np.concatenate([[0], np.cumsum(subspace.variances)])[ranks]
    rest = np.maximum(subspace.total - held, 0)
    noise = rest * subspace.count / ((n - ranks) * (d - ranks))
    a, b = np.sqrt(n - ranks[:-1]), np.sqrt(d - ranks[:-1])
    edges = ((a + b) ** 2 + _EDGE * (a + b) * (1 / a + 1 / b) ** (1 / 3)) / subspace.count
    variances = subspace.variances[ranks[:-1]]
    above = (variances > edges * noise[:-1]) & (variances > 1e-12 * subspace.total)
    rank = int(np.flatnonzero(above)[-1]) + 1 if above.any() else 0
    return rank, float(noise[rank])


def noise_radius(variance: float, rank: int, count: float) -> float:
    """The largest norm to expect among ``count`` vectors of white noise in ``rank`` dimensions."""
    from scipy.special import chdtri

    return float(np.sqrt(variance * chdtri(max(rank, 1), 0.5 / max(count, 1))))
