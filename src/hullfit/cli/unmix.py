"""``hullfit unmix``."""

import re
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from hullfit.cli import reading
from hullfit.cli.options import DecimalMark, Fit, Header, Label, Layer, Missing, Output, Overwrite

FILES = ["endmembers.csv", "endmembers.sli", "endmembers.hdr", "pixels.csv", "report.html"]
FILES += ["abundances.tif", "uncertainty.tif", "residual.tif", "brightness.tif", "cover.csv"]
FILES += ["model.npz"]
_TABLE_FILES = "endmembers.csv", "weights.csv", "model.npz", "report.html"
_FOR_TABLES = "conic", "label", "fit", "missing", "layer", "header", "decimal"
_FOR_SCENES: tuple[str, ...] = (
    "mask",
    "invert_mask",
    "window",
    "variable",
    "band_axis",
    "wavelengths",
    "scale",
)
_FOR_SCENES += "offset", "nodata", "white", "dark", "keep_clouds", "scheduler"


def _ranges(texts: list[str] | None) -> list[tuple[float, float]] | None:
    ranges = []
    for text in ",".join(texts).split(",") if texts else ():
        try:
            low, high = map(float, re.split("[:-]", text))
        except ValueError:
            problem = "give nanometres, such as 400:1300,1450:1780"
            raise BadParameter(problem, param_hint="--wavelength-range") from None
        ranges.append((low, high))
    return ranges or None


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    from hullfit.blocks.extras import require

    distributed = require("distributed", "dask", "--scheduler")
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise OSError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


def unmix(
    scenes: Annotated[
        list[Path],
        Argument(
            metavar="SCENE_OR_TABLE",
            help="A product's folder, archive or metadata; any raster that GDAL opens; "
            "NetCDF, HDF5, .mat or .npy. Or a table with a spectrum or another curve in each row.",
        ),
    ],
    k: Annotated[
        int | None,
        Option("-k", min=1, metavar="K", help="How many endmembers. By default the scene decides."),
    ] = None,
    output: Output = None,
    library: Annotated[Path | None, _file("Name the endmembers from this library.")] = None,
    endmembers: Annotated[
        Path | None, _file("Map these spectra, such as a former run's endmembers.csv.")
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The library's column of classes. Each class gets one map."),
    ] = None,
    mask: reading.Mask = None,
    invert_mask: reading.InvertMask = False,
    window: reading.Window = None,
    wavelength_range: Annotated[
        list[str] | None,
        Option(metavar="LOW:HIGH", help="Use only these nanometres, such as 400:1300,1450:1780."),
    ] = None,
    brightness: Annotated[
        bool | None,
        Option(help="Map by plain least squares, with a free brightness or without (FCLS)."),
    ] = None,
    continuum: Annotated[
        bool, Option("--continuum", help="Divide each spectrum by its continuum first.")
    ] = False,
    pure_pixels: Annotated[
        bool, Option("--pure-pixels", help="Take single pixels as endmembers, not means.")
    ] = False,
    variable: reading.Variable = None,
    band_axis: reading.BandAxis = None,
    wavelengths: reading.Wavelengths = None,
    scale: reading.Scale = None,
    offset: reading.Offset = None,
    nodata: reading.NoData = None,
    white: reading.White = None,
    dark: reading.Dark = None,
    keep_clouds: reading.KeepClouds = False,
    conic: Annotated[
        bool | None,
        Option(help="Bring a table's rows to one total. The default if their amounts vary."),
    ] = None,
    label: Label = None,
    fit: Fit = None,
    missing: Missing = None,
    layer: Layer = None,
    header: Header = None,
    decimal: DecimalMark = None,
    sheet: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The sheet of a table or a library, or its array in a .mat file."
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A running Dask scheduler whose workers see the files."),
    ] = None,
    overwrite: Overwrite = False,
) -> str:
    """Find the materials in hyperspectral scenes and map them, or the end members of curves.

    Several scenes with the same bands get one set of endmembers, and a folder of maps each.
    Files of one band each are one scene.
    """
    options = dict(locals())
    box, ranges = reading.window(window), _ranges(wavelength_range)
    if endmembers and pure_pixels:
        raise BadParameter("--endmembers leaves no pixels to choose", param_hint="--pure-pixels")
    if endmembers and k:
        raise BadParameter("--endmembers already says how many", param_hint="-k")
    tabular = reading.is_table(scenes[0]) and len(scenes) == 1
    for name in ("classes",) if tabular else ("sheet", "classes"):
        if options[name] and not (library or endmembers):
            raise BadParameter("it needs --library or --endmembers", param_hint=f"--{name}")
    for name in _FOR_SCENES if tabular else _FOR_TABLES:
        if options[name] is not None and (
            options[name] is not False or name in ("header", "conic")
        ):
            problem = f"{scenes[0]} is {'a table' if tabular else 'not a table'}"
            raise BadParameter(problem, param_hint=f"--{name.replace('_', '-')}")

    def run(source: Any, k: int | None, sheet: str | None, **given: Any) -> Any:
        from hullfit.unmixing import pipeline

        return pipeline.unmix(
            source,
            k or "auto",
            endmembers=reading.open_library(endmembers, sheet),
            classes=classes,
            library=reading.open_library(library, sheet),
            wavelength_ranges=ranges,
            brightness="auto" if brightness is None else brightness,
            continuum=continuum,
            pure_pixels=pure_pixels,
            lazy=True,
            **given,
        )

    from hullfit.io.output import output_folder

    inputs = [*scenes, *(mask or ()), *filter(None, [library, endmembers, white, dark])]
    cubes, masks = ([], []) if tabular else reading.open_scenes(scenes, options)
    inputs += [cube.path for cube in cubes]
    output = output or Path(f"{(scenes[0] if tabular else cubes[0].path).stem}-unmixed")
    names = _TABLE_FILES if tabular else FILES
    with (
        output_folder(output, names, overwrite=overwrite, inputs=inputs) as folder,
        _cluster(scheduler),
    ):
        if tabular:
            from hullfit.cli import curves

            prepared, axis = curves.read(scenes[0], options)
            result = curves.unmixed(prepared, k, partial(run, sheet=None, wavelengths=axis))
            lines = curves.write_results(folder, prepared, result, "unmix", options)
        else:
            from hullfit.cli.scene_results import write_results

            source, kept = (cubes, masks) if len(cubes) > 1 else (cubes[0], masks[0])
            result = run(source, k, sheet, mask=kept, window=box, use_dask=scheduler is not None)
            lines = write_results(folder, result, "unmix", options)
    return "\n".join([*lines, f"Open {output / 'report.html'}"])
