"""From a picked group to the pixels that are purely its material.

The most extreme pixel is extreme in its noise and variation too. So an endmember is the mean of
all the pixels that lie within those of it.
"""

import numpy as np

from hullfit.unmixing.cloud import Cloud, nearest_mixtures

Members = list[np.ndarray]  # for each endmember its pixels, the purest first

_SHIFTS = 5
_PURE = 0.8  # a pixel with less of a material is mixed, however much that material varies
_REACH = 3.0  # standard deviations
_LEAST = 20  # pixels from which to measure a spread
_NEIGHBOURS = 256


def within_variation(pixels: Cloud, members: Members) -> Members:
    """Move each endmember to the centre of its material's variation.

    Mixing can only move a pixel into the simplex. So whatever puts pixels outside it is variation,
    and pixels as far inside as those are outside are pure too.
    """
    members, directions = list(members), pixels.directions
    for _ in range(_SHIFTS):
        corners = pixels.means(members)
        weights, outside = nearest_mixtures(directions, corners)
        cosines = corners @ corners.T @ weights.T / np.sqrt(np.maximum(1 - outside**2, 1e-12))
        squares = 2 - 2 * cosines + (outside / 2) ** 2  # the errors have many dimensions
        squares += (weights < _PURE * weights.sum(axis=1, keepdims=True)).T
        for j, own in enumerate(members):
            if len(own) < _LEAST:
                own = _nearest(-directions @ corners[j], _LEAST)
            own = own[:: -(-len(own) // _NEIGHBOURS)]
            errors = directions[own] - weights[own] @ corners
            variance = np.linalg.eigvalsh(errors.T @ errors)[-1] / len(own)
            members[j] = _within(squares[j], _REACH**2 * variance)
    return members


def within_noise(pixels: Cloud, members: Members, noise: float) -> Members:
    """Move each endmember out to its corner's tip, and gather the pixels within noise of that."""
    members, directions, corners = list(members), pixels.directions, pixels.means(members)
    for j in list(range(len(members))) * 2 * (len(members) > 1):
        near = np.union1d(members[j], _nearest(-directions @ corners[j], _NEIGHBOURS))
        heights = nearest_mixtures(directions[near], np.delete(corners, j, axis=0))[1]
        members[j] = near[[np.argmax(heights - _REACH * noise / pixels.lengths[near])]]
        corners[j] = directions[members[j][0]]
    reach = 2 * (directions.shape[1] + 2) * noise**2  # both ends of a distance are noisy
    for _ in range(_SHIFTS):
        squares = (2 - 2 * pixels.means(members) @ directions.T) * pixels.lengths**2
        for j, own in enumerate(members):
            typical = np.median(pixels.lengths[own])
            members[j] = _within(squares[j] * np.maximum(typical / pixels.lengths, 1) ** 2, reach)
    return members


def _nearest(distances: np.ndarray, size: int) -> np.ndarray:
    return np.argpartition(distances, min(size, len(distances) - 1))[:size]


def _within(squares: np.ndarray, reach: float) -> np.ndarray:
    near = np.flatnonzero(squares <= max(reach, squares.min()))
    return near[np.argsort(squares[near], kind="stable")]
