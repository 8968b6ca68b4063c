"""Hyperspectral unmixing from end to end: read, find the endmembers, map them."""

from collections import Counter
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from hullfit.blocks import serial_blas
from hullfit.extraction.sample import EMPTY, FILL, GAPPY
from hullfit.geometry.sampling import evenly
from hullfit.io.library import Library
from hullfit.unmixing import given, matching
from hullfit.unmixing.endmembers import Endmembers, find_endmembers
from hullfit.unmixing.learning import is_shaded
from hullfit.unmixing.mapping import Learnt, Mapper
from hullfit.unmixing.notes import describe
from hullfit.unmixing.result import Unmixing
from hullfit.unmixing.source import Scene, is_several, open_scene
from hullfit.unmixing.survey import survey, with_nan

MAX_BANDS, MAX_COLUMNS = 5000, 100_000  # of an image, and of a table
_TRIAL = 2048  # pixels from which the mixing model is learnt


@serial_blas()
def unmix(
    source: Any,
    n_endmembers: int | str = "auto",
    *,
    endmembers: Any = None,
    classes: Any = None,
    library: Any = None,
    mask: Any = None,
    window: Any = None,
    wavelengths: Any = None,
    wavelength_ranges: Any = None,
    brightness: bool | str = "auto",
    continuum: bool = False,
    pure_pixels: bool = False,
    lazy: bool = False,
    use_dask: bool = False,
) -> Unmixing:
    """Find a scene's materials, and how much of each lies in every pixel.

    No-data, fill, saturated and spiked pixels never become endmembers, and bad, empty and
    constant bands are left out. The same input always gives the same result.

    Parameters
    ----------
    source : path, Cube, array, or a list of those
        An array (NumPy, Dask or xarray) has its bands last; an xarray may instead name them "band"
        or "wavelength". A list of scenes with the same bands gets one set of endmembers.
    n_endmembers : int or "auto"
    endmembers : array of shape (k, bands), Library or path, optional
        Map these spectra instead of finding any. They are resampled to the scene's wavelengths,
        and brought to its units if they are off by a power of ten. Spectra with the same name
        are one class. Of more than 100 others, only those that the scene needs are mapped.
    classes : str or a label for each spectrum, optional
        The column that holds the classes of ``endmembers``, which then get a map for each class.
        Without ``endmembers``, those of ``library``, which then names endmembers by class.
    library : Library or path, optional
        Name each endmember after its match among these spectra.
    mask : bool array, optional
        True at the pixels to unmix, in the shape of the scene or of the window. For a list of
        scenes, one mask for all or a list with one each.
    window : pair of slices or of (start, stop), optional
        The rows and columns to unmix.
    wavelengths : array of shape (bands,), optional
        In nanometres, for a scene that does not carry its own.
    wavelength_ranges : (low, high) or a list of those, optional
        Use only the bands within these, in nanometres.
    brightness : "auto" or bool
        By default the scene decides whether each pixel has a brightness of its own, as on slopes,
        and the maps allow for materials that vary or are absent. False gives plain fully
        constrained least squares (FCLS), and True plain non-negative least squares.
    continuum : bool
        Divide every spectrum by its upper convex hull, which leaves its absorption features.
    pure_pixels : bool
        Return single pixels of the scene as they are, rather than means of the purest.
    lazy : bool
        Make the maps only when they are asked for. ``Unmixing.maps`` streams them.
    use_dask : bool
        Have the workers of the current Dask scheduler read the files.

    Returns
    -------
    Unmixing

    References
    ----------
    .. [1] X. Fu and W.-K. Ma, "Robustness analysis of structured matrix factorization via
       self-dictionary mixed-norm optimization", IEEE Signal Processing Letters 23(1), 2016.

    Examples
    --------
    >>> from hullfit.datasets import make_scene
    >>> unmix(make_scene((60, 80), 4).cube).abundances.shape
    (60, 80, 4)
    """
    k = _checked_count(n_endmembers)
    if brightness not in ("auto", True, False):
        raise ValueError(f'brightness must be "auto", True or False, not {brightness!r}')
    options = {"wavelengths": wavelengths, "use_dask": use_dask}
    scenes = open_all(source, mask, window, **options)
    good = np.all([scene.good_bands for scene in scenes], axis=0)
    outside = _outside(scenes[0].wavelengths, wavelength_ranges)
    excluded = {"declared bad": ~good, "outside the ranges": outside}
    if library is not None:
        library = given.as_library(library)
        titles = given.labels(library, classes if endmembers is None else None)
    if endmembers is not None:
        known = given.as_library(endmembers)
        known = replace(known, names=given.labels(known, classes))
        if k not in (None, len(set(known.names))) or pure_pixels:
            raise ValueError("With given endmembers, leave out n_endmembers and pure_pixels")
        whole = (
            scenes if mask is None and window is None else open_all(source, None, None, **options)
        )
        found = given.take_endmembers(scenes, whole, excluded, known, brightness, continuum)
    elif library is None and classes is not None:
        raise ValueError("classes needs endmembers to map, or a library to name endmembers from")
    elif (bands := len(good)) > (most := MAX_COLUMNS if len(scenes[0].shape) == 1 else MAX_BANDS):
        raise ValueError(f"{bands:,} bands is above the limit of {most:,}. Do they come last?")
    else:
        found = find_endmembers(survey(scenes, excluded, continuum), k, pure_pixels)

    matches = None if library is None else _matches(found, scenes[0], library)
    if matches and endmembers is None:
        pairs = zip(matches, found.names, strict=True)
        names = [titles[one.candidates[0].index] if one.name else name for one, name in pairs]
        found = replace(found, names=distinct(names))
    result = mapped(found, scenes, brightness, is_several(source), matches)
    return result if lazy else result.compute()


