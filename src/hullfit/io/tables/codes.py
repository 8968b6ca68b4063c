"""Codes that stand for no value, such as 99 on a scale of 1 to 5."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from hullfit.io.tables.answers import plain
from hullfit.io.tables.table import Table, listed

_WIDEST = 10  # steps of a short scale
_KINDS = 4  # scales in one survey. Sparse counts end at every number, by chance
_USUAL = re.compile(r"-\d|-?(9+[6-9]|77+|88+)")  # codes that are such on any short scale


def without(cells: Any, missing: Collection[str]) -> Any:
    """A column in which the text cells that say one of some codes are empty."""
    if not (missing and pa.types.is_string(cells.type)):
        return cells
    codes = set(map(plain, missing))
    found = [text for text in compute.unique(cells).to_pylist() if text and plain(text) in codes]
    return compute.if_else(compute.is_in(cells, pa.array(found, pa.string())), None, cells)


def short_scale(values: np.ndarray) -> tuple[int, int, list[int]] | None:
    """The ends of the short scale that holds most of a column, and the values far outside it."""
    head = values[:200][~np.isnan(values[:200])]
    if (head % 1).any() or len(np.unique(head)) > _WIDEST + 5:
        return None
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(levels) or (levels % 1).any():
        return None
    runs = np.split(np.arange(len(levels)), np.flatnonzero(np.diff(levels) > 2) + 1)
    core = max(runs, key=lambda run: (len(run) > 1) * counts[run].sum())
    low, high, others = levels[core[0]], levels[core[-1]], np.delete(levels, core)
    far = np.maximum(low - others, others - high) >= max(high - low, 3)
    if not 0 < high - low <= _WIDEST or len(others) > 4 or 3 * counts[core].sum() < counts.sum():
        return None
    return (int(low), int(high), others.astype(int).tolist()) if far.all() else None


def _found(table: Table, fit: Collection[str]) -> dict[str, list[int]]:
    """The usual codes that lie far outside a short scale, or in a survey any value that does."""
    scales = [short_scale(column) for column in table.values.T]
    shared = Counter(scale[:2] for scale in scales if scale)
    survey = 2 * shared.total() > len(scales) and len({high for _, high in shared}) <= _KINDS
    found = {
        name: [
            v for v in scale[2] if _USUAL.fullmatch(str(v)) or (survey and shared[scale[:2]] > 2)
        ]
        for name, scale in zip(table.columns, scales, strict=True)
        if scale and name not in fit
    }
    return {name: codes for name, codes in found.items() if codes}


def blank_codes(
    table: Table, missing: Collection[str], fit: Collection[str], known: Mapping[str, list[int]]
) -> None:
    """Empty the cells that hold a ``missing`` number, or a code that is found or ``known``."""
    numbers = []
    for code in missing:
        with suppress(ValueError):
            numbers.append(float(code))
    if sparse.issparse(table.values):
        if numbers:
            raise ValueError("A sparse matrix cannot have missing values, so leave out --missing")
        return
    if numbers:
        coded = np.isin(table.columns, table.coded())
        table.values = np.where(np.isin(table.values, numbers) & ~coded, np.nan, table.values)
    found = _found(table, fit)
    table.facts["codes"] = {
        name: sorted({*found.get(name, ()), *known.get(name, ())}) for name in {**known, **found}
    }
    blanked: list[str] = []
    for name, codes in table.facts["codes"].items():
        j = table.columns.index(name)
        if (gaps := np.isin(table.values[:, j], codes)).any():
            table.values = table.values if blanked else table.values.astype(float)
            table.values[gaps, j] = np.nan
            blanked.append(f"{' and '.join(map(str, codes))} in {name}")
    if blanked:
        table.notes.append(
            f"Far outside their scales, and so taken for missing: {listed(blanked)}. "
            "To fit them, give --fit for the column."
        )
