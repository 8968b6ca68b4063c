"""Endmembers that the user brings, on the scene's bands and in its units."""

import os
from typing import Any

import numpy as np

from hullfit.extraction.gaps import Filler
from hullfit.geometry.sampling import evenly
from hullfit.io.library import Library
from hullfit.unmixing import sparse
from hullfit.unmixing.classes import Classes, numbered
from hullfit.unmixing.endmembers import MAX_ENDMEMBERS, Endmembers
from hullfit.unmixing.learning import relative_brightness
from hullfit.unmixing.resampling import resample
from hullfit.unmixing.source import Scene
from hullfit.unmixing.survey import survey, with_nan

_SAMPLE = 4096  # pixels from which the scale is read, and spectra are selected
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


def labels(library: Library, classes: Any) -> list[str]:
    """Each spectrum's class: from a column of the library, from the caller, or else its name."""
    if classes is None:
        return list(library.names)
    if isinstance(classes, str):
        if classes not in library.attributes:
            columns = ", ".join(map(repr, library.attributes))
            known = (
                f"Its columns are {columns}"
                if columns
                else "An ENVI library needs a .csv beside it, with a row for each spectrum"
            )
            raise ValueError(f"The library has no column {classes!r}. {known}")
        classes = library.attributes[classes]
    texts = ["" if label is None or label != label else str(label).strip() for label in classes]
    if len(texts) != len(library.names):
        raise ValueError(f"There are {len(texts)} classes for {len(library.names)} spectra")
    if "" in texts:
        raise ValueError(f"The spectrum {library.names[texts.index('')]!r} has no class")
    return texts


def take_endmembers(
    scenes: list[Scene],
    whole: list[Scene],
    excluded: dict[str, np.ndarray],
    library: Library,
    brightness: Any,
    continuum: bool,
    former: bool = False,
) -> Endmembers:
    """A library's spectra on the scenes' bands and in their units, in classes by their names.

    A mask or a window chooses the pixels to map, and must not change their abundances. So the
    sample is of the ``whole`` scenes. A ``former`` run has chosen the spectra and bands already.
    """
    first, names, good = scenes[0], library.names, ~excluded["declared bad"]
    spectra = resample(library, first.wavelengths, widths=first.fwhm, good_bands=good).spectra
    excluded = excluded | {"missing from the given endmembers": np.isnan(spectra).any(axis=0)}
    seen = survey(whole, excluded, continuum, judge=not former)
    seen = seen if whole is scenes else seen.of(scenes)
    spectra = seen.treat(spectra[:, seen.bands])
    sample = with_nan(seen.sample.values[evenly(len(seen.sample.values), _SAMPLE)])
    free = bool(brightness and spectra.any(axis=1).all())
    decisions = {"endmember_scale": unit_factor(sample, spectra, free)}
    spectra = spectra * decisions["endmember_scale"]
    if brightness == "auto" and not former and len(set(names)) > MAX_ENDMEMBERS:
        X = sample if np.isfinite(sample).all() else Filler(sample, 32).fill(sample)
        kept = sparse.needed(1 - X, 1 - spectra) if continuum else sparse.needed(X, spectra)
        decisions["selected_from"] = len(names)
        spectra, names = spectra[kept], [names[j] for j in kept]
        if continuum:  # or some flat mineral would stand in for all that has no feature
            spectra, names = np.vstack([spectra, 1 + 0 * spectra[0]]), [*names, "Featureless"]
    classes, titles = Classes.of(spectra, names), list(dict.fromkeys(names))
    shaded = True if free and len(titles) < len(names) else None
    numbers = [np.empty(0, int)] * len(titles)
    return Endmembers(seen, classes, titles, numbers, None, seen.count_pixels(), shaded, decisions)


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
    ratio = relative_brightness(pixels[evenly(len(pixels), 256)], endmembers)
    if 1 / _MISMATCH < ratio < _MISMATCH:
        return 1.0
    if ratio > 1 and pixels.shape[1] <= 13 and (np.nan_to_num(pixels) % 1 == 0).all():
        raise ValueError(
            "The scene holds raw numbers, and those of Landsat and Sentinel-2 have an offset as "
            "well as a scale. Give the product's metadata, or --scale and --offset"
        )
    factor = 10.0 ** round(np.log10(ratio))
    if not (free_brightness or 1 / _DOUBTFUL < ratio / factor < _DOUBTFUL):
        rounded = float(f"{ratio:.2g}")
        raise ValueError(
            f"The scene's values are about {rounded:,g} times the given endmembers': "
            "put both on the same scale"
        )
    return factor
