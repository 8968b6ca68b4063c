"""How near found components are to known ones."""

from typing import Any

import numpy as np


def angles(first: Any, second: Any) -> np.ndarray:
    """The angle in degrees between each row of ``first`` and each row of ``second``.

    A pair is compared on the columns where neither holds NaN. A zero row is at 90° to all.
    """
    A, B = (np.atleast_2d(np.asarray(rows, float)) for rows in (first, second))
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"Cannot compare rows of {A.shape[1]} columns with rows of {B.shape[1]}")
    seen_a, seen_b = ~np.isnan(A), ~np.isnan(B)
    A, B = np.where(seen_a, A, 0), np.where(seen_b, B, 0)
    norms = np.sqrt(A**2 @ seen_b.T) * np.sqrt(seen_a @ (B**2).T)
    cosines = np.divide(A @ B.T, norms, out=np.zeros_like(norms), where=norms > 0)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def match_one_to_one(found: Any, reference: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair rows so that their total angle is least. The rows of the longer set may go unpaired.

    Returns
    -------
    found_rows, reference_rows, degrees : arrays with an entry for each pair
        In the order of the reference.
    """
    from scipy.optimize import linear_sum_assignment

    table = angles(reference, found)
    reference_rows, found_rows = linear_sum_assignment(table)
    return found_rows, reference_rows, table[reference_rows, found_rows]


def mean_angle(found: Any, reference: Any) -> float:
    """The mean angle in degrees over the pairs of `match_one_to_one`."""
    return float(match_one_to_one(found, reference)[2].mean())
