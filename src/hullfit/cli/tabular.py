"""What the commands do alike with a table: read it, prepare it, and write rows back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.archetypes.enrichment import Enriched
from hullfit.blocks import as_rows
from hullfit.blocks.progress import announce
from hullfit.estimators.described import describe
from hullfit.geometry.counts import NORMALISED, are_counts, measured_columns, normalise
from hullfit.geometry.scaling import Scaled, rescaled, scale_columns
from hullfit.geometry.simplex import Hull
from hullfit.geometry.subspace import Subspace, principal_subspace
from hullfit.io.output import write_csv
from hullfit.io.tables import read_table
from hullfit.io.tables.annotated import write_h5ad
from hullfit.io.tables.curves import curve_axis
from hullfit.io.tables.table import Table, listed, unique_names

CURVES = "The rows look like curves. hullfit unmix finds their end members, even if no row is pure."
_WIDE, _TALL, _AXES = 1000, 200, 50  # a table with more columns and rows is fitted on so many axes


@dataclass(frozen=True)
class Prepared:
    """A table, whose values are normalised if they need to be, and those values scaled."""

    table: Table
    scaled: Scaled
    given: Any  # the values as they were read
    factors: np.ndarray | None  # by which the rows were normalised

    @property
    def blank(self) -> np.ndarray:
        """Marks the rows that cannot be normalised, and get no weights."""
        return (
            np.zeros(self.given.shape[0], bool) if self.factors is None else np.isnan(self.factors)
        )

    def decisions(self) -> dict[str, Any]:
        """All that was decided before the fit, for run.json."""
        return self.table.facts | {
            "rows": self.table.values.shape[0],
            "columns": self.table.columns,
            "missing_cells": self.scaled.missing,
            "offsets": self.scaled.offset,
            "divisors": self.scaled.divisor,
        }

    def divided(self, divisor: np.ndarray) -> "Prepared":
        """With the divisors of a former run. Its offsets do not matter to the weights."""
        values = rescaled(self.table.values, self.scaled.offset, divisor)
        return replace(self, scaled=replace(self.scaled, values=values, divisor=divisor))

    def project(self, corners: np.ndarray) -> tuple[np.ndarray, float]:
        """Every row's weights on some scaled corners, and the share of the variance explained."""
        hull, rows = Hull(corners), as_rows(self.scaled.values)
        fits = rows.apply(lambda block, _: np.column_stack(hull.project(block)), len(corners) + 1)
        both = fits.collect("Fitting weights")
        both[self.blank] = np.nan
        if np.isnan(both[:, 0]).all():
            raise ValueError("No row has a value in any fitted column")
        return both[:, :-1], self.explained(float(np.nansum(both[:, -1])))

    def explained(self, error: float) -> float:
        """The share of the variance beyond a squared error, or NaN if the rows do not vary."""
        return 1 - error / (self.scaled.total_squares or np.nan)

    def reduced(self, axes: int | None, k: int) -> tuple[Any, Subspace | None]:
        """The scaled rows in the span of some principal axes; by default only if they are wide.

        The span's basis is random, so that shuffling the columns takes their structure away.
        """
        (n, d), rows = self.scaled.values.shape, as_rows(self.scaled.values)
        if axes and self.scaled.missing > self.blank.sum() * d:
            raise ValueError("--pcs does not support missing values")
        if axes is None:
            whole = self.scaled.missing <= self.blank.sum() * d
            axes = max(_AXES, 2 * k) * (d > _WIDE and n > _TALL and whole)
        if not 0 < axes < min(n, d):
            return self.scaled.values, None
        span = principal_subspace(rows, axes, None if self.scaled.missing else self.scaled.moments)
        rank = len((span := span.leading(axes)).basis)
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((rank, rank)))[0]
        span = replace(span, basis=turn @ span.basis)
        self.table.notes.append(
            f"The fit is on {rank} principal components, which hold "
            f"{span.variances.sum() / span.total:.1%} of the variance. --pcs 0 fits the columns."
        )
        return rows.apply(lambda block, _: span.project(block)[0], rank).collect(), span


