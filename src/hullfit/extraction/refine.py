"""Refine: from a corner to the mean of the rows that are purely its component, by mean shift.

The most extreme row is extreme in its noise and variation too. The window round a corner is as wide
as those errors are.
"""

import numpy as np

from hullfit.extraction.cloud import Cloud, norms, unit
from hullfit.geometry.noise import noise_radius
from hullfit.geometry.sampling import evenly

Members = list[np.ndarray]  # for each component the positions of its rows, the most central first

PURE = 0.8  # a row with less of a component is mixed, however much that component varies
_REACH = 3  # standard deviations
_LEAST = 20  # rows from which to measure a spread


def means(cloud: Cloud, members: Members) -> np.ndarray:
    """The centre of mass of each set of points."""
    masses = cloud.masses
    return np.array([masses[own] @ cloud.points[own] / masses[own].sum() for own in members])


def within_variation(
    cloud: Cloud, corners: np.ndarray, members: Members | None, fit: tuple[np.ndarray, ...] = ()
) -> Members:
    """One step, given the members of the step before and, if it is known, the fit to the corners.

    Mixing can only move a point into the hull. So the residuals of a corner's points measure its
    variation, and points as far inside as those are outside are pure too.
    """
    (weights, residuals), lengths = (
        fit or cloud.fit(corners),
        np.maximum(norms(cloud.points), 1e-300),
    )
    errors, shares = residuals / lengths[:, None], (weights * norms(corners)).T
    squares = 2 - 2 * unit(corners) @ unit(cloud.points - residuals).T
    squares += norms(errors) ** 2 / 4  # they have many dimensions
    squares += shares < PURE * shares.sum(axis=0)
    least = int(np.clip(cloud.masses.sum() / 10, 1, min(_LEAST, len(lengths))))
    nearest = np.argpartition(squares, least - 1)[:, :least]
    windows = []
    for j, own in enumerate(members or nearest):
        own = nearest[j] if len(own) < least else own[evenly(len(own), 256)]
        weighted = errors[own] * np.sqrt(cloud.masses[own] / cloud.masses[own].sum())[:, None]
        windows.append(_REACH**2 * np.linalg.eigvalsh(weighted.T @ weighted)[-1])
    return list(map(_within, squares, windows))


def within_noise(cloud: Cloud, corners: np.ndarray) -> Members:
    """One step where the only error is noise. No window reaches halfway to the other corners."""
    lengths, own = np.maximum(norms(cloud.points), 1e-300), norms(corners)[:, None]
    squares = norms(cloud.points) ** 2 - (unit(corners) @ cloud.points.T) ** 2
    squares *= np.maximum(own / lengths, 1) ** 2  # a faint row is near every ray
    reach = 2 * noise_radius(1, cloud.points.shape[1] - 1, 10) ** 2  # both ends are noisy
    windows = np.minimum(reach * cloud.noises**2, cloud.clearances(corners)[:, None] ** 2 / 4)
    return [_within(row, 1.0) for row in squares / (windows + cloud.rounding**2)]


def _within(squares: np.ndarray, window: float) -> np.ndarray:
    near = np.flatnonzero(squares <= max(window, squares.min()))
    return near[np.argsort(squares[near], kind="stable")]
