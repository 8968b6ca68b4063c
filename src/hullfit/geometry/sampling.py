"""Chance that depends on row numbers alone, and so not on blocks, threads or machines."""

from collections.abc import Callable

import numpy as np

from hullfit.blocks import Block, Rows


def scramble(numbers: np.ndarray) -> np.ndarray:
    """A value in (0, 1) for each whole number, as if drawn uniformly (the SplitMix64 hash)."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2**52


def weighted_sample(
    rows: Rows, weigh: Callable[[Block], np.ndarray], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most ``size`` row numbers, in rising order, and the weight that each stands for.

    This is priority sampling: weighted sums over the sample are unbiased, and heavy rows are sure
    to be in it. Rows whose weight is NaN are left out.
    """

    def keep(index: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kept = np.flatnonzero(~np.isnan(weights))
        if len(kept) > size + 1:
            kept = kept[np.argpartition(-weights[kept] / scramble(index[kept]), size)[: size + 1]]
        return index[kept], weights[kept]

    index, weights = rows.reduce(
        lambda block, index: keep(index, weigh(block)),
        lambda a, b: keep(np.append(a[0], b[0]), np.append(a[1], b[1])),
    )
    order = np.argsort(index)
    if len(index) > size:
        priorities = weights / scramble(index)
        order = order[order != priorities.argmin()]
        weights = np.maximum(weights, priorities.min())
    return index[order], weights[order]
