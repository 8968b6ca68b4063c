"""The self-dictionary method as a scikit-learn estimator."""

from typing import Any, Literal, Self

from hullfit.blocks import Rows
from hullfit.estimators.base import MixtureEstimator
from hullfit.geometry.cone import cone_lstsq
from hullfit.selfdict.automatic import select


class SelfDictionary(MixtureEstimator):
    """Find the purest samples, and write every sample as a mixture of them.

    With its defaults it estimates the noise and the signal subspace, sets gross outliers aside,
    and chooses the radius, p and the number of components. Data that are not a few pure samples
    mixed, such as video frames or most tables, get the samples that fit the others best. Nothing is
    random, and scaling or shifting X changes no selection.

    Parameters
    ----------
    n_components : int or "auto"
        Return exactly this many, at most 300.
    conic : bool
        Let samples have any positive scale, as in separable NMF. Weights are then non-negative,
        and need not add up to 1.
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
        As chosen. ``p_`` is NaN where the samples were chosen by their fit.
    rank_ : int
        The dimension of the subspace in which they were chosen.
    noise_ : array of shape (d,)
        Each column's standard deviation of noise, or NaN where that is not known.

    Examples
    --------
    >>> from hullfit import SelfDictionary
    >>> from hullfit.datasets.separable import make_separable
    >>> truth = make_separable(200, 5, random_state=0)
    >>> sorted(SelfDictionary().fit(truth.X).indices_) == sorted(truth.indices)
    True
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        conic: bool = False,
        radius: float | Literal["auto"] = "auto",
        p: float | Literal["auto"] = "auto",
        reject_outliers: bool = True,
        max_components: int = 50,
    ) -> None:
        self.n_components = n_components
        self.conic = conic
        self.radius = radius
        self.p = p
        self.reject_outliers = reject_outliers
        self.max_components = max_components

    def fit(self, X: Any, y: None = None) -> Self:
        """Select the components.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
            NaN means not observed.
        y : ignored
        """
        options: dict[str, Any] = {
            name: None if isinstance(value, str) and value == "auto" else value
            for name, value in self.get_params().items()
        }
        for name, value in vars(select(self._rows(X, reset=True), **options)).items():
            setattr(self, f"{name}_", value)
        self.n_components_ = len(self.components_)
        return self

    def _weights(self, rows: Rows) -> Any:
        return cone_lstsq(rows, self.components_) if self.conic else super()._weights(rows)
