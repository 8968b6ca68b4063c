"""Open a scene, whatever its format."""

import os
from pathlib import Path

from hullfit.io.cube import Cube
from hullfit.io.envi import read_envi
from hullfit.io.header import Header, find_binary, find_header, read_header

_TIFF = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"


def read_cube(path: str | os.PathLike[str], *, variable: str | None = None) -> Cube:
    """Open a scene without reading its pixels.

    Parameters
    ----------
    path : path
        An ENVI header or binary, a GeoTIFF, a MATLAB file (v5 to v7.3), or an EMIT NetCDF file.
    variable : str, optional
        The array to use, in a MATLAB or NetCDF file where several could be the scene.

    Returns
    -------
    Cube
        ``cube.read()`` gives the (rows, cols, bands) array, scaled, with NaN at no-data and in
        bad bands. ``cube.wavelengths`` is in nanometres, or None.

    Raises
    ------
    OSError
        If a file is missing or cannot be read.
    ValueError
        If a file is damaged, ambiguous or not a scene.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the scene's file")
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    start, suffix = _start(path), path.suffix.lower()
    if start.startswith(b"MATLAB") or suffix == ".mat":
        from hullfit.io.matlab import read_matlab

        return read_matlab(path, variable)
    if start.startswith(b"\x89HDF"):
        from hullfit.io.netcdf import read_netcdf

        return read_netcdf(path, variable)
    if variable is not None:
        raise ValueError(f"{path} has no variables; only MATLAB and NetCDF files do")
    if suffix == ".hdr":
        header = read_header(path)
        _refuse_library(header)
        return _read_raster(find_binary(header), header)
    beside = find_header(path)
    return _read_raster(path, read_header(beside) if beside else None)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _refuse_library(header: Header) -> None:
    if "library" in header.text("file type"):
        raise header.error("this is a spectral library, not a scene")


def _read_raster(path: Path, header: Header | None) -> Cube:
    named = path.suffix.lower().startswith(".tif")
    if named or (
        _start(path)[:4] in _TIFF and (header is None or "tif" in header.text("file type"))
    ):
        from hullfit.io.geotiff import read_geotiff

        return read_geotiff(path, header)
    if header is None:
        raise ValueError(
            f"{path} is not a GeoTIFF, MATLAB or NetCDF-4 file, and has no ENVI header beside it "
            f"({path.stem}.hdr)"
        )
    _refuse_library(header)
    return read_envi(header, path)
