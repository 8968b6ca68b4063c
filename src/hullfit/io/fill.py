"""Fill values that a file does not declare."""

import numpy as np

# The largest 16-bit integers, as they are and under the usual scale factors.
_CEILINGS = np.outer([32767, 65535], [1, 1e-2, 1e-3, 1e-4]).ravel()


def is_fill(block: np.ndarray) -> np.ndarray:
    """Which rows of a block hold one fill value in every band that is not NaN.

    A fill value is zero, negative (-9999, -32768 and -1.23e34, under any scale factor), above
    1e30, or the largest 16-bit integer. Only rows whose first and last bands agree are read whole.
    """
    first, last = block[:, 0], block[:, -1]
    suspects = np.flatnonzero(~((first < last) | (first > last)))
    rows = block[suspects]
    low, high = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    ceiling = np.isclose(low[:, None], _CEILINGS, rtol=1e-6).any(axis=1)
    fill = np.zeros(len(block), bool)
    fill[suspects] = (low == high) & ((low <= 0) | (low > 1e30) | ceiling)
    return fill
