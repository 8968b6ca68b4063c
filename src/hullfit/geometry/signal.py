"""Split data into a few directions of signal and noise that is independent between columns."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hullfit.blocks import Block, Rows
from hullfit.geometry.moments import Moments
from hullfit.geometry.noise import noise_profile, signal_rank
from hullfit.geometry.subspace import Subspace, principal_axes, principal_subspace, summarise

_EXACT = 1e-11  # of the total variance: no more than this outside a subspace is rounding
_CLEAR = 6  # times the least variance that can be detected
_FEW_COLUMNS = 8  # fewer cannot tell each one's noise from the signal, nor noise from a round cloud


@dataclass(frozen=True)
class Signal:
    """A map from rows to a few coordinates, in which any noise is the same along every axis.

    Attributes
    ----------
    subspace : Subspace
        Of the rows once their columns are multiplied by ``factors``.
    factors : array of shape (d,), or None
        They even out the noise. None if it is even already.
    gains : array of shape (r,)
        Each axis was fitted to the noise too, and so holds this many times its share.
    noise : float or None
        The noise's standard deviation along an axis. It is 0 if the rows lie in the subspace, and
        None if no floor of noise was found; the axes are then simply the leading ones.
    fades : bool
        Whether the last axis is so near the noise that others are probably lost in it.
    """

    subspace: Subspace
    factors: np.ndarray | None
    gains: np.ndarray
    noise: float | None
    fades: bool = False

    @property
    def rank(self) -> int:
        return len(self.gains)

    @property
    def variances(self) -> np.ndarray:
        """Of each coordinate."""
        return self.subspace.variances / self.gains**2

    def project(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coordinates, and its squared distance from the subspace."""
        if self.factors is not None:
            block = scale(block, self.factors)
        inside, outside = self.subspace.project(block)
        return inside / self.gains, outside

    def restore(self, coordinates: np.ndarray) -> np.ndarray:
        """The rows in the subspace that have these coordinates."""
        rows = self.subspace.centre + (coordinates * self.gains) @ self.subspace.basis
        return rows if self.factors is None else rows / self.factors


def scale(block: Block, factors: np.ndarray) -> Block:
    """Multiply a block's columns by factors of shape (d,), or its rows by some of shape (n, 1)."""
    return sparse.csr_array(block.multiply(factors)) if sparse.issparse(block) else block * factors


def find_signal(rows: Rows, max_rank: int, *, centred: bool = True) -> tuple[Signal | None, Signal]:
    """Measure the rows that hold no NaN, about their mean or else about the origin.

    Returns
    -------
    signal : Signal or None
        At most ``max_rank`` axes that leave only noise, or nothing. None if there are no such.
    leading : Signal
        The first ``max_rank`` principal axes, with no claim about the rest.
    """
    summary = summarise(rows)
    axes = _axes(rows, summary := summary if centred else summary.about_origin(), max_rank)
    middle = int(min(summary.count, summary.varying.sum(), len(axes.variances))) * 3 // 4
    if summary.rounding > 1e-10 and not axes.variances[middle:].sum() > 1e-4 * axes.total:
        exact = rows.apply(lambda block, _: block.astype(float), rows.shape[1])
        return find_signal(exact, max_rank, centred=centred)  # float32 products hide this noise

    n, d = summary.count - centred, int(summary.varying.sum())
    left = axes.total - np.append(0, np.cumsum(axes.variances))
    spanned = int((left[:-1] > _EXACT * axes.total).sum()) if d else 0
    rank = min(spanned, max_rank)
    leading = Signal(axes.leading(rank), None, np.ones(rank), None)
    if not d or (spanned <= max_rank and spanned < min(n, d)):
        return replace(leading, noise=0.0), leading

    factors, (rank, variance) = None, signal_rank(axes, d)
    if summary.scatter.ndim == 2 and d >= _FEW_COLUMNS and not _is_even(axes, rank, summary):
        profile = noise_profile(summary)
        level = profile[summary.varying].mean()
        factors = np.sqrt(level / np.where(summary.varying, profile, level))
        axes = principal_axes(summary.scaled(factors))
        rank, variance = signal_rank(axes, d)
    if rank > min(max_rank, n / 2, d - 2) or (rank == 0 and d < _FEW_COLUMNS) or not variance:
        return None, leading
    if factors is not None and d - rank < 2 * _FEW_COLUMNS and variance * d > 0.1 * axes.total:
        return None, leading  # given a noise for each column, a few factors fit any narrow table
    true = _true_variances(axes.variances[:rank] / variance, d / n)
    fades = bool((true < _CLEAR * np.sqrt(d / n)).any())
    return Signal(axes.leading(rank), factors, 1 + d / n / true, variance**0.5, fades), leading


def _axes(rows: Rows, summary: Moments, max_rank: int) -> Subspace:
    whole = summary.scatter.ndim == 2
    return principal_axes(summary) if whole else principal_subspace(rows, max_rank + 1, summary)


def _is_even(axes: Subspace, rank: int, summary: Moments) -> bool:
    """Whether what ``rank`` axes leave of each column is alike, as far as sampling allows."""
    squares = axes.basis[:, summary.varying] ** 2
    outside, d = squares[rank:].sum(axis=0), squares.shape[1]
    if outside.min() < 0.2 * (d - rank) / d:  # a noisy column has taken an axis for itself
        return False
    rest = axes.variances[rank:] @ squares[rank:] / outside
    expected = 2 / max(summary.count - 1 - rank, 1)
    return bool(rest.var() <= expected * (1 + 5 * np.sqrt(2 / d)) * rest.mean() ** 2)


def _true_variances(variances: np.ndarray, ratio: float) -> np.ndarray:
    """In unit noise, a variance ℓ is seen as (1 + ℓ)(1 + ratio / ℓ). The last factor is the gain."""
    half = (variances - 1 - ratio) / 2
    return np.maximum(half + np.sqrt(np.maximum(half**2 - ratio, 0)), np.sqrt(ratio))