def _matches(found: Endmembers, scene: Scene, library: Library) -> list[matching.Match]:
    seen, grid = found.seen, scene.wavelengths
    if seen.positions is not None:
        own = matching.resample(library, grid, widths=scene.fwhm, good_bands=scene.good_bands)
        library = replace(own, spectra=seen.on_all_bands(seen.treat(own.spectra[:, seen.bands])))
    return matching.match(seen.on_all_bands(found.classes.means), grid, library, widths=scene.fwhm)


def mapped(
    found: Endmembers,
    scenes: list[Scene],
    brightness: Any,
    several: bool,
    matches: Any = None,
    learnt: Learnt | None = None,
) -> Unmixing:
    """Learn the mixing model, and set up the pass that maps with it."""
    seen, classes, counts, plain = found.seen, found.classes, found.tally, brightness != "auto"
    size = _TRIAL if len(classes.spectra) == len(found.names) else _TRIAL // 2  # less is unknown
    trial = with_nan(seen.sample.values[evenly(len(seen.sample.values), size)])
    shaded = bool(brightness) if plain else found.shaded
    shaded = is_shaded(trial, classes.spectra) if shaded is None else shaded
    mapper = Mapper(trial, classes, replace(seen.triage, ceiling=np.inf), shaded, plain, learnt)

    masked = sum(int((~scene.mask).sum()) for scene in scenes if scene.mask is not None)
    kinds = {"used": counts[:FILL].sum(), "masked": masked, "no data": counts[EMPTY] - masked}
    pixel_counts = {kind: int(n) for kind, n in (kinds | {"fill": counts[FILL]}).items()}
    decisions = found.decisions | {
        "sampled_pixels": len(seen.sample.values),
        "pixels_with_gaps": int(counts[GAPPY]),
        "fill_values": list(seen.fills),
        "continuum_removed": seen.positions is not None,
        "n_endmembers": len(found.names),
        "brightness": shaded,
        "plain_least_squares": plain,
    }
    places = [_locate(own, scenes, seen.rows.starts)[:, not several :] for own in found.numbers]
    spreads = [seen.on_all_bands(classes.spectra[own > 0]) for own in classes.members.T]
    return Unmixing(
        endmembers=seen.on_all_bands(classes.means),
        names=found.names,
        wavelengths=scenes[0].wavelengths,
        pixels=places,
        count=found.count,
        matches=matches,
        dropped_bands=seen.dropped,
        pixel_counts=pixel_counts,
        decisions=decisions,
        scenes=scenes,
        notes=describe(scenes, pixel_counts, seen.dropped, decisions),
        layers=[rows.apply(mapper, mapper.width) for rows in seen.rows.sources],
        shaded=shaded,
        class_spectra=spreads if len(classes.spectra) > len(spreads) else None,
        several=several,
        _learnt=mapper.learnt,
    )


