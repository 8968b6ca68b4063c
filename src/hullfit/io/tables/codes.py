"""Codes that stand for no value, such as 99 on a scale of 1 to 5."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from hullfit.io.tables.answers import plain
from hullfit.io.tables.table import Table, listed

_WIDEST = 10  # steps of a short scale
_CODES = 6  # the most that one column has
_TOPS = 5  # of the scales in one survey. Sparse counts end at every number, by chance
_USUAL = r"-?(9+[6-9]|77+|88+)"  # codes that are such on any short scale


def without(cells: Any, missing: Collection[str]) -> Any:
    """A column in which the text cells that say one of some codes are empty."""
    if not (missing and pa.types.is_string(cells.type)):
        return cells
    codes = set(map(plain, missing))
    found = [text for text in compute.unique(cells).to_pylist() if text and plain(text) in codes]
    coded = np.asarray(compute.is_in(cells, pa.array(found, pa.string())))
    return cells.take(pa.array(np.arange(len(cells)), mask=coded))


class ShortScale(NamedTuple):
    """A few consecutive whole numbers that hold a column's answers, and its values outside them."""

    low: int
    high: int
    others: list[int]
    used: bool  # whether its top is common, as that of a small count is not


def short_scale(values: np.ndarray) -> ShortScale | None:
    """The short scale of a column, if it has one."""
    head = values[:200][~np.isnan(values[:200])]
    if (head % 1).any() or len(np.unique(head)) > _WIDEST + 1 + _CODES:
        return None
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(levels) or (levels % 1).any():
        return None
    runs = np.split(np.arange(len(levels)), np.flatnonzero(np.diff(levels) > 2) + 1)
    core = min(runs, key=lambda run: np.abs(levels[run] - 1).min())
    if 0 not in levels and -levels[core[0]] < levels[core[-1]] - 1:  # such as −1 beside 1 to 5
        core = core[levels[core] > 0]
    low, high, others = levels[core[0]], levels[core[-1]], np.delete(levels, core)
    if (
        low > 2
        or not 0 < high - low <= _WIDEST
        or len(others) > _CODES
        or counts[core].sum() < counts.sum() / 10
    ):
        return None
    used = counts[core[-1]] > counts[core].sum() / 50
    return ShortScale(int(low), int(high), others.astype(int).tolist(), used)


def _scales(table: Table, fit: Collection[str]) -> dict[str, tuple[int, int, bool]]:
    """The ends of each column's short scale, and whether a survey's questions share it."""
    found = dict(zip(table.columns, map(short_scale, table.values.T), strict=True))
    shared = Counter(scale[:2] for scale in found.values() if scale and scale.used)
    tops, asked = {scale.high for scale in found.values() if scale}, {*fit, *table.coded()}
    survey = 2 * shared.total() > len(found) and len(tops) <= _TOPS
    return {
        name: (scale.low, scale.high, survey and shared[scale[:2]] > 2)
        for name, scale in found.items()
        if scale and name not in asked
    }


def _codes(values: np.ndarray, low: int, high: int, shared: bool) -> list[float]:
    """The values far outside a scale: any if it is shared, and otherwise the usual codes."""
    far = (values > high + 2) | (values < low - 2) | ((values < 0) & (low > 0))
    usual = _USUAL if low < 0 else rf"-\d|{_USUAL}"
    return [v for v in np.unique(values[far]) if shared or re.fullmatch(usual, f"{v:g}")]


def blank_codes(
    table: Table, missing: Collection[str], fit: Collection[str], known: Mapping[str, Any] | None
) -> None:
    """Empty the cells that hold a ``missing`` number, or a code outside their short scale.

    The scales are found, unless a former run has made them ``known``.
    """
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
    scales = table.facts["scales"] = _scales(table, fit) if known is None else dict(known)
    blanked: list[str] = []
    for j, name in enumerate(table.columns):
        if name in scales and (codes := _codes(table.values[:, j], *scales[name])):
            table.values = table.values if blanked else table.values.astype(float)
            table.values[np.isin(table.values[:, j], codes), j] = np.nan
            blanked.append(f"{' and '.join(f'{code:g}' for code in codes)} in {name}")
    if blanked:
        table.notes.append(
            f"Far outside their scales, and so taken for missing: {listed(blanked)}."
            + " To fit them, give --fit for the column." * (known is None)
        )
