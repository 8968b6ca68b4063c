"""Whatever matrix a user brings, as a row source."""

from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only once that is used

from hullfit.blocks.rows import ArrayRows, Rows


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, without importing Dask."""
    return type(X).__module__.startswith("dask.array")


def as_rows(X: Any, name: str = "X") -> Rows:
    """Wrap an array, DataFrame, sparse matrix or Dask array without copying it."""
    if isinstance(X, Rows):
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X, np.float32)), np.nan)
    elif isinstance(X, np.ndarray) or not (is_dask(X) or scipy.sparse.issparse(X)):
        table, X = X, np.asarray(X)
        if X.dtype == object:  # such as the nullable columns of pandas
            try:
                nullable = hasattr(table, "to_numpy")
                X = table.to_numpy(float, na_value=np.nan) if nullable else X.astype(float)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{name} must hold only numbers: {error}") from None
    if X.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {X.dtype}")
    if X.ndim != 2:
        raise ValueError(f"{name} must be 2-D, with a sample in each row; its shape is {X.shape}")
    if 0 in X.shape:
        raise ValueError(f"{name} has no {'rows' if X.shape[0] == 0 else 'columns'}")
    if is_dask(X):
        from hullfit.blocks.cluster import DaskRows

        return DaskRows.from_array(X)
    return ArrayRows(X if isinstance(X, np.ndarray) else scipy.sparse.csr_array(X))
