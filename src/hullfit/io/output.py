"""A run's results: a folder that appears whole or not at all, its CSV files and its run.json."""

import errno
import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from hullfit import __version__

FORMAT = 1  # rises when the meaning or the layout of any output changes
RUN = "run.json"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def output_folder(
    path: str | os.PathLike[str],
    names: Iterable[str] = (),
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
) -> Iterator[Path]:
    """Give a hidden folder to write in, whose files move to ``path`` if the block ends well.

    Enter it before the long work: it fails at once if ``path`` cannot be written, holds a former
    run (unless ``overwrite``), or holds a file of the user's under one of the ``names`` that the
    block will write. Only files that a former run.json lists are ever replaced, and not even
    those if one is among the run's ``inputs``.
    """
    target = Path(path)
    existed = os.path.lexists(target)
    if existed and not target.is_dir():
        raise NotADirectoryError(f"The output {target} is a file; give a folder")
    doomed = {(target / name).resolve() for name in _replaceable(target, names, overwrite)}
    for source in inputs:
        if source.resolve() in doomed:
            raise FileExistsError(
                f"--overwrite would delete the input {source}; choose another folder"
            )
    home = target if existed else target.parent
    made = [folder for folder in (home, *home.parents) if not folder.exists()]
    stage = home / f".hullfit-{secrets.token_hex(4)}.partial"
    try:
        try:
            stage.mkdir(parents=True)
        except OSError as error:
            raise OSError(f"Cannot write to {target}: {error.strerror}") from None
        yield stage
        if target.exists():
            _merge(stage, target, _replaceable(target, _files(stage), overwrite))
        else:
            stage.rename(target)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(f"Cannot write to {target}: {os.strerror(error.errno)}") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        _prune(made)


def _prune(folders: Iterable[Path]) -> None:
    """Remove those of some folders that are empty."""
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _files(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _former_results(folder: Path) -> list[str]:
    """The files that the folder's run.json lists, and that lie inside the folder."""
    try:
        record = json.loads((folder / RUN).read_bytes())
        listed = {name: folder / name for name in record["files"] if record["program"] == "hullfit"}
    except (OSError, ValueError, LookupError, TypeError):
        return []
    root = folder.resolve()
    return [name for name, p in listed.items() if p.is_file() and p.resolve().is_relative_to(root)]


def _replaceable(folder: Path, names: Iterable[str], overwrite: bool) -> list[str]:
    """The former results that may go, or an error if something else is in the way."""
    former = _former_results(folder)
    if former and not overwrite:
        raise FileExistsError(
            f"{folder} already holds results. Choose another folder, or add --overwrite"
        )
    for name in (*names, RUN):
        if name not in former and os.path.lexists(folder / name):
            raise FileExistsError(
                f"{folder / name} is in the way, and is not among the results of a former run. "
                "Move it, or choose another folder"
            )
    return former


def _merge(stage: Path, target: Path, former: list[str]) -> None:
    """Swap the former results for the new. run.json goes first and comes last."""
    new, attic = sorted(_files(stage), key=lambda name: name == RUN), stage / ".former"
    former = sorted(former, key=lambda name: name != RUN)
    moves = [(target / name, attic / str(i)) for i, name in enumerate(former)]
    moves += [(stage / name, target / name) for name in new]

    def move_back(source: Path, destination: Path) -> None:
        if not source.exists():
            destination.rename(source)

    with ExitStack() as undo:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(move_back, source, destination)
            source.rename(destination)
        undo.pop_all()
    _prune(target / parent for name in former for parent in Path(name).parents[:-1])


def write_csv(path: Path, columns: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
    """Write named columns of numbers or text. NaN and None become empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. A file with text
    beyond ASCII starts with a byte-order mark, without which Excel misreads UTF-8.
    """
    import pyarrow as pa
    from pyarrow import compute, csv

    def inert(cells: Any) -> Any:
        if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
            return cells
        texts.append(cells)
        formula = compute.match_substring_regex(cells, r"^(\s*[=+@-]|[\t\r])")
        number = compute.match_substring_regex(cells, r"^[+-]\d+(\.\d+)?$")
        marked = compute.utf8_replace_slice(cells, 0, 0, "'")
        return compute.if_else(compute.and_not(formula, number), marked, cells)

    texts: list[Any] = []
    names, values = zip(
        *(columns.items() if isinstance(columns, Mapping) else columns), strict=True
    )
    header = inert(_arrow(list(map(str, names)))).to_pylist()
    table = pa.Table.from_arrays([inert(_arrow(cells)) for cells in values], names=header)
    with path.open("wb") as file:
        if any(compute.all(compute.string_is_ascii(text)).as_py() is False for text in texts):
            file.write("\ufeff".encode())
        csv.write_csv(table, file)


def _arrow(cells: Any) -> Any:
    """A column for Arrow. Numbers and text avoid ``pa.array``, which imports pandas if it can."""
    import pyarrow as pa

    if isinstance(cells, list) and all(isinstance(cell, str) for cell in cells):
        encoded = [cell.encode() for cell in cells]
        parts: Any = np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
        return pa.Array.from_buffers(
            pa.large_string(), len(cells), [None, *map(pa.py_buffer, parts)]
        )
    if isinstance(cells, list | np.ndarray) and (values := np.asarray(cells)).dtype.kind in "iuf":
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        parts = np.packbits(~(np.isnan(values) | np.ma.getmask(cells)), bitorder="little"), values
        kind = pa.from_numpy_dtype(values.dtype)
        return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, parts)))
    return pa.array(cells, from_pandas=True)


def _plain(value: Any) -> Any:
    """A value in JSON's own types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_run(
    folder: Path,
    command: str,
    *,
    options: Mapping[str, Any],
    decisions: Mapping[str, Any],
    **sections: Any,
) -> None:
    """Write run.json: what was asked, what was decided, and the folder's files. Call it last."""
    record = {
        "program": "hullfit",
        "version": __version__,
        "format": FORMAT,
        "command": command,
        "options": options,
        "decisions": decisions,
        **sections,
        "files": sorted({*_files(folder), RUN}),
    }
    (folder / RUN).write_text(json.dumps(_plain(record), indent=2) + "\n", encoding="ascii")
