"""From rows to a cloud: find the signal, set outliers aside, and find the signal again."""

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.signal import Signal, find_signal, scale
from hullfit.selfdict.cloud import Cloud, Rays, unit_rows

_OUTLIER_ROUNDS = 4  # a huge outlier can hide a large one
_SPARE = 8  # columns beyond the signal that it takes to measure one row's noise


class Embedding:
    """``cloud`` holds the rows but for the ``outliers``, in the signal's subspace if there is one."""

    def __init__(self, rows: Rows, max_rank: int, *, conic: bool, robust: bool, local: bool):
        self.rows, self.max_rank = rows, max_rank + conic
        self.conic, self.robust, self.local = conic, robust, local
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
            if not len(found := self.cloud.outliers()):
                break
            if len(outliers := np.union1d(outliers, found)) > self.rows.shape[0] / 10:
                self.cloud, self.outliers = first  # so many are the shape of the data
                break
            self.cloud, self.outliers = self._embed(outliers, plain), outliers

    def _embed(self, outliers: np.ndarray, plain: bool) -> Cloud:
        rows, key, signal = _without(self.rows, outliers), tuple(outliers), None
        if self.conic and not plain and (evened := self._even_rows(rows)):
            return Rays(*evened, self.local)
        if not (plain and key in self.leading):
            signal, self.leading[key] = find_signal(rows, self.max_rank, centred=not self.conic)
        if plain or not signal or signal.rank < self.conic:
            signal = self.leading[key]
        return (Rays if self.conic else Cloud)(rows, signal, self.local)

    def _even_rows(self, rows: Rows) -> tuple[Rows, Signal] | None:
        """Scale each row so that all have the same noise, whatever scales they came with."""
        d = rows.shape[1]
        if not rows.sum(lambda block, _: int(abs(block).sum(axis=1).astype(bool).any())):
            raise ValueError("With conic=True some row of X must not be zero")
        rows = rows.apply(lambda block, _: unit_rows(block), d)
        signal, leading = find_signal(rows, self.max_rank, centred=False)
        if signal and signal.noise == 0:
            return rows, signal
        if leading.variances.sum() < leading.subspace.total / 2:
            return None
        for power in (2, 1):
            guide = signal or leading
            if not guide.rank or d - guide.rank < _SPARE or guide.subspace.count < 2 * guide.rank:
                return None
            rows = _over_noise(rows, guide, power)
            signal, leading = find_signal(rows, self.max_rank, centred=False)
            if not (signal and signal.rank):
                return None
        return (rows, signal) if signal else None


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
