"""Arrays saved by NumPy: scenes, masks, libraries and tables."""

from pathlib import Path

import numpy as np

from hullfit.io.damage import reading

SIGNATURE = b"\x93NUM"


def map_npy(path: Path, *axes: str) -> np.memmap:
    """Map an array of real numbers with the named axes, without reading it."""
    with reading(path, "a NumPy array"):
        array = np.lib.format.open_memmap(path, "r")
    if array.ndim != len(axes):
        raise ValueError(
            f"{path} must hold a {len(axes)}-D array of {' x '.join(axes)}, "
            f"not one of shape {array.shape}"
        )
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{path} must hold real numbers, not {array.dtype}")
    return array
