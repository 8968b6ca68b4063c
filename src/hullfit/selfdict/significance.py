"""Whether a point lies farther from a hull than noise can explain.

Its fit mixes noisy corners with weights w, so its residual has 1 + ‖w‖² times the variance of the
noise, in the dimensions that the fit's face leaves free. A second noisy copy of a corner must
therefore lie much farther out to count than a point beyond the middle of a facet.
"""

from collections.abc import Sequence

import numpy as np

from hullfit.geometry.noise import noise_radius
from hullfit.geometry.simplex import Hull
from hullfit.selfdict.cloud import Cloud
from hullfit.selfdict.corners import first_best

_ODDS = 16  # noise is given this many times its chances to pass, so that it seldom does
_SHIFTS = 3


class Significance:
    """The test for the points of a cloud. It keeps one corner more than the cloud has axes."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.least = cloud, cloud.width + 1
        self._expect(np.full(self.least, cloud.signal.subspace.count))

    def _expect(self, trials: np.ndarray) -> None:
        variance = self.cloud.noise**2
        reaches = [noise_radius(variance, free, _ODDS * n) for free, n in enumerate(trials)]
        self.reaches = np.maximum(reaches, self.cloud.rounding)

    def calibrate(self, points: np.ndarray, chosen: Sequence[int]) -> None:
        """Allow only for as many points near faces of each dimension as a sample of them shows.

        Where no mixtures come near the corners, a point out there needs less to count.
        """
        support = np.count_nonzero(
            Hull(points[chosen]).weights(np.delete(points, chosen, 0)), axis=1
        )
        nearer = (support <= self.least - np.arange(self.least)[:, None]).sum(axis=1)
        self._expect(1 + nearer * self.cloud.signal.subspace.count / len(points))

    def ratios(
        self, points: np.ndarray, corners: np.ndarray, copies: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Each point's distance from the hull, over the most that noise gives.

        Each corner may be the mean of some copies.
        """
        weights, squares = Hull(corners).project(points)
        free = np.maximum(self.least - np.count_nonzero(weights, axis=1), 0)
        return np.sqrt(squares / (1 + (weights**2 / copies).sum(axis=1))) / self.reaches[free]

    def extend(self, points: np.ndarray, chosen: Sequence[int], most: int) -> list[int]:
        """Add the most significant point while noise cannot explain it, up to ``most`` corners."""
        chosen = list(chosen)
        while len(chosen) < most and (ratios := self.ratios(points, points[chosen])).max() > 1:
            chosen.append(first_best(ratios))
        return chosen

    def prune(self, points: np.ndarray, chosen: Sequence[int], averaged: bool = False) -> list[int]:
        """Drop the least significant corner while noise explains it.

        The pick among many copies is the noisiest, and tilts the hull. If ``averaged``, passes
        over the cloud first move the other corners to the middle of their copies.
        """
        own = corners = points[chosen]
        left, copies = list(range(len(chosen))), np.ones(len(chosen))
        if averaged and self.cloud.noise and len(left) > self.least:
            for _ in range(_SHIFTS):
                copies, means = self.cloud.copies(corners)
                corners = self.cloud.place(means)
        bounds = [0.0] * len(left)  # dropping one lifts the others
        while len(left) > self.least and bounds[j := int(np.argmin(bounds))] <= 1:
            others = np.delete(left, j)
            bounds[j] = self.ratios(own[left[j]][None], corners[others], copies[others])[0]
            if bounds[j] <= min(1, *bounds):
                del left[j], bounds[j]
        return [chosen[i] for i in left]
