"""Whatever scene a user brings, as rows of pixels, and its maps in the same form."""

import math
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hullfit.blocks import Block, Rows, as_rows
from hullfit.blocks.inputs import is_dask
from hullfit.io.cube import Cube

_BAND_DIMENSIONS = {"band", "bands", "wavelength", "wavelengths", "wl", "channel", "spectral"}


@dataclass
class Scene:
    """The pixels to unmix.

    Attributes
    ----------
    shape : tuple of int
        Without the bands.
    good_bands : bool array
        Which of the scene's bands are not declared bad.
    wavelengths : array or None
    cube : Cube or None
        The file's window, if it is one.
    array : array or None
        Otherwise the array's window, with bands last.
    mask : flat bool array or None
        True where to unmix.
    """

    shape: tuple[int, ...]
    good_bands: np.ndarray
    wavelengths: np.ndarray | None
    cube: Cube | None = None
    array: Any = None
    mask: np.ndarray | None = None
    labelled: Any = None  # the xarray that the array came from
    use_dask: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def pixels(self, bands: np.ndarray) -> Rows:
        """The given bands of every pixel, with NaN for those that are masked."""
        if self.cube is None:
            rows = as_rows(self.array.reshape(self.size, -1), "The scene")
            if len(bands) < rows.shape[1]:
                rows = rows.apply(partial(_columns, bands), len(bands))
        else:
            rows = self.cube.pixels(bands)
        if self.mask is not None:
            rows = rows.apply(partial(_masked, np.packbits(self.mask)), len(bands))
        if self.use_dask and self.cube is not None:
            from hullfit.blocks.cluster import DaskRows

            return DaskRows.from_source(rows)
        return rows

    def arrange(self, values: Any, name: str, names: list[str]) -> Any:
        """Give one value or row of values for each pixel the shape and labels of the scene."""
        values = values.reshape(self.shape + values.shape[1:])
        if self.labelled is None:
            return values
        plane = self.labelled.isel({self.labelled.dims[-1]: 0}, drop=True)
        extra = {"endmember": names} if values.ndim > plane.ndim else {}
        return type(plane)(values, {**plane.coords, **extra}, (*plane.dims, *extra), name)


def _columns(bands: np.ndarray, block: Block, index: np.ndarray) -> Block:
    return block.take(bands, axis=1)


def _masked(bits: np.ndarray, block: Block, index: np.ndarray) -> Block:
    return np.where((bits[index >> 3] >> (7 - (index & 7)) & 1)[:, None], block, np.nan)


def is_several(source: Any) -> bool:
    """Whether this is a list of scenes, rather than one scene as a list of spectra."""
    return isinstance(source, list | tuple) and any(
        isinstance(item, str | os.PathLike | Cube) or getattr(item, "ndim", 0) > 1
        for item in source
    )


def open_scene(source: Any, *, window: Any, mask: Any, wavelengths: Any, use_dask: bool) -> Scene:
    """Open a path, a cube or an array, and cut the window from it."""
    if isinstance(source, str | os.PathLike):
        from hullfit.io.scenes import read_cube

        source = read_cube(source)
    labelled = None
    if hasattr(source, "data_vars"):
        raise ValueError(f"Choose one variable of the Dataset: {', '.join(map(str, source))}")
    if hasattr(source, "dims") and hasattr(source, "coords"):
        named = [name for name in source.dims if str(name).lower() in _BAND_DIMENSIONS]
        labelled = source.transpose(..., *named[:1])
        source = labelled.data
        wavelengths = _coordinate(labelled) if wavelengths is None else wavelengths
    elif not (isinstance(source, Cube | np.ndarray) or is_dask(source)):
        source = np.asarray(source)
    if is_dask(source) and np.isnan(source.shape).any():
        source = source.copy().compute_chunk_sizes()
    if not source.shape or 0 in source.shape:
        raise ValueError(f"A scene needs pixels and bands, but its shape is {source.shape}")

    *whole, bands = source.shape
    cuts = _cuts(window, tuple(whole))
    shape = tuple(cut.stop - cut.start for cut in cuts)
    if isinstance(source, Cube):
        cube = source if window is None else source.window(*cuts)
        scene = Scene(shape, cube.good_bands, cube.wavelengths, cube, use_dask=use_dask)
    else:
        scene = Scene(shape, np.ones(bands, bool), None, array=source[cuts])
        scene.labelled = None if labelled is None else labelled[cuts]
    if wavelengths is not None:
        scene.wavelengths = np.asarray(wavelengths, float)
        if scene.wavelengths.shape != (bands,):
            raise ValueError(f"There are {np.size(wavelengths)} wavelengths for {bands} bands")
    if mask is not None:
        mask = np.nan_to_num(np.asarray(mask)).astype(bool)
        if mask.shape not in (shape, tuple(whole)):
            raise ValueError(f"The mask has shape {mask.shape}, but the scene {tuple(whole)}")
        scene.mask = (mask if mask.shape == shape else mask[cuts]).ravel()
    return scene


def _coordinate(labelled: Any) -> np.ndarray | None:
    """An xarray's wavelengths in nanometres, if a coordinate along its bands holds them."""
    for name, values in labelled.coords.items():
        if values.dims == labelled.dims[-1:] and str(name).lower().startswith(("wavel", "wl")):
            from hullfit.io.wavelengths import to_nanometres

            return to_nanometres(values.to_numpy(), values.attrs.get("units"))
    return None


def _cuts(window: Any, shape: tuple[int, ...]) -> tuple[slice, ...]:
    if window is None:
        return tuple(slice(0, length) for length in shape)
    cuts = [cut if isinstance(cut, slice) else slice(*cut) for cut in window]
    if len(cuts) != len(shape) or any(cut.step not in (None, 1) for cut in cuts):
        raise ValueError(f"The window needs {len(shape)} ranges without steps, one for each axis")
    bounds = [cut.indices(length)[:2] for cut, length in zip(cuts, shape, strict=True)]
    if any(start >= stop for start, stop in bounds):
        raise ValueError(f"The window holds no pixel of a scene of shape {shape}")
    return tuple(slice(*pair) for pair in bounds)
