"""What both estimators share: samples are mixtures of ``components_``."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hullfit.blocks import Block, Rows, as_rows
from hullfit.blocks.inputs import is_dask
from hullfit.geometry.simplex import Hull, Projection


class MixtureEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass's ``fit`` calls ``self._rows(X, reset=True)`` and sets these two."""

    components_: np.ndarray
    mean_: np.ndarray

    def _rows(self, X: Any, *, reset: bool) -> Rows:
        """Validate X as scikit-learn does, without copying, densifying or computing it.

        NaN passes. Infinities are left to the first pass over the data, which must refuse them.
        """
        if isinstance(X, Rows | np.ma.MaskedArray) or is_dask(X):
            rows = as_rows(X)
            validate_data(self, np.empty((1, rows.shape[1])), reset=reset, skip_check_array=True)
            return rows
        return as_rows(
            validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        )

    def _space(self, rows: Rows) -> Rows:
        """Validated rows, in the coordinates in which they are fitted."""
        return rows

    def _projection(self) -> Projection:
        return Hull(self.components_).project

    def _weights(self, space: Rows) -> Any:
        project = self._projection()
        weights = space.apply(lambda block, _: project(block)[0], len(self.components_))
        return weights.collect("Fitting weights")

    def transform(self, X: Any) -> Any:
        """Write each sample as a mixture of the components.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
            NaN means not observed: a row is fitted on its other entries.

        Returns
        -------
        weights : array of shape (n, k)
            Lazy if X is a Dask array.
        """
        check_is_fitted(self)
        return self._weights(self._space(self._rows(X, reset=False)))

    def score(self, X: Any, y: None = None) -> float:
        """The share of the variance of X that mixtures of the components explain.

        The variance is taken about the mean of the fitted data, so even one row has a score. It is
        1 for a perfect fit, and below 0 for one that is worse than that mean.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
            Only its observed entries count.
        y : ignored

        Returns
        -------
        score : float
        """
        check_is_fitted(self)
        projections = self._projection(), Hull(self.mean_[None]).project

        def errors(block: Block, _: np.ndarray) -> np.ndarray:
            return np.array([np.nansum(project(block)[1]) for project in projections])

        error, total = self._space(self._rows(X, reset=False)).sum(errors, "Scoring")
        return float(1 - error / total if total else error == 0)

    def inverse_transform(self, X: Any) -> Any:
        """The samples that some weights stand for.

        Parameters
        ----------
        X : array, DataFrame or Dask array of shape (n, k)
            Weights, as from `transform`.

        Returns
        -------
        samples : array of shape (n, d)
        """
        check_is_fitted(self)
        if not is_dask(X):
            X = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
        if X.shape[-1] != (k := len(self.components_)):
            raise ValueError(f"The weights have {X.shape[-1]} columns for {k} components")
        return X @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
