"""Local search among a few hundred points in memory, for the ones at the corners of their hull."""

from collections.abc import Sequence

import numpy as np

from hullfit.geometry.simplex import Hull

_SWEEPS = 3


def distances(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Each point's distance from the hull of some corners."""
    return np.sqrt(Hull(corners).project(points)[1])


def clearance(corners: np.ndarray, j: int) -> float:
    """One corner's distance from the hull of the others. It is infinite if there are none."""
    if len(corners) < 2:
        return np.inf
    return float(distances(corners[j : j + 1], np.delete(corners, j, axis=0))[0])


def clearances(corners: np.ndarray) -> np.ndarray:
    """The clearance of each."""
    return np.array([clearance(corners, j) for j in range(len(corners))])


def grow(points: np.ndarray, chosen: Sequence[int], count: int, radius: float = 0.0) -> list[int]:
    """Add the farthest point until there are ``count``, or until all lie within the radius."""
    chosen, bounds = list(chosen), np.full(len(points), np.inf)
    while len(chosen) < count and len(open_ := np.flatnonzero(bounds > radius)):
        bounds[open_] = distances(points[open_], points[chosen])
        if bounds.max() > radius:
            chosen.append(first_best(bounds))
    return chosen


def rank(points: np.ndarray, chosen: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """Order corners by need: again and again drop the one nearest to the hull of the others.

    Returns them with the last to go first, and each one's clearance when it went.
    """
    left, gone, needs = list(chosen), [], []
    bounds = [0.0] * len(left)  # a clearance can only grow as others go
    while left:
        j = int(np.argmin(bounds))
        bounds[j] = clearance(points[left], j)
        if bounds[j] <= min(bounds) * (1 + 1e-9):
            gone.append(left.pop(j))
            needs.append(bounds.pop(j))
    return gone[::-1], np.array(needs[::-1])


def exchange(points: np.ndarray, chosen: Sequence[int]) -> list[int]:
    """Move each corner in turn to the point that is farthest from the hull of the others."""
    chosen, k, still = list(chosen), len(chosen), 0
    if k < 2:
        return chosen
    weights, squares = Hull(points[chosen]).project(points)
    for turn in range(_SWEEPS * k):
        j = turn % k
        others = points[np.delete(chosen, j)]
        held = distances(points[chosen[j : j + 1]], others)[0]
        # A point with weight w on this corner is at most w × its clearance farther without it.
        near = np.flatnonzero(np.sqrt(squares) + weights[:, j] * held > held * (1 + 1e-6))
        reach = distances(points[near], others) if len(near) else np.zeros(1)
        if reach.max() > held * (1 + 1e-6):
            chosen[j], still = int(near[first_best(reach)]), 0
            weights, squares = Hull(points[chosen]).project(points, weights)
        if (still := still + 1) >= k:
            break
    return chosen


def cover(points: np.ndarray, order: Sequence[int]) -> np.ndarray:
    """The farthest distance of any point from the hull of the first 1, 2, 3... corners."""
    bounds, radii = np.full(len(points), np.inf), []
    for count in range(1, len(order) + 1):
        corners, radius, stale = points[order[:count]], 0.0, np.argsort(-bounds)
        for batch in np.split(stale, [32]):  # a distance never grows, so few need measuring again
            if len(batch := batch[bounds[batch] > radius]):
                bounds[batch] = distances(points[batch], corners)
                radius = max(radius, bounds[batch].max())
        radii.append(radius)
    return np.array(radii)


def first_best(values: np.ndarray) -> int:
    """The first position of the largest value, where rounding alone does not break a tie."""
    return int(np.argmax(values >= values.max() - 1e-7 * abs(values.max())))