def _checked_count(k: Any) -> int | None:
    if isinstance(k, str) and k == "auto":
        return None
    if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
        raise ValueError(f'n_endmembers must be "auto" or a whole number from 1, not {k!r}')
    return int(k)


def open_all(
    source: Any, mask: Any, window: Any, wavelengths: Any = None, use_dask: bool = False
) -> list[Scene]:
    """One scene or a list of them, which must have the same bands."""
    sources = list(source) if is_several(source) else [source]
    own = is_several(source) and isinstance(mask, list | tuple)
    masks = mask if own else [mask] * len(sources)
    if len(masks) != len(sources):
        raise ValueError(f"There are {len(masks)} masks for {len(sources)} scenes")
    scenes = [
        open_scene(one, mask=its, window=window, wavelengths=wavelengths, use_dask=use_dask)
        for one, its in zip(sources, masks, strict=True)
    ]
    first = scenes[0]
    for number, scene in enumerate(scenes[1:], 2):
        sizes = [(len(one.good_bands), len(one.shape)) for one in (scene, first)]
        if sizes[0] != sizes[1]:
            shapes = [(*one.shape, len(one.good_bands)) for one in (scene, first)]
            raise ValueError(
                f"Scene {number} has shape {shapes[0]} and scene 1 {shapes[1]}: "
                "they need the same bands and number of axes"
            )
        if first.wavelengths is None:
            first.wavelengths = scene.wavelengths
        elif scene.wavelengths is not None:
            step = np.median(np.abs(np.diff(first.wavelengths, append=0)))
            if np.abs(scene.wavelengths - first.wavelengths).max() > step / 2:
                raise ValueError(f"Scene {number} has other wavelengths than scene 1")
    return scenes


def _outside(wavelengths: np.ndarray | None, ranges: Any) -> np.ndarray:
    if ranges is None:
        return np.zeros(0, bool)
    if wavelengths is None:
        raise ValueError("Wavelength ranges need wavelengths, and the scene has none")
    low, high = np.sort(np.reshape(ranges, (-1, 2, 1)), axis=1).transpose(1, 0, 2)
    if (outside := ((wavelengths < low) | (wavelengths > high)).all(axis=0)).all():
        raise ValueError(
            "No band lies in the wavelength ranges: the scene runs from "
            f"{wavelengths.min():g} to {wavelengths.max():g} nm"
        )
    return outside


def _locate(numbers: np.ndarray, scenes: list[Scene], starts: np.ndarray) -> np.ndarray:
    """Each pixel's scene, and its coordinates there."""
    places = np.zeros((len(numbers), 1 + len(scenes[0].shape)), int)
    places[:, 0] = np.searchsorted(starts, numbers, side="right") - 1
    for i in np.unique(places[:, 0]) if scenes[0].shape else ():
        own = places[:, 0] == i
        places[own, 1:] = np.transpose(np.unravel_index(numbers[own] - starts[i], scenes[i].shape))
    return places


def distinct(names: list[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: Counter[str] = Counter()
    result = []
    for name in names:
        unique = name
        while taken[unique]:
            taken[name] += 1
            unique = f"{name} ({taken[name]})"
        taken[unique] += 1
        result.append(unique)
    return result
