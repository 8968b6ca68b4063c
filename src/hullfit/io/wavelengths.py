"""Wavelengths in whatever unit a file uses, as nanometres."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

NAMES = "wavelengths", "wavelength", "wavlen", "wvl", "wl", "lambda"  # of variables that hold them
# Micrometres and nanometres are absent: the values tell them apart better than the labels do.
_LENGTHS = {"angstrom": 0.1, "millimeter": 1e6, "mm": 1e6, "centimeter": 1e7, "cm": 1e7}
_LENGTHS |= {"meter": 1e9, "m": 1e9}
_RECIPROCALS = {"wavenumber": 1e7, "cm-1": 1e7, "1/cm": 1e7, "ghz": 299792458.0}
_RECIPROCALS |= {"mhz": 299792458e3}
_IN_A_NAME = re.compile(
    r"(?<![\d.])(\d+(?:\.\d*)?) ?(?:nm|[uµμ]m|nanomet|micromet)|^(\d+\.\d+)$", re.IGNORECASE
)


def to_nanometres(values: ArrayLike, units: str | None = None) -> np.ndarray | None:
    """Convert band centres to nanometres, in the order given.

    Micrometres and nanometres are often unlabelled or mislabelled, so values that mostly lie
    below 100 are taken for micrometres, and others for nanometres. Returns None for values that
    only number the bands, are all zero, or are not all finite.
    """
    values = np.asarray(values, float).ravel()
    unit = (units or "").strip().lower().replace("metre", "meter").removesuffix("s")
    known = values[values > 0]
    if unit == "index" or not known.size or not (np.abs(values) < 1e15).all():
        return None
    if unit in ("", "unknown") and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return None
    with np.errstate(divide="ignore", over="ignore"):
        if unit in _RECIPROCALS:
            return _RECIPROCALS[unit] / values
        factor = _LENGTHS.get(unit, 1e3 if np.median(known) < 100 else 1.0)
        # Rounding makes 0.4174 µm equal 417.4 nm to the last bit.
        return values.copy() if factor == 1 else np.round(values * factor, 9)


def from_band_names(names: Iterable[str | None]) -> np.ndarray | None:
    """Nanometres, if every band has a name such as "450.5", "450 nm" or "Band 1 (0.45 µm)"."""
    found = [_IN_A_NAME.search(name or "") for name in names]
    centres = [float(match[1] or match[2]) for match in found if match]
    return to_nanometres(centres) if len(centres) == len(found) else None
