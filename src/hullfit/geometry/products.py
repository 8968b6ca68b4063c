"""Inner products of a block's rows, dense or sparse."""

import numpy as np

from hullfit.blocks import Block
from hullfit.kernels.products import centred_products


def coordinates(
    block: Block, centre: np.ndarray, directions: np.ndarray, columns: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """With Y = block[:, columns] − centre, return Y directionsᵀ and each row's ‖y‖², in float64."""
    if isinstance(block, np.ndarray):
        return centred_products(block, centre, directions, columns)
    if columns is not None and len(columns) < block.shape[1]:
        block = block[:, columns]
    block, centre = partly_centred(block, centre)
    squares = block.multiply(block).sum(axis=1) - 2 * (block @ centre) + centre @ centre
    return block @ directions.T - directions @ centre, np.maximum(squares, 0)


def partly_centred(block: Block, centre: np.ndarray) -> tuple[Block, np.ndarray]:
    """A sparse block and a centre with the same difference, in whose products nothing cancels.

    Only a column that is mostly stored can lie far from 0 beside its spread, so those are centred.
    """
    from scipy import sparse

    n, d = block.shape
    moved = np.where(np.bincount(block.indices, minlength=d) > n / 2, centre, 0)
    if not moved.any():
        return block, centre
    return block - sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(moved[None]), centre - moved
