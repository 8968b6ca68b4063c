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
    """The test for some rows of a cloud's table. It keeps a corner more than the cloud has axes."""

    def __init__(self, cloud: Cloud, part: np.ndarray) -> None:
        self.cloud, self.least, self.count = cloud, cloud.width + 1, cloud.signal.subspace.count
        self.points, self.variances = cloud.observed(part), cloud.variances(part)
        self._expect(np.full(self.least, self.count))

    def _expect(self, trials: np.ndarray) -> None:
        variance = self.cloud.noise**2
        self.reaches = np.array(
            [noise_radius(variance, *pair) for pair in enumerate(_ODDS * trials)]
        )

    def calibrate(self, chosen: Sequence[int]) -> None:
        """Allow only for as many points near faces of each dimension as these points suggest.

        Where no mixtures come near the corners, a point out there needs less to count.
        """
        weights = Hull(self.points[chosen]).weights(np.delete(self.points, chosen, 0))
        free = self.least - np.count_nonzero(weights, axis=1)
        nearer = (free >= np.arange(self.least)[:, None]).sum(axis=1)
        self._expect(1 + nearer * self.count / len(self.points))

    def ratios(self, chosen: Sequence[int]) -> np.ndarray:
        """Each point's distance from the hull of the chosen, over the most that noise gives."""
        return self._ratios(slice(None), self.points[chosen], self.variances[chosen])

    def _ratios(self, tested: slice, corners: np.ndarray, variances: np.ndarray) -> np.ndarray:
        weights, squares = Hull(corners).project(self.points[tested])
        free = np.maximum(self.least - np.count_nonzero(weights, axis=1), 0)
        reaches = self.reaches[free] * np.sqrt(self.variances[tested] + weights**2 @ variances)
        return np.sqrt(squares) / np.maximum(reaches, self.cloud.rounding)

    def extend(self, chosen: Sequence[int], most: int) -> list[int]:
        """Add the most significant point while noise cannot explain it, up to ``most`` corners."""
        chosen = list(chosen)
        while len(chosen) < most and (ratios := self.ratios(chosen)).max() > 1:
            chosen.append(first_best(ratios))
        return chosen

    def prune(self, chosen: Sequence[int], *, averaged: bool = False) -> list[int]:
        """Drop the least significant corner while noise explains it.

        The pick among many copies is the noisiest, and tilts the hull. If ``averaged``, passes
        over the cloud first move the other corners to the middle of their copies.
        """
        corners, variances = self.points[chosen], self.variances[chosen]
        if averaged and self.cloud.noise and len(chosen) > self.least:
            copies, means = self.cloud.copies(corners, _SHIFTS)
            corners, variances = self.cloud.observed(means), self.cloud.variances(means) / copies
        left, bounds = list(range(len(chosen))), [0.0] * len(chosen)  # a drop lifts the others
        while len(left) > self.least and bounds[j := int(np.argmin(bounds))] <= 1:
            own, others = chosen[left[j]], np.delete(left, j)
            bounds[j] = self._ratios(slice(own, own + 1), corners[others], variances[others])[0]
            if bounds[j] <= min(1, *bounds):
                del left[j], bounds[j]
        return [chosen[i] for i in left]
