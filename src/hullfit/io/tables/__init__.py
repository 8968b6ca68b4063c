"""Read a table of samples from CSV, xlsx, Parquet, .npy or h5ad."""

from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from hullfit.io.damage import reading
from hullfit.io.npy import SIGNATURE, map_npy
from hullfit.io.tables.annotated import read_h5ad
from hullfit.io.tables.answers import coded_names
from hullfit.io.tables.cells import read_delimited
from hullfit.io.tables.codes import blank_codes
from hullfit.io.tables.layout import Columns, find_columns
from hullfit.io.tables.numbers import parse_columns
from hullfit.io.tables.roles import assign_roles, check_names
from hullfit.io.tables.table import Table, unique_names
from hullfit.io.tables.workbook import read_workbook
from hullfit.io.wavelengths import CENTRES

_SIGNATURES = {b"PK\3\4": "xlsx", b"PAR1": "parquet", SIGNATURE: "npy", b"\x89HDF": "h5ad"}
_SIGNATURES[b"\xd0\xcf\x11\xe0"] = "xlsx"  # as any workbook is called here
_SCENES = {".hdr", ".img", ".bsq", ".bil", ".bip", ".tif", ".tiff", ".nc"}
_FOREIGN = {".numbers", ".mat", ".npz", ".json", ".sav", ".dta", ".rds"}


