"""The self-dictionary method as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hullfit.blocks import Rows, serial_blas
from hullfit.estimators.base import MixtureEstimator
from hullfit.extraction.config import Config
from hullfit.extraction.pipeline import Extraction, extract
from hullfit.extraction.sample import draw, triage
from hullfit.geometry.cone import cone_projection
from hullfit.geometry.simplex import Projection

MAX_COMPONENTS = 300


class Path(NamedTuple):
    """``counts[i]`` components bring the samples within ``radii[i]`` of their hull."""

    radii: np.ndarray
    counts: np.ndarray


class SelfDictionary(MixtureEstimator):
    """Find the purest samples, and write every sample as a mixture of them.

    With its defaults it estimates the noise and the signal subspace, sets gross outliers aside,
    counts the components, and selects them by the self-dictionary problem [1]_. Data that are not
    a few pure samples mixed, such as video frames or most tables, get the samples that fit the
    others best. Nothing is random, and scaling or shifting X changes no selection.

    Parameters
    ----------
    n_components : int or "auto"
        Return exactly this many, at most 300.
    conic : bool
        Let samples have any positive scale, as in separable NMF. Weights are then non-negative,
        and need not add up to 1.
    method : "auto", "convex" or "exchange"
        "convex" takes the highest scores of the self-dictionary problem, and "exchange" searches
        for the least squared error. "auto" is the first for mixtures, and the second otherwise.
    radius : float or "auto"
        How far a sample may lie from the hull of the components, within the signal subspace, as
        in ``path_``. It decides the number of components, so give only one of the two.
    p : float in (0, 1] or "auto"
        The power in the objective Σ tᵖ. "auto" is 1, or 0.01 where near-duplicates call for it.
    reject_outliers : bool
        Keep out rows that lie far away in a direction that hardly any others share.
    max_components : int
        The most that "auto" may find.

    Attributes
    ----------
    indices_ : array of shape (k,)
        The selected rows, in rising order.
    components_ : array of shape (k, d)
        Those rows. If ``separable_``, their noise is taken out: each is averaged with its
        near-duplicates and projected on the signal subspace.
    n_components_ : int
    mean_ : array of shape (d,)
        Of up to 16,384 distinct rows. `score` measures the variance about it.
    method_ : "convex" or "exchange"
        Which chose them.
    scores_ : array of shape (n,), or None
        The convex problem's t, from 0 to 1: how much the other rows lean on each.
    lower_bound_ : float
        For p = 1 or "auto", no solution has a lower Σ t, so no fewer rows fit as closely.
        NaN where the samples were chosen by exchange.
    outliers_ : array
        The rows that were set aside.
    separable_ : bool
        Whether the data are mixtures of a few samples to within their noise.
    separation_ : float
        The least distance from a component to the hull of the others, over the radius that noise
        alone reaches (over ``radius_`` unless ``separable_``). Above 2 the components are clear;
        near 1 or below, the weakest may be noise.
    path_ : named tuple of arrays, ``radii`` and ``counts``
        The radius that each number of components reaches. It falls steeply at the right count.
    radius_, p_ : float
        As chosen. ``p_`` is NaN where the samples were chosen by exchange.
    rank_ : int
        The dimension of the subspace in which they were chosen.
    noise_ : array of shape (d,)
        Each column's standard deviation of noise, or NaN where that is not known.

    References
    ----------
    .. [1] X. Fu and W.-K. Ma, "Robustness analysis of structured matrix factorization via
       self-dictionary mixed-norm optimization", IEEE Signal Processing Letters 23(1), 2016.

    Examples
    --------
    >>> from hullfit import SelfDictionary
    >>> from hullfit.datasets import make_separable
    >>> truth = make_separable(200, 5, random_state=0)
    >>> sorted(SelfDictionary().fit(truth.X).indices_) == sorted(truth.indices)
    True
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        conic: bool = False,
        method: Literal["auto", "convex", "exchange"] = "auto",
        radius: float | Literal["auto"] = "auto",
        p: float | Literal["auto"] = "auto",
        reject_outliers: bool = True,
        max_components: int = 50,
    ) -> None:
        self.n_components = n_components
        self.conic = conic
        self.method = method
        self.radius = radius
        self.p = p
        self.reject_outliers = reject_outliers
        self.max_components = max_components

    @serial_blas()
    def fit(self, X: Any, y: None = None) -> Self:
        """Select the components.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
            NaN means not observed.
        y : ignored

        Returns
        -------
        self : SelfDictionary
        """
        rows = self._rows(X, reset=True)
        k, config = self._checked(rows)
        sample = draw(rows, triage)
        if not len(sample.numbers):
            raise ValueError("X has no row with data: it holds nothing but NaN")
        result = extract(rows, sample, k, config)
        if (found := len(result.numbers)) < (k or 0):
            kind = "directions" if self.conic else "rows"
            raise ValueError(f"n_components={k} is above the {found} distinct {kind} of X")
        self.mean_ = sample.values.mean(axis=0)
        if np.isnan(self.mean_).any():
            self.mean_ = np.ma.masked_invalid(sample.values).mean(axis=0).filled(np.nan)
        self._set_components(rows, result)
        self._set_evidence(rows, result)
        return self

    def _checked(self, rows: Rows) -> tuple[int | None, Config]:
        given: list[Any] = [self.n_components, self.radius, self.p]
        k, radius, p = (None if isinstance(v, str) and v == "auto" else v for v in given)
        counts = {"n_components": 1 if k is None else k, "max_components": self.max_components}
        for name, count in counts.items():
            if not isinstance(count, Integral) or not 1 <= int(count) <= MAX_COMPONENTS:
                raise ValueError(
                    f"{name} must be a whole number from 1 to {MAX_COMPONENTS}, not {count!r}"
                )
        if k and k > (n := rows.shape[0]):
            raise ValueError(f"n_components={k} is above the number of rows, n_samples={n}")
        if self.method not in ("auto", "convex", "exchange"):
            raise ValueError(f'method must be "auto", "convex" or "exchange", not {self.method!r}')
        if radius is not None and not (isinstance(radius, Real) and 0 <= float(radius) < np.inf):
            raise ValueError(f"radius must be a finite number of at least 0, not {radius!r}")
        if radius is not None and k:
            raise ValueError("Give n_components or radius, not both: each decides the other")
        if radius is not None and self.method == "exchange":
            raise ValueError('A radius is for the convex method, and not for method="exchange"')
        if p is not None and not (isinstance(p, Real) and 0 < float(p) <= 1):
            raise ValueError(f"p must be above 0 and at most 1, not {p!r}")
        most = max(self.max_components, k or 0)
        return k, Config(
            conic=self.conic,
            method=self.method,
            radius=None if radius is None else float(radius),
            p=None if p is None else float(p),
            reject_outliers=self.reject_outliers,
            max_rank=most,
            max_components=most,
        )

    def _set_components(self, rows: Rows, result: Extraction) -> None:
        numbers, filler = np.array([own[0] for own in result.numbers]), result.data.filler
        order = np.argsort(numbers)
        self.indices_, self.n_components_ = numbers[order], len(order)
        self.separable_ = result.found.model == "noise"
        components = filler.fill(rows.take(self.indices_)) if filler else rows.take(self.indices_)
        if self.separable_ and result.data.signal.noise:
            rays = result.components()[order]
            scales = np.sum(rays * components, axis=1) / np.sum(rays**2, axis=1)
            components = rays * scales[:, None] if self.conic else rays
        self.components_ = np.where(filler.unseen, np.nan, components) if filler else components

    def _set_evidence(self, rows: Rows, result: Extraction) -> None:
        found, signal, selection = result.found, result.data.signal, result.found.selection
        self.method_, self.outliers_ = found.method, result.data.outliers
        self.radius_, self.rank_ = float(max(found.radius, found.cloud.rounding)), signal.rank
        self.separation_ = float(found.cloud.clearances(found.corners).min() / self.radius_)
        self.path_ = Path(found.path.max(axis=1), np.arange(len(found.path)) + 1)
        self.noise_ = (signal.noise if signal.complete else np.nan) / signal.factors
        self.scores_: np.ndarray | None = None
        self.lower_bound_ = self.p_ = np.nan
        if selection:
            self.scores_ = np.zeros(rows.shape[0])
            np.maximum.at(
                self.scores_, result.data.sample.numbers[selection.positions], selection.scores
            )
            self.lower_bound_, self.p_ = selection.lower_bound, selection.p

    def _projection(self) -> Projection:
        return cone_projection(self.components_) if self.conic else super()._projection()
