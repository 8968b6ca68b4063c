"""Missing values: fill each from its row's other entries, by the signal of a sample of rows.

A filled entry would have no noise, and noise that is uneven passes for signal. So for the search
each gets noise like that of its column, and only the components are filled without.
"""

import numpy as np

from hullfit.blocks import ArrayRows, Block, Rows, dense
from hullfit.geometry.sampling import scramble
from hullfit.geometry.signal import find_signal

_ROUNDS = 25
_SAMPLE_ROWS, _SAMPLE_ENTRIES = 2000, 2**21


class Filler:
    """Learns x = mean + z L + noise, with z standard normal, by refilling until it settles."""

    def __init__(self, rows: Rows, max_rank: int) -> None:
        n, d = rows.shape
        seen, sums = rows.sum(lambda b, _: ((b == b).sum(axis=0), np.nansum(b, 0, dtype=float)))
        self.unseen, self.mean = seen == 0, sums / np.maximum(seen, 1)
        if self.unseen.all():
            raise ValueError("X holds nothing but NaN")
        self.share = 1 - seen[~self.unseen].mean() / n  # of the entries that are missing
        # The noise of a row's place grows: fewer entries fix it, and those filled add their own.
        self.blur = np.sqrt(1 / (1 - self.share) + self.share)
        self.loadings, self.noise, self.jitter = np.zeros((0, d)), np.ones(d), 0.0
        size = min(n, _SAMPLE_ROWS, max(_SAMPLE_ENTRIES // d, 64))
        index = np.linspace(0, n - 1, size).astype(np.intp)
        sample, level = rows.take(index), np.inf
        for _ in range(0 if np.isnan(sample).all() else _ROUNDS):
            before, level = level, self._learn(self.fill(sample, index), max_rank)
            if not 0 < level < 0.97 * before:
                break

    def _learn(self, filled: np.ndarray, max_rank: int) -> float:
        signal, leading = find_signal(ArrayRows(filled), max_rank)
        model, d = signal or leading, filled.shape[1]
        axes, factors = model.subspace, np.ones(d) if model.factors is None else model.factors
        rest = max(axes.total - axes.variances.sum(), 0) / max(d - model.rank, 1)
        level = float(np.sqrt(max(rest, 1e-14 * axes.total)))
        # An axis of noise would feed on the entries that it fills, unless it is left out.
        edge = ((1 + np.sqrt(d / axes.count)) / (1 - self.share)) ** 2 if model.noise else 1
        clear = axes.variances > edge * rest
        self.loadings = np.sqrt(axes.variances[clear] - rest)[:, None] * axes.basis[clear] / factors
        self.mean, self.noise = axes.centre / factors, (level or 1) / factors
        self.jitter = float(bool(model.noise))
        return level

    def fill(self, block: Block, index: np.ndarray | None = None) -> np.ndarray:
        """The block without gaps; with noise, if its row numbers are given. Empty rows stay NaN."""
        block = np.array(dense(block))
        missing, loadings = np.isnan(block), self.loadings / self.noise
        gappy = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
        rank, d = loadings.shape
        for part in np.array_split(gappy, 1 + len(gappy) * (rank**2 + d) // 2**21):
            seen = (~missing[part]).astype(float)
            offsets = np.nan_to_num((block[part] - self.mean) / self.noise)
            grams = np.eye(rank) + np.zeros((len(part), 1, 1))
            for axis, loading in enumerate(loadings):
                grams[:, axis] += seen @ (loadings * loading).T
            z = np.linalg.solve(grams, (offsets @ loadings.T)[..., None])[..., 0]
            i, j = np.nonzero(missing[part])
            values = (self.mean + z @ self.loadings)[i, j]
            if index is not None:
                uniform = np.sqrt(12) * (scramble(index[part[i]] * d + j) - 0.5)
                values += self.jitter * self.noise[j] * uniform * ~self.unseen[j]
            block[part[i], j] = values
        return block
