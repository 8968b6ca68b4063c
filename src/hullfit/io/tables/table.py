"""A table of samples: the numbers to fit, and the labels that go with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hullfit.io.tables.answers import coded_names, decode


@dataclass
class Table:
    """What ``read_table`` returns.

    Attributes
    ----------
    values : array or CSR array of shape (n, d)
        The fitted columns, with NaN at missing values. ``facts["answers"]`` says how answers were
        made numbers.
    columns : list of str
        Their names.
    labels : dict of str to Arrow array
        The other columns, as text.
    facts : dict
        What the reader decided, such as the delimiter and the reason for each label column.
    notes : list of str
        Those decisions that a user should check, in words.
    annotated : AnnData or None
        All of an h5ad file.
    """

    values: Any
    columns: list[str]
    labels: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    annotated: Any = None
    axis: np.ndarray | None = None  # the columns' positions, once the rows are known to be curves

    def keep(self, columns: list[str]) -> None:
        """Keep only some of the columns, in their order."""
        if columns != self.columns:
            places = {name: j for j, name in enumerate(self.columns)}
            self.values, self.columns = self.values[:, [places[c] for c in columns]], columns

    def coded(self) -> list[str]:
        """The columns that stand for answers."""
        return [self.columns[j] for own in self.questions().values() for j in own]

    def questions(self) -> dict[str, list[int]]:
        """For each column of answers in the file, the positions of those that stand for it."""
        answers = self.facts.get("answers", {})
        places = {name: j for j, name in enumerate(self.columns)} if answers else {}
        return {name: [places[c] for c in coded_names(name, how)] for name, how in answers.items()}

    def answers(self, rows: np.ndarray) -> dict[str, list[str | None]]:
        """For each column of answers, the nearest one to each of some rows of values."""
        codings = self.facts.get("answers", {})
        return {name: decode(rows[:, own], codings[name]) for name, own in self.questions().items()}

    def describe(self, row: int) -> str:
        """A row's first few labels, after its number from 1 unless the first is a name."""
        texts = (cells[int(row)].as_py() for cells in self.labels.values())
        first = next(iter(self.labels.values()), None)
        named = first is not None and len(first[:200].unique()) == len(first[:200])
        number = f"data row {row + 1}"
        return " · ".join([number] * (not named) + list(filter(None, texts))[:3]) or number


def listed(names: Sequence[str], most: int = 8) -> str:
    """The first few of some names, and how many others there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the names that are blank, and each repeat of a name."""
    unique: dict[str, int] = {}  # with the last number that a repeat of it was given
    for position, name in enumerate(names, 1):
        name = stem = name or f"column {position}"
        while name in unique:
            unique[stem] += 1
            name = f"{stem} ({unique[stem]})"
        unique[name] = 1
    return list(unique)
