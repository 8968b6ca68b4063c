"""From rows to a cloud: find the signal, set outliers aside, and find the signal again."""

from functools import partial

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.cone import lengths
from hullfit.geometry.moments import moments
from hullfit.geometry.signal import Signal, find_signal, scale
from hullfit.selfdict.cloud import Cloud, Rays, unit_rows

_OUTLIER_ROUNDS = 4  # a huge outlier can hide a large one
_SPARE = 8  # columns beyond the signal that it takes to measure one row's noise


class Embedding:
    """``cloud`` holds the rows less the ``outliers``, in the signal's subspace if it has one."""

    def __init__(self, rows: Rows, max_rank: int, distinct: float, *, conic: bool, robust: bool):
        self.rows = rows
        self.find = partial(
            find_signal, max_rank=max_rank + conic, centred=not conic, distinct=distinct
        )
        self.conic, self.robust = conic, robust
        self.leading: dict[tuple[int, ...], Signal] = {}  # by the outliers that were left out
        self._settle(plain=False)

    def give_up_model(self) -> None:
        """Move to the leading axes of the rows as they were given."""
        if self.cloud.signal.noise is not None:
            self._settle(plain=True)

    def _settle(self, plain: bool) -> None:
        outliers = np.empty(0, np.intp)
        self.cloud, self.outliers = first = self._embed(outliers, plain), outliers
        for _ in range(_OUTLIER_ROUNDS if self.robust else 0):
            if not len(found := self._find_outliers(outliers)):
                break
            if len(outliers := np.union1d(outliers, found)) > self.rows.shape[0] / 10:
                self.cloud, self.outliers = first  # so many are the shape of the data
                break
            self.cloud, self.outliers = self._embed(outliers, plain), outliers

    def _find_outliers(self, known: np.ndarray) -> np.ndarray:
        found, signal = self.cloud.outliers(), self.cloud.signal
        if self.conic or signal.factors is None:
            return found
        # One spike makes its column look noisy, and then hides in that.
        axes = self.leading[tuple(known)].subspace.leading(signal.rank)
        uneven = Signal(axes, None, np.ones(len(axes.variances)), None)
        return np.union1d(found, Cloud(_without(self.rows, known), uneven).outliers())

    def _embed(self, outliers: np.ndarray, plain: bool) -> Cloud:
        rows, key, signal = _without(self.rows, outliers), tuple(outliers), None
        if self.conic and not plain and (evened := self._even_rows(rows)):
            return Rays(*evened)
        if not (plain and key in self.leading):
            signal, self.leading[key] = self.find(rows)
        if plain or not signal or signal.rank < self.conic:
            signal = self.leading[key]
        return (Rays if self.conic else Cloud)(rows, signal)

    def _even_rows(self, given: Rows) -> tuple[Rows, Signal] | None:
        """Scale each row so that all have the same noise, whatever scales they came with."""
        d = given.shape[1]
        if not given.sum(lambda block, _: lengths(block).sum()):
            raise ValueError("With conic=True some row of X must not be zero")
        signal, leading = self.find(rows := given.apply(lambda block, _: unit_rows(block), d))
        guide = signal or leading
        if signal and signal.noise == 0:
            return rows, signal
        if not guide.rank or leading.variances.sum() < leading.subspace.total / 2:
            return None
        if d - guide.rank < _SPARE or guide.subspace.count < 2 * guide.rank:
            return (rows, signal) if signal and _noise_grows(given, signal) else None
        for power in (2, 1):
            signal = self.find(rows := _over_noise(rows, guide, power))[0]
            if not (signal and signal.rank):
                return None
            guide = signal
        return rows, guide


def _noise_grows(rows: Rows, signal: Signal) -> bool:
    """Whether the rows' noise is nearer to proportional to their lengths than to constant."""

    def logarithms(block: Block, _: np.ndarray) -> np.ndarray:
        squares = np.column_stack([lengths(block) ** 2, signal.project(block)[1]])
        return np.log(np.where(squares > 0, squares, np.nan))

    scatter = moments(rows.apply(logarithms, 2), label="").scatter
    return bool(scatter[0, 1] > scatter[0, 0] / 2)


def _without(rows: Rows, excluded: np.ndarray) -> Rows:
    """The same rows, with NaN in some."""

    def blank(block: Block, index: np.ndarray) -> Block:
        found = np.isin(index, excluded)[:, None]
        return (
            scale(block, np.where(found, np.nan, 1).astype(block.dtype)) if found.any() else block
        )

    return rows.apply(blank, rows.shape[1]) if len(excluded) else rows


def _over_noise(rows: Rows, signal: Signal, power: int) -> Rows:
    """Divide each row by its distance from the subspace, less the pull that it had on that."""
    subspace = signal.subspace
    usual = max(subspace.total - subspace.variances.sum(), 1e-12 * subspace.total)

    def divide(block: Block, _: np.ndarray) -> Block:
        inside, outside = signal.project(block)
        leverage = inside**2 @ (1 / signal.variances) / subspace.count
        noise = outside / usual / np.maximum(1 - leverage, 1e-3) ** power
        return scale(block, 1 / np.sqrt(np.maximum(noise, 1e-6))[:, None])

    return rows.apply(divide, rows.shape[1])
