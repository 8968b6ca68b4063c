"""The options that say how to read a scene, and the opening of scenes, masks and libraries."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


Variable = Annotated[
    str | None, _option("NAME", "The scene's array or subdataset, in a file that holds several.")
]
BandAxis = Annotated[
    str | None, _option("AXIS", "The number, from 0, or the name of an array's axis of bands.")
]
Wavelengths = Annotated[
    str | None,
    _option("LIST", "Band centres in nanometres, such as 490,560,665, or a file of them."),
]
Scale = Annotated[
    str | None, _option("LIST", "Multiply the stored values by this, or by one for each band.")
]
Offset = Annotated[str | None, _option("LIST", "Then add this. Both replace the file's scaling.")]
NoData = Annotated[float | None, _option("VALUE", "A stored value that marks no-data.")]
White = Annotated[Path | None, _option("FILE", "A scan of the white reference.")]
Dark = Annotated[Path | None, _option("FILE", "A scan of the dark reference.")]
KeepClouds = Annotated[bool, _option(None, "Do not apply a product's cloud mask.", "--keep-clouds")]
Mask = Annotated[
    list[Path] | None,
    _option(
        "FILE",
        "Unmix where this one-band raster is not 0, or where a product's quality file shows "
        "clear sky. Give one for all scenes, or one each.",
    ),
]
InvertMask = Annotated[bool, _option(None, "Unmix where the mask is 0 instead.", "--invert-mask")]
Window = Annotated[
    str | None, _option("ROWS,COLS", "Such as 100:200,0:50, from 0 and without the ends.")
]


def window(text: str | None) -> tuple[slice, slice] | None:
    """The rows and columns that --window names."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d*):(\d*),(\d*):(\d*)", text.replace(" ", ""))):
        raise BadParameter("give rows, then columns, such as 100:200,0:50", param_hint="--window")
    top, bottom, left, right = (int(end) if end else None for end in match.groups())
    return slice(top, bottom), slice(left, right)


def is_table(path: Path) -> bool:
    """Whether a file that is given to unmix is a table, and not a scene."""
    from hullfit.io.text import WORKBOOKS

    if path.suffix.lower() == ".npy":
        import numpy as np

        with suppress(ValueError, OSError, EOFError):
            return np.load(path, mmap_mode="r").ndim == 2
    text = re.search(r"(?i)(?<!_MTL)\.(csv|tsv|txt)(\.(gz|bz2|zst))?$", path.name)
    return bool(text) or path.suffix.lower() in (*WORKBOOKS, ".parquet", ".h5ad")


def _numbers(text: str | None, option: str) -> list[float] | None:
    """The numbers between commas or spaces in an option, or in the table that it names."""
    if text is None:
        return None
    try:
        return [float(item) for item in re.split(r"[,\s]+", text.strip(", "))]
    except ValueError:
        if not Path(text).is_file():
            problem = "give numbers between commas, or a file of them"
            raise BadParameter(problem, param_hint=option) from None
    from hullfit.io.tables import read_numbers

    return read_numbers(Path(text)).tolist()


def open_scenes(paths: list[Path], options: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The cubes that a command's options describe, and a mask or None for each."""
    keys = "variable", "band_axis", "nodata", "white", "dark", "keep_clouds"
    given = {key: options[key] for key in keys}
    given |= {key: _numbers(options[key], f"--{key}") for key in ("wavelengths", "scale", "offset")}
    files, invert = options["mask"] or [], options["invert_mask"]
    if invert and not files:
        raise BadParameter("it needs --mask", param_hint="--invert-mask")

    from hullfit.io.scenes import are_bands, read_cube
    from hullfit.io.scenes.masks import read_mask

    scenes: list[Any] = [paths] if are_bands(paths) else paths
    if len(files) not in (0, 1, len(scenes)):
        raise BadParameter("give one for all scenes, or one for each", param_hint="--mask")
    cubes = [read_cube(scene, **given) for scene in scenes]
    if not files:
        return cubes, [None] * len(cubes)
    return cubes, [read_mask(files[i % len(files)], c, invert=invert) for i, c in enumerate(cubes)]


def open_library(path: Path | None, sheet: str | None) -> Any:
    """A library's path or, if a sheet or a MATLAB array is named, the library in that."""
    from hullfit.io.libraries import read_library
    from hullfit.io.text import WORKBOOKS

    if not (path and sheet and path.suffix.lower() in (*WORKBOOKS, ".mat")):
        return path
    return read_library(path, **{"variable" if path.suffix.lower() == ".mat" else "sheet": sheet})
