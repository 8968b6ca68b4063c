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
    bool, Option(help="Give each column the same spread, so that their units do not matter.")
]
Label = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Keep a column as a label, out of the fit. May be repeated."),
]
Fit = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Fit a column that looks like a label. May be repeated."),
]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row holds names, if cells do not tell."),
]
DecimalMark = Annotated[Decimal | None, Option(help="The decimal mark, if cells do not tell.")]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The sheet, if several of a workbook hold tables.")
]
