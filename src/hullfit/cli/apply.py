"""``hullfit apply``: a former run's weights or maps for new data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from hullfit.cli import reading
from hullfit.cli.options import (
    DecimalMark,
    Header,
    Layer,
    Missing,
    Output,
    Overwrite,
    Sheet,
    UseRep,
)

# How a file is read stays as it was in the run, for files of the same type.
_KEPT = "variable", "band_axis", "wavelengths", "scale", "offset", "nodata", "keep_clouds"
_FOR_TABLES = "missing", "layer", "use_rep", "header", "decimal", "sheet"
_KINDS = {"archetypes.csv": ("archetype", "archetypes"), "selected.csv": ("selected", "selected")}


def apply(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The results of a former run.")],
    data: Annotated[
        list[Path], Argument(metavar="DATA", help="A table with its columns, or scenes.")
    ],
    output: Output = None,
    mask: reading.Mask = None,
    invert_mask: reading.InvertMask = False,
    window: reading.Window = None,
    variable: reading.Variable = None,
    band_axis: reading.BandAxis = None,
    wavelengths: reading.Wavelengths = None,
    scale: reading.Scale = None,
    offset: reading.Offset = None,
    nodata: reading.NoData = None,
    white: reading.White = None,
    dark: reading.Dark = None,
    keep_clouds: reading.KeepClouds = False,
    missing: Missing = None,
    layer: Layer = None,
    use_rep: UseRep = None,
    header: Header = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> str:
    """Give new data the weights or maps of a former run, under the same file names.

    Columns are matched by name, and bands by wavelength. Nothing is fitted again.
    """
    options = dict(locals())
    from hullfit.io.former import read_run
    from hullfit.io.output import RUN, output_folder

    run = read_run(folder)
    if "contact_sheet.jpg" in run["files"]:
        raise ValueError(f"{folder} holds a video's key frames, which cannot be applied")
    if (is_table := "columns" in run["decisions"]) and len(data) > 1:
        raise ValueError(f"{folder} was fitted to a table, so give one table")
    if not is_table and reading.is_table(data[0]):
        raise ValueError(f"{folder} was fitted to a scene, and {data[0]} is a table")
    for name in (*_KEPT, "mask", "window", "white", "dark") if is_table else _FOR_TABLES:
        if options[name] is not None and options[name] is not False:
            kind = "table" if is_table else "scene"
            raise ValueError(
                f"--{name.replace('_', '-')} does not apply: {folder} was fitted to a {kind}"
            )
    for path in data:
        path.stat()
    output = output or Path(f"{data[0].stem}-applied")
    inputs = [*data, folder / RUN, *(mask or ()), *filter(None, [white, dark])]
    with output_folder(output, overwrite=overwrite, inputs=inputs) as stage:
        lines = (_table if is_table else _scenes)(stage, run, options)
    return "\n".join([*lines, f"Open {output / 'report.html'}"])


def _scenes(stage: Path, run: Mapping[str, Any], options: dict[str, Any]) -> list[str]:
    from dataclasses import replace

    from hullfit.cli.scene_results import write_results
    from hullfit.io.libraries import read_library
    from hullfit.unmixing.saved import remap

    kept, former = {}, run["options"]
    new, olds = options["data"][0], map(Path, former.get("scenes") or former.get("data", ()))
    if any(new.suffix == old.suffix or new.stem == old.stem for old in olds):
        unset = (key for key in _KEPT if options[key] is None or options[key] is False)
        kept = {
            key: former[key]
            for key in unset
            if former.get(key) is not None and former[key] is not False
        }
    cubes, masks = reading.open_scenes(options["data"], options := options | kept)
    means = read_library(options["folder"] / "endmembers.sli")
    means = replace(means, names=[endmember["name"] for endmember in run["endmembers"]])
    source, mask = (cubes, masks) if len(cubes) > 1 else (cubes[0], masks[0])
    window = reading.window(options["window"])
    result = remap(options["folder"], means, run["decisions"], source, mask, window)
    said = [f"Read as in the run: {', '.join(f'{k} {v}' for k, v in kept.items())}."] * bool(kept)
    result.notes += said
    return write_results(stage, result, "apply", options) + said


def _table(stage: Path, run: Mapping[str, Any], options: dict[str, Any]) -> list[str]:
    from hullfit.cli import tabular

    former, decisions, (path,) = run["options"], run["decisions"], options["data"]
    options["missing"] = [*(former.get("missing") or ()), *(options["missing"] or ())]
    if options["header"] is None and "header_row" in decisions:
        options["header"] = decisions["header_row"] is not None
    before = Path(
        next(filter(None, map(former.get, ("table", "source"))), "")
        or (former.get("scenes") or former["data"])[0]
    )
    for key in ("decimal", "sheet") if path.suffix == before.suffix else ():
        options[key] = options[key] or former.get(key)
    if path.suffix == ".h5ad" and not (options["layer"] or options["use_rep"]):
        options |= {key: former.get(key) for key in ("layer", "use_rep")}
    if "endmembers" in run:
        return _curves(stage, run, options)
    return _mixtures(stage, run, options, tabular.read(path, options, like=decisions))


def _curves(stage: Path, run: Mapping[str, Any], options: dict[str, Any]) -> list[str]:
    import numpy as np

    from hullfit.cli import curves, tabular
    from hullfit.io.library import Library
    from hullfit.io.tables.curves import only_curves, positions
    from hullfit.io.tables.roles import check_names
    from hullfit.unmixing.saved import remap

    decisions, names = run["decisions"], [endmember["name"] for endmember in run["endmembers"]]
    table = only_curves(tabular.read(options["data"][0], options), decisions["columns"])
    grids = positions(decisions["columns"]), positions(table.columns)
    if grids[0] is not None and grids[1] is not None:  # 400.0 is the column that was called 400
        titles = dict(zip(grids[0], decisions["columns"], strict=True))
        table.columns = [titles.get(x, f"{x:g}") for x in grids[1]]
    elif "transposed" not in decisions:
        table = tabular.read(options["data"][0], options, like=decisions)
    check_names(decisions["columns"], table.columns)
    table.keep(decisions["columns"])
    prepared = tabular.prepare(table, None, False, decisions)
    named = Library(np.zeros((len(names), len(table.columns))), names)
    result = remap(options["folder"], named, decisions, curves.rows_of(table.values))
    lines = curves.write_results(stage, prepared, result, "apply", options)
    return [lines[0] + _in_the_run(run), *lines[1:]]


def _in_the_run(run: Mapping[str, Any]) -> str:
    explained = run["results"]["variance_explained"]
    return "" if explained is None else f" The run explained {explained:z.1%}."


def _mixtures(
    stage: Path, run: Mapping[str, Any], options: dict[str, Any], table: Any
) -> list[str]:
    import shutil

    import numpy as np

    from hullfit.cli import tabular
    from hullfit.io.former import read_values
    from hullfit.io.output import write_run
    from hullfit.report.tables import write_table_report

    (name,) = (name for name in _KINDS if name in run["files"])
    decisions, (stem, key) = run["decisions"], _KINDS[name]
    after = len(decisions.get("answers", ()))
    profiles = read_values(options["folder"] / name, len(table.columns), after)
    divisor = np.array(decisions["divisors"])
    if (filled := run["results"].get("filled_rows")) is not None:
        profiles = np.array(filled, float)
    prepared = tabular.prepare(table, None, False, decisions).divided(divisor)
    table.facts["scaled"] = bool((divisor != 1).any())
    weights, explained = prepared.project((profiles - prepared.scaled.offset) / divisor)

    shutil.copyfile(options["folder"] / name, stage / name)
    tabular.write_weights(stage, table, stem, key, weights, components=profiles)
    write_table_report(
        stage / "report.html", "applied", table, prepared.scaled, profiles, weights,
        stem[0].upper(), options=options, explained=explained,
        enriched=tabular.write_enrichment(stage, table, weights, stem),
    )  # fmt: skip
    write_run(
        stage,
        "apply",
        options=options,
        decisions=prepared.decisions() | {"k": len(profiles)},
        results={"variance_explained": explained, "filled_rows": filled},
        notes=table.notes,
    )
    found = f"Weights for {len(weights):,} rows, {tabular.share(explained)}."
    return [found + _in_the_run(run), *tabular.account(table)]
