"""Flat binary rasters: band sequential, or interleaved by line or by pixel."""

import gzip
import math
import threading
import zlib
from functools import cache
from io import FileIO
from pathlib import Path

import numpy as np

from hullfit.io.scenes.delivery import temporary_folder
from hullfit.io.storage import Storage, select_bands

# The axes of (rows, cols, bands) in the file's order, slowest first.
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
_unpacking = threading.Lock()


@cache
def _unpacked(path: Path, modified: int, size: int) -> Path:
    """The first ``size`` bytes of a gzip file, in a temporary file that lasts until exit.

    A gzip stream can only be read from its start, and a run makes several passes.
    """
    plain = temporary_folder(_unpacked) / "unpacked"
    try:
        with gzip.open(path) as source, plain.open("wb") as target:
            while piece := source.read(min(2**22, size - target.tell())):
                target.write(piece)
            source.read(1)  # which checks the checksum, at the end of the stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        plain.unlink(missing_ok=True)
        raise ValueError(f"{path}: the gzip data are damaged or cut short ({error})") from None
    return plain


def read_into(file: FileIO, position: int, target: np.ndarray) -> None:
    """Fill a contiguous array with a file's bytes from a position on."""
    file.seek(position)
    space = target.view(np.uint8).data.cast("B")
    while space:
        if not (count := file.readinto(space)):
            raise OSError(f"{file.name!s} became shorter while it was being read")
        space = space[count:]


class BinaryStorage(Storage):
    """Reads whole lines straight into arrays. Each call opens the file, so none holds a lock."""

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int, int],
        dtype: np.dtype,
        *,
        interleave: str = "bsq",
        offset: int = 0,
    ) -> None:
        self.path, self.shape, self.dtype = path.absolute(), shape, dtype
        self.interleave, self.offset, self.chunk = interleave, offset, (1, shape[1])
        self.size = offset + math.prod(shape) * dtype.itemsize
        with path.open("rb") as file:
            # Plain values may start like gzip by chance, but they then have the right size.
            self.packed = file.read(3) == b"\x1f\x8b\x08" and path.stat().st_size != self.size
        if (found := self._plain().stat().st_size) < self.size:
            raise ValueError(
                f"{path} is cut short: it holds {found} bytes, but its header implies {self.size} "
                f"({shape[0]} lines, {shape[1]} samples and {shape[2]} bands of {dtype.name})"
            )

    def _plain(self) -> Path:
        if not self.packed:
            return self.path
        with _unpacking:
            return _unpacked(self.path, self.path.stat().st_mtime_ns, self.size)

    def read(self, rows: slice, cols: slice, bands: np.ndarray) -> np.ndarray:
        (lines, samples, depth), height = self.shape, rows.stop - rows.start
        axes, line = INTERLEAVES[self.interleave], samples * self.dtype.itemsize
        with FileIO(self._plain()) as file:
            if self.interleave == "bsq":
                planes = np.empty((len(bands), height, samples), self.dtype)
                for band, plane in zip(bands.tolist(), planes, strict=True):
                    read_into(file, self.offset + (band * lines + rows.start) * line, plane)
                return planes.transpose(1, 2, 0)[:, cols]
            stored = np.empty([(height, samples, depth)[axis] for axis in axes], self.dtype)
            read_into(file, self.offset + rows.start * depth * line, stored)
        return select_bands(stored.transpose(axes)[:, cols], bands)

    def pick(self, rows: np.ndarray, cols: np.ndarray, bands: np.ndarray) -> np.ndarray:
        if 8 * len(rows) > (np.ptp(rows) + 1) * self.shape[1]:
            return super().pick(rows, cols, bands)
        if self.interleave != "bsq":
            return select_bands(self._mapped()[rows, cols], bands)
        # Mapped pages count as memory in use, so a map is dropped after a few planes.
        groups = np.array_split(bands[:, None], -(-len(bands) // 32))
        return np.vstack([self._mapped()[rows, cols, group] for group in groups]).T

    def _mapped(self) -> np.ndarray:
        axes = INTERLEAVES[self.interleave]
        shape = tuple(self.shape[axis] for axis in axes)
        mapped = np.memmap(self._plain(), self.dtype, "r", self.offset, shape)
        return np.asarray(mapped).transpose(np.argsort(axes))
