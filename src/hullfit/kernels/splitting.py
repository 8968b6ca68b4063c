"""A quick guess at the weights of many components, by Peaceman-Rachford splitting.

The problem is split into least squares with Σw = 1 alone, and w ≥ 0. Reflecting through both is
v ← |v| R + c, one float32 matrix product for all samples. A few of those find all but one or two of
each sample's non-zero weights, and so spare the exact solvers most of their steps.
"""

import numpy as np

_STEPS = 16
_CHUNK = 128  # rows, so that they stay in cache


def guess(gram: np.ndarray, products: np.ndarray) -> np.ndarray | None:
    """Rough weights, or None if the components are dependent and the weights not unique."""
    k = len(gram)
    values, vectors = np.linalg.eigh(gram + np.trace(gram) / k**2)
    if not values[0] > 1e-10 * values[-1]:
        return None
    step = 0.7 * values[k // 2]
    inverse = vectors / (values + step) @ vectors.T
    sums = inverse.sum(axis=0)
    inverse -= np.outer(sums, sums / sums.sum())
    reflection = (2 * step * inverse - np.eye(k)).astype(np.float32)
    weights = np.empty(products.shape)
    with np.errstate(all="ignore"):  # the exact solvers take any guess
        for first in range(0, len(products), _CHUNK):
            v = (products[first : first + _CHUNK] @ inverse + sums / sums.sum()).astype(np.float32)
            constant, size = 2 * v, np.empty_like(v)
            for _ in range(_STEPS):
                np.matmul(np.abs(v, out=size), reflection, out=v)
                v += constant
            np.maximum(v, 0, out=v)
            weights[first : first + _CHUNK] = v / v.sum(axis=1, keepdims=True)
    return weights
