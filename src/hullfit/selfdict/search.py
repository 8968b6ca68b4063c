"""Two searches of a cloud: for its corners, or if it has no sharp ones, for representatives."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hullfit.blocks import ArrayRows, Block
from hullfit.geometry.pursuit import Picks, pursue
from hullfit.geometry.sampling import weighted_sample
from hullfit.geometry.simplex import Hull
from hullfit.selfdict import corners
from hullfit.selfdict.cloud import Cloud
from hullfit.selfdict.constrained import Constrained
from hullfit.selfdict.islands import find_islands
from hullfit.selfdict.leaders import Leaders
from hullfit.selfdict.representatives import Representatives
from hullfit.selfdict.significance import Significance

_SMALL_P = 0.01
_TOL = 0.01  # of the solver: only the ranking of its scores matters
_FAINT = 0.01  # of the cloud's size: finer detail of its hull is not taken for a component
_CHANCE = 0.2  # by so much one fall in the log of the radius may exceed the next for no reason
_SAMPLE = 600
_LARGE, _SWEEPS, _RIVALS = 8192, 6, 32  # rows; passes over more; rows brought back for each pick
_MOST_BLUNT = 26  # counts on the path of data without sharp corners
_BEYOND = 4  # counts past the chosen one that the path shows


class Path(NamedTuple):
    """``counts[i]`` components bring every sample within ``radii[i]`` of their hull."""

    radii: np.ndarray
    counts: np.ndarray


class Found(NamedTuple):
    indices: np.ndarray
    radius: float
    p: float
    path: Path


def _outermost(cloud: Cloud, most: int, radius: float) -> Picks:
    """SNPA's picks, or nearly.

    To check every step on every row of a large cloud takes many projections, so there they are
    made among SPA's runners-up and the rows that the last hull leaves farthest out.
    """
    points = cloud.points
    snpa = partial(pursue, k=most, convex=True, centre=cloud.centre, threshold=radius)
    if points.shape[0] <= _LARGE:
        return snpa(points)
    index = pursue(points, most, centre=cloud.centre).shortlist
    for _ in range(_SWEEPS):
        picks = snpa(ArrayRows(points.take(index)))
        reach = max(radius, picks.distances[-1] * (len(picks.points) == most))
        far = points.reduce(
            partial(_outside, Hull(picks.points), reach), lambda a, b: a.join(b).top(_RIVALS)
        )
        index = np.union1d(index, far.index)
        if not (far.values > 1.5 * reach).any():
            break
    picks = snpa(ArrayRows(points.take(index)))
    return replace(picks, indices=index[picks.indices], shortlist=index)


def _outside(hull: Hull, reach: float, block: Block, index: np.ndarray) -> Leaders:
    weights, squares = hull.project(block)
    far = squares > (reach / 2) ** 2
    return Leaders(index[far], np.sqrt(squares[far]), weights[far].argmax(axis=1)).top(_RIVALS)


class Pool:
    """The rows of a cloud that may be corners, in memory: SNPA's picks and their runners-up."""

    def __init__(self, cloud: Cloud, most: int, radius: float) -> None:
        self.cloud = cloud
        picks = _outermost(cloud, most, radius)
        part = cloud.table.take(picks.shortlist)
        valid = np.sort(np.unique(part, axis=0, return_index=True)[1])  # the first of any twins
        valid = valid[~np.isnan(cloud.sizes(part[valid]))]
        self.index, self.part = picks.shortlist[valid], part[valid]
        self.points = cloud.place(self.part)
        self.picks = [int(((self.points - x) ** 2).sum(axis=1).argmin()) for x in picks.points]

    def path(self, order: list[int], most: int) -> Path:
        order = corners.grow(self.points, order, most, self.cloud.rounding)
        return Path(corners.cover(self.points, order), np.arange(1, len(order) + 1))

    def solve(self, radius: float, p: float | None) -> tuple[list[int], np.ndarray, float]:
        """The self-dictionary's selection by falling need, its clearances, and the p it took.

        The convex problem comes first. Near-duplicates share its scores, and a small p then
        gathers them.
        """
        problem = Constrained(ArrayRows(self.points))
        for power in (1.0, _SMALL_P) if p is None else (p,):
            scores = problem.solve(radius, p=power, tol=_TOL).scores
            selected = np.flatnonzero(scores >= min(0.05, scores.max()))
            order, clearances = corners.rank(self.points, list(selected))
            if (clearances > radius).all():
                break
        return order, clearances, power


def within_radius(cloud: Cloud, radius: float, p: float | None, limit: int) -> Found:
    """The self-dictionary's selection at a given radius."""
    pool = Pool(cloud, limit + 1, radius := max(radius, cloud.rounding))
    if len(pool.picks) > limit:
        enough = pool.path(pool.picks[:limit], limit).radii[-1]
        raise ValueError(
            f"A radius of {radius:.3g} needs more than {limit} components. "
            f"Try radius={1.1 * enough:.2g}, or raise max_components."
        )
    order, _, p = pool.solve(radius, p)
    return Found(pool.index[order], radius, p, pool.path(order, len(order) + _BEYOND))


