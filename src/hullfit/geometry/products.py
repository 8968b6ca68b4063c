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
    squares = block.multiply(block).sum(axis=1) - 2 * (block @ centre) + centre @ centre
    return block @ directions.T - directions @ centre, np.maximum(squares, 0)
