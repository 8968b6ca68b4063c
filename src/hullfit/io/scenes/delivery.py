"""Folders and archives: finding the one scene in them."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from hullfit.io.damage import reading

ARCHIVE = re.compile(r".*\.(zip|tar|tgz|tar\.(gz|bz2|xz))", re.IGNORECASE)


def temporary_folder(holder: object) -> Path:
    """A folder that lasts as long as an object does in this process. A forked child leaves it."""
    folder, owner = Path(tempfile.mkdtemp(prefix="hullfit-")), os.getpid()

    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(holder, remove)
    return folder


class Unpacked:
    """An archive's files, in a temporary folder that lasts as long as this object.

    A packed file can only be read from its start, and a run makes several passes.
    """

    def __init__(self, archive: Path) -> None:
        self.folder = temporary_folder(self)
        with reading(archive, "an archive"):
            if archive.suffix.lower() == ".zip":
                shutil.unpack_archive(archive, self.folder, "zip")
            else:
                shutil.unpack_archive(archive, self.folder, "tar", filter="data")


def find_scene(folder: Path, files: Iterable[Path], patterns: Iterable[str]) -> Path | None:
    """The file of the first pattern that any fits. Forms of one file, such as MTL's, count once."""
    shown = sorted(path for path in files if not path.name.startswith("."))
    for pattern in patterns:
        found = {p.with_suffix(""): p for p in shown if re.fullmatch(pattern, p.name, re.I)}
        if len(found) > 1:
            listed = ", ".join(path.name for path in list(found.values())[:6])
            raise ValueError(f"{folder} holds {len(found)} scenes; give one of them: {listed}")
        if found:
            return found.popitem()[1]
    return None
