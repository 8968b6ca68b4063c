"""Count: a component is a corner of the cloud that the others' mixtures and errors do not explain.

The errors are noise alone, or also each component's own variation. Abundances cannot be negative,
so a component's unconstrained abundance is one-sided, whereas variation falls on both sides of 0.
"""

from typing import NamedTuple

import numpy as np

from hullfit.extraction import refine
from hullfit.extraction.cloud import Cloud, norms, unit
from hullfit.extraction.condense import Condensed
from hullfit.extraction.significance import Significance
from hullfit.geometry.noise import whitener

_SHORTLIST = 256
_CLEAR = 2  # times the reach of noise
_CANDIDATES = 24
_RIDGE = 0.03  # of the mean variance of the errors, added to each
_DOUBT, _JUMP = 0.145, 2.5
_ALIKE = 0.05  # radians: a cone with less spread holds variants of one material
_TARGET = 20  # standard deviations: the clearance of a small target
_SUPPORT = 20  # pure rows, beyond which more are no further evidence
SAY = 1 / 6  # the power of its mass by which a group's distance counts


class Corners(NamedTuple):
    """The corners of a cloud that noise alone blurs, among a shortlist of its points."""

    shortlist: np.ndarray
    picks: list[int]
    enclose: bool  # whether every point is within noise of their mixtures
    clear: bool  # and each of them far from the mixtures of the others


def against_noise(cloud: Cloud, count: float, fades: bool, most: int) -> Corners:
    """The corners that noise cannot explain, or a simplex of them if they are too many.

    There is a corner for each dimension. One more must be significant, and clearly so unless the
    signal ``fades`` into the noise, which then hides further dimensions.
    """
    from scipy.linalg import qr

    dimension = cloud.points.shape[1]
    white = np.linalg.qr(cloud.points)[0]
    leverage = norms(white) ** 2
    simplex = qr(white.T, mode="r", pivoting=True, check_finite=False)[1][:dimension]
    shortlist, picks = np.union1d(simplex, np.argsort(-leverage)[:_SHORTLIST]), simplex
    while True:
        test = Significance(cloud.only(shortlist), count)
        own = np.searchsorted(shortlist, picks).tolist()
        if most == dimension and np.median(test.ratios(test.cloud, own)) > _CLEAR:
            return Corners(shortlist, own, False, False)
        own = test.extend(own, most + dimension)
        if fades and len(own) <= most:
            test.calibrate(own := test.prune(own, 1))
            own = test.extend(own, most + dimension)
        picks = shortlist[own]
        if len(own) == most + dimension:
            break
        far = np.setdiff1d(np.flatnonzero((ratios := test.ratios(cloud, own)) > 1), shortlist)
        if not len(far):
            break
        shortlist = np.union1d(shortlist, far[np.argsort(-ratios[far])[:_SHORTLIST]])
    enclose = len(own) < most + dimension and len(own := test.prune(own, 1)) <= most
    if enclose:
        own = test.prune(own, 1 if fades else _CLEAR)
    else:
        own = np.searchsorted(shortlist, simplex).tolist()
    clear = enclose and min(test.own_ratio(own, j) for j in range(len(own))) > _CLEAR
    return Corners(shortlist, own, enclose, clear)


def _tails(cloud: Cloud, duals: np.ndarray) -> np.ndarray:
    """The 4-norms of the negative and of the positive part of each unconstrained abundance."""
    abundances = cloud.points @ duals
    powers, shares = np.square(np.square(abundances)), cloud.masses / cloud.masses.sum()
    below = shares @ (powers * (abundances < 0))
    return np.array([below, np.maximum(shares @ powers - below, 0)]) ** 0.25


class Materials(NamedTuple):
    """Corners, and the matrix that whitens the errors of their mixtures."""

    corners: np.ndarray
    metric: np.ndarray


