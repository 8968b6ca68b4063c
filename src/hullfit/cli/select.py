"""``hullfit select``: a video's key frames, or a table's representative rows."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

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

_FILES = ("selected.csv", "weights.csv", "report.html")
_MOST = 200
_FACTS = "method", "separable", "rank", "radius", "p", "lower_bound"
_FOR_TABLES = (
    "label",
    "fit",
    "header",
    "decimal",
    "sheet",
    "missing",
    "conic",
    "layer",
    "use_rep",
    "pcs",
    "order",
)


class Method(StrEnum):
    auto = "auto"
    convex = "convex"
    exchange = "exchange"


def select(
    source: Annotated[
        Path,
        Argument(
            metavar="TABLE_OR_VIDEO", help="A video, or CSV or TSV, xlsx, Parquet, .npy or h5ad."
        ),
    ],
    output: Output = None,
    k: Annotated[
        int | None,
        Option("-k", min=1, max=_MOST, metavar="K", help="How many. By default the data decide."),
    ] = None,
    method: Annotated[
        Method,
        Option(help="By default convex for a table of mixtures, and exchange for any other."),
    ] = Method.auto,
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
    """Pick a video's key frames, or the rows that stand for a table.

    Writes selected.csv, weights.csv, report.html and run.json; for a table enrichment.csv, and for
    a video the frames and contact_sheet.jpg.
    """
    options = dict(locals())
    from hullfit.io.output import output_folder
    from hullfit.io.video import is_video

    source.open("rb").close()
    output = output or Path(f"{source.stem}-selected")
    if video := is_video(source):
        for name in _FOR_TABLES:
            if options[name] is not None:
                raise ValueError(f"--{name} applies to tables, and {source} is a video")
    names = (*_FILES, "contact_sheet.jpg" if video else "selected.h5ad", "enrichment.csv")
    with output_folder(output, names, overwrite=overwrite, inputs=[source]) as folder:
        lines = (_key_frames if video else _rows)(folder, options)
    return "\n".join([*lines, f"Open {output / 'report.html'}"])


def _rows(folder: Path, options: Mapping[str, Any]) -> list[str]:
    import numpy as np

    from hullfit import ArchetypalAnalysis
    from hullfit.archetypes.path import NO_STRUCTURE
    from hullfit.blocks import as_rows
    from hullfit.blocks.progress import announce
    from hullfit.cli import tabular
    from hullfit.io.output import write_run
    from hullfit.report.tables import write_table_report

    table = tabular.read(options["source"], options)
    prepared = tabular.prepare(table, options["conic"], options["scale"])
    X, span = prepared.reduced(options["pcs"], options["k"] or 1)
    model, corners, weights, explained = _selection(prepared, X, span, options)
    rows, scaled = model.indices_, prepared.scaled
    structured = ArchetypalAnalysis(max_components=6).shuffle_test(X, ~prepared.blank).k > 1
    table.notes += [NO_STRUCTURE] * (not structured) + [tabular.CURVES] * (table.axis is not None)
    if explained < 0:
        table.notes.append("These rows fit the others worse than their mean does: ask for more.")
    enriched = tabular.write_enrichment(folder, table, weights, "selected")

    announce("Writing the results")
    values, profiles = as_rows(prepared.given).take(rows), scaled.restore(corners)
    tabular.write_columns(
        folder / "selected.csv",
        [
            ("selected", list(dict(tabular.numbered("selected", weights)))),
            ("row", rows + 1),
            *((name, cells.take(rows)) for name, cells in table.labels.items()),
            *tabular.in_own_terms(table, values),
        ],
    )
    tabular.write_weights(
        folder, table, "selected", "selected", weights, components=values, indices=rows
    )
    write_table_report(
        folder / "report.html", "selection", table, scaled, profiles, weights, "S",
        options=options, explained=explained, enriched=enriched, model=model,
    )  # fmt: skip
    write_run(
        folder,
        "select",
        options=options,
        decisions=_decisions(model) | {"structured": structured} | prepared.decisions(),
        results={
            "selected_rows": rows + 1,
            "variance_explained": explained,
            "filled_rows": profiles
            if span or prepared.factors is not None or np.isnan(values).any()
            else None,
        },
        notes=table.notes,
    )
    found = f"Rows selected: {tabular.count(len(rows), options['k'])}, of {len(weights):,}"
    return [f"{found}, {tabular.share(explained)}.", *tabular.account(table)]


def _selection(
    prepared: Any, X: Any, span: Any, options: Mapping[str, Any]
) -> tuple[Any, Any, Any, float]:
    """The model, its rows as scaled corners, every row's weights and the variance explained.

    The weights are on the rows as they stand, or on their parts within a ``span``, and are not
    denoised. So in noisy data the count is raised until they fit better than the mean does.
    """
    import numpy as np

    from hullfit import SelfDictionary
    from hullfit.blocks import as_rows
    from hullfit.geometry.scaling import rescaled

    scaled, count, method = prepared.scaled, (k := options["k"]), options["method"].value
    counted = np.isfinite(prepared.table.facts.get("column_shares", np.nan)).all()
    points = X if span else scaled.values
    if conic := bool(counted):  # the rows at their own depths, which tell how noisy they are
        if span:
            X = np.c_[X, np.full(len(X), span.variances.sum() ** 0.5)]
            X = np.nan_to_num(X / prepared.factors[:, None])
        else:
            X = rescaled(prepared.given, 0 * scaled.offset, scaled.divisor)
    most = min(_MOST, (X.shape[0] + 1) // 2)
    while True:
        model = SelfDictionary(count or "auto", method=method, conic=conic).fit(X)
        corners, filled = as_rows(points).take(model.indices_), model.components_
        if not span:
            if conic:
                filled = (
                    filled * prepared.factors[model.indices_, None] - scaled.offset / scaled.divisor
                )
            corners = np.where(np.isnan(corners), filled, corners)
        corners = span.centre + corners @ span.basis if span else corners
        weights, explained = prepared.project(corners)
        if k or not explained <= 0 or len(corners) >= most:
            return model, corners, weights, explained
        count = min(3 * len(corners) // 2 + 1, most)


def _key_frames(folder: Path, options: Mapping[str, Any]) -> list[str]:
    from hullfit.io.video import read_video, timestamp

    video = read_video(options["source"])

    from hullfit.blocks.progress import announce
    from hullfit.cli import tabular
    from hullfit.estimators.key_frames import key_frames
    from hullfit.io.output import write_csv, write_run
    from hullfit.report.video import write_video_report

    method: Any = "convex" if options["method"] == "convex" else "exchange"
    rows, weights = key_frames(video, options["k"], method=method)
    pictures = video.pictures(rows)

    announce("Writing the results")
    shares, times = tabular.numbered("selected", weights), video.times.round(6)
    stamps = [timestamp(seconds) for seconds in times[rows]]
    images = write_video_report(folder, options, video, rows, weights, pictures)
    write_csv(
        folder / "selected.csv",
        {
            "selected": [name for name, _ in shares],
            "frame": video.frames[rows],
            "seconds": times[rows],
            "timestamp": stamps,
            "image": images,
        },
    )
    write_csv(folder / "weights.csv", [("frame", video.frames), ("seconds", times), *shares])
    write_run(
        folder,
        "select",
        options=options,
        decisions={"k": len(rows), "method": method, "blank_frames": video.blank.sum()}
        | video.facts,
        results={"frames": video.frames[rows], "seconds": times[rows]},
        notes=video.notes,
    )
    listed = ", ".join(stamps[:10]) + (", ..." if len(stamps) > 10 else ".")
    return [f"Key frames: {tabular.count(len(rows), options['k'])}, at {listed}", *video.notes]


def _decisions(model: Any) -> dict[str, Any]:
    return {
        "k": len(model.indices_),
        "radius_by_k": model.path_.radii,
        "outlier_rows": model.outliers_ + 1,
        "scores": None if model.scores_ is None else model.scores_[model.indices_],
        **{name: getattr(model, f"{name}_") for name in _FACTS},
    }
