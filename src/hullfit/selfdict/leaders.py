"""Shortlists of samples that are best by some measure, and not all alike."""

from dataclasses import dataclass

import numpy as np

from hullfit.geometry.sampling import best_of_groups


@dataclass(frozen=True)
class Leaders:
    """The samples of highest value in each group, from the highest down.

    The best samples overall tend to crowd into one corner of the data. Taking the best of each
    group covers every corner at once.
    """

    index: np.ndarray
    values: np.ndarray
    groups: np.ndarray

    def top(self, quota: int) -> "Leaders":
        """Keep at most ``quota`` samples of each group."""
        order = best_of_groups(self.values, self.groups, self.index, quota)
        return self.where(order[np.argsort(-self.values[order], kind="stable")])

    def where(self, chosen: np.ndarray) -> "Leaders":
        """The samples that a mask or an index array picks."""
        return Leaders(self.index[chosen], self.values[chosen], self.groups[chosen])

    def join(self, other: "Leaders") -> "Leaders":
        """The samples of both."""
        return Leaders(*map(np.append, vars(self).values(), vars(other).values()))


NOBODY = Leaders(np.empty(0, int), np.empty(0), np.empty(0, int))