def against_variation(
    condensed: Condensed, k: int | None, most: int
) -> tuple[Materials, Materials]:
    """Backward elimination from too many corners, until the weakest is not in doubt.

    It is not if its doubt is below a level, or is near that and far below every doubt before.
    Returns the corners at that count, and at k.
    """
    groups, cloud = condensed.groups, condensed.coreset
    n, dimension = cloud.masses.sum(), cloud.points.shape[1]
    shares = cloud.masses / n
    picks = groups.snpa(max(min(_CANDIDATES, n // 4), (k or 0) + 4), say=groups.masses**SAY)[0]
    corners, sizes = groups.points[picks], np.minimum(groups.masses[picks], _SUPPORT)
    spread = np.sqrt(shares @ cloud.distances(cloud.mean()) ** 2)
    spread = max(spread, _ALIKE * cloud.conic)
    floor = shares @ cloud.noises**2 + cloud.rounding**2
    best, wanted, members, least = None, None, None, np.inf
    while True:
        weights, residuals = fit = cloud.fit(corners)
        metric = whitener(residuals.T * shares @ residuals, floor, min(_RIDGE + dimension / n, 1))
        materials = Materials(corners, metric)
        weakest, doubt = _weakest(cloud, materials, weights, sizes, spread)
        if not best and len(corners) <= most and doubt < np.clip(least / _JUMP, _DOUBT, 2 * _DOUBT):
            best = materials
        if not wanted and (len(corners) <= k if k else best):
            wanted = materials
        if best and wanted:
            return best, wanted
        least, kept = min(least, doubt), np.delete(np.arange(len(corners)), weakest)
        members = refine.within_variation(cloud, corners, members, fit)
        members, sizes = [members[j] for j in kept], sizes[kept]
        corners = refine.means(cloud, members)


def _weakest(
    cloud: Cloud, materials: Materials, weights: np.ndarray, sizes: np.ndarray, spread: float
) -> tuple[int, float]:
    """The corner that is most like a variant of the others, and the doubt that it is a material.

    doubt = √(asymmetry / (clearance × support)) × (spread / apart)^¾, where the asymmetry is the
    negative over the positive tail of its unconstrained abundance, the clearance its Mahalanobis
    distance from the others' mixtures, the support its share of enough pure rows, and apart its
    distance from the nearest corner. It is halved for a target: a clear corner at which the
    abundances have a mode. The first to go are also the least used.
    """
    (corners, metric), n = materials, cloud.masses.sum()
    if len(corners) == 1:
        return 0, 0.0
    below, above = _tails(cloud, metric @ np.linalg.pinv(corners @ metric))
    unsure = 1 / np.sqrt(n) + (len(corners) > len(metric))
    asymmetry = np.minimum(below / (above + 1e-30) + unsure, 1)
    clearance = cloud.clearances(corners @ metric) + 1e-9
    shapes = corners[:, :-1] if cloud.conic else corners
    rays, lengths = unit(shapes), norms(shapes)
    squares = np.maximum(2 - 2 * rays @ rays.T, 0) * np.outer(lengths, lengths)
    np.fill_diagonal(squares, np.inf)
    apart = np.sqrt(squares.min(axis=1)) + 1e-9
    use = np.cbrt(cloud.masses @ (weights**2 * weights) / n) + 1e-9
    j = int(np.argmax(asymmetry / (clearance * use * apart * sizes**0.25)))
    support = min(cloud.masses @ (np.minimum(weights[:, j], 1) ** 2) ** 2 / _SUPPORT, 1) + 1e-9
    doubt = np.sqrt(asymmetry[j] / (clearance[j] * support)) * (spread / apart[j]) ** 0.75
    pure, mixed = (cloud.masses @ (weights[:, j] > level) for level in (0.8, 0.4))
    target = 3 * pure > mixed and clearance[j] ** 2 * support > _TARGET**2
    return j, doubt / 2 if target and doubt < 2 * _DOUBT else doubt


def eigenvalue_gap(shares: np.ndarray, enough: float, size: int) -> int:
    """The count of a simplex on the fewest axes whose shares of the variance are enough.

    It is 0 unless the last of them outweighs all the rest, and they are few for a matrix that size.
    """
    if shares.sum() < enough:
        return 0
    rank = int(np.argmax(np.cumsum(shares) >= enough)) + 1
    return (rank + 1) * bool(4 * rank < size and shares[rank - 1] > 1 - shares[:rank].sum())


def knee(cloud: Cloud, path: np.ndarray, most: int) -> int:
    """Where the error comes to fall by less than 1 / most a step, or the radius last halves."""
    errors = path**2 @ cloud.masses / (cloud.distances(cloud.mean()) ** 2 @ cloud.masses or 1)
    radii = path.max(axis=1)
    halvings = np.flatnonzero(radii[1:] < radii[:-1] / 2) + 1
    return 1 + int(max([np.argmin(errors + np.arange(len(errors)) / most), *halvings]))
