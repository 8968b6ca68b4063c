"""Endmembers that the user brings, on the scene's bands and in its units."""

import os
from typing import Any

import numpy as np

from hullfit.io.library import Library
from hullfit.unmixing.mixing import shaded_mixtures

_MISMATCH = 20.0  # no lighting makes a scene this much brighter or darker than its materials
_DOUBTFUL = 1.6  # a power of ten must bring the two this near to be the whole explanation


def as_library(spectra: Any) -> Library:
    """Read a path, or name the rows of an array."""
    if isinstance(spectra, Library):
        return spectra
    if isinstance(spectra, str | os.PathLike):
        from hullfit.io.libraries import read_library

        return read_library(spectra)
    spectra = np.atleast_2d(np.asarray(spectra, float))
    return Library(spectra, numbered(len(spectra)))


def numbered(k: int) -> list[str]:
    """Names for endmembers that have none."""
    return [f"Endmember {j}" for j in range(1, k + 1)]


def unit_factor(pixels: np.ndarray, endmembers: np.ndarray, free_brightness: bool) -> float:
    """The power of ten that takes the endmembers to the scene's units, usually 1.

    Fractions, percentages and integer counts differ by a factor of 100 or more. Whatever remains
    is left to the brightness map, and is an error if there is to be none.
    """
    if np.isinf(endmembers).any() or not endmembers.any():
        raise ValueError("The given endmembers must be finite, and not all zero")
    lengths = np.linalg.norm(endmembers, axis=1)
    typical = float(np.median(np.linalg.norm(np.nan_to_num(pixels), axis=1)))
    if not typical or lengths[lengths > 0].min() / _MISMATCH <= typical <= 3 * lengths.max():
        return 1.0
    gain = typical / lengths.max()
    shares = shaded_mixtures(endmembers * gain).project(pixels)[0] * lengths
    shares = shares[shares.any(axis=1)] if shares.any() else lengths[None]
    # Unlike a sum of coefficients, this stays put when a dark endmember is stretched.
    ratio = gain * float(np.median(shares.sum(axis=1) ** 2 / (shares @ lengths)))
    if 1 / _MISMATCH < ratio < _MISMATCH:
        return 1.0
    factor = 10.0 ** round(np.log10(ratio))
    if not (free_brightness or 1 / _DOUBTFUL < ratio / factor < _DOUBTFUL):
        rounded = float(f"{ratio:.2g}")
        raise ValueError(
            f"The scene's values are about {rounded:,g} times the given endmembers': "
            "put both on the same scale"
        )
    return factor
