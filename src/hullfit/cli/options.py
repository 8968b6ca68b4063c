"""Options that the commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[
    Path, Option("--output", "-o", metavar="FOLDER", help="Where to write the results.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a former run's results. Other files are kept.")
]
