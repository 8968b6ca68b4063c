"""``hullfit archetypes``: the extreme types of which a table's rows are mixtures."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hullfit.cli.options import (
    Conic,
    DecimalMark,
    Fit,
    Header,
    Label,
    Layer,
    Missing,
    Order,
    Output,
    Overwrite,
    Pcs,
    Scale,
    Sheet,
    UseRep,
)

if TYPE_CHECKING:
    from hullfit.geometry.scaling import Scaled
    from hullfit.io.tables import Table

_FILES = ("archetypes.csv", "weights.csv", "enrichment.csv", "archetypes.h5ad", "report.html")


def archetypes(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="CSV or TSV, xlsx, Parquet, .npy or h5ad.")
    ],
    output: Output = None,
    k: Annotated[
        int | None,
        Option("-k", min=1, max=1000, metavar="K", help="How many. By default the data decide."),
    ] = None,
    robust: Annotated[bool, Option("--robust", help="Ignore rows far from all others.")] = False,
    archetypoids: Annotated[
        bool, Option("--archetypoids", help="Make each archetype a real row.")
    ] = False,
    delta: Annotated[
        float,
        Option(
            min=0, metavar="D", help="Let archetypes lie beyond the data, by a share such as 0.2."
        ),
    ] = 0.0,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="A column that says how much each row counts.")
    ] = None,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Judge each archetype's stability on N resamples.")
    ] = 0,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="For the search.")] = 0,
    pcs: Pcs = None,
    scale: Scale = None,
    conic: Conic = None,
    label: Label = None,
    fit: Fit = None,
    missing: Missing = None,
    order: Order = None,
    layer: Layer = None,
    use_rep: UseRep = None,
    header: Header = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
) -> str:
    """Find the extreme types that a table's rows are mixtures of.

    Writes archetypes.csv, weights.csv, enrichment.csv, report.html and run.json, and for AnnData
    archetypes.h5ad.
    """
    options = dict(locals())
    from hullfit.io.output import output_folder
    from hullfit.io.video import is_video

    table.open("rb").close()
    if is_video(table):
        raise ValueError(f"{table} is a video; hullfit select picks its key frames")
    output = output or Path(f"{table.stem}-archetypes")
    with output_folder(output, _FILES, overwrite=overwrite, inputs=[table]) as folder:
        lines = _run(folder, options)
    return "\n".join([*lines, f"Open {output / 'report.html'}"])


def _run(folder: Path, options: Mapping[str, Any]) -> list[str]:
    from hullfit.blocks.progress import announce
    from hullfit.cli import tabular
    from hullfit.io.output import write_run
    from hullfit.report.tables import write_table_report

    table = tabular.read(options["table"], options, *filter(None, [options["weight"]]))
    prepared = tabular.prepare(table, options["conic"], options["scale"])
    masses = _masses(table, options["weight"]) if options["weight"] else None
    if prepared.blank.any():
        masses = ~prepared.blank * (1.0 if masses is None else masses)
    if options["archetypoids"] and options["pcs"]:
        raise ValueError("--archetypoids does not support --pcs: real rows have all their columns")
    X, span = prepared.reduced(0 if options["archetypoids"] else options["pcs"], options["k"] or 1)
    model, path = _fit(X, masses, options, table.notes)
    stability = None
    if options["bootstrap"]:
        stability = model.stability(X, masses, n_resamples=options["bootstrap"])
    scaled, weights, explained = prepared.scaled, model.weights_, model.explained_variance_ratio_
    weights[prepared.blank], corners = float("nan"), model.components_
    if span is None:
        profiles = _in_original_units(model, table, scaled)
    else:
        profiles = scaled.restore(corners := span.centre + corners @ span.basis)
        explained *= span.variances.sum() / span.total
    table.notes += [tabular.CURVES] * (table.axis is not None)
    enriched = tabular.write_enrichment(folder, table, weights, "archetype")

    announce("Writing the results")
    nearest, names = (
        scaled.purest_rows(corners, weights, 5),
        dict(tabular.numbered("archetype", weights)),
    )
    columns = [("archetype", list(names)), *tabular.in_own_terms(table, profiles)]
    tabular.write_columns(folder / "archetypes.csv", columns)
    tabular.write_weights(folder, table, "archetype", "archetypes", weights, components=profiles)
    write_table_report(
        folder / "report.html", "archetypes", table, scaled, profiles, weights,
        options=options, explained=explained, enriched=enriched,
        span=(X, model.components_) if span else None,
        model=model, path=path, nearest=nearest, stability=stability,
    )  # fmt: skip
    decisions = {
        "k": len(profiles),
        "error_by_k": path.errors,
        "shuffled_error_by_k": path.shuffled,
        "structured": path.structured,
        "principal_components": span and len(span.basis),
        "outlier_rows": model.outliers_ + 1,
    }
    results = {"variance_explained": explained, "nearest_rows": nearest + 1, "stability": stability}
    decisions |= prepared.decisions()
    write_run(
        folder,
        "archetypes",
        options=options,
        decisions=decisions,
        results=results,
        notes=table.notes,
    )
    n, d = table.values.shape
    found = (
        f"Archetypes: {tabular.count(len(profiles), options['k'])}, explaining "
        f"{explained:.1%} of the variance in {n:,} rows of {d:,} columns."
    )
    return [found, *tabular.account(table)]


def _fit(X: Any, masses: Any, options: Mapping[str, Any], notes: list[str]) -> tuple[Any, Any]:
    """The model, and its path of errors beside a shuffled table's. Adds any doubt to the notes."""
    from hullfit import ArchetypalAnalysis
    from hullfit.archetypes.path import NO_STRUCTURE, USUAL

    k, settings = options["k"], {key: options[key] for key in ("robust", "archetypoids", "delta")}
    model = ArchetypalAnalysis(k or "auto", random_state=options["seed"], **settings)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No structure|Only up to")
        path = model.fit(X, sample_weight=masses).shuffle_test_
    if path is None:
        path = model.set_params(max_components=min(max(k + 3, 8), USUAL)).shuffle_test(X, masses)
        notes += [NO_STRUCTURE] * (path.k == 1 < k)
    else:
        notes += path.doubts()
    return model, path


def _masses(data: "Table", column: str) -> Any:
    from hullfit.io.tables.numbers import parse_columns

    (numbers,), _ = parse_columns([data.labels[column]], data.facts.get("decimal"))
    if (bad := ~((numbers.values >= 0) & (numbers.values < float("inf")))).any():
        raise ValueError(
            f"Data row {bad.argmax() + 1}, column {column!r}, needs a weight of 0 or more"
        )
    return numbers.values


def _in_original_units(model: Any, data: "Table", scaled: "Scaled") -> Any:
    """The archetypes mixed from the rows as given, where possible, so that a 0 stays 0."""
    import numpy as np

    from hullfit.blocks import as_rows

    restored = scaled.restore(model.components_)
    if model.delta:
        return restored
    used = np.unique(model.recipes_.indices)
    mixed = model.recipes_[:, used] @ as_rows(data.values).take(used)
    return np.where(scaled.spread > 0, np.where(np.isnan(mixed), restored, mixed), scaled.mean)
