"""A run's mixing model in a file, and the maps that it gives for other scenes."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.blocks import serial_blas
from hullfit.io.damage import reading
from hullfit.io.library import Library
from hullfit.io.wavelengths import in_unit, unit_of
from hullfit.unmixing.given import take_endmembers
from hullfit.unmixing.mapping import Learnt
from hullfit.unmixing.mixing import Model
from hullfit.unmixing.pipeline import distinct, mapped, open_all
from hullfit.unmixing.result import Unmixing
from hullfit.unmixing.source import Scene, is_several
from hullfit.unmixing.uncertainty import Uncertainty

FILE = "model.npz"


def save(path: Path, result: Unmixing) -> None:
    """Write what the run learnt, and every spectrum of its classes."""
    model, allowed, uncertainty = result._learnt
    spectra = result.class_spectra or result.endmembers[:, None]
    arrays = {field.name: getattr(model, field.name) for field in fields(Model)}
    arrays |= uncertainty._asdict() | {"allowed": allowed, "members": np.vstack(list(spectra))}
    arrays["sizes"] = list(map(len, spectra))
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def _load(path: Path, means: Library) -> tuple[Library, Learnt]:
    with reading(path, "a mixing model"), np.load(path) as file:
        stored: Any = {name: array if array.ndim else float(array) for name, array in file.items()}
        names = np.repeat(means.names, stored["sizes"]).tolist()
        model = Model(**{f.name: stored[f.name] for f in fields(Model) if f.name in stored})
        uncertainty = Uncertainty(*(stored[name] for name in Uncertainty._fields))
        learnt = Learnt(model, stored["allowed"], uncertainty)
        return Library(stored["members"], names, means.wavelengths), learnt


def _same_bands(library: Library, scene: Scene) -> np.ndarray | None:
    """The scene's number for each band that the run used, if it has every one of them."""
    used, grid = np.flatnonzero(np.isfinite(library.spectra).all(axis=0)), scene.wavelengths
    if grid is None or library.wavelengths is None:
        return used if len(scene.good_bands) == library.spectra.shape[1] else None
    own = in_unit(library.wavelengths, unit_of(grid))
    if len(own) == len(grid) and np.allclose(own, grid, rtol=1e-6):
        return used
    nearest = np.array([np.abs(grid - centre).argmin() for centre in own[used]])
    return nearest if np.allclose(grid[nearest], own[used], rtol=1e-6) else None


@serial_blas()
def remap(
    folder: Path,
    means: Library,
    decisions: Mapping[str, Any],
    source: Any,
    mask: Any = None,
    window: Any = None,
) -> Unmixing:
    """Map scenes as the run in a folder did, whose endmembers are ``means``.

    Its model serves as it is for scenes with its bands and units, and is learnt again for others.
    Runs that stored no model mapped by plain least squares.
    """
    library, learnt = replace(means, names=distinct(means.names)), None
    if "plain_least_squares" in decisions:
        library, learnt = _load(folder / FILE, library)
    shaded, continuum = decisions["brightness"], decisions.get("continuum_removed", False)
    brightness = shaded if decisions.get("plain_least_squares", True) else "auto"
    scenes = open_all(source, mask, window)
    whole = scenes if mask is None and window is None else open_all(source, None, None)
    excluded = {"declared bad": ~np.all([scene.good_bands for scene in scenes], axis=0)}
    if (bands := _same_bands(library, scenes[0])) is not None:
        excluded["not in the fit"] = ~np.isin(np.arange(len(scenes[0].good_bands)), bands)
    found = take_endmembers(scenes, whole, excluded, library, brightness, continuum, former=True)
    same = bands is not None and np.array_equal(np.sort(bands), found.seen.bands)
    if learnt and bands is not None and same and found.decisions["endmember_scale"] == 1:
        order, model = np.argsort(bands), learnt.model
        model = replace(model, spectra=model.spectra[:, order], filters=model.filters[:, order])
        learnt = learnt._replace(model=model)
    else:
        learnt = None
    result = mapped(
        replace(found, shaded=shaded), scenes, brightness, is_several(source), None, learnt
    )
    if not learnt and brightness == "auto":
        result.notes.append("The bands or units are not the run's, so the errors were learnt anew.")
    return result
