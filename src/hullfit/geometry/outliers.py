"""Rows that lie far out in a direction that hardly any others share.

A pure sample is far out too, but the others are mixed from it, so they spread along its direction:
among k evenly mixed components it stands about k standard deviations from the mean.
"""

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.moments import block_moments, moments

_SUSPECTS = 200  # and at most a tenth of the rows
_COMPANY = 10  # rows in one direction that make it a rare component; 3% of them, if that is fewer
_GROSS = 10  # times the distance of all ordinary rows: no company excuses that
_OFF = 3  # times their distance from the subspace


def find_outliers(table: Rows, noise: float = 0.0) -> np.ndarray:
    """The numbers of the outlying rows, in rising order.

    ``table`` holds each row's coordinates on leading principal axes, and last its squared distance
    from their span. Rows that hold NaN are passed over. ``noise`` is the standard deviation of a
    coordinate's noise, if known: that much spread is no sign of mixing.
    """
    whole = moments(table, diagonal=True, label="")
    n = int(whole.count)
    if not (most := min(n // 10, _SUSPECTS)):
        return np.empty(0, np.intp)
    rank = min(table.shape[1] - 1, (n - most) // 3)  # few rows cannot measure many axes
    centre, variances = whole.mean[:-1], np.where(whole.varying, whole.variances, np.inf)[:rank]

    def best(index: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(index) > most + 1:
            kept = np.unique(np.argpartition(-scores, most, axis=0)[: most + 1])
            return index[kept], scores[kept]
        return index, scores

    def measure(block: Block, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = (block[:, :-1] - centre) ** 2
        off = block[:, -1] + squares[:, rank:].sum(axis=1)
        scores = [squares[:, :rank] @ (1 / variances), squares[:, :rank].sum(axis=1), off]
        return best(index, np.nan_to_num(np.column_stack(scores), nan=-1.0))

    index, scores = table.reduce(
        measure, lambda a, b: best(*map(np.concatenate, zip(a, b, strict=True)))
    )
    ordinary = np.sort(scores, axis=0)[-most - 1]
    stray = index[
        scores[:, 2] > max(_OFF**2 * ordinary[2], ordinary[1] / 4, 1e-9 * scores.max(0)[1])
    ]
    suspects = index[scores[:, 0] > ordinary[0]]
    if not (rank and len(suspects)):
        return np.sort(stray)
    return np.union1d(stray, _unsupported(table, suspects, rank, n, noise))


def _unsupported(table: Rows, suspects: np.ndarray, rank: int, n: int, noise: float) -> np.ndarray:
    """The suspects that are far from the other rows, by those rows' spread, and have no company."""
    bulk = table.sum(lambda block, index: block_moments(block[~np.isin(index, suspects), :rank]))
    offsets = table.take(suspects)[:, :rank] - bulk.mean
    squares = (offsets**2).sum(axis=1)
    variances, axes = np.linalg.eigh(bulk.covariance)
    floor = max(noise**2 * (0.1 + 3 * np.sqrt(2 / n)), 1e-14 * squares.max())
    whitened = offsets @ axes / np.sqrt(np.maximum(variances - noise**2, floor))
    distances = np.linalg.norm(whitened, axis=1, keepdims=True)
    bar = 4 * (2 + (variances - noise**2 > floor).sum())
    company = (whitened @ whitened.T > np.maximum(0.1 * distances, bar / 3) * distances).sum(axis=1)
    gross = squares > (3 * _GROSS) ** 2 * variances.sum()
    lonely = company <= np.clip(0.03 * n, 1, _COMPANY - 1)
    return suspects[(distances[:, 0] > bar) & (lonely | gross)]
