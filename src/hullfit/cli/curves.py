"""``hullfit unmix TABLE``: the end members of a table of spectra or other curves."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.blocks import dense
from hullfit.blocks.progress import announce
from hullfit.blocks.rows import KEPT
from hullfit.cli import tabular
from hullfit.geometry.counts import have_amounts
from hullfit.io.output import write_run
from hullfit.io.tables.curves import only_curves, positions
from hullfit.io.wavelengths import as_axis
from hullfit.report.tables import write_table_report
from hullfit.unmixing import saved
from hullfit.unmixing.result import Unmixing

_WORDS = {"pixel": "row", "Pixel": "Row", "Bands": "Columns", "bands": "columns"}
_WORDS |= {"scene": "table", "in the maps": "in weights.csv"}


def read(path: Path, options: Mapping[str, Any]) -> tuple[tabular.Prepared, np.ndarray | None]:
    """The table with a curve in each row, and its wavelengths if an option needs them."""
    table = only_curves(tabular.read(path, options), options["fit"] or ())
    conic, axis = options["conic"], positions(table.columns)
    if conic is None:
        free = options["brightness"] is None and not options["endmembers"]
        conic = free and have_amounts(table.values)
    needed = options["library"] or options["endmembers"] or options["wavelength_range"]
    prepared = tabular.prepare(table, conic, scale=False)
    return prepared, as_axis(axis) if needed and axis is not None else None


def rows_of(values: Any) -> np.ndarray:
    """A table's values, dense."""
    if not isinstance(values, np.ndarray) and np.prod(values.shape) > 4 * KEPT:
        raise ValueError("This sparse table is too large to unmix; hullfit archetypes takes it")
    return dense(values)


def unmixed(
    prepared: tabular.Prepared, k: int | None, unmix: Callable[[np.ndarray, int | None], Unmixing]
) -> Unmixing:
    """Unmix the rows, with the lower of the counts before and after they were normalised.

    Noise that differs between rows passes for more end members, and either form may have it.
    """
    result = unmix(X := rows_of(prepared.table.values), k)
    if k or not result.count or prepared.factors is None:
        return result
    fewer = unmix(rows_of(prepared.given), None).n_endmembers
    return unmix(X, fewer) if 1 < fewer < result.n_endmembers else result


def write_results(
    folder: Path,
    prepared: tabular.Prepared,
    result: Unmixing,
    command: str,
    options: Mapping[str, Any],
) -> list[str]:
    """Write every result into a folder, and return the lines to print."""
    table = prepared.table
    scaled, weights, names = prepared.scaled, result.abundances, result.names
    profiles = np.where(
        np.isnan(result.endmembers) & (scaled.spread == 0), scaled.mean, result.endmembers
    )
    errors = np.nansum(result.residual**2) * np.isfinite(result.endmembers[0]).sum()
    explained = prepared.explained(float(errors))
    if result.count and result.count.best == 1:
        table.notes.append("No structure: the rows differ by no more than their noise or scale.")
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
        f"End members: {found}, in {n:,} rows of {d:,} columns, {tabular.share(explained)}.",
        *tabular.account(table),
    ]
