"""Tables whose rows are curves: spectra, chromatograms or size distributions."""

import re

import numpy as np
import pyarrow as pa

from hullfit.io.tables.table import Table
from hullfit.io.wavelengths import CENTRES

_FEWEST = 8  # columns
_SMOOTH = 0.1  # the squared step between neighbouring columns, over that between any two
_NUMBER = re.compile(
    r"(?:X|[^\W\d]{2,12}[ _])?(-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?) ?(?:[^\d\s]\S{0,5})?"
)


def positions(columns: list[str]) -> np.ndarray | None:
    """The numbers in names such as 400, 400 nm or X400, if they are in order and no mere count."""
    found = [_NUMBER.fullmatch(name) for name in columns]
    axis = np.array([float(match[1].replace(",", ".")) for match in found if match])
    if len(axis) < max(len(columns), 2):
        return None
    steps = np.diff(axis)
    counting = axis[0] <= 1 and (steps == 1).all()
    return axis if ((steps > 0).all() or (steps < 0).all()) and not counting else None


def curve_axis(table: Table) -> np.ndarray | None:
    """Where each column lies along the curves, or None if the rows are no curves.

    They are if the columns are named by their positions, or if each is much like the next.
    """
    n, d = table.values.shape
    if d < _FEWEST or not isinstance(table.values, np.ndarray) or table.facts.get("answers"):
        return None
    some = np.ma.masked_invalid(table.values[:: n // 200 + 1].astype(float))
    some -= some.mean(axis=0)
    shuffled = some[:, np.random.default_rng(0).permutation(d)]
    near, far = (np.ma.filled(np.square(np.diff(rows)), 0).sum() for rows in (some, shuffled))
    axis = positions(table.columns)
    if axis is not None and near <= (1 - _SMOOTH) * far:  # numbers may also name genes or items
        return axis
    return np.arange(1.0, d + 1) if near < _SMOOTH * far else None


def in_rows(table: Table) -> Table:
    """The table with a curve in each row, if its first column holds the others' wavelengths."""
    name = re.sub(r"\W*[(\[].*", "", table.columns[0]).lower().replace(" ", "_")
    if not CENTRES.fullmatch(name) or len(table.columns) < 2:
        return table
    columns = [f"{position:.10g}" for position in table.values[:, 0]]
    facts = table.facts | {"label_columns": {"sample": "a name"}, "transposed": table.columns[0]}
    notes = [*table.notes, f"Each column was read as a curve against {table.columns[0]}."]
    return Table(
        table.values[:, 1:].T, columns, {"sample": pa.array(table.columns[1:])}, facts, notes
    )