def find_corners(cloud: Cloud, k: int | None, p: float | None, limit: int) -> Found | None:
    """The corners that noise cannot explain. None if they are too many, or blunt, for a model."""
    n, least, noisy = cloud.signal.subspace.count, cloud.width + 1, bool(cloud.signal.noise)
    if not cloud.is_complete or (noisy and least == 1 < (k or 1)):
        return None
    most = min(limit, 2 * least + 4) if noisy else limit
    if cloud.signal.noise is None:
        most = min(most, max(int(n) // 2, 1))  # with few rows in many columns, all are corners
    pool = Pool(cloud, most + _BEYOND, cloud.radius)
    points, test = pool.points, Significance(cloud, pool.part)
    if len(pool.picks) > most and test.ratios(pool.picks).max() > 1.2:
        return None

    def settle(chosen: list[int]) -> list[int]:
        chosen = test.prune(corners.grow(points, chosen, least, cloud.rounding))
        chosen = test.extend(corners.exchange(points, chosen), most + 1)
        return test.prune(chosen)

    if len(greedy := settle(pool.picks)) > most:
        return None
    if cloud.signal.fades:  # so corners beyond the rank are to be expected
        test.calibrate(greedy)
        greedy = settle(greedy)
    radius = max(cloud.radius, corners.distances(points, points[greedy]).max())
    selected, _, p = pool.solve(radius, p)
    chosen = test.prune(min(settle(selected), greedy, key=len), averaged=True)
    order, clearances = corners.rank(points, chosen)
    if not noisy and len(order) > least and clearances[-1] < 2 * _FAINT * cloud.extent:
        return None
    path = pool.path(order, max(len(order), k or 0) + _BEYOND)
    if k and k != len(order):
        fewer = k < len(order)
        order = corners.grow(points, order[:k], k, cloud.rounding)
        order = corners.exchange(points, order) if fewer else order
        radius = max(corners.distances(points, points[order]).max(), cloud.rounding)
    return Found(pool.index[order], radius, p, path)


def find_representatives(cloud: Cloud, k: int | None, limit: int) -> Found:
    """The samples that fit the others best, with one from each island if the data have any."""
    most = min(k or _MOST_BLUNT, limit, _MOST_BLUNT) + _BEYOND
    pool = Pool(cloud, most, cloud.rounding)
    path = pool.path(order := corners.rank(pool.points, pool.picks)[0], most)
    sample, shares = weighted_sample(cloud.table, lambda part: cloud.sizes(part) ** 2, _SAMPLE)
    part = cloud.table.take(index := np.union1d(sample, pool.index[order]))
    points, sizes, sampled = cloud.place(part), cloud.sizes(part), np.searchsorted(index, sample)
    weights = sizes**2
    weights[sampled] = shares
    islands = [sampled[island] for island in find_islands(points[sampled], shares, k)]
    k = k or min(max(_elbow(path, cloud.signal.subspace.count), len(islands)), limit)
    search = Representatives(points, weights, cloud.private(part), k, islands[:k])
    extremes = corners.exchange(points, list(np.searchsorted(index, pool.index[order[:k]])))
    chosen = search.improve(min(search.start(), search.start(extremes), key=search.error))
    radius = corners.distances(np.vstack([pool.points, points]), points[chosen]).max()
    return Found(index[chosen], max(radius, cloud.rounding), np.nan, path)


def pad(cloud: Cloud, indices: np.ndarray, k: int) -> np.ndarray:
    """Where fewer than k rows explain all, add the distinct rows farthest from any chosen."""
    while len(indices) < k:
        farthest = partial(_farthest, cloud.points.take(indices))
        gaps, index = np.array(cloud.points.sum(farthest)).T
        if gaps.max() <= 1e-4 * cloud.rounding:
            break
        indices = np.append(indices, int(index[corners.first_best(gaps)]))
    return indices


def _farthest(chosen: np.ndarray, points: np.ndarray, index: np.ndarray) -> list[tuple]:
    from scipy.spatial.distance import cdist

    gaps = np.nan_to_num(cdist(points, chosen).min(axis=1))
    return [(gaps[best := corners.first_best(gaps)], index[best])]


def _elbow(path: Path, n: float) -> int:
    """The count whose fall in the radius most exceeds those of the next few.

    With no structure the radius falls ever more slowly, so a late fall counts for more.
    """
    radii = np.maximum(path.radii, floor := _FAINT * path.radii[0])
    if radii[-1] <= floor:
        radii = np.append(radii, [floor] * _BEYOND)
    falls = -np.diff(np.log(radii + 1e-300))  # the first is that of the second component
    counts = np.arange(2, min(len(falls) + 1, max(int(n) // 2, 2) + 1))
    excess = [falls[count - 2] - falls[count - 1 :][:_BEYOND].max() - _CHANCE for count in counts]
    if not excess:
        return len(radii)
    return int(counts[corners.first_best(np.sqrt(counts - 1) * excess)])
