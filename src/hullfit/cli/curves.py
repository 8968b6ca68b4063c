"""``hullfit unmix TABLE``: the end members of a table of spectra or other curves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.blocks import dense
from hullfit.blocks.progress import announce
from hullfit.blocks.rows import KEPT
from hullfit.cli import tabular
from hullfit.io.output import write_run
from hullfit.io.tables.curves import in_rows, positions
from hullfit.io.tables.table import Table
from hullfit.io.wavelengths import as_axis
from hullfit.report.tables import write_table_report
from hullfit.unmixing import saved
from hullfit.unmixing.result import Unmixing

_WORDS = {"pixel": "row", "Pixel": "Row", "Bands": "Columns", "bands": "columns"}
_WORDS |= {"scene": "table", "in the maps": "in weights.csv"}


def read(path: Path, options: Mapping[str, Any]) -> tuple[Table, np.ndarray | None]:
    """The table with a curve in each row, and its wavelengths if an option needs them."""
    table = in_rows(tabular.read(path, options))
    axis = positions(table.columns)
    needed = options["library"] or options["endmembers"] or options["wavelength_range"]
    return table, as_axis(axis) if needed and axis is not None else None


def rows_of(table: Table) -> np.ndarray:
    """The table's values, dense."""
    if not isinstance(table.values, np.ndarray) and np.prod(table.values.shape) > 4 * KEPT:
        raise ValueError("This sparse table is too large to unmix; hullfit archetypes takes it")
    return dense(table.values)


def write_results(
    folder: Path, table: Table, result: Unmixing, command: str, options: Mapping[str, Any]
) -> list[str]:
    """Write every result into a folder, and return the lines to print."""
    prepared = tabular.prepare(table, conic=False, scale=False)
    scaled, weights, names = prepared.scaled, result.abundances, result.names
    profiles = np.where(
        np.isnan(result.endmembers) & (scaled.spread == 0), scaled.mean, result.endmembers
    )
    errors = np.nansum(result.residual**2) * np.isfinite(result.endmembers[0]).sum()
    explained = 1 - float(errors) / (scaled.total_squares or np.inf)
    for note in result.notes:
        for word, ours in _WORDS.items():
            note = note.replace(word, ours)
        table.notes.append(note)

    announce("Writing the results")
    axis = positions(table.columns)
    first = ("column", table.columns) if axis is None else ("position", axis)
    tabular.write_columns(folder / "endmembers.csv", [first, *zip(names, profiles, strict=True)])
    shares = zip(names, weights.T, strict=True)
    tabular.write_columns(folder / "weights.csv", [*table.labels.items(), *shares])
    saved.save(folder / saved.FILE, result)
    write_table_report(
        folder / "report.html", "endmembers", table, scaled, profiles, weights, names=names,
        options=options, explained=explained, result=result,
    )  # fmt: skip
    means = np.nanmean(weights, axis=0)
    write_run(
        folder,
        command,
        options=options,
        decisions=result.decisions | prepared.decisions(),
        endmembers=[{"name": n, "mean_abundance": m} for n, m in zip(names, means, strict=True)],
        results={"variance_explained": explained},
        notes=table.notes,
    )
    found = tabular.count(len(names), options.get("k") or not result.count)
    n, d = table.values.shape
    return [
        f"End members: {found}, explaining {explained:.1%} of the variance in {n:,} rows of "
        f"{d:,} columns.",
        *tabular.account(table),
    ]
