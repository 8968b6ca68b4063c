"""Options that the commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FOLDER",
        help="Where to write. By default, a new folder here.",
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a former run's results. Other files are kept.")
]


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


Scale = Annotated[
    bool | None,
    Option(help="Give each column the same spread. The default, but for curves and --use-rep."),
]
Conic = Annotated[
    bool | None,
    Option(
        help="Bring each row to one total, so that only its shape counts. The default for counts."
    ),
]
Pcs = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Fit N principal components. By default, 50 of a wide table."),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="CODE", help='A code for no value, such as 99 or "Not asked". May be repeated.'),
]
Order = Annotated[
    list[str] | None,
    Option(
        metavar="SCALE", help='The order of some answers, such as "bad<fair<good". May be repeated.'
    ),
]
Layer = Annotated[str | None, Option(metavar="NAME", help="The layer of an h5ad file to fit.")]
UseRep = Annotated[
    str | None,
    Option(metavar="KEY", help="The entry of an h5ad file's obsm to fit, such as X_pca."),
]
Label = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Keep a column as a label, out of the fit. May be repeated."),
]
Fit = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Fit a category, or a column that looks like a label. May be repeated.",
    ),
]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row holds names, if cells do not tell."),
]
DecimalMark = Annotated[Decimal | None, Option(help="The decimal mark, if cells do not tell.")]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The sheet, if several of a workbook hold tables.")
]
