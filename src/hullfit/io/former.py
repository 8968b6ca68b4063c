"""Read back what a former run wrote."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.io.damage import reading
from hullfit.io.output import FORMAT, RUN


def read_values(path: Path, width: int, after: int) -> np.ndarray:
    """The ``width`` columns of numbers that precede the last ``after`` in one of our CSV files."""
    with reading(path, "a run's components"), path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row[: len(row) - after][-width:] for row in csv.reader(file)][1:]
        values = np.array([[float(cell or "nan") for cell in row] for row in rows])
        return values.reshape(len(rows), width)


def read_run(folder: Path) -> dict[str, Any]:
    """The run.json in a folder of results."""
    if not (path := folder / RUN).is_file():
        raise FileNotFoundError(f"{folder} holds no {RUN}: give the folder of a former run first")
    with reading(path, "the record of a run"):
        record = json.loads(path.read_bytes())
        if record["program"] != "hullfit" or not {"options", "decisions", "files"} <= set(record):
            raise ValueError("hullfit did not write it")
        if record["format"] > FORMAT:
            raise ValueError(f"it is in format {record['format']}, which needs a newer hullfit")
    return record
