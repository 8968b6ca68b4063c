"""Tables whose rows are curves: spectra, chromatograms or size distributions."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from hullfit.io.tables.table import Table
from hullfit.io.wavelengths import CENTRES

_FEWEST = 8  # columns
_SMOOTH = 0.1  # a roughness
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
    d = len(table.columns)
    if not isinstance(table.values, np.ndarray) or table.facts.get("answers"):
        return None
    axis, roughness = positions(table.columns), _roughness(table.values)
    if axis is not None and roughness <= 1 - _SMOOTH:  # numbers may also name genes or items
        return axis
    return np.arange(1.0, d + 1) if roughness < _SMOOTH else None


def _roughness(values: np.ndarray) -> float:
    """The squared step between neighbouring columns, over that between any two."""
    if values.shape[1] < _FEWEST:
        return np.inf
    some = np.ma.masked_invalid(values[:: len(values) // 200 + 1].astype(float))
    some -= some.mean(axis=0)
    shuffled = some[:, np.random.default_rng(0).permutation(values.shape[1])]
    near, far = (np.ma.filled(np.square(np.diff(rows)), 0).sum() for rows in (some, shuffled))
    return near / far if far else 0.5


def only_curves(table: Table, fit: Collection[str] = ()) -> Table:
    """The table with a curve in each row, and nothing else among its values.

    Curves stand in columns if the first one holds their axis. Among columns that are named by
    their positions, any others are labels.
    """
    named = [name for name in table.columns if _NUMBER.fullmatch(name)]
    if len(named) > max(0.8 * len(table.columns), _FEWEST) and positions(named) is not None:
        kept = {*named, *fit}
        others = [name for name in table.columns if name not in kept]
        for name in others:
            table.labels[name] = pa.array(table.values[:, table.columns.index(name)]).cast(
                pa.string()
            )
            table.facts["label_columns"][name] = "not on the curve"
        table.keep([name for name in table.columns if name in kept])
        return table
    if not isinstance(table.values, np.ndarray) or table.facts.get("answers"):
        return table
    title, axis, values, samples = (
        table.columns[0],
        table.values[:, 0],
        table.values[:, 1:],
        table.columns[1:],
    )
    for name, reason in table.facts["label_columns"].items():
        if reason == "a row counter":
            title, values, samples = name, table.values, table.columns
            axis = table.labels[name].cast(pa.float64()).to_numpy()
    columns = [f"{position:.10g}" for position in axis]
    facts = table.facts | {"label_columns": {"sample": "a name"}, "transposed": title}
    notes = [*table.notes, f"Each column was read as a curve against {title}."]
    turned = Table(values.T, columns, {"sample": pa.array(samples, pa.string())}, facts, notes)
    if not samples or positions(columns) is None:
        return table
    if CENTRES.fullmatch(re.sub(r"\W*[(\[].*", "", title).lower().replace(" ", "_")):
        return turned
    return turned if _roughness(turned.values) < min(_SMOOTH, _roughness(values)) else table
