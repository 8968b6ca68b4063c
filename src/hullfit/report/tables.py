"""The reports on a table: its archetypes, its representative rows or its end members."""

from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import compute

from hullfit.archetypes.enrichment import Enriched
from hullfit.blocks import as_rows
from hullfit.geometry.sampling import evenly
from hullfit.geometry.scaling import Scaled
from hullfit.geometry.subspace import principal_subspace
from hullfit.io.tables import Table
from hullfit.plots.mixtures import (
    component_names,
    plot_curves,
    plot_error_curve,
    plot_polytope,
    plot_profiles,
    plot_simplex,
    rounded,
)
from hullfit.report.page import write_page

_SHOWN = 12  # answers on a card


def _groups(table: Table) -> tuple[str | None, Any]:
    """The first label column that sorts the rows into a few groups, and its cells."""
    for name, cells in table.labels.items():
        if 2 <= compute.count_distinct(cells).as_py() <= min(12, len(cells) / 3):
            return name, compute.fill_null(cells, "none").to_numpy(zero_copy_only=False)
    return None, None


def _traits(profiles: np.ndarray, table: Table, scaled: Scaled) -> list[dict[str, list[tuple]]]:
    """For each component, the columns in which it lies farthest above the mean, and below it."""
    scores = (profiles - scaled.mean) / np.where(scaled.spread > 0, scaled.spread, np.inf)
    scores[:, [j for own in table.questions().values() for j in own]] = 0
    answers = table.answers(profiles)
    return [
        {"Answers": [(name, texts[i]) for name, texts in answers.items()][:_SHOWN]}
        | {
            side: [
                (table.columns[j], rounded(profiles[i, j], scaled.spread[j]))
                for j in np.argsort(-signed)[:3]
                if signed[j] > 0.5 and table.axis is None
            ]
            for side, signed in (("High", own), ("Low", -own))
        }
        for i, own in enumerate(scores)
    ]


def _findings(enriched: Enriched, k: int) -> list[list[Enriched]]:
    """For each component, the strongest few labels and then the strongest few columns."""
    kinds = (enriched.label != "", 3), (enriched.label == "", 5)
    return [
        [
            Enriched(*(field[i] for field in enriched))
            for kind, most in kinds
            for i in np.flatnonzero((enriched.archetype == j) & kind)[:most]
        ]
        for j in range(k)
    ]


def _plane(X: Any, corners: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...] | None:
    """Some rows' numbers, then those rows and the corners on the rows' two principal axes."""
    rows = np.flatnonzero(~np.isnan(weights[:, 0]))
    rows = rows[evenly(len(rows), max(min(20_000, 2**23 // X.shape[1]), 1000))]
    X, corners = X[rows], np.nan_to_num(corners)
    if isinstance(X, np.ndarray) and np.isnan(X).any():
        X = np.where(np.isnan(X), weights[rows] @ corners, X)
    plane = principal_subspace(as_rows(X), 2).leading(2)
    flat = len(plane.basis) < 2
    return None if flat else (rows, plane.project(X)[0], plane.project(corners)[0])


def write_table_report(
    file: Path,
    template: str,
    table: Table,
    scaled: Scaled,
    profiles: np.ndarray,
    weights: np.ndarray,
    stem: str = "A",
    *,
    names: list[str] | None = None,
    enriched: Enriched | None = None,
    span: tuple[np.ndarray, np.ndarray] | None = None,
    **context: Any,
) -> None:
    """Write a page on some components, which are ``profiles`` in the table's units.

    ``span`` holds the rows and the components in fewer columns, if they were fitted in those.
    """
    k, (grouping, groups) = len(profiles), _groups(table)
    names, fitted = names or component_names(k, stem), ~np.isnan(weights[:, 0])
    if table.axis is None:
        drawn = plot_profiles(
            profiles, scaled.mean, scaled.spread, columns=table.columns, names=names
        )
    else:
        drawn = plot_curves(table.axis, profiles, names=names, samples=table.values)
    polytope, corners = None, (profiles - scaled.offset) / scaled.divisor
    X, corners = span or (scaled.values, corners)
    if k > 1 and fitted.sum() > 2 and (plane := _plane(X, corners, weights)):
        own = None if groups is None else groups[plane[0]]
        polytope = plot_polytope(*plane[1:], names=names, groups=own)
    write_page(
        file,
        f"{template}.html",
        table=table,
        scaled=scaled,
        names=names,
        weights=weights,
        shares=np.nansum(weights, axis=0) / max(fitted.sum(), 1),
        empty_rows=int((~fitted).sum()),
        constant=[table.columns[j] for j in np.flatnonzero(scaled.spread == 0)],
        traits=_traits(profiles, table, scaled),
        findings=enriched and _findings(enriched, k),
        profiles=drawn,
        grouping=grouping,
        polytope=polytope,
        simplex=plot_simplex(weights, names=names, groups=groups) if k > 1 else None,
        plot_error_curve=plot_error_curve,
        **context,
    )
