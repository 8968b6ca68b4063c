"""Choices of rows that depend on the rows alone, and not on blocks, threads or machines."""

from collections.abc import Callable

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.moments import complete_rows
from hullfit.geometry.products import coordinates

_KEYS = 2**14


def scramble(numbers: np.ndarray) -> np.ndarray:
    """A value in (0, 1) for each whole number, as if drawn uniformly (the SplitMix64 hash)."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2**52


def best_of_groups(
    values: np.ndarray, groups: np.ndarray, ties: np.ndarray, quota: int
) -> np.ndarray:
    """The positions of the ``quota`` highest values in each group. Low ``ties`` win draws."""
    order = np.lexsort((ties, -values, groups))
    return order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < quota]


def survey(rows: Rows) -> tuple[bool, float]:
    """Whether dense rows hold NaN, and about what share of the rows are distinct, in one pass.

    Each row gets a key, its product with a fixed vector. The keys whose hash is small are a sample
    that holds either all the copies of a row or none.
    """
    n, d = rows.shape
    vector = scramble(np.arange(d))[None] - 0.5

    def look(block: Block, _: np.ndarray) -> tuple[int, list[np.ndarray]]:
        keys = coordinates(block, 0 * vector[0], vector)[0][:, 0]
        finite = np.isfinite(keys)
        gappy = not complete_rows(block[~finite]).all() and isinstance(block, np.ndarray)
        return int(gappy), [keys[finite & (scramble(keys.view(np.uint64)) < _KEYS / n)]]

    gappy, parts = rows.sum(look, "Checking the data")
    keys = np.concatenate(parts)
    return bool(gappy), len(np.unique(keys)) / len(keys) if len(keys) else 1.0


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