def read(path: Path, options: Mapping[str, Any], *also_label: str, like: Any = None) -> Table:
    """Read a table as a command's options say."""
    announce("Reading the table")
    return read_table(
        path,
        label=[*(options.get("label") or ()), *also_label],
        fit=options.get("fit") or (),
        header=options["header"],
        decimal={"point": ".", "comma": ","}.get(options["decimal"]),
        sheet=options["sheet"],
        missing=options["missing"] or (),
        order=options.get("order") or (),
        layer=options["layer"],
        use_rep=options.get("use_rep"),
        like=like,
    )


def prepare(
    table: Table, conic: bool | None, scale: bool | None, former: Mapping[str, Any] | None = None
) -> Prepared:
    """Normalise the rows and scale the columns, where that is asked for or, with None, needed.

    The decisions of a ``former`` run say how the rows are normalised.
    """
    given, factors, total, shares = table.values, None, None, None
    table.axis = curve_axis(table)
    if former is None:
        counted = ~np.isin(table.columns, table.coded()) & ~(measured_columns(given) & (not conic))
        shares = np.where(counted, 0, np.nan)
        conic = (
            are_counts(given if counted.all() else given[:, counted]) if conic is None else conic
        )
    elif conic := bool(total := former.get("row_total")):
        shares = np.array(former["column_shares"], float)
    if conic:
        table.values, total, factors, shares = normalise(given, total, shares)
        table.notes.append(
            NORMALISED.format(total) + " --no-conic fits the rows as they are." * (not former)
        )
        table.facts["column_shares"] = shares
    if scale is None:  # curves and embeddings have one unit
        scale = table.axis is None and not table.facts.get("embedding")
    table.facts |= {"row_total": total, "scaled": scale, "curves": table.axis is not None}
    scaled = scale_columns(table.values, standardise=scale, groups=table.questions().values())
    return Prepared(table, scaled, given, factors)


def write_enrichment(folder: Path, table: Table, weights: np.ndarray, stem: str) -> Enriched:
    """Find what is enriched near each component, and write it to enrichment.csv."""
    announce("Testing what is enriched")
    found = describe(table, weights)
    columns = found._asdict()
    owners = [f"{stem}_{j + 1}" for j in columns.pop("archetype")]
    texts = {name: columns[name].astype(str) for name in ("column", "label")}
    write_csv(folder / "enrichment.csv", {stem: np.array(owners, str)} | columns | texts)
    return found


def write_columns(path: Path, columns: Iterable[tuple[str, Any]]) -> None:
    """Write our columns beside the user's, whose names may be the same."""
    names, cells = zip(*columns, strict=True)
    write_csv(path, zip(unique_names(names), cells, strict=True))


def in_own_terms(table: Table, rows: np.ndarray) -> list[tuple[str, Any]]:
    """Some rows as the fitted columns, followed by the nearest answer to each question."""
    answers = [(f"{name} (answer)", texts) for name, texts in table.answers(rows).items()]
    return [*zip(table.columns, rows.T, strict=True), *answers]


def write_weights(
    folder: Path, table: Table, stem: str, key: str, weights: np.ndarray, **entries: Any
) -> None:
    """Write weights.csv and, for AnnData, a copy of it with the weights and some entries."""
    write_columns(folder / "weights.csv", [*table.labels.items(), *numbered(stem, weights)])
    if table.annotated is not None:
        path = folder / f"{key}.h5ad"
        write_h5ad(path, table.annotated, key, weights, columns=table.columns, **entries)


def numbered(stem: str, weights: Any) -> list[tuple[str, Any]]:
    """Weights as the columns stem_1, stem_2 and so on."""
    return [(f"{stem}_{i + 1}", column) for i, column in enumerate(weights.T)]


def count(found: int, asked: int | None) -> str:
    """A number of components, and where it came from."""
    return str(found) if asked else f"{found} (chosen from the data; -k sets it)"


def share(explained: float) -> str:
    """The variance explained, in words."""
    return (
        "which do not vary"
        if np.isnan(explained)
        else f"explaining {explained:z.1%} of the variance"
    )


def account(table: Table) -> list[str]:
    """What a user should know of how the table was read, as lines to print."""
    labels = [
        name if reason in ("not numbers", "an annotation") else f"{name} ({reason})"
        for name, reason in table.facts["label_columns"].items()
    ]
    lists = {"Answers, fitted": list(table.facts.get("answers", ())), "Labels, not fitted": labels}
    notes = [note if len(note) < 300 else note[:300] + "..." for note in table.notes]
    return [f"{title}: {listed(names)}." for title, names in lists.items() if names] + notes