def read_table(
    path: str | PathLike[str],
    *,
    label: Collection[str] = (),
    fit: Collection[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    missing: Collection[str] = (),
    order: Collection[str] = (),
    layer: str | None = None,
    use_rep: str | None = None,
    like: Mapping[str, Any] | None = None,
) -> Table:
    """Read a table with a sample in each row, and sort its columns into numbers and labels.

    Parameters
    ----------
    path : str or path
        Delimited text, a workbook (xlsx, xls, xlsb or ods), Parquet, .npy or h5ad.
    label : collection of str
        Columns to keep as labels, though they hold numbers.
    fit : collection of str
        Columns to fit, though they look like identifiers or dates, or hold categories.
    header : bool, optional
        Whether the first row of a text file or sheet holds names. By default the cells tell.
    decimal : {".", ","}, optional
        The decimal mark. By default the cells tell, or the error says that they cannot.
    sheet : str, optional
        The sheet of a workbook that has tables on several.
    missing : collection of str
        Further codes that stand for no value, such as "Don't know" or "99".
    order : collection of str
        Scales of answers that are not known, each such as "low < middling < high".
    layer, use_rep : str, optional
        For h5ad, a layer or a key of ``obsm`` to read in place of ``X``.
    like : mapping, optional
        The ``decisions`` of a former run.json. Its columns are read, in its order and coding.

    Returns
    -------
    Table
        Its values are sparse if the file's are.
    """
    path = Path(path)
    with path.open("rb") as file:
        kind = _SIGNATURES.get(file.read(4), "text")
    if path.suffix.lower() in _SCENES:
        raise ValueError(f"{path} is a scene, not a table; hullfit unmix finds its materials")
    if path.suffix.lower() in _FOREIGN:
        raise ValueError(
            f"{path}: {path.suffix} is not read. Save the table as CSV, xlsx, Parquet, .npy or h5ad"
        )
    if sheet and kind != "xlsx":
        raise ValueError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    if (layer or use_rep) and kind != "h5ad":
        raise ValueError(f"{path} is not h5ad, so it has no {layer or use_rep!r}")
    former, forced, orders = None, fit, [text.split("<") for text in order]
    if like is not None:
        former = like.get("answers", {})
        coded = {column for name, how in former.items() for column in coded_names(name, how)}
        forced = [*former, *(name for name in like["columns"] if name not in coded)]
    if kind in ("npy", "h5ad"):
        table = _read_npy(path) if kind == "npy" else read_h5ad(path, label, layer, use_rep)
        _finish_matrix(table, label, forced)
    elif kind == "parquet":
        table = assign_roles(_read_parquet(path), label, forced, decimal, missing, orders, former)
    else:
        cells = read_workbook(path, sheet) if kind == "xlsx" else read_delimited(path)
        table = assign_roles(
            find_columns(cells, header), label, forced, decimal, missing, orders, former
        )
    if like is not None:
        _match(table, like, kind)
    blank_codes(table, missing, fit, like and like.get("scales", {}))
    table.facts = {"file_type": kind, **table.facts}
    return table


def _match(table: Table, like: Mapping[str, Any], kind: str) -> None:
    """Keep the columns of a former run, or refuse a table whose numbers mean something else."""
    if kind == "npy" and len(table.columns) != len(like["columns"]):
        raise ValueError(
            f"The array has {len(table.columns)} columns, and the run had {len(like['columns'])}"
        )
    for name, unit in table.facts.get("units", {}).items():
        if (before := like.get("units", {}).get(name, unit)) != unit:
            raise ValueError(f"Column {name!r} is in {unit}, and in the run it was in {before}")
    table.keep(like["columns"])


def read_numbers(path: Path) -> np.ndarray:
    """A list of numbers, such as wavelengths: a file's one row or column, or the named column."""
    columns = find_columns(read_delimited(path), None)
    parsed = zip(columns.names, parse_columns(columns.cells)[0], strict=True)
    found = [(name, numbers.values) for name, numbers in parsed if numbers.numeric]
    found = [pair for pair in found if CENTRES.match(pair[0].lower())][:1] or found
    values = np.array([values for _, values in found])
    if 1 not in values.shape or np.isnan(values).any():
        raise ValueError(f"{path} must hold one row or column of numbers, or one named wavelength")
    return values.ravel()


def _read_parquet(path: Path) -> Columns:
    from pyarrow import parquet

    with reading(path, "Parquet"):
        content = parquet.ParquetFile(path).read()
        described = (content.schema.pandas_metadata or {}).get("columns", [])
    if not len(content):
        raise ValueError("There are no rows of data")
    names = ["" if name.startswith("__index_level_") else name for name in content.column_names]
    order = sorted(range(len(names)), key=lambda i: bool(names[i]))  # pandas puts its index last
    # Parquet itself does not keep the categories of pandas apart from numbers.
    categories = {c.get("field_name") for c in described if c.get("pandas_type") == "categorical"}
    cells = [
        content[i].dictionary_encode() if names[i] in categories else content[i] for i in order
    ]
    cells = [c.cast(pa.string()) if pa.types.is_large_string(c.type) else c for c in cells]
    return Columns([names[i] for i in order], cells, np.arange(1, len(content) + 1))


def _read_npy(path: Path) -> Table:
    values = map_npy(path, "samples", "columns")
    return Table(np.asarray(values), unique_names([""] * min(values.shape[1], values.size)))


def _finish_matrix(table: Table, label: Collection[str], fit: Collection[str]) -> None:
    """Apply the rules for columns to a file that stores its numbers as one matrix."""
    if table.values.dtype.kind not in "biuf":
        raise ValueError(f"The table must hold real numbers, not {table.values.dtype}")
    if 0 in table.values.shape:
        raise ValueError("There are no rows of data")
    check_names([*label, *fit], [*table.columns, *table.labels])
    for name in set(fit) - set(table.columns):
        raise ValueError(f"{name!r} is an annotation, and only the matrix can be fitted")
    is_sparse = sparse.issparse(table.values)
    keep = np.ones(len(table.columns), bool) if is_sparse else ~np.isnan(table.values).all(axis=0)
    keep |= np.isin(table.columns, list(fit))
    if empty := [table.columns[j] for j in np.flatnonzero(~keep)]:
        table.notes.append(f"Empty columns, left out: {', '.join(empty)}.")
    for j in (table.columns.index(name) for name in label if name in table.columns):
        column = table.values[:, [j]].toarray() if is_sparse else table.values[:, j]
        table.labels[table.columns[j]] = pa.array(column.ravel().astype(str))
        keep[j] = False
    reasons = {name: "as asked" if name in label else "an annotation" for name in table.labels}
    table.facts |= {"label_columns": reasons, "empty_columns": empty}
    if not keep.any():
        raise ValueError("There is no column of numbers to fit")
    table.keep([table.columns[j] for j in np.flatnonzero(keep)])
    if np.isinf(table.values.data if is_sparse else table.values).any():
        rows, columns = (abs(table.values) == np.inf).nonzero()
        raise ValueError(
            f"Row {rows[0] + 1}, column {table.columns[columns[0]]!r}, is infinite, "
            "and infinite values cannot be fitted"
        )
