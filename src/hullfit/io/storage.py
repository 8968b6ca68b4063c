"""Where a cube's stored values come from, and how they become measurements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np


class Storage(ABC):
    """A (rows, cols, bands) array of stored values. It pickles, and threads may share it."""

    shape: tuple[int, int, int]
    dtype: np.dtype
    chunk: tuple[int, int]  # the rows and columns that lie together in the file
    batch = 1  # how many usual blocks one call should read, where each call has a cost

    @abstractmethod
    def read(self, rows: slice, cols: slice, bands: np.ndarray) -> np.ndarray:
        """A window in the given bands, in the memory layout that is nearest to the file's."""

    def pick(self, rows: np.ndarray, cols: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """Single pixels that lie near each other, as (pixels, bands)."""
        top, left = rows.min(), cols.min()
        box = self.read(slice(top, rows.max() + 1), slice(left, cols.max() + 1), bands)
        return box[rows - top, cols - left]


def select_bands(values: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """Index the last axis and keep the memory layout: a view, where the bands are a run."""
    runs = np.split(bands, np.flatnonzero(np.diff(bands) != 1) + 1)
    parts = [values[..., run[0] : run[-1] + 1] for run in runs]
    if len(parts) == 1:
        return parts[0]
    if not by_pixel(values):
        return values[..., bands]
    # Long runs are copied whole, which is quicker than value by value.
    return np.concatenate(parts, axis=-1) if len(bands) > 16 * len(runs) else values.take(bands, -1)


def by_pixel(values: np.ndarray) -> bool:
    """Whether each pixel's bands are adjacent in memory."""
    return values.strides[-1] == values.itemsize


class ArrayStorage(Storage):
    """Values that are already in memory. They are handed out read-only."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.dtype = array, array.dtype
        self.shape = array.shape[0], array.shape[1], array.shape[2]
        self.chunk = 1, array.shape[1]

    def read(self, rows: slice, cols: slice, bands: np.ndarray) -> np.ndarray:
        window = self.array[rows, cols]
        window.flags.writeable = False
        return select_bands(window, bands)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A measurement is (stored × gain + offset) / scale, or NaN where stored is in ``nodata``."""

    nodata: tuple[float, ...] = ()
    gains: np.ndarray | None = None  # one for each band
    offsets: np.ndarray | None = None
    scale: float = 1.0

    def apply(self, stored: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """Turn (rows, cols, bands) stored values into a (pixels, bands) block of measurements.

        Writable values that need no conversion are used in place. Otherwise one step converts
        them, scales them and gathers their rows; bands stay adjacent or apart, as they were.
        """
        height, width, count = stored.shape
        dtype = float_type(stored.dtype)
        gaps = [_equals(stored, value) for value in self.nodata]
        steps = [(np.multiply, self.gains), (np.add, self.offsets)]
        terms: list[tuple[np.ufunc, np.ndarray]]
        terms = [(step, each[bands].astype(dtype)) for step, each in steps if each is not None]
        if self.scale != 1:
            terms.append((np.divide, np.asarray(self.scale, dtype)))

        flat = stored.strides[0] == width * stored.strides[1]
        if flat and stored.dtype == dtype and stored.flags.writeable:
            values = stored
        elif by_pixel(stored):
            values = np.empty(stored.shape, dtype)
        else:
            values = np.empty((count, height, width), dtype).transpose(1, 2, 0)
        with np.errstate(all="ignore"):  # fill values may overflow
            for step, term in terms:
                stored = step(stored, term, out=values, dtype=dtype)
        if stored is not values:
            np.copyto(values, stored)
        for missing in filter(np.any, gaps):
            np.copyto(values, np.nan, where=missing)
        return values.reshape(height * width, count)

    def describe(self) -> list[str]:
        """What is done to the stored values, in sentences."""
        notes = [f"The stored value {value:g} is no-data." for value in self.nodata]
        for verb, each in (("multiplied", self.gains), ("offset", self.offsets)):
            if each is not None:
                low, high = each.min(), each.max()
                amount = f"{low:g}" if low == high else f"{low:g} to {high:g}, band by band"
                notes.append(f"Values were {verb} by {amount}.")
        if self.scale != 1:
            notes.append(f"Values were divided by the scale factor {self.scale:g}.")
        return notes


def _equals(stored: np.ndarray, value: float) -> np.ndarray:
    if stored.dtype.kind != "f":
        return stored == (int(value) if value.is_integer() else value)
    if abs(value) > 1e30:  # headers print such values to only a few digits
        edge = min(abs(value), float(np.finfo(stored.dtype).max)) * (1 - 1e-4)
        return stored <= -edge if value < 0 else stored >= edge
    return stored == value


def calibration(
    nodata: float | None,
    gains: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
    scale: float | None = None,
) -> Calibration:
    """A calibration from a file's fields, without those that say nothing or repeat another."""
    gains = None if gains is None or (gains == 1).all() else gains
    offsets = None if offsets is None or not offsets.any() else offsets
    if not scale or (gains is not None and np.allclose(gains * scale, 1)):
        scale = 1.0
    declared = () if nodata is None or np.isnan(nodata) else (float(nodata),)
    return Calibration(declared, gains, offsets, scale)


def float_type(stored: np.dtype) -> np.dtype:
    """float32 where it holds every stored value exactly, or else float64."""
    return np.dtype(np.float32 if np.can_cast(stored, np.float32) else np.float64)
