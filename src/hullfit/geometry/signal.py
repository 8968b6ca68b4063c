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
_FEW_ROWS = 20  # fewer distinct rows that repeat are taken as they are, not as noisy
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


def find_signal(
    rows: Rows, max_rank: int, *, centred: bool = True, distinct: float = 1.0
) -> tuple[Signal | None, Signal]:
    """Measure the rows that hold no NaN, about their mean or else about the origin.

    ``distinct`` is the share of rows that do not repeat another, and so bring fresh noise.

    Returns
    -------
    signal : Signal or None
        At most ``max_rank`` axes that leave only noise, or nothing. None if there are no such.
    leading : Signal
        The first ``max_rank`` principal axes, with no claim about the rest.
    """
    summary = summarise(rows) if centred else summarise(rows).about_origin()
    axes = _axes(rows, summary, max_rank, distinct)
    n, d = axes.count - centred, int(summary.varying.sum())
    left = axes.total - np.append(0, np.cumsum(axes.variances))
    if summary.rounding > 1e-10 and left[min(len(left) - 1, int(min(n, d)) // 2)] < 1e-4 * left[0]:
        exact = rows.apply(lambda block, _: block.astype(float), rows.shape[1])  # for faint noise
        return find_signal(exact, max_rank, centred=centred, distinct=distinct)

    spanned = int((left[:-1] > _EXACT * axes.total).sum()) if d else 0
    leading = Signal(axes.leading(rank := min(spanned, max_rank)), None, np.ones(rank), None)
    if not d or (spanned <= max_rank and spanned < min(n, d)):
        return replace(leading, noise=0.0), leading

    factors, (rank, variance) = None, signal_rank(axes, d)
    if d >= _FEW_COLUMNS and (profile := _uneven_noise(axes, rank, summary)) is not None:
        level = profile[summary.varying].mean()
        factors = np.sqrt(level / np.where(summary.varying, profile, level))
        evened = rows.apply(lambda block, _: scale(block, factors), len(factors))
        axes = _axes(evened, summary.scaled(factors), max_rank, distinct)
        rank, variance = signal_rank(axes, d)
    if rank > min(max_rank, n / 2, d - 2) or (rank == 0 and d < _FEW_COLUMNS) or not variance:
        return None, leading
    spread = axes.total - (0 if centred else axes.variances[0])
    if factors is not None and d - rank < 2 * _FEW_COLUMNS and variance * d > 0.1 * spread:
        return None, leading  # given a noise for each column, a few factors fit any narrow table
    true = _true_variances(axes.variances[:rank] / variance, d / n)
    fades = bool((true < _CLEAR * np.sqrt(d / n)).any())
    return Signal(axes.leading(rank), factors, 1 + d / n / true, variance**0.5, fades), leading


def _axes(rows: Rows, summary: Moments, max_rank: int, distinct: float) -> Subspace:
    whole = summary.scatter.ndim == 2
    axes = principal_axes(summary) if whole else principal_subspace(rows, max_rank + 1, summary)
    fresh = round(distinct * axes.count)
    return replace(axes, count=fresh) if fresh >= _FEW_ROWS else axes


def _uneven_noise(axes: Subspace, rank: int, summary: Moments) -> np.ndarray | None:
    """Each column's noise variance, if those differ by more than sampling explains."""
    live, whole = summary.varying, summary.scatter.ndim == 2
    squares, d = axes.basis[:rank] ** 2, live.sum()
    outside = 1 - squares.sum(axis=0)
    rest = (summary.variances - axes.variances[:rank] @ squares) / np.maximum(outside, 1e-9)
    expected = 2 / max(axes.count - 1 - rank, 1) * (1 + 5 * np.sqrt(2 / d))
    taken = outside[live].min() < 0.2 * (d - rank) / d  # a noisy column has an axis to itself
    if not taken and rest[live].var() <= expected * rest[live].mean() ** 2:
        return None
    if whole:
        return noise_profile(
            replace(summary, count=axes.count, scatter=summary.covariance * axes.count)
        )
    return np.maximum(rest, 1e-4 * rest.mean()) if rank < len(axes.variances) else None


def _true_variances(variances: np.ndarray, ratio: float) -> np.ndarray:
    """In unit noise, a variance ℓ is seen as (1 + ℓ)(1 + ratio / ℓ). The last is the gain."""
    half = (variances - 1 - ratio) / 2
    return np.maximum(half + np.sqrt(np.maximum(half**2 - ratio, 0)), np.sqrt(ratio))
