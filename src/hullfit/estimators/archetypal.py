"""Archetypal analysis as a scikit-learn estimator."""

import warnings
from collections.abc import Callable
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from hullfit.archetypes.path import Path
from hullfit.archetypes.solve import Options, error_path, solve
from hullfit.archetypes.stability import stability
from hullfit.blocks import Block, Rows, dense, serial_blas
from hullfit.estimators.base import MixtureEstimator
from hullfit.estimators.kernel_map import KernelMap
from hullfit.geometry.simplex import Hull, Projection

MAX_ARCHETYPES = 1000
_COUNT = Interval(Integral, 1, MAX_ARCHETYPES, closed="both")
_KERNELS = StrOptions({*PAIRWISE_KERNEL_FUNCTIONS, "precomputed"})


class ArchetypalAnalysis(MixtureEstimator):
    """Find the few extreme mixtures of the samples of which all the samples are mixtures.

    Minimises ‖X − W B X‖² with the rows of W and B in the simplex. X may be an array, a DataFrame,
    a sparse matrix or a Dask array. NaN means not observed. Columns are used as given, so
    standardise any that are in different units.

    Parameters
    ----------
    n_components : int or "auto"
        The number of archetypes, at most 1,000. "auto" reads it from `error_path`, and is 1, with
        a warning, if X has no structure.
    max_components : int, optional
        Where that path ends. By default at 20, or up to 100 if the choice needs it.
    solver : {"auto", "greedy"}
        "greedy" is GAA: it selects a start from the exact frame, and makes no further search.
    robust : bool
        Ignore isolated rows that lie far from the hull of the others.
    delta : float
        Let the archetypes lie up to 1 + delta times as far from the mean as the hull does.
    archetypoids : bool
        Make each archetype a real row.
    kernel : str or callable, optional
        Work in the space of a kernel of `sklearn.metrics.pairwise_kernels`, or "precomputed".
    kernel_params : dict, optional
        Its keywords. For "rbf", ``gamma`` defaults to 1 / the total variance.
    kernel_rank : int
        The most rows that serve as the kernel's landmarks. With no more rows, it is exact.
    sample_size : int
        The search works on a weighted sample of about this many rows, and at least 50 for each
        archetype. Data of up to twice that size are searched whole.
    patience : int
        The search for a better minimum ends after this many failures in a row for every three
        archetypes, or after rounds in proportion to it. 0 makes no search.
    max_iter : int
        The most rounds, search included. Large data get as many again for refining on all rows.
    tol : float
        The relative fall in the error that no longer counts as progress.
    random_state : int, Generator or RandomState, optional
        None is a fixed seed. A seed gives the same result on any number of threads.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The archetypes, in falling order of their total weight. With a kernel, ``recipes_ @ X``.
    weights_ : array of shape (n, k)
        W, the same as ``transform(X)``.
    recipes_ : sparse array of shape (k, n)
        B: each archetype as a mixture of the samples; in each column, of those observed there.
    explained_variance_ratio_ : float
        1 − ‖X − W Z‖² / ‖X − mean‖², on the observed entries.
    error_path_ : array or None
        What `error_path` gives, if ``n_components`` is "auto".
    shuffle_test_ : Path or None
        What `shuffle_test` gives, if ``n_components`` is "auto".
    outliers_ : int array
        The rows that a robust fit ignores.
    mean_ : array of shape (d,)
        The mean that ``delta`` is measured from. With a kernel it is in the kernel's coordinates.
    n_components_, n_iter_ : int

    References
    ----------
    .. [1] V. Abrol and P. Sharma, "A Geometric Approach to Archetypal Analysis via Sparse
       Projections", ICML 2020.

    Examples
    --------
    >>> model = ArchetypalAnalysis(2).fit([[0.0], [1.0], [3.0], [4.0]])
    >>> sorted(model.components_.round(2).ravel().tolist())
    [0.0, 4.0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [_COUNT, StrOptions({"auto"})],
        "max_components": [_COUNT, None],
        "solver": [StrOptions({"auto", "greedy"})],
        "robust": ["boolean"],
        "delta": [Interval(Real, 0, None, closed="left")],
        "archetypoids": ["boolean"],
        "kernel": [None, callable, _KERNELS],
        "kernel_params": [None, dict],
        "kernel_rank": [Interval(Integral, 1, None, closed="left")],
        "sample_size": [Interval(Integral, 1, None, closed="left")],
        "patience": [Interval(Integral, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state", np.random.Generator],
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        max_components: int | None = None,
        solver: str = "auto",
        robust: bool = False,
        delta: float = 0.0,
        archetypoids: bool = False,
        kernel: str | Callable[..., float] | None = None,
        kernel_params: dict[str, Any] | None = None,
        kernel_rank: int = 500,
        sample_size: int = Options.sample_size,
        patience: int = Options.patience,
        max_iter: int = Options.max_iter,
        tol: float = Options.tol,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_components, self.solver = n_components, max_components, solver
        self.robust, self.delta, self.archetypoids = robust, delta, archetypoids
        self.kernel, self.kernel_params, self.kernel_rank = kernel, kernel_params, kernel_rank
        self.patience, self.max_iter, self.tol = patience, max_iter, tol
        self.sample_size, self.random_state = sample_size, random_state

    @serial_blas()
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the archetypes of X.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        y : ignored
        sample_weight : array of shape (n,), optional
            A weight of 2 means the same as a repeated row.

        Returns
        -------
        self : ArchetypalAnalysis
        """
        options, rng = self._options(), self._rng()
        rows = self._rows(X, reset=True)
        masses = _masses(sample_weight, rows.shape[0])
        self._map = self._kernel_map(rows, masses, rng)
        space = self._space(rows)
        k = None if self.n_components == "auto" else int(self.n_components)
        found = solve(space, k, masses, options, rng)
        self.components_ = self._archetypes = found.archetypes
        if self._map:
            used = np.unique(found.recipes.indices)
            self.components_ = found.recipes[:, used] @ rows.take(used)
        self.weights_, self.recipes_ = self._weights(space), found.recipes
        self.explained_variance_ratio_ = 1 - found.error
        self.shuffle_test_, self.error_path_ = found.path, found.path and found.path.errors
        for doubt in found.path.doubts() if found.path else ():
            warnings.warn(doubt, stacklevel=3)
        self.outliers_, self.mean_ = found.outliers, found.mean
        self.n_components_, self.n_iter_ = len(found.archetypes), found.rounds
        return self

    def impute(self, X: Any) -> Any:
        """Fill each NaN from the fit. An empty row gets the mean.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)

        Returns
        -------
        filled : array of shape (n, d)
            Lazy if X is a Dask array.
        """
        check_is_fitted(self)
        if self._map:
            raise ValueError("A kernel does not support missing values, so it cannot impute them")
        rows, Z, mean = self._rows(X, reset=False), self.components_, self.mean_
        hull = Hull(Z)

        def fill(block: Block, _: np.ndarray) -> np.ndarray:
            block = dense(block)
            fitted = hull.weights(block) @ Z
            return np.where(np.isnan(block), np.where(np.isnan(fitted), mean, fitted), block)

        return rows.apply(fill, rows.shape[1]).collect("Filling gaps")

    def error_path(self, X: Any, sample_weight: Any = None) -> np.ndarray:
        """The share of the variance that 1, 2, ... archetypes leave unexplained.

        Each fit starts from the last. For large data the errors are those of the weighted sample,
        and lie a little above a full fit's. The estimator need not be fitted, and does not change.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        sample_weight : array of shape (n,), optional

        Returns
        -------
        errors : array with an entry for each number
        """
        return self.shuffle_test(X, sample_weight).errors

    @serial_blas()
    def shuffle_test(self, X: Any, sample_weight: Any = None) -> Path:
        """Set `error_path` beside that of X with each column shuffled, which has no structure.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        sample_weight : array of shape (n,), optional

        Returns
        -------
        Path
            ``errors`` and the first few ``shuffled`` errors; ``structured``, which is whether the
            former lie surely below the latter; and ``k``, the number that "auto" takes.
        """
        options, rng = self._options(), self._rng()
        rows = MixtureEstimator()._rows(X, reset=True)
        masses = _masses(sample_weight, rows.shape[0])
        kernel_map = self._kernel_map(rows, masses, rng)
        return error_path(kernel_map(rows) if kernel_map else rows, masses, options, rng)

    def stability(self, X: Any, sample_weight: Any = None, *, n_resamples: int = 20) -> np.ndarray:
        """How firmly X fixes each fitted archetype, by fitting bootstrap resamples afresh.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        sample_weight : array of shape (n,), optional
        n_resamples : int

        Returns
        -------
        stability : array of shape (k,)
            1 for one that never moves, and 0 for one that moves as far as the nearest other.
        """
        check_is_fitted(self)
        if n_resamples < 1:
            raise ValueError(f"n_resamples must be at least 1, not {n_resamples}")
        rows = self._space(self._rows(X, reset=False))
        masses = _masses(sample_weight, rows.shape[0])
        return stability(rows, self._archetypes, masses, self._options(), n_resamples, self._rng())

    def _projection(self) -> Projection:
        return Hull(self._archetypes).project

    def _space(self, rows: Rows) -> Rows:
        return self._map(rows) if self._map else rows

    def _kernel_map(
        self, rows: Rows, masses: np.ndarray | None, rng: np.random.Generator
    ) -> KernelMap | None:
        if self.kernel is None:
            return None
        usable = np.arange(rows.shape[0]) if masses is None else np.flatnonzero(masses)
        landmarks = np.sort(rng.choice(usable, min(len(usable), self.kernel_rank), replace=False))
        return KernelMap(rows, landmarks, self.kernel, self.kernel_params or {})

    def _options(self) -> Options:
        self._validate_params()
        if self.archetypoids and self.delta:
            raise ValueError("archetypoids=True does not support delta: a real row is in the hull")
        if self.robust and self.solver == "greedy":
            raise ValueError("solver='greedy' does not support robust=True: outliers are the frame")
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        return np.random.default_rng(check_random_state(self.random_state or 0).randint(2**31 - 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.solver != "greedy"
        tags.input_tags.allow_nan = self.solver != "greedy" and self.kernel is None
        return tags


def _masses(sample_weight: Any, n: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    masses = np.asarray(sample_weight, float)
    if masses.shape not in ((), (n,)):
        raise ValueError(f"sample_weight has shape {masses.shape}, but X has {n} rows")
    if not (np.isfinite(masses) & (masses >= 0)).all() or not masses.any():
        raise ValueError("sample_weight must be finite and non-negative, and not all zero")
    return np.full(n, masses / masses.max())
