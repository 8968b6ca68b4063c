"""Greedy pursuit on X as given: SPA, SNPA and SD-SOMP.

Each returns the picks of the published method, but reads the data only two or three times however
many there are. Rows that hold NaN are passed over.
"""

from numbers import Integral
from typing import Any

import numpy as np

from hullfit.blocks import as_rows
from hullfit.geometry.pursuit import pursue


def spa(X: Any, n_components: int) -> np.ndarray:
    """The successive projection algorithm: take the longest row, project it out, and repeat.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
    n_components : int
        At most the rank of X.

    Returns
    -------
    indices : array of shape (n_components,)
        In the order picked. They are those of ATGP.
    """
    indices = pursue(as_rows(X), _count(n_components)).indices
    if len(indices) < n_components:
        raise ValueError(
            f"SPA cannot pick {n_components} rows, because X has rank {len(indices)}. "
            "SNPA can go past the rank."
        )
    return indices


def snpa(X: Any, n_components: int) -> np.ndarray:
    """The successive non-negative projection algorithm, for components of any rank.

    Each pick is the row farthest from the convex hull of the origin and the picks so far.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
    n_components : int
        At most the number of vertices of that hull.

    Returns
    -------
    indices : array of shape (n_components,)
        In the order picked.
    """
    indices = pursue(as_rows(X), _count(n_components), convex=True).indices
    if len(indices) < n_components:
        raise ValueError(
            f"SNPA cannot pick {n_components} rows, because {len(indices)} explain all of X"
        )
    return indices


def sd_somp(X: Any, *, radius: float, max_selected: int = 300) -> np.ndarray:
    """Self-dictionary simultaneous orthogonal matching pursuit, with q = ∞: SPA that counts.

    It stops, and discards the candidate, when that lies within ``radius`` of the convex hull of
    the picks so far, or when they span the data.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
    radius : float
        The published rule takes twice the largest norm of a sample's noise.
    max_selected : int
        Raise an error if the rule has not stopped it after this many picks.

    Returns
    -------
    indices : array of shape (k,)
        In the order picked.
    """
    if not 0 <= radius < np.inf:
        raise ValueError(f"radius must be finite and at least 0, not {radius}")
    indices = pursue(as_rows(X), _count(max_selected, "max_selected") + 1, threshold=radius).indices
    if len(indices) > max_selected:
        raise ValueError(
            f"A radius of {radius:.3g} would select more than {max_selected} samples, so it is "
            "probably below the noise. Raise the radius, or max_selected."
        )
    return indices


def _count(count: int, name: str = "n_components") -> int:
    if not isinstance(count, Integral) or count < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")
    return int(count)
